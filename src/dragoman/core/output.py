"""Writing files so that they appear only when complete."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath, is_gzipped

_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


@contextmanager
def atomic_file(path: StrPath, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that is written beside `path`, and takes its place when the block succeeds."""
    destination = Path(path)
    with naming_failures(path):
        is_stream = str(path).startswith(_OPEN_STREAMS)  # the shell may have opened a file for it
        if is_stream or (destination.exists() and not destination.is_file()):
            with destination.open("ab") as file:  # a pipe or a device; a folder is refused
                yield file
            return
        destination = destination.resolve()
        draft = draft_beside(destination)
        try:
            with draft.open("xb") as file:
                if destination.exists():
                    shutil.copymode(destination, draft)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def open_output(path: StrPath) -> Iterator[IO[bytes]]:
    """Standard output for `-`; otherwise an atomic file, gzipped if its name ends in `.gz`."""
    if str(path) == "-":
        with naming_failures("standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    elif is_gzipped(path):
        # No name or time in the header: the same data gives the same bytes.
        with atomic_file(path) as file, gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
            yield cast(IO[bytes], packed)
    else:
        with atomic_file(path) as file:
            yield file


def write_lines(path: StrPath, lines: Iterable[str]) -> None:
    """Write UTF-8 lines, each ended by LF."""
    with open_output(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)


def draft_beside(destination: Path) -> Path:
    return destination.with_name(f".{destination.name[:64]}.{secrets.token_hex(4)}.partial")


@contextmanager
def naming_failures(path: StrPath) -> Iterator[None]:
    """Turn a failure to write into an error for the user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DragomanError(
            f"cannot write: {error.strerror or error}; "
            "check that the folder exists, is writable and has room",
            path,
        ) from error

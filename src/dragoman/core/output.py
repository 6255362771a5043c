"""Writing files and folders so that they appear only when complete."""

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


@contextmanager
def atomic_file(path: StrPath, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that is written beside `path`, and takes its place when the block succeeds."""
    destination = Path(path)
    with _naming_failures(path):
        if destination.exists() and not destination.is_file():  # a pipe, a device or a folder
            with destination.open("wb") as file:
                yield file
            return
        destination = destination.resolve()
        draft = _draft_beside(destination)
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
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """A new folder that takes the place of `path` when the block succeeds.

    Entries of an earlier folder that the new one lacks are carried over. The swap is two renames;
    a process killed between them leaves the earlier folder whole, named `*.previous`.
    """
    destination = Path(path).resolve()
    draft = _draft_beside(destination)
    with _naming_failures(path):
        draft.mkdir(parents=True)
        try:
            yield draft
            if not destination.exists():
                draft.rename(destination)
                return
            shutil.copymode(destination, draft)
            previous = destination.with_name(f"{destination.name}.{secrets.token_hex(4)}.previous")
            destination.rename(previous)
            try:
                draft.rename(destination)
            finally:
                if not destination.exists():
                    previous.rename(destination)
            for entry in previous.iterdir():
                if not (destination / entry.name).exists():
                    entry.rename(destination / entry.name)
            shutil.rmtree(previous)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def open_output(path: StrPath) -> Iterator[IO[bytes]]:
    """Standard output for `-`; otherwise an atomic file, gzipped if its name ends in `.gz`."""
    if str(path) == "-":
        with _naming_failures("standard output"):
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


def _draft_beside(destination: Path) -> Path:
    return destination.with_name(f".{destination.name[:64]}.{secrets.token_hex(4)}.partial")


@contextmanager
def _naming_failures(path: StrPath) -> Iterator[None]:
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

"""Reading text files: once, in order, from a path, a `.gz` or standard input.

Only LF ends a line. CRLF, a leading byte-order mark and a missing final newline make no difference.
"""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import cast

from dragoman.core.errors import DragomanError, unreadable
from dragoman.core.paths import StrPath, is_gzipped

MAX_LINE_CHARACTERS = 1 << 24
MAX_EXPANSION = 200  # of an archive, beyond its first ANY_EXPANSION_BYTES
ANY_EXPANSION_BYTES = 4 << 20
_BLOCK_BYTES = 1 << 20
_NOT_TEXT = {
    **dict.fromkeys((".zip", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "unpack it first"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save it as tab-separated UTF-8 text"),
    **dict.fromkeys((".docx", ".doc", ".odt", ".pdf"), "save it as plain UTF-8 text"),
}


def read_blocks(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """Yield blocks of whole lines, each line ended by LF.

    A block is about a megabyte from a file; from a pipe or terminal it is whatever has arrived.
    """
    unfinished: list[str] = []
    unfinished_length = lines_read = 0
    for text, lines_decoded in _decoded(path, encoding):
        finished, newline, rest = text.rpartition("\n")
        if newline:
            block = "".join([*unfinished, finished, newline])
            if not lines_read:
                block = block.removeprefix("\ufeff")
            lines_read = lines_decoded
            unfinished, unfinished_length = [], 0
            yield block.replace("\r\n", "\n") if "\r" in block else block
        unfinished.append(rest)
        unfinished_length += len(rest)
        if unfinished_length > MAX_LINE_CHARACTERS:
            raise overlong_line(path, lines_read + 1)
    last = "".join(unfinished)
    if not lines_read:
        last = last.removeprefix("\ufeff")
        if "\r" in last.rstrip("\r"):
            raise DragomanError("lines end in CR alone; save the file with LF or CRLF", path)
    if last:
        yield last.removesuffix("\r") + "\n"


def overlong_line(path: StrPath, line: int) -> DragomanError:
    return DragomanError(
        f"the line is longer than {MAX_LINE_CHARACTERS:,} characters; "
        "put one sentence on each line, ended by LF or CRLF",
        path,
        line,
    )


def read_batches(path: StrPath, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield the lines of each block, without their ends."""
    for block in read_blocks(path, encoding):
        yield block[:-1].split("\n")


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """Yield each line, without its end."""
    for batch in read_batches(path, encoding):
        yield from batch


def _decoded(path: StrPath, encoding: str) -> Iterator[tuple[str, int]]:
    """Pieces of text, each with the number of lines that have ended so far."""
    try:
        "a".encode(encoding)  # also refuses codecs that are not for text, such as base64
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise DragomanError(
            f"unknown encoding {encoding!r}; use a name such as utf-8, cp1252 or utf-16"
        ) from None
    line = 1
    try:
        for data in read_chunks(path):
            text = decoder.decode(data)
            if line == 1 and "\0\0" in (text[0:4:2], text[1:4:2]):
                raise UnicodeError  # UTF-16 without a byte-order mark can pass for UTF-8
            line += text.count("\n")
            yield text, line - 1
        text = decoder.decode(b"", final=True)
        yield text, line - 1 + text.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
        if remedy := _NOT_TEXT.get(Path(path).suffix.lower()):
            raise DragomanError(f"this is not a text file; {remedy}", path) from None
        raise DragomanError(
            f"the text is not valid {encoding}; save it as UTF-8, "
            "or name its encoding with --encoding (such as cp1252 or utf-16)",
            path,
            line,
        ) from None


def read_chunks(path: StrPath) -> Iterator[bytes]:
    """Yield the bytes of a file, about a megabyte at a time."""
    try:
        with _open(path) as file:
            if is_gzipped(path):
                yield from _gunzipped(file, path)
            else:
                yield from iter(partial(file.read1, _BLOCK_BYTES), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DragomanError(
            f"not a whole gzip file ({error}); copy it again, or drop .gz from its name", path
        ) from None
    except OSError as error:
        raise unreadable(error, path) from None


def check_expansion(packed_bytes: int, unpacked_bytes: int, path: StrPath) -> None:
    """Refuse an archive that would fill the memory. Text shrinks about 4 times, and XML 20."""
    if unpacked_bytes > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes):
        raise DragomanError(
            f"it unpacks to over {MAX_EXPANSION} times its size, as no real text does; "
            "if you trust it, unpack it first",
            path,
        )


def _gunzipped(file: io.BufferedIOBase, path: StrPath) -> Iterator[bytes]:
    size = 0
    with gzip.GzipFile(fileobj=file) as unpacked:
        while data := unpacked.read(_BLOCK_BYTES):
            size += len(data)
            if file.seekable():
                check_expansion(file.tell(), size, path)
            yield data


def _open(path: StrPath) -> AbstractContextManager[io.BufferedIOBase]:
    if str(path) == "-":
        return nullcontext(cast(io.BufferedIOBase, sys.stdin.buffer))
    return Path(path).open("rb")

"""Zip archives, read so that none can fill the memory."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

from dragoman.core.input import check_expansion
from dragoman.core.paths import StrPath

ZIP_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)

_CHUNK_BYTES = 1 << 20


def open_zip(file: IO[bytes], path: StrPath) -> zipfile.ZipFile:
    size = file.seek(0, io.SEEK_END)
    archive = zipfile.ZipFile(file)
    check_expansion(size, sum(member.file_size for member in archive.infolist()), path)
    return archive


def member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """No more than the member's declared size, whatever it really holds."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python unpacks the other methods without a bound.
        raise zipfile.BadZipFile("its method of compression is not deflate")
    with archive.open(member) as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")

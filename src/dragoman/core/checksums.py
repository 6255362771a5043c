"""Files that end in the CRC-32 of all that comes before.

Reading a large file through would undo the gain of mapping it. So it is checked once: an empty file
in the cache folder records that, and stands until the large one is changed or copied.
"""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from dragoman.core.cache_folder import cache_folder

ALWAYS_CHECKED_BYTES = 8 << 20
_CHECKSUM_BYTES = 4
_CHECKSUM_OF_INTACT = 0x2144DF1C  # of any bytes that end in their own CRC-32
_BYTES_PER_READ = 1 << 20


class SummingWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._checksum = file, 0

    def write(self, data: bytes | memoryview) -> None:
        self._checksum = zlib.crc32(data, self._checksum)
        self._file.write(data)

    def finish(self) -> None:
        self._file.write(self._checksum.to_bytes(_CHECKSUM_BYTES, "little"))
        self._file.flush()
        _record(self._file)


def is_intact(file: IO[bytes]) -> bool:
    with suppress(OSError, RuntimeError):  # no home folder is a RuntimeError
        if (record := _record_of(file)) and record.exists():
            return True
    file.seek(0)
    checksum = 0
    for data in iter(partial(file.read, _BYTES_PER_READ), b""):
        checksum = zlib.crc32(data, checksum)
    if checksum == _CHECKSUM_OF_INTACT:
        _record(file)
    return checksum == _CHECKSUM_OF_INTACT


def _record(file: IO[bytes]) -> None:
    with suppress(OSError, RuntimeError):  # without it, only time is lost
        if record := _record_of(file):
            record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            record.touch()


def _record_of(file: IO[bytes]) -> Path | None:
    status = os.fstat(file.fileno())
    if status.st_size <= ALWAYS_CHECKED_BYTES:
        return None
    identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
    return cache_folder() / f"intact-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"

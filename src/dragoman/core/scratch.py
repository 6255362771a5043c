"""Keeping arrays in memory while there is room, and in memory-mapped files after that.

The files have no names, so they vanish with their last array, even if the process is killed.
"""

import math
import mmap
import pickle
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.mappings import mapping_of, releasable
from dragoman.core.types import Array

Value = TypeVar("Value")

_SMALLEST_FILE = 1 << 26
_OPEN_FILES = 64  # roughly; files grow with the job, as each mapping takes a descriptor
_ALIGNMENT = 64


class _File:
    """One mapped file, filled from the start."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        file.truncate(size)
        self.file, self.used = file, 0
        self.mapping = releasable(mmap.mmap(file.fileno(), size))
        weakref.finalize(self, file.close)

    def append(self, data: Any) -> memoryview:
        """Through `write`: on a full disk, a write to the mapping would kill the process."""
        start, left = self.used, memoryview(data)
        self.file.seek(start)
        while left:
            left = left[self.file.write(left) :]
        self.used = self.file.tell()
        return memoryview(self.mapping)[start : self.used]


class Scratch:
    """`room` is the bytes to keep in memory."""

    def __init__(self, folder: Path, room: int) -> None:
        self.folder, self.room = folder, room
        self.spilled = 0  # bytes written so far
        self._kept: dict[int, int] = {}  # the sizes of live arrays, by their `id`
        self._freed: deque[int] = deque()  # finalizers may run anywhere, so they take no lock
        self._kept_bytes = 0
        self._file: _File | None = None
        self._lock = threading.RLock()

    def keep(self, value: Value) -> Value:
        """The value, or a copy whose arrays are mapped. It must pickle; do not change it later."""
        buffers: list[pickle.PickleBuffer] = []
        skeleton = pickle.dumps(value, 5, buffer_callback=buffers.append)
        owners = {id(owner): owner for buffer in buffers if (owner := _owner(buffer)) is not None}
        with self._lock:
            self._forget_freed()
            new = [owner for key, owner in owners.items() if key not in self._kept]
            if self._has_room(sum(owner.nbytes for owner in new)):
                for owner in new:
                    self._count(owner)
                return value
            with self._naming_failures():
                kept = [each if _owner(each) is None else self._append(each) for each in buffers]
            return pickle.loads(skeleton, buffers=kept)

    def concatenate(self, parts: Iterable[Array], length: int | None = None) -> Array:
        """Like `np.concatenate`, for at least one part. Each is read once, and then let go.

        Knowing the `length` of the result halves the memory that this takes.
        """
        if length is not None:
            return self._fill(iter(parts), length)
        parts, taken, size = iter(parts), [], 0
        for part in parts:
            taken.append(part)
            size += part.nbytes
            if size and not self._has_room(2 * size):
                return self._concatenate_in_file(taken, parts)
        return self._count(np.concatenate(taken))

    def _has_room(self, size: int) -> bool:
        self._forget_freed()
        return self._kept_bytes + size <= self.room or not size

    def _count(self, array: Array) -> Array:
        with self._lock:
            self._forget_freed()
            self._kept[id(array)] = array.nbytes
            self._kept_bytes += array.nbytes
        weakref.finalize(array, self._freed.append, id(array))
        return array

    def _forget_freed(self) -> None:
        with self._lock:
            while self._freed:
                self._kept_bytes -= self._kept.pop(self._freed.popleft())

    def _append(self, buffer: pickle.PickleBuffer) -> memoryview:
        data = buffer.raw()
        if self._file is None or self._file.used + len(data) > len(self._file.mapping):
            size = max(len(data), _SMALLEST_FILE, self.spilled // _OPEN_FILES)
            self._file = _File(tempfile.TemporaryFile(buffering=0, dir=self.folder), size)  # noqa: SIM115
        mapped = self._file.append(data)
        self._file.used += -self._file.used % _ALIGNMENT
        self.spilled += len(data)
        return mapped

    def _fill(self, parts: Iterator[Array], length: int) -> Array:
        first = next(parts)
        shape, filled = (length, *first.shape[1:]), 0
        if not self._has_room(math.prod(shape) * first.itemsize):
            return self._concatenate_in_file([first], parts)
        joined = self._count(np.empty(shape, first.dtype))
        for part in chain([first], parts):
            joined[filled : filled + len(part)] = part
            filled += len(part)
        return joined[:filled]

    def _concatenate_in_file(self, taken: list[Array], rest: Iterator[Array]) -> Array:
        dtype, row = taken[0].dtype, taken[0].shape[1:]
        taken.reverse()
        with self._naming_failures(), tempfile.TemporaryFile(dir=self.folder) as file:
            while (part := taken.pop() if taken else next(rest, None)) is not None:
                file.write(np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data)
                self.spilled += part.nbytes
            file.flush()
            mapping = releasable(mmap.mmap(file.fileno(), 0))
        return np.frombuffer(mapping, dtype).reshape(-1, *row)

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DragomanError(
                f"cannot write scratch files: {error.strerror or error}; "
                "make room there, set DRAGOMAN_SCRATCH to another folder, or raise --memory",
                self.folder,
            ) from error


IN_MEMORY = Scratch(Path(), sys.maxsize)


def _owner(buffer: pickle.PickleBuffer) -> Array | None:
    """The array whose memory this is; None if that is a mapping."""
    owner: Any = memoryview(buffer).obj
    while isinstance(getattr(owner, "base", None), np.ndarray):
        owner = owner.base
    return owner if mapping_of(owner) is None else None

"""Keeping mapped files from swelling the process.

The system takes mapped pages back when it needs them, but until then they count as the process's
memory, and a job scheduler may kill it for that.
"""

import ctypes
import math
import mmap
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dragoman.core.types import Array

_POLL_SECONDS, _TRIM_SECONDS = 0.05, 2.0

_mappings: weakref.WeakValueDictionary[int, mmap.mmap] = weakref.WeakValueDictionary()


def releasable(mapping: mmap.mmap) -> mmap.mmap:
    """Note a mapping whose pages can be read again from its file: any but copy-on-write."""
    if hasattr(mmap, "MADV_DONTNEED"):
        _mappings[id(mapping)] = mapping
    return mapping


def mapping_of(array: Array) -> mmap.mmap | None:
    owner: Any = array
    while (base := getattr(owner, "base", getattr(owner, "obj", None))) is not None:
        owner = base
    return owner if isinstance(owner, mmap.mmap) else None


def release(array: Array) -> None:
    """If the array lies in such a mapping, hand its pages back to the system's file cache."""
    if (mapping := _mappings.get(id(mapping_of(array)))) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)


@contextmanager
def resident_limit(size: int) -> Iterator[None]:
    """Whenever the process grows past `size`, release all such mappings, and freed memory."""
    import psutil  # not at the start of every command

    process, done = psutil.Process(), threading.Event()

    def watch() -> None:
        trimmed = -math.inf
        while not done.wait(_POLL_SECONDS):
            if _mappings and process.memory_info().rss > size:
                _release_all()
                if time.monotonic() > trimmed + _TRIM_SECONDS:
                    _trim_heap()
                    trimmed = time.monotonic()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _release_all() -> None:
    for reference in _mappings.valuerefs():
        if (mapping := reference()) is not None:
            mapping.madvise(mmap.MADV_DONTNEED)


def _trim_heap() -> None:
    """The GNU C library keeps hundreds of megabytes that earlier stages have freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

"""Mapped scratch files, whose pages a process may drop at any time."""

import mmap
from typing import Any

from dragoman.core.types import Array


class SharedMapping(mmap.mmap):
    def release(self) -> None:
        """Hand the pages back to the system's file cache. They return when they are read."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self.madvise(mmap.MADV_DONTNEED)


def release(array: Array) -> None:
    """If the array is spilled, stop what has been read of it from adding to this process's size."""
    owner: Any = array
    while (base := getattr(owner, "base", getattr(owner, "obj", None))) is not None:
        owner = base
    if isinstance(owner, SharedMapping):
        owner.release()

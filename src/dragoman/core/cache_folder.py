"""Where compiled kernels are kept, and the records of large files that have been checked."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dragoman.core.output import naming_failures


def cache_folder() -> Path:
    """A per-user folder, never a shared one: its files are pickles."""
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        if root := os.environ.get(variable):
            return Path(root, "dragoman", "kernels")
    return Path.home() / ".cache" / "dragoman" / "kernels"


def clear_cache() -> None:
    """Delete every compiled kernel; each is compiled again when next needed."""
    with naming_failures(cache_folder()), suppress(FileNotFoundError):
        shutil.rmtree(cache_folder())

"""Where compiled kernels are kept."""

import os
import shutil
from pathlib import Path


def cache_folder() -> Path:
    """A per-user folder, never a shared one: its files are pickles."""
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        if root := os.environ.get(variable):
            return Path(root, "dragoman", "kernels")
    return Path.home() / ".cache" / "dragoman" / "kernels"


def clear_cache() -> None:
    """Delete every compiled kernel; each is compiled again when next needed."""
    if cache_folder().exists():
        shutil.rmtree(cache_folder())

"""A disk cache for compiled kernels that cannot go stale, and treats damage as a miss.

Numba's own cache misses changes to a callee in another file, raises on a truncated file or an
unwritable folder, and shares an index between processes. Here each compiled signature is one
checksummed file, written atomically and named after everything its code depends on.
"""

import hashlib
import logging
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from numba.core.runtime import rtsys

from dragoman.core.cache_folder import cache_folder
from dragoman.core.errors import DragomanError
from dragoman.core.output import atomic_file

_CHECKSUM_BYTES = 4
# No home folder is a RuntimeError; a failed write is a DragomanError.
_UNUSABLE_CACHE = (OSError, RuntimeError, DragomanError)

log = logging.getLogger(__name__)


class KernelCache(NullCache):  # type: ignore[misc]
    """Implements the interface that a Numba dispatcher expects of its cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Read now: the file may be replaced before the first call.
        self._sources = _sources_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(*_UNUSABLE_CACHE):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if payload and checksum == _checksum(payload):
                # Finished code needs none of the compiler's slow-loading registries, and the
                # runtime, which is compiled at each start, only if it names one of its functions.
                if b"NRT_" in payload:
                    rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return  # it holds addresses from this process
        payload = serialize.dumps(result._reduce())
        try:
            path = self._path(signature, result.codegen)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_file(path, durable=False) as file:
                file.write(_checksum(payload) + payload)
        except _UNUSABLE_CACHE:
            _announce_unwritable()

    def _path(self, signature: Any, codegen: Any) -> Path:
        dependencies = (
            self._sources,
            self._function.__code__.co_firstlineno,
            str(signature),
            codegen.magic_tuple(),
            (sys.version, numba.__version__, np.__version__),
            (numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT),
        )
        digest = hashlib.sha256(repr(dependencies).encode()).hexdigest()[:32]
        return cache_folder() / f"{self._function.__name__}-{digest}"


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


@cache
def _sources_digest(module: str) -> str:
    """A digest of a module and of all it imports from its own package, however indirectly."""
    digests: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in digests:
            digests[name], imported = _read_module(name)
            pending.extend(imported)
    return repr(sorted(digests.items()))


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """The digest of a loaded module's source, and the names it imports from its own package."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if file is None:
        return "", []  # an imported name that is not a module
    source = Path(file).read_text(encoding="utf-8")
    package = name.partition(".")[0]
    imported = []
    statement = rf"^from ((?:dragoman|{package})\b[\w.]*) import (\([^)]*\)|.*)"
    for parent, members in re.findall(statement, source, re.MULTILINE):
        imported += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256(source.encode()).hexdigest(), imported


@cache
def _announce_compiling() -> None:
    log.warning("First run of this command: compiling for this machine, which can take a minute.")


@cache
def _announce_unwritable() -> None:
    log.warning(
        "Compiled code cannot be saved, so every run will compile again. "
        "Set NUMBA_CACHE_DIR to a folder that you can write to."
    )

"""From a user's `threads`, `memory` and `scheduler` to the workers of one job."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, TypeAlias

from dragoman.core.errors import DragomanError
from dragoman.core.mappings import resident_limit
from dragoman.core.paths import StrPath
from dragoman.core.workers import Workers

Memory: TypeAlias = int | str | None  # bytes, or an amount such as "2G"
Scheduler: TypeAlias = Any  # a Dask scheduler's address, a `distributed.Client`, or None

_RESIDENT_SHARE = 0.75  # the process grows further between two looks at it


@contextmanager
def open_workers(
    threads: int | None = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    beside: StrPath | None = None,
) -> Iterator[Workers]:
    """`beside` is the job's output, near which its scratch files may go."""
    with ExitStack() as stack:
        if scheduler is None:
            workers = Workers(threads, memory, beside)
        elif find_spec("distributed"):
            from dragoman.core.cluster import Cluster, connect

            workers = Cluster(stack.enter_context(connect(scheduler)), threads, memory, beside)
        else:
            raise DragomanError(
                "a cluster needs Dask; in Dragoman's folder, run: pip install '.[cluster]'"
            )
        with resident_limit(int(_RESIDENT_SHARE * workers.memory)):
            yield workers

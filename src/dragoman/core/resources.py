"""From a user's `threads`, `memory` and `scheduler` to the workers of one job."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeAlias

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.workers import Workers

Memory: TypeAlias = int | str | None  # bytes, or an amount such as "2G"
Scheduler: TypeAlias = Any  # a Dask scheduler's address, a `distributed.Client`, or None


@contextmanager
def open_workers(
    threads: int | None = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    beside: StrPath | None = None,
) -> Iterator[Workers]:
    """`beside` is the job's output, near which its scratch files may go."""
    if scheduler is None:
        yield Workers(threads, memory, beside)
        return
    if not find_spec("distributed"):
        raise DragomanError(
            "a cluster needs Dask; in Dragoman's folder, run: pip install '.[cluster]'"
        )
    from dragoman.core.cluster import Cluster, connect

    with connect(scheduler) as client:
        yield Cluster(client, threads, memory, beside)

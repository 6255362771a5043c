"""The thread pool. Kernels release the GIL, so plain threads run them side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

from dragoman.core.errors import DragomanError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024
_TASKS_AHEAD_PER_THREAD = 2
_POLL_SECONDS = 0.2


def thread_count(threads: int | None = None) -> int:
    """The number asked for, else DRAGOMAN_THREADS, else the cores this process may use."""
    asked = os.environ.get("DRAGOMAN_THREADS") or None if threads is None else str(threads)
    if asked is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not (asked.isdecimal() and 1 <= int(asked) <= MAX_THREADS):
        raise DragomanError(
            f"cannot run on {asked!r} threads; "
            f"set --threads or DRAGOMAN_THREADS to a number from 1 to {MAX_THREADS}"
        )
    return int(asked)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, working only a few items ahead of the consumer.

    Ctrl-C cancels the queued items and does not wait for the running ones, so each item should
    take under a second. A pool lasts for one call, which keeps `fork` safe.
    """
    count = thread_count(threads)
    items = iter(items)
    first_two = list(islice(items, 2))
    if count == 1 or len(first_two) < 2:
        yield from map(function, chain(first_two, items))
        return
    pool = ThreadPoolExecutor(count)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first_two, items):
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > _TASKS_AHEAD_PER_THREAD * count:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def parallel_run(
    function: Callable[[Item], object], items: Iterable[Item], threads: int | None = None
) -> None:
    """Call `function` on every item, for its effect."""
    deque(parallel_map(function, items, threads), maxlen=0)


def _result(future: Future[Result]) -> Result:
    # An untimed wait cannot be interrupted on Windows.
    while True:
        try:
            future.exception(_POLL_SECONDS)
        except TimeoutError:
            continue
        return future.result()

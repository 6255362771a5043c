"""Translating within a budget of memory, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import TypeVar

from dragoman.core.errors import DragomanError
from dragoman.core.resources import Memory, Scheduler, open_workers
from dragoman.core.strings import not_a_string

Answer = TypeVar("Answer")
Answerer = Callable[[Iterable[str], int | None], Iterator[Answer]]  # of sentences and threads

LINES_PER_TASK = 500
_BYTES_PER_THREAD = 64 << 20


def spread(
    answer: Answerer[Answer],
    sentences: Iterable[str],
    threads: int | None,
    memory: Memory,
    scheduler: Scheduler,
) -> Iterator[Answer]:
    """Yield `answer`'s answers in order. For a cluster, it is pickled and sent to each worker."""
    not_a_string(sentences, "an iterable of sentences")
    if memory is None and scheduler is None:
        yield from answer(sentences, threads)
        return
    with open_workers(threads, memory, scheduler) as workers:
        workers.require("translating", own=_BYTES_PER_THREAD)
        if scheduler is None:
            affordable = workers.task_memory // _BYTES_PER_THREAD
            yield from answer(sentences, max(1, min(workers.threads, affordable)))
            return
        lines, shared = iter(sentences), workers.share([answer])
        tasks = iter(lambda: list(islice(lines, LINES_PER_TASK)), [])
        for answers in workers.map(_answer_some, tasks, count(0, LINES_PER_TASK), shared=shared):
            yield from answers


def _answer_some(answer: Answerer[Answer], sentences: list[str], before: int) -> list[Answer]:
    try:
        return list(answer(sentences, 1))
    except DragomanError as error:
        raise DragomanError(error.message, error.path, error.line and before + error.line) from None

"""Progress on standard error: bars on a terminal, plain lines otherwise.

Progress is the `dragoman` logger's INFO level, so a library call is quiet until `show_progress`.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("dragoman")

Watcher = Callable[[str, float | None], None]

_inside_stage = ContextVar("inside_stage", default=False)
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps the stream to print above itself.
        print(self.format(record), file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def show_progress(enabled: bool = True) -> None:
    """Print progress and messages to standard error, or only warnings."""
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO if enabled else logging.WARNING)


@contextmanager
def watch_stages(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher`, rather than show, each stage's description and its share done, if known."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a step of `total` units while it runs, then the time it took.

    Call the yielded function with each number of units done. A stage inside another is silent.
    """
    watcher = _watcher.get()
    if _inside_stage.get() or not (watcher or log.isEnabledFor(logging.INFO)):
        yield _ignore
        return
    started = time.perf_counter()
    token = _inside_stage.set(True)
    try:
        if watcher:
            yield _telling(watcher, description, total)
        elif sys.stderr.isatty():
            with _bar(description, total) as advance:
                yield advance
        else:
            yield _ignore
    finally:
        _inside_stage.reset(token)
    log.info("%s: %.1f s", description, time.perf_counter() - started)


def _ignore(_units: int) -> None:
    pass


def _telling(watcher: Watcher, description: str, total: int | None) -> Callable[[int], None]:
    done = 0

    def advance(units: int) -> None:
        nonlocal done
        done += units
        watcher(description, min(done / total, 1) if total else None)

    advance(0)
    return advance


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(description, total=total)
        yield lambda units: bars.advance(task, units)

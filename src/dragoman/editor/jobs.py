"""Long work in the background, with progress that the page can show."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from dragoman.core.errors import DragomanError
from dragoman.core.progress import watch_stages

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    stage: str
    share: float | None


@dataclass(frozen=True)
class Outcome:
    number: int
    message: str
    failed: bool


class Jobs:
    """One at a time. A job returns what to tell the translator."""

    def __init__(self) -> None:
        self.progress: Progress | None = None
        self.outcome: Outcome | None = None
        self._running = threading.Lock()

    def start(self, job: Callable[[], str]) -> None:
        if not self._running.acquire(blocking=False):
            raise DragomanError("something else is running; wait for it to finish")
        self._report("Starting", None)
        in_background(lambda: self._run(job))

    def _report(self, stage: str, share: float | None) -> None:
        self.progress = Progress(stage, share)

    def _run(self, job: Callable[[], str]) -> None:
        try:
            with watch_stages(self._report):
                message, failed = job(), False
        except Exception as error:
            message, failed = explained(error), True
        self.outcome = Outcome(self.outcome.number + 1 if self.outcome else 1, message, failed)
        self.progress = None
        self._running.release()


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def explained(error: Exception) -> str:
    """For the page. Nobody waits for a background thread, so a bug is logged here."""
    if isinstance(error, DragomanError):
        return str(error)
    log.error("Unexpected failure", exc_info=error)
    return f"an unexpected failure ({error!r}); the terminal has the details"

"""Ordering two requests that the page sends together, which saves it a round trip."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from dragoman.project.segment import ConflictError

_PATIENCE_SECONDS = 1.0
_REMEMBERED = 64


class Tickets:
    """The page names an edit with a ticket. A call that must reflect the edit waits for that."""

    def __init__(self) -> None:
        self._done: deque[str] = deque(maxlen=_REMEMBERED)
        self._news = threading.Condition()

    @contextmanager
    def serving(self, ticket: str) -> Iterator[None]:
        """A refused edit is done with too."""
        try:
            yield
        finally:
            with self._news:
                self._done.append(ticket)
                self._news.notify_all()

    def wait_for(self, ticket: str) -> None:
        with self._news:
            if not self._news.wait_for(lambda: ticket in ("", *self._done), _PATIENCE_SECONDS):
                raise ConflictError("the edit is not saved yet; ask again when it is")

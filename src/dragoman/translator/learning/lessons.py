"""The corrections that a translator has been taught, and their file."""

import logging
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.event_log import Event, EventLog
from dragoman.core.paths import StrPath
from dragoman.core.storage import Format
from dragoman.formats.language_codes import primary_code
from dragoman.formats.parallel_text import ParallelText

FORMAT = Format("list of lessons", 1)
FILE_NAME = "lessons.jsonl"
MAX_CHARACTERS = 10_000
MAX_LESSONS = 100_000

log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    """One correction. Ids rise, and are not used again."""

    id: int
    source: str
    correction: str


class Notebook:
    """Lessons, in memory or in a file that other processes may add to. Threads can share one."""

    def __init__(self, lessons: Iterable[Lesson] = ()) -> None:
        self._lock = threading.RLock()
        self._log: EventLog | None = None
        self._lessons = list(lessons)
        self._last_id = self._lessons[-1].id if self._lessons else 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Notebook, (self.lessons(),)

    @classmethod
    def open(cls, path: StrPath, languages: tuple[str, str]) -> "Notebook":
        """The file is made with the first lesson."""
        notebook = cls()
        header = {"languages": " to ".join(map(primary_code, languages))}
        notebook._log = EventLog(Path(path).absolute(), FORMAT, header)
        notebook.lessons()
        return notebook

    def lessons(self) -> list[Lesson]:
        """Oldest first. The same list grows at its end until a lesson is removed."""
        with self._lock:
            if self._log:
                self._log.read(self._apply, self._forget)
            return self._lessons

    def add(self, pairs: Iterable[tuple[str, str]]) -> list[Lesson]:
        """A bad pair stops them all."""
        checked = [check_pair(*pair) for pair in pairs]
        with self._lock:
            _check_count(len(self.lessons()) + len(checked))
            self._record(
                [Lesson(id, *pair)._asdict() for id, pair in enumerate(checked, self._last_id + 1)]
            )
            added: list[Lesson] = []  # another process may have taken those ids meanwhile
            for lesson in reversed(self._lessons):
                if len(added) == len(checked):
                    break
                if lesson[1:] == checked[-1 - len(added)]:
                    added.append(lesson)
            return added[::-1]

    def remove(self, ids: Iterable[int]) -> list[Lesson]:
        """An unknown id stops them all."""
        with self._lock:
            known = {lesson.id: lesson for lesson in self.lessons()}
            try:
                removed = [known[id] for id in dict.fromkeys(ids)]
            except KeyError as error:
                raise DragomanError(
                    f"there is no lesson {error}; list the lessons to see their ids"
                ) from None
            self._record([{"undo": [lesson.id for lesson in removed]}])
            return removed

    def save(self, path: Path, languages: tuple[str, str]) -> None:
        """Add to a file the lessons that it lacks. A notebook without a file then adopts it."""
        with self._lock:
            saved = Notebook.open(path, languages)
            if not saved._last_id:
                saved._record([lesson._asdict() for lesson in self.lessons()])
            present = {lesson[1:] for lesson in saved.lessons()}
            saved.add(lesson[1:] for lesson in self.lessons() if lesson[1:] not in present)
            if not self._log:
                self._log, self._lessons = saved._log, saved._lessons
                self._last_id = saved._last_id

    def _record(self, events: list[Event]) -> None:
        if self._log and events:
            self._log.append(events)
            self.lessons()
        else:
            for event in events:
                self._apply(event)

    def _apply(self, event: Event) -> None:
        if "undo" in event:
            undone = set(event["undo"])
            self._lessons = [lesson for lesson in self._lessons if lesson.id not in undone]
            return
        try:
            pair = check_pair(event["source"], event["correction"])
        except DragomanError:
            raise ValueError from None
        self._last_id = max(int.__index__(event["id"]), self._last_id + 1)
        self._lessons.append(Lesson(self._last_id, *pair))

    def _forget(self) -> None:
        self._lessons, self._last_id = [], 0


class ClosedNotebook(Notebook):
    """That of a model which cannot learn."""

    REFUSAL = "a neural model cannot learn corrections or work in a project; use a phrase model"

    def __reduce__(self) -> tuple[Any, ...]:
        return ClosedNotebook, ()

    def add(self, pairs: Iterable[tuple[str, str]]) -> list[Lesson]:
        raise DragomanError(self.REFUSAL)

    def save(self, path: Path, languages: tuple[str, str]) -> None:
        """There is nothing to save."""


def usable_pairs(text: ParallelText) -> list[tuple[str, str]]:
    """Those with words on both sides. The others are reported."""
    pairs, halves = [], []
    for number, pair in enumerate(zip(text.sources, text.targets)):
        if all(map(str.strip, pair)):
            try:
                pairs.append(check_pair(*pair))
            except DragomanError as error:
                raise DragomanError(error.message, text.place(number)) from None
        elif any(map(str.strip, pair)):
            halves.append(number)
    if not pairs:
        raise DragomanError("no pair has words on both sides; give a sentence and its translation")
    if halves:
        first = text.place(halves[0])
        log.warning("Pairs skipped for an empty side: %d (the first is %s)", len(halves), first)
    _check_count(len(pairs))
    return pairs


def check_pair(source: str, correction: str) -> tuple[str, str]:
    """Line breaks become spaces, since a translation is one line."""
    for name, text in (("source", source), ("correction", correction)):
        if not isinstance(text, str):
            raise TypeError(f"expected the {name} as a string, not {type(text).__name__}")
        if not text.strip():
            raise DragomanError(f"the {name} is empty; give a sentence and its translation")
        if len(text) > MAX_CHARACTERS:
            raise DragomanError(
                f"the {name} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}; "
                "teach one sentence at a time"
            )
        try:
            text.encode()
        except UnicodeError:
            raise DragomanError(f"the {name} is not valid Unicode; give it as UTF-8") from None
    return _one_line(source), _one_line(correction)


def _check_count(lessons: int) -> None:
    if lessons > MAX_LESSONS:
        raise DragomanError(
            f"that makes {lessons:,} lessons, and the limit is {MAX_LESSONS:,}; "
            "add them to the training text, and train again"
        )


def _one_line(text: str) -> str:
    return text.replace("\r\n", " ").replace("\n", " ")

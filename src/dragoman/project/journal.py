"""`omegat/dragoman.jsonl`: what OmegaT has no place for. Drafts, history and mended entries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.core.event_log import Event, EventLog
from dragoman.core.storage import Format
from dragoman.formats.bilingual.units import Unit
from dragoman.project.store import Key

FORMAT = Format("project journal", 1)


class Draft(NamedTuple):
    text: str
    origin: str  # "typed", "machine" or "memory"
    over: str | None = None  # the translation at the time; the draft lapses when that changes


class Revision(NamedTuple):
    """A change to `project_save.tmx`."""

    number: int
    time: str
    author: str
    changes: list[tuple[Key, Unit | None, Unit | None]]  # before and after
    draft: str | None = None  # that the translator started from


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.drafts: dict[Key, Draft] = {}
        self.history: dict[int, Revision] = {}  # without those that were undone
        self.mended: dict[tuple[str, str, str], str | None] = {}  # by origin, source and target
        self.revisions = 0
        self._log = EventLog(path, FORMAT)
        self._log.read(self._apply)

    def record(
        self,
        drafts: Mapping[Key, Draft | None] | None = None,
        revision: Revision | None = None,
        undone: int | None = None,
        mended: tuple[str, str, str, str | None] | None = None,
    ) -> None:
        """Put one event on disk, whole or not at all."""
        fields = {"drafts": list((drafts or {}).items()), "revision": revision}
        event = {
            name: value
            for name, value in (fields | {"undone": undone, "mended": mended}).items()
            if value
        }
        self._log.append([event])
        self._log.read(self._apply)

    def _apply(self, event: Event) -> None:
        for key, draft in event.get("drafts", ()):
            self.drafts.pop(Key(*key), None)
            if draft:
                self.drafts[Key(*key)] = Draft(*draft)
        if "revision" in event:
            number, time, author, rows, draft = event["revision"]
            changes = [
                (Key(*key), before and unit_from_json(before), after and unit_from_json(after))
                for key, before, after in rows
            ]
            self.history[number] = Revision(number, time, author, changes, draft)
            self.revisions = max(self.revisions, number)
        if "undone" in event:
            self.history.pop(event["undone"], None)
        if "mended" in event:
            origin, source, target, replacement = event["mended"]
            for key, earlier in self.mended.items():
                if (*key[:2], earlier) == (origin, source, target):  # mended a second time
                    self.mended[key] = replacement
            self.mended.setdefault((origin, source, target), replacement)


def unit_from_json(fields: list[Any]) -> Unit:
    source, target, note, properties, stamps, translated = fields
    return Unit(
        source, target, note, tuple(map(tuple, properties)), tuple(map(tuple, stamps)), translated
    )

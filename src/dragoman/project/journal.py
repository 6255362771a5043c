"""`omegat/dragoman.jsonl`: what OmegaT has no place for. Drafts, history and mended entries."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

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


Mend = tuple[str, str, str, str | None]  # an entry's origin, source and target; its new target

_EVENTS = {
    "drafts": list[tuple[Key, Draft | None]],
    "revision": Revision,
    "undone": int,
    "mended": Mend,
}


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
        mended: Mend | None = None,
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
        for name, value in event.items():
            _checker(_EVENTS[name])(value)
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


@cache
def _checker(kind: Any) -> Callable[[Any], object]:
    """It raises `TypeError` or `ValueError` unless a JSON value spells one of this type."""
    if kind is str:
        return str.encode  # which also refuses the halves of surrogate pairs
    parts = get_args(kind) or tuple(get_type_hints(kind).values())  # a named tuple's fields
    checks = [_checker(part) for part in parts if part is not ...]
    if get_origin(kind) is UnionType:
        return lambda value: value is None or checks[0](value)
    is_any_length = get_origin(kind) is list or ... in parts

    def check(value: Any) -> None:
        if type(value) is not (list if parts else kind):
            raise TypeError
        if parts:
            wanted = checks * len(value) if is_any_length else checks
            for each, item in zip(wanted, value, strict=True):
                each(item)

    return check

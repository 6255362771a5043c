"""`omegat/dragoman.jsonl`: what OmegaT has no place for. Drafts, history and mended entries.

The first line names the format, and each further one is an event. Lines are only ever added; one
that a crash cut short does not count.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.core.output import write_lines
from dragoman.core.storage import Format
from dragoman.formats.bilingual.units import Unit
from dragoman.project.settings import make_folder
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
        data = b"".join(read_chunks(path)) if path.exists() else b""
        self._size = data.rfind(b"\n") + 1
        for number, line in enumerate(data[: self._size].splitlines(), 1):
            try:
                if number == 1:
                    FORMAT.check(json.loads(line), path)
                else:
                    self._apply(json.loads(line))
            except (ValueError, TypeError, LookupError, RecursionError):
                raise DragomanError("the line is damaged; delete it", path, number) from None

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
        line = json.dumps(event, ensure_ascii=False).encode() + b"\n"
        if not self._size:
            make_folder(self.path.parent)
            write_lines(self.path, [json.dumps({"kind": FORMAT.kind, "version": FORMAT.version})])
            self._size = self.path.stat().st_size
        try:
            with self.path.open("r+b") as file:
                file.truncate(file.seek(self._size))
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise DragomanError(f"cannot write: {error.strerror}; make room", self.path) from None
        self._size += len(line)
        self._apply(json.loads(line))

    def _apply(self, event: dict[str, Any]) -> None:
        if not isinstance(event, dict):
            raise TypeError
        for key, draft in event.get("drafts", ()):
            self.drafts.pop(Key(*key), None)
            if draft:
                self.drafts[Key(*key)] = Draft(*draft)
        if "revision" in event:
            number, time, author, rows, draft = event["revision"]
            changes = [(Key(*key), _unit(before), _unit(after)) for key, before, after in rows]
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


def _unit(fields: list[Any] | None) -> Unit | None:
    if fields is None:
        return None
    source, target, note, properties, stamps, translated = fields
    return Unit(
        source, target, note, tuple(map(tuple, properties)), tuple(map(tuple, stamps)), translated
    )

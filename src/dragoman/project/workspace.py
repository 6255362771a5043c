"""Every change that a translator can make to a project's segments."""

import getpass
from collections.abc import Mapping
from datetime import UTC, datetime

from dragoman.core.errors import DragomanError
from dragoman.core.strings import normalized
from dragoman.formats.bilingual.units import Unit
from dragoman.formats.safe_xml import writable
from dragoman.project.contents import Contents
from dragoman.project.journal import Draft, Revision
from dragoman.project.segment import ConflictError, Segment
from dragoman.project.sources import Place
from dragoman.project.store import Key


class Workspace(Contents):
    """Each change is on disk when its method returns.

    Where a method takes `version`, it raises `ConflictError` unless the segment still has it.
    """

    def confirm(
        self, number: int, translation: str, *, only_here: bool | None = None, version: str = ""
    ) -> list[int]:
        """Save a translation; return the numbers of the segments with that source.

        It fills them all, unless it is `only_here`. By default it is so if the segment already has
        an alternative, or if `tm/enforce/` or a source file translates that source otherwise.
        """
        with self._lock:
            segment, place = self._checked(number, version)
            here, anywhere, text = place.key, Key(segment.source), storable(translation)
            found = self.translations.of(place)
            if found and found.origin == "enforce" and found.key == here:
                raise DragomanError(f"tm/enforce/ fixes segment {number}; change it there")
            if only_here is None:
                only_here = segment.alternative or self._is_contested(number, text)
            is_fixed = found is not None and found.origin == "enforce"
            only_here = only_here or is_fixed or not self.settings.default_translations
            key = here if only_here else anywhere
            unit = self._stamped(key, text)
            note = "\n".join(filter(None, dict.fromkeys([unit.note, segment.note])))
            changes: dict[Key, Unit | None] = {here: None, key: unit._replace(note=note)}
            self._revise(changes, segment.draft, {here: None})
            return self._numbers[segment.source]

    def clear(self, number: int, *, version: str = "") -> list[int]:
        """Remove a segment's draft and its saved translation, but not its note."""
        with self._lock:
            segment, place = self._checked(number, version)
            key = self._saved_key(place)
            self._revise({key: self._without_translation(key)}, drafts={place.key: None})
            return self._numbers[segment.source]

    def set_note(self, number: int, note: str, *, version: str = "") -> list[int]:
        """Repetitions share a note as they share a translation."""
        with self._lock:
            segment, place = self._checked(number, version)
            key = self._saved_key(place)
            unit = self.store.units.get(key) or Unit(segment.source, "", translated=False)
            unit = unit._replace(note=storable(note))
            self._revise({key: unit if unit.note or unit.translated else None})
            return self._numbers[segment.source]

    def save_drafts(self, drafts: Mapping[int, str | None], origin: str = "typed") -> None:
        """Keep unconfirmed text, by segment number, out of every TMX. None drops a draft."""
        with self._lock:
            self._require_lock()
            by_key = {
                self._place(number).key: None
                if text is None
                else Draft(storable(text), origin, self.segment(number).translation)
                for number, text in drafts.items()
            }
            if by_key:
                self.journal.record(by_key)

    def rewrite(self, targets: Mapping[int, str]) -> list[int]:
        """Change the texts of drafted or translated segments; return all with their sources.

        Drafts stay drafts. The translations change in one step of history.
        """
        with self._lock:
            sources = {self._place(number).key.source for number in targets}
            numbers = sorted(number for source in sources for number in self._numbers[source])
            drafted = [each for each in map(self.segment, numbers) if each.draft is not None]
            changes = {}
            for number in sorted(targets.keys() - {each.number for each in drafted}):
                place = self._place(number)
                found = self.translations.of(place)
                if not found or (found.origin == "enforce" and found.key == place.key):
                    raise DragomanError(f"segment {number} has no text to change; leave it out")
                key = found.key if found.origin in ("project", "auto") else place.key
                changes[key] = self._stamped(key, storable(targets[number]))
            self._revise(changes)
            for origin in {each.origin for each in drafted}:  # or they would lapse
                self.save_drafts({s.number: s.draft for s in drafted if s.origin == origin}, origin)
            self.save_drafts({s.number: targets[s.number] for s in drafted if s.number in targets})
            return numbers

    @property
    def history(self) -> list[Revision]:
        """The changes that can be undone, the latest last."""
        with self._lock:
            return list(self.journal.history.values())

    def undo(self, revision: int | None = None) -> list[int]:
        """Take back a change, by default the latest; return the segments that it concerned."""
        with self._lock:
            self._require_lock()
            history = self.journal.history
            undone = history.get(max(history, default=0) if revision is None else revision)
            if undone is None:
                raise DragomanError("there is no such change to undo")
            for key, _, after in undone.changes:
                if _content(self.store.units.get(key)) != _content(after):
                    raise ConflictError(f"{key.source!r} has changed since; edit it instead")
            self._save({key: before for key, before, _ in undone.changes})
            self.journal.record(undone=undone.number)
            sources = {key.source for key, _, _ in undone.changes}
            return sorted(number for source in sources for number in self._numbers.get(source, []))

    def _revise(
        self,
        changes: Mapping[Key, Unit | None],
        draft: str | None = None,
        drafts: Mapping[Key, None] | None = None,
    ) -> None:
        """The translations are saved first: a crash in between costs only the step of history."""
        self._require_lock()
        rows = [(key, self.store.units.get(key), unit) for key, unit in changes.items()]
        rows = [row for row in rows if _content(row[1]) != _content(row[2])]
        dropped = {key: None for key in drafts or () if key in self.journal.drafts}
        revision = None
        if rows:
            self._save({key: unit for key, _, unit in rows})
            revision = Revision(self.journal.revisions + 1, _now(), self._who(), rows, draft)
        if revision or dropped:
            self.journal.record(dropped, revision)

    def _save(self, changes: Mapping[Key, Unit | None]) -> None:
        self.store.change(changes)

    def _stamped(self, key: Key, text: str) -> Unit:
        """The unit under a key, with a new translation."""
        unit = self.store.units.get(key) or Unit(key.source, "", "", key.properties)
        created = {} if unit.stamps else {"creationid": self._who(), "creationdate": _now()}
        stamps = dict(unit.stamps) | {"changeid": self._who(), "changedate": _now()} | created
        # OmegaT's marks for a translation that came from elsewhere no longer hold.
        marks = ("x-auto", "x-ice", "x-100pc", "origin")
        properties = tuple(field for field in unit.properties if field[0] not in marks)
        return Unit(key.source, text, unit.note, properties, tuple(stamps.items()))

    def _without_translation(self, key: Key) -> Unit | None:
        """What is left of the unit under a key: its note, if it has one."""
        note = self.store.units[key].note if key in self.store.units else ""
        return Unit(key.source, "", note, key.properties, translated=False) if note else None

    def _is_contested(self, number: int, text: str) -> bool:
        """Whether a source file has another translation for one of the segment's repetitions."""
        repetitions = self._numbers[self._place(number).key.source]
        given = (self._place(other).given for other in repetitions if other != number)
        return any(each and each.finished and each.text != text for each in given)

    def _checked(self, number: int, version: str) -> tuple[Segment, Place]:
        segment = self.segment(number)
        if version and version != segment.version:
            raise ConflictError(f"segment {number} has changed meanwhile; look at it again")
        return segment, self._place(number)

    def _require_lock(self) -> None:
        if not self._file.is_locked:
            raise DragomanError("the project is closed or read-only; open it to change it")

    def _who(self) -> str:
        try:
            return self._author or getpass.getuser()
        except (KeyError, OSError):  # a container's user may have no name
            return "translator"


def _content(unit: Unit | None) -> tuple[str, str, bool] | None:
    return unit and (unit.target, unit.note, unit.translated)


def storable(text: str) -> str:
    """The text as it will read back from a TMX file."""
    return normalized("NFC", writable(text.replace("\r\n", "\n")))


def _now() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"

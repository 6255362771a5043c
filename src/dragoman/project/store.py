"""`project_save.tmx`: the confirmed translations and the notes."""

import time
from bisect import bisect_left, insort
from collections.abc import Mapping
from datetime import UTC, datetime
from operator import itemgetter
from typing import NamedTuple

from dragoman.core.input import read_chunks
from dragoman.core.output import atomic_file
from dragoman.core.strings import normalized
from dragoman.formats.bilingual.tmx import open_tmx
from dragoman.formats.bilingual.tmx_writing import TMX_END, Level, tmx_start, unit_xml
from dragoman.formats.bilingual.units import POSITION, Fields, Unit
from dragoman.project.settings import Settings, make_folder

BACKUPS = 11
_BACKUP_SECONDS = 180  # as often as OmegaT saves; a copy at every change would double its time


class Key(NamedTuple):
    """What OmegaT keeps a translation under. That of a default translation has only a source."""

    source: str
    file: str | None = None
    id: str | None = None
    prev: str | None = None
    next: str | None = None
    path: str | None = None

    @classmethod
    def of(cls, unit: Unit) -> "Key":
        source, properties = normalized("NFC", unit.source), dict(unit.properties)
        return cls(source, *map(properties.get, POSITION)) if "file" in properties else cls(source)

    @property
    def properties(self) -> Fields:
        return tuple((name, value) for name, value in zip(POSITION, self[1:]) if value is not None)

    @property
    def order(self) -> bytes:
        """Defaults first, as OmegaT sorts them."""
        parts = (self.file, self.id, self.source, self.prev, self.next, self.path)
        return "\0".join([part or "" for part in parts]).encode("utf-16-be")


class Store:
    """Each change replaces the whole file in one step, so it is always either old or new."""

    def __init__(self, settings: Settings) -> None:
        self.path = settings.internal / "project_save.tmx"
        self.units: dict[Key, Unit] = {}
        self._settings = settings
        self._saved = b"".join(read_chunks(self.path)) if self.path.exists() else b""
        self._written: list[tuple[bytes, bytes]] | None = None  # each unit's order and XML, sorted
        self._backed_up_at: float | None = None
        if self._saved:
            opened = open_tmx([self._saved], self.path, settings.languages, whole=True)
            self.units = {Key.of(unit): unit for unit in opened.units}

    def prepare(self) -> list[tuple[bytes, bytes]]:
        """Spell out the units now, rather than at the first change."""
        if self._written is None:
            self._written = sorted(self._entry(key, unit) for key, unit in self.units.items())
        return self._written

    def change(self, changes: Mapping[Key, Unit | None]) -> None:
        """Set or delete units. If the file cannot be written, nothing changes."""
        written = self.prepare().copy()
        for key, unit in changes.items():
            if key in self.units:
                del written[bisect_left(written, self._entry(key, self.units[key]))]
            if unit:
                insort(written, self._entry(key, unit))
        kind = "sentence" if self._settings.by_sentence else "paragraph"
        start = tmx_start(self._settings.languages, Level.OMEGAT, kind).encode()
        data = b"".join([start, *map(itemgetter(1), written), TMX_END.encode()])
        self._back_up()
        with atomic_file(self.path) as file:
            file.write(data)
        self._saved, self._written = data, written
        for key, unit in changes.items():
            self.units.pop(key, None)
            if unit:
                self.units[key] = unit

    def _entry(self, key: Key, unit: Unit) -> tuple[bytes, bytes]:
        return key.order, unit_xml(unit, self._settings.languages, Level.OMEGAT).encode()

    def _back_up(self) -> None:
        if self._backed_up_at is None:
            make_folder(self.path.parent)
            self._keep_dated_backup()
        elif time.monotonic() < self._backed_up_at + _BACKUP_SECONDS:
            return
        self._copy_to("bak")
        self._backed_up_at = time.monotonic()

    def _keep_dated_backup(self) -> None:
        if self._saved:
            saved_at = datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
            self._copy_to(f"{saved_at:%Y%m%d%H%M}.bak")
        for old in sorted(self.path.parent.glob(f"{self.path.name}.{'[0-9]' * 12}.bak"))[:-BACKUPS]:
            old.unlink()

    def _copy_to(self, ending: str) -> None:
        if self._saved:
            with atomic_file(f"{self.path}.{ending}", durable=False) as file:
                file.write(self._saved)

"""Which translation a segment has, of all those that a project holds."""

from typing import NamedTuple

from dragoman.formats.bilingual.units import Unit
from dragoman.project.references import References
from dragoman.project.sources import Place
from dragoman.project.store import Key, Store


class Found(NamedTuple):
    key: Key
    unit: Unit
    origin: str


class Translations:
    """As a container, it holds the sources that have a translation."""

    def __init__(self, store: Store, references: References) -> None:
        self._store = store
        self._enforced = references.applied("enforce")
        self._automatic = references.applied("auto")
        tables = (store, self._enforced, self._automatic)
        self._sources = {key.source for table in tables for key in table.units}

    def __contains__(self, source: object) -> bool:
        return source in self._sources

    def __bool__(self) -> bool:
        return bool(self._sources)

    def of(self, place: Place) -> Found | None:
        """An alternative comes before a default, and the file's own translation last."""
        here, anywhere = place.key, Key(place.key.source)
        for key, unit, origin in (
            (here, self._enforced.units.get(here), "enforce"),
            (here, self._store.units.get(here), "project"),
            (here, self._automatic.units.get(here), "auto"),
            (anywhere, self._enforced.default(here.source), "enforce"),
            (anywhere, self._store.units.get(anywhere), "project"),
            (anywhere, self._automatic.default(here.source), "auto"),
        ):
            if unit and unit.translated:
                return Found(key, unit, origin)
        if place.given and place.given.finished:
            return Found(anywhere, Unit(here.source, place.given.text), "file")
        return None

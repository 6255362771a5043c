"""The memories in `tm/`, and what the names of its folders mean."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dragoman.core.version import VERSION
from dragoman.formats.bilingual.files import kind_of, open_bilingual
from dragoman.formats.bilingual.units import Unit
from dragoman.formats.tags import refit, without_tags
from dragoman.memory.entry import Entry
from dragoman.project.segmenter import Segmenter
from dragoman.project.settings import Settings, files_under
from dragoman.project.store import Key

_PENALTY = re.compile(r"penalty-([0-9]{1,3})")


class Reference(NamedTuple):
    origin: str  # such as tm/auto/old.tmx
    path: Path

    @property
    def folder(self) -> str:
        return self.origin.split("/")[1]

    @property
    def penalty(self) -> int:
        found = _PENALTY.search(self.origin)
        return int(found[1]) if found else 0


def is_machine_made(entry: Entry) -> bool:
    """Such an entry gives matches, but no drafts and no training data."""
    return entry.origin.startswith("tm/mt/")


class Applied:
    """The units of `tm/auto/` or `tm/enforce/`, which translate the segments that they match."""

    def __init__(self) -> None:
        self.units: dict[Key, Unit] = {}
        self._tagged: dict[str, list[Unit]] = {}  # by their source without tags

    def add(self, unit: Unit) -> None:
        key = Key.of(unit)
        self.units[key] = unit
        if key.file is None and "<" in key.source:
            self._tagged.setdefault(without_tags(key.source).strip(), []).insert(0, unit)

    def default(self, source: str) -> Unit | None:
        """For this source, or for one that differs only in how another tool named its tags."""
        if not self.units:
            return None
        if Key(source) in self.units:
            return self.units[Key(source)]
        for unit in self._tagged.get(without_tags(source).strip(), ()):
            if (target := refit(unit.source, unit.target, source)) is not None:
                return unit._replace(source=source, target=target)
        return None


class References:
    """The files are never written. Mended entries change as they are read."""

    def __init__(
        self, settings: Settings, mended: Mapping[tuple[str, str, str], str | None]
    ) -> None:
        self._settings, self._mended = settings, mended
        files = [
            Reference(f"tm/{name}", path)
            for name, path in files_under(settings.memories).items()
            if kind_of(path) and not path.name.startswith(".")
        ]
        self.files = [file for file in files if file.folder != "tmx2source"]

    def applied(self, folder: str) -> Applied:
        applied = Applied()
        for file in self.files:
            for unit in self.units(file, every_variant=False) if file.folder == folder else ():
                applied.add(unit)
        return applied

    def digest(self) -> str:
        """Of everything that the units depend on."""
        settings = self._settings
        paths = [*(file.path for file in self.files), *filter(None, [settings.rules])]
        facts = (
            VERSION,
            settings.languages,
            settings.by_sentence,
            [file.origin for file in self.files],
            list(map(_file_digest, paths)),
            list(self._mended.items()),
        )
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def units(self, file: Reference, every_variant: bool) -> Iterator[Unit]:
        opened = open_bilingual(file.path, self._settings.languages, every_variant=every_variant)
        units = opened.units
        if opened.paragraphs and self._settings.by_sentence:
            units = (sentence for unit in units for sentence in self._sentences(unit))
        return self._with_mends(file.origin, units) if self._mended else units

    def _with_mends(self, origin: str, units: Iterator[Unit]) -> Iterator[Unit]:
        for unit in units:
            target = self._mended.get((origin, unit.source, unit.target), unit.target)
            if target is not None:
                yield unit if target is unit.target else unit._replace(target=target)

    def _sentences(self, unit: Unit) -> list[Unit]:
        sources, targets = (each.split(text) for each, text in zip(self._segmenters, unit[:2]))
        if len(sources) != len(targets):
            return [unit]
        return [unit._replace(source=a, target=b) for a, b in zip(sources, targets)]

    @cached_property
    def _segmenters(self) -> list[Segmenter]:
        return [Segmenter(code, self._settings.rules) for code in self._settings.languages]


def _file_digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # reading its units will say why
        return None

"""An open project's segments, as they stand."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.units import Languages
from dragoman.project.journal import Draft, Journal
from dragoman.project.lock import SettingsFile
from dragoman.project.references import References
from dragoman.project.segment import Segment
from dragoman.project.settings import SETTINGS_FILE, Settings
from dragoman.project.sources import Place, read_sources
from dragoman.project.store import Key, Store
from dragoman.project.translations import Translations


class Contents:
    """Threads may share one."""

    def __init__(self, folder: StrPath, *, read_only: bool = False, author: str = "") -> None:
        """Open a project, and lock it unless it is only to be read."""
        folder = Path(folder).parent if Path(folder).name == SETTINGS_FILE else Path(folder)
        self._file = SettingsFile(folder / SETTINGS_FILE, read_only)
        self._lock = threading.RLock()
        self._author = author
        try:
            self.settings = Settings.parse(self._file.data, folder)
            self.store = Store(self.settings)
            self.journal = Journal(self.settings.internal / "dragoman.jsonl")
            self.reload()
        except BaseException:
            self.close()
            raise

    def reload(self) -> None:
        """Read `source/` and `tm/` again. Segments may get other numbers."""
        with self._lock:
            references = References(self.settings, self.journal.mended)
            translations = Translations(self.store, references)
            self.files = read_sources(self.settings, translations)
            self.references, self.translations = references, translations
            places = (place for file in self.files for place in file.places)
            self.places = [place for place in places if not place.paragraph.hidden]
            self._numbers: dict[str, list[int]] = {}  # of the segments with each source
            for number, place in enumerate(self.places, 1):
                self._numbers.setdefault(place.key.source, []).append(number)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    @property
    def name(self) -> str:
        return self.settings.folder.resolve().name

    @property
    def languages(self) -> Languages:
        return self.settings.languages

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Segment]:
        return map(self.segment, range(1, len(self) + 1))

    def segment(self, number: int) -> Segment:
        with self._lock:
            place = self._place(number)
            found, draft = self.translations.of(place), self.draft_of(place)
            saved = self.store.units.get(self._saved_key(place))
            return Segment(
                number,
                place.key.file or "",
                place.key.source,
                found.unit.target if found else None,
                draft.text if draft else None,
                draft.origin if draft else found.origin if found else "",
                saved.note if saved else "",
                place.paragraph.note,
                found is not None and found.key == place.key,
                len(self._numbers[place.key.source]),
                place.paragraph.optional_tags,
            )

    def draft_of(self, place: Place) -> Draft | None:
        draft = self.journal.drafts.get(place.key)
        if not (draft or place.given):
            return None
        found = self.translations.of(place)
        if draft and draft.over == (found and found.unit.target):
            return draft
        return Draft(place.given.text, "file") if place.given and not found else None

    def _saved_key(self, place: Place) -> Key:
        return place.key if place.key in self.store.units else Key(place.key.source)

    def _place(self, number: int) -> Place:
        if not 1 <= number <= len(self.places):
            raise DragomanError(f"there is no segment {number}; the project has {len(self):,}")
        return self.places[number - 1]

"""The project that users hold: its segments, with the memory and glossary beside them."""

import threading
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragoman.core.errors import DragomanError
from dragoman.core.output import atomic_file
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.formats.bilingual.files import kind_of, open_bilingual
from dragoman.formats.bilingual.units import Unit
from dragoman.formats.tags import without_tags
from dragoman.memory.concordance import Hit
from dragoman.memory.glossary import FoundTerm, Glossary
from dragoman.memory.memory import MATCHES, Match, Memory
from dragoman.project import suggestions
from dragoman.project.checks import Problem, find_problems
from dragoman.project.generation import generate
from dragoman.project.glossaries import read_glossaries, save_term
from dragoman.project.memory_cache import read_memories
from dragoman.project.references import is_machine_made
from dragoman.project.settings import create_project, make_folder, path_inside
from dragoman.project.statistics import Statistics, count_words
from dragoman.project.store import Key
from dragoman.project.translations import Translations
from dragoman.project.word_links import word_linker
from dragoman.project.workspace import Workspace, storable

if TYPE_CHECKING:
    from dragoman.translator.translator import Translator

OWN = "project"  # the origin of the entries that the translator confirmed here


class Project(Workspace):
    """A folder that OmegaT can open too. `Project(folder)` opens one; close it when done."""

    def __init__(self, folder: StrPath, *, read_only: bool = False, author: str = "") -> None:
        self._loading = threading.Lock()
        super().__init__(folder, read_only=read_only, author=author)

    def __repr__(self) -> str:
        return "<Project {} to {}, {:,} segments>".format(*self.settings.languages, len(self))

    @classmethod
    def create(cls, folder: StrPath, source: str, target: str, *, author: str = "") -> "Project":
        create_project(Path(folder), (source, target))
        return cls(folder, author=author)

    def reload(self) -> None:
        with self._lock:
            super().reload()
            self._memory: Memory | None = None
            self._glossary: Glossary | None = None
            self._entry_ids: dict[Key, int] = {}

    def add_source(self, name: str, data: bytes) -> None:
        """Put a new file in `source/`, if it can be read."""
        self._add_file(self.settings.sources, name, data, is_memory=False)

    def add_memory(self, name: str, data: bytes) -> None:
        """Put a new file in `tm/`, if it can be read. The name may start with `auto/`."""
        self._add_file(self.settings.memories, name, data, is_memory=True)

    @property
    def memory(self) -> Memory:
        """`tm/`, the source files' translations and the project's own. Change it only through
        the project. It is read at first use, during which other threads can go on editing.
        """
        with self._loading:
            while (memory := self._memory) is None:
                references = self.references
                with stage("Reading the memories"):
                    memory = read_memories(references, self.settings, self._file.is_locked)
                with self._lock:
                    if references is self.references:  # or else it was reloaded meanwhile
                        for name, unit in self._given():
                            memory.extend([unit], origin=f"source/{name}")
                        self._memory = memory
                        self._remember(self.store.units)
            return memory

    def matches(self, number: int, top: int = MATCHES) -> list[Match]:
        return self.memory.matches(self.segment(number).source, top)

    def concordance(
        self, text: str, translator: "Translator | None" = None, **options: Any
    ) -> list[Hit]:
        """As `Memory.concordance`. With a translator, the aligned words are marked too."""
        link = word_linker(translator) if translator else None
        return self.memory.concordance(text, link=link, **options)

    def edit_entry(self, id: int, target: str | None) -> list[int]:
        """Give an entry of the memory another target, or delete it with None.

        Returns the segments with its source. A file in `tm/` stays as it is: the change is in the
        project's journal.
        """
        memory = self.memory
        with self._lock:
            self._require_lock()
            entry, target = memory[id], target and storable(target)
            if entry.origin == OWN:
                key = Key.of(entry.unit)
                if target is None:
                    self._revise({key: self._without_translation(key)})
                else:
                    self._revise({key: self._stamped(key, target)})
            elif entry.origin.startswith("tm/"):
                self.journal.record(mended=(entry.origin, entry.source, entry.target, target))
                for twin in memory.exact(entry.source):
                    if (twin.origin, twin.target) == (entry.origin, entry.target):
                        memory.remove(twin.id)
                if target is not None:
                    memory.add(entry.source, target, origin=entry.origin, penalty=entry.penalty)
                self.translations = Translations(self.store, self.references)
            else:
                raise DragomanError(f"the entry is part of {entry.origin}; edit its segment")
            return self._numbers.get(entry.source, [])

    @property
    def glossary(self) -> Glossary:
        with self._lock:
            if self._glossary is None:
                self._glossary = read_glossaries(self.settings)
            return self._glossary

    def terms(self, number: int) -> list[FoundTerm]:
        return self.glossary.find(self.segment(number).source)

    def add_term(self, source: str, target: str, comment: str = "") -> None:
        with self._lock:
            self._require_lock()
            self.glossary.add(save_term(self.settings, source, target, comment))

    @property
    def model_folder(self) -> Path:
        """Where `train` saves."""
        return self.settings.folder / "model"

    def training_pairs(self) -> list[tuple[str, str]]:
        """The distinct pairs of the memory, without tags and without those of `tm/mt/`."""
        pairs = (
            (without_tags(entry.source), without_tags(entry.target))
            for entry in self.memory
            if not is_machine_made(entry)
        )
        return list(dict.fromkeys(filter(all, pairs)))

    def train(self, **options: Any) -> "Translator":
        """Train on the memory and save in `model_folder`. `options` are `dragoman.train`'s."""
        from dragoman.translator.training import train  # loads Numba

        if not (pairs := self.training_pairs()):
            raise DragomanError("there is nothing to learn from; translate, or put a TMX in tm/")
        return train(pairs, *self.languages, output=self.model_folder, **options)

    def suggest(self, number: int, translator: "Translator") -> str:
        """A machine translation that obeys the glossary and has the segment's tags."""
        return suggestions.suggest(self.segment(number), translator, self.glossary)

    def pretranslate(
        self,
        translator: "Translator | None" = None,
        *,
        again: bool = False,
        threads: int | None = None,
    ) -> dict[str, int]:
        """Draft the untranslated segments from identical sources in the memory, or else by machine.

        The translator repairs close fuzzy matches, and first learns from what has been confirmed.
        Returns how many drafts each made. `again` also replaces earlier drafts that were not typed.
        """
        self._require_lock()
        waiting = [
            segment
            for segment in self
            if segment.translation is None
            and (segment.draft is None or (again and segment.origin in ("machine", "memory")))
        ]
        if translator is not None:
            from dragoman.project.assistant import Assistant  # loads Numba

            translator = Assistant(self, translator).translator
        drafts = suggestions.draft(waiting, self.memory, translator, self.glossary, threads)
        with self._lock:
            unchanged = {s.number for s in waiting if self.segment(s.number) == s}
            for origin, texts in drafts.items():
                self.save_drafts({n: texts[n] for n in texts if n in unchanged}, origin)
        return {origin: len(unchanged.intersection(texts)) for origin, texts in drafts.items()}

    def status(self) -> Statistics:
        """Segments and words, by file and by the band of their best match."""
        return count_words(list(self), lambda source: self.memory.matches(source))  # read on need

    def check(self, number: int | None = None) -> list[Problem]:
        """The problems of the translations and drafts, or of one segment's."""
        numbers = (
            range(1, len(self) + 1)
            if number is None
            else self._numbers[self.segment(number).source]
        )
        problems = find_problems(map(self.segment, numbers), self.glossary)
        return [problem for problem in problems if number in (None, problem.segment)]

    def generate(self, *, drafts: bool = False) -> list[Path]:
        """Write the targets and the TMX exports; return the targets. Drafts never enter a TMX."""
        with self._lock:
            self._require_lock()
            return generate(self, drafts)

    def _save(self, changes: Mapping[Key, Unit | None]) -> None:
        super()._save(changes)
        self._remember(changes)

    def _remember(self, changes: Mapping[Key, Unit | None]) -> None:
        if self._memory is None:
            return
        for key in changes.keys() & self._entry_ids.keys():
            self._memory.remove(self._entry_ids.pop(key))
        units = {key: unit for key, unit in changes.items() if unit and unit.target}
        self._entry_ids.update(zip(units, self._memory.extend(units.values(), origin=OWN)))

    def _given(self) -> Iterator[tuple[str | None, Unit]]:
        for place in self.places:
            if place.given and place.given.finished:
                yield place.key.file, Unit(place.key.source, place.given.text)

    def _add_file(self, folder: Path, name: str, data: bytes, is_memory: bool) -> None:
        path = path_inside(folder, name)
        if is_memory and not kind_of(path):
            raise DragomanError("a memory is a TMX, XLIFF, PO or TSV file; check its name", name)
        with self._lock:
            self._require_lock()
            if path.exists():
                raise DragomanError("the project has a file of this name; rename yours", path)
            make_folder(path.parent)
            with atomic_file(path) as file:
                file.write(data)
            try:
                if is_memory:
                    deque(open_bilingual(path, self.languages).units, maxlen=0)
                self.reload()
            except DragomanError:
                path.unlink()
                raise

"""A translation memory."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dragoman.core.display import html_table
from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.storage import Stored
from dragoman.core.strings import normalized
from dragoman.formats.bilingual.files import open_bilingual
from dragoman.formats.bilingual.tmx_writing import Level, write_tmx
from dragoman.formats.bilingual.units import Unit
from dragoman.memory.comparison import Change, Scores, cautions, scores, word_diff
from dragoman.memory.concordance import Hit, LinkWords, folded, hit
from dragoman.memory.entry import Entry

if TYPE_CHECKING:
    from dragoman.memory.index import FuzzyIndex

MATCHES = 5
MINIMUM = 30  # percent


@dataclass(frozen=True)
class Match:
    """An entry whose source is like the `query`."""

    query: str
    entry: Entry
    scores: Scores
    language: str

    def _repr_html_(self) -> str:
        rows = [("Query", self.query), ("Source", self.source), ("Target", self.target)]
        rows += [("Changed", caution) for caution in self.cautions]
        return html_table(("Match", "exact" if self.exact else str(self.scores)), rows)

    @property
    def source(self) -> str:
        return self.entry.source

    @property
    def target(self) -> str:
        return self.entry.target

    @property
    def exact(self) -> bool:
        """Whether the source is identical, which scores of 100 do not tell."""
        return _key(self.source) == _key(self.query)

    @property
    def diff(self) -> list[Change]:
        """From the entry's source to the query."""
        return word_diff(self.source, self.query)

    @property
    def cautions(self) -> list[str]:
        """`number` and `negation`, where they changed."""
        return cautions(self.source, self.query, self.language)

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        names = ("source", "target", "exact", "cautions", "diff")
        fields = {name: getattr(self, name) for name in names}
        return fields | {"scores": self.scores._asdict(), "origin": self.entry.origin}


class Memory:
    """Pairs of segments, searched by likeness. Threads may share one.

    >>> memory = Memory("en", "de", [("Open the red door.", "Öffne die rote Tür.")])
    >>> [match] = memory.matches("Open the blue door.")
    >>> print(match.scores, match.target)
    66/75/87% Öffne die rote Tür.
    """

    _fuzzy: "FuzzyIndex | None"

    def __init__(
        self, source: str, target: str, units: Iterable[Unit | tuple[str, str]] = ()
    ) -> None:
        self.languages = source, target
        self._entries: list[Entry] = []
        self._removed: set[int] = set()
        self._forget_indexes()
        self.extend(units)

    @classmethod
    def read(cls, *paths: StrPath, source: str = "", target: str = "", **options: Any) -> "Memory":
        """From TMX, XLIFF, PO or TSV files. Languages that are not given are the first file's."""
        memory = cls(source, target)
        for path in paths:
            with stage(f"Reading {path}"):
                opened = open_bilingual(path, memory.languages, every_variant=True, **options)
                memory.languages = opened.languages
                memory.extend(opened.units, origin=str(path))
        return memory

    def write(self, path: StrPath, level: Level = Level.LEVEL2) -> None:
        """Write TMX."""
        write_tmx(path, (entry.unit for entry in self), self.languages, level)

    def reversed(self) -> "Memory":
        """A memory from the target language to the source language."""
        return Memory(*self.languages[::-1], (entry.unit.reversed() for entry in self))

    def __len__(self) -> int:
        return len(self._entries) - len(self._removed)

    def __repr__(self) -> str:
        return "<Memory {} to {}, {:,} entries>".format(*self.languages, len(self))

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entry in self._entries if entry.id not in self._removed)

    def __getitem__(self, id: int) -> Entry:
        if not 0 <= id < len(self._entries) or id in self._removed:
            raise DragomanError(f"the memory has no entry {id}; search again for its number")
        return self._entries[id]

    def __getstate__(self) -> tuple[Any, ...]:
        return self.languages, self._entries, self._removed

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.languages, self._entries, self._removed = state
        self._forget_indexes()

    def add(self, source: str, target: str, *, origin: str = "", penalty: int = 0) -> int:
        """Add one pair, without building the index again; return its id."""
        return self.extend([(source, target)], origin=origin, penalty=penalty)[0]

    def extend(
        self, units: Iterable[Unit | tuple[str, str]], *, origin: str = "", penalty: int = 0
    ) -> range:
        """Add units or pairs; return their ids."""
        penalty = min(max(penalty, 0), 100)
        with self._lock:
            first = len(self._entries)
            self._entries += [
                Entry(id, unit if isinstance(unit, Unit) else _unit(unit), origin, penalty)
                for id, unit in enumerate(units, first)
            ]
            return range(first, len(self._entries))

    def remove(self, id: int) -> None:
        with self._lock:
            self._removed.add(self[id].id)
            if self._fuzzy is not None and id < len(self._fuzzy):
                self._fuzzy.remove(id)

    def exact(self, source: str) -> list[Entry]:
        """The entries with this very source: the least penalised first, then the latest."""
        with self._lock:
            for entry in self._entries[len(self._earlier) :]:
                key = _key(entry.unit.source)
                self._earlier.append(self._latest.get(key, -1))
                self._latest[key] = entry.id
            found, id = [], self._latest.get(_key(source), -1)
            while id >= 0:
                if id not in self._removed:
                    found.append(self._entries[id])
                id = self._earlier[id]
        return sorted(found, key=lambda entry: entry.penalty)

    def matches(self, source: str, top: int = MATCHES, minimum: int = MINIMUM) -> list[Match]:
        """The closest entries whose stem or word score reaches `minimum`, without repeated pairs.

        Identical sources without a penalty come first; then the order is by the three scores.
        """
        if top < 1 or not 1 <= minimum <= 100:
            raise DragomanError("ask for at least one match, with a minimum from 1 to 100")
        language = self.languages[0]
        with self._lock:
            exact = [entry for entry in self.exact(source) if not entry.penalty]
            best = scores(source, source, language) if exact else Scores(0, 0, 0)
            index, asked = self.prepare(), top
            while True:
                ranked = index.search(source, min(asked, len(index) + 1), minimum)
                found: dict[tuple[str, str], tuple[Entry, Scores]] = {}
                for id, percents in [(entry.id, best) for entry in exact] + ranked:
                    found.setdefault(self._entries[id].unit[:2], (self._entries[id], percents))
                if len(found) >= top or len(ranked) < asked:
                    return [Match(source, *pair, language) for pair in found.values()][:top]
                asked *= 4

    def concordance(
        self, text: str, *, in_target: bool = False, top: int = 20, link: LinkWords | None = None
    ) -> list[Hit]:
        """The latest pairs with `text` on one side, ignoring case, tags and spacing.

        `link` aligns a pair's words, so that those of the other side can be marked.
        """
        wanted = folded(text)
        found: dict[tuple[str, str], Entry] = {}
        with self._lock:
            side = self._folded[in_target]
            side += [folded(entry.unit[:2][in_target]) for entry in self._entries[len(side) :]]
            for id in range(len(side) - 1, -1, -1) if wanted else ():
                if wanted in side[id] and id not in self._removed:
                    if len(found) >= top:
                        break
                    found.setdefault(self._entries[id].unit[:2], self._entries[id])
        return [hit(entry, wanted, in_target, link) for entry in found.values()]

    def prepare(self, threads: int | None = None) -> "FuzzyIndex":
        """Bring the fuzzy index up to date now, rather than at the next search."""
        from dragoman.memory.index import FuzzyIndex  # loads Numba

        with self._lock:
            if self._fuzzy is None:
                self._fuzzy = FuzzyIndex(self.languages[0])
            if new := self._entries[len(self._fuzzy) :]:
                sources = [entry.unit.source for entry in new]
                self._fuzzy.extend(sources, [entry.penalty for entry in new], threads)
                for id in self._removed.intersection(range(new[0].id, len(self._entries))):
                    self._fuzzy.remove(id)
            self._fuzzy.post()
            return self._fuzzy

    def restore_index(self, stored: Stored) -> None:
        """Take the fuzzy index that was saved from these very entries, with none removed."""
        from dragoman.memory.index import FuzzyIndex  # loads Numba

        with self._lock:
            penalties = [entry.penalty for entry in self._entries]
            self._fuzzy = FuzzyIndex.restored(self.languages[0], stored, penalties)

    def _forget_indexes(self) -> None:
        """Each index catches up with the entries when it is next used."""
        self._lock = threading.RLock()
        self._fuzzy = None
        self._latest: dict[str, int] = {}  # entry of each source
        self._earlier: list[int] = []  # for each entry, the one before with its source
        self._folded: tuple[list[str], list[str]] = [], []


def _key(source: str) -> str:
    return normalized("NFC", source)


def _unit(pair: tuple[str, str]) -> Unit:
    if isinstance(pair, str) or len(pair) != 2:
        raise TypeError("expected pairs of a source and a target")
    return Unit(*pair)

"""An inverted index of segments that grows and shrinks an entry at a time."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from dragoman.core.ragged import are_within, offsets_from, take_rows
from dragoman.core.storage import Stored
from dragoman.core.types import Array, Ids, Longs
from dragoman.memory import search
from dragoman.memory.comparison import Scores
from dragoman.memory.words import ANALYSIS, MAX_TOKENS, Tokens, analyzer
from dragoman.text.reading import corpus_from_lines
from dragoman.text.vocabulary import UNKNOWN, Numbering

_SEGMENTS_PER_BATCH = 1 << 18
_FEW_SEGMENTS = 2000  # too few to be worth numbering their chunks first
_SAVED = {"tokens": np.int32, "starts": np.int64, "lengths": np.int16}


class FuzzyIndex:
    """Entries are numbered in the order added. The latest are scanned until there are many."""

    def __init__(self, language: str) -> None:
        self._analyzer = analyzer(language)
        self._levels = [_GrowingLevel() for _ in Tokens._fields]
        self._penalties = _Growing(np.uint8)

    @classmethod
    def restored(cls, language: str, stored: Stored, penalties: Sequence[int]) -> "FuzzyIndex":
        """From a file that holds what `saved` gave."""
        index = cls(language)
        index._penalties.extend(np.array(penalties, np.uint8))
        stored.require(stored.field("analysis", str) == ANALYSIS, "analysis")
        for name, level in zip(Tokens._fields, index._levels):
            level.restore(stored, name, len(penalties))
        return index

    def saved(self) -> tuple[dict[str, object], dict[str, Array]]:
        """Fields and arrays for an array file. Postings are quick to make again."""
        fields: dict[str, object] = {"analysis": ANALYSIS}
        arrays: dict[str, Array] = {}
        for name, level in zip(Tokens._fields, self._levels):
            fields[name] = list(level.numbering)
            arrays |= {f"{name} {part}": getattr(level.arrays, part) for part in _SAVED}
        return fields, arrays

    def __len__(self) -> int:
        return len(self._penalties.values)

    def extend(self, texts: Sequence[str], penalties: Sequence[int], threads: int | None) -> None:
        for start in range(0, len(texts), _SEGMENTS_PER_BATCH):
            batch = texts[start : start + _SEGMENTS_PER_BATCH]
            if len(batch) <= _FEW_SEGMENTS:
                for level, rows in zip(self._levels, zip(*map(self._analyzer.tokens, batch))):
                    level.extend(*level.encode(rows))
            else:
                self._extend_by_chunks(batch, threads)
        self._penalties.extend(np.array(penalties, np.uint8))

    def post(self) -> None:
        """Make the postings again, if many entries have none."""
        indexed = self._levels[search.STEMS].indexed
        if len(self) - indexed > 256 + indexed // 256:
            self._levels[search.STEMS].index()
            self._levels[search.WORDS].index()

    def remove(self, entry: int) -> None:
        self._penalties.values[entry] = search.REMOVED

    def search(self, text: str, limit: int, minimum: int) -> list[tuple[int, Scores]]:
        """The best entries and their scores, best first; of equals, the latest."""
        tokens = self._analyzer.tokens(text)
        stems, words, verbatim = (
            np.array([level.numbering.get(token, UNKNOWN) for token in row], np.int32)
            for level, row in zip(self._levels, tokens)
        )
        first, second, third = (level.arrays for level in self._levels)
        ranks = search.best_matches(
            (first, second, third), (stems, words, verbatim), self._penalties.values, minimum, limit
        )
        return [_unpacked(rank) for rank in sorted(ranks.tolist(), reverse=True)]

    def _extend_by_chunks(self, texts: Sequence[str], threads: int | None) -> None:
        """Analyse each distinct chunk between spaces once."""
        chunks = corpus_from_lines(texts, threads)
        analysed = [self._analyzer.chunk_tokens(chunk) for chunk in chunks.vocabulary.words]
        for number, level in enumerate(self._levels):
            of_chunks = level.encode([tokens[number] for tokens in analysed])
            tokens, ends = take_rows(*of_chunks, chunks.tokens)
            level.extend(tokens, ends[chunks.offsets], skipped=int(number == search.VERBATIM))


class _Growing:
    """An array with spare room at its end."""

    def __init__(self, dtype: type) -> None:
        self.values: Array = np.empty(0, dtype)
        self._room = self.values

    def extend(self, values: Array) -> None:
        start, end = len(self.values), len(self.values) + len(values)
        if end > len(self._room):
            self._room = np.empty(end + end // 2, self.values.dtype)
            self._room[:start] = self.values
        self._room[start:end] = values
        self.values = self._room[:end]


class _GrowingLevel:
    def __init__(self) -> None:
        self.numbering = Numbering()
        self.indexed = 0
        self._tokens = _Growing(np.int32)
        self._starts = _Growing(np.int64)
        self._lengths = _Growing(np.int16)
        self._postings, self._first_posting = np.empty(0, np.int32), np.zeros(1, np.int64)

    @property
    def arrays(self) -> search.Level:
        return search.Level(
            self._tokens.values,
            self._starts.values,
            self._lengths.values,
            self._postings,
            self._first_posting,
            self.indexed,
            len(self.numbering),
        )

    def encode(self, rows: Sequence[list[str]]) -> tuple[Ids, Longs]:
        return self.numbering.encode(chain.from_iterable(rows)), offsets_from(list(map(len, rows)))

    def extend(self, tokens: Ids, offsets: Longs, skipped: int = 0) -> None:
        """Add entries, each without its first `skipped` tokens."""
        self._starts.extend(offsets[:-1] + len(self._tokens.values) + skipped)
        self._lengths.extend(np.clip(np.diff(offsets) - skipped, 0, MAX_TOKENS))
        self._tokens.extend(tokens)

    def restore(self, stored: Stored, name: str, entries: int) -> None:
        words = stored.strings(name)
        self.numbering.update(zip(words, range(len(words))))
        tokens, starts, lengths = (stored.array(f"{name} {k}", kind) for k, kind in _SAVED.items())
        stored.require(
            len(starts) == len(lengths) == entries
            and len(words) == len(self.numbering)
            and are_within(tokens, len(words))
            and are_within(lengths, MAX_TOKENS + 1)
            and are_within(starts, len(tokens) + 2)
            and are_within((starts + lengths)[lengths > 0], len(tokens) + 1),
            name,
        )
        self._tokens.extend(tokens)
        self._starts.extend(starts)
        self._lengths.extend(lengths)

    def index(self) -> None:
        self._first_posting = np.zeros(len(self.numbering) + 1, np.int64)
        self._postings = np.empty(self._lengths.values.sum(dtype=np.int64), np.int32)
        self.indexed = len(self._lengths.values)
        search.fill_postings(self.arrays)


def _unpacked(rank: int) -> tuple[int, Scores]:
    digits, entry = divmod(rank, 1 << search.ENTRY_BITS)
    stems, words, verbatim = (max(0, digit - search.SCORE_SHIFT) for digit in digits.to_bytes(3))
    return entry, Scores(stems, words, verbatim)

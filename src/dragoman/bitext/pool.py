"""One language's sentences to mine, and what can be said of their words without the other's."""

import logging

import numpy as np

from dragoman.bitext.lexicon import Table
from dragoman.bitext.links import first_of_each
from dragoman.bitext.neighbours import Neighbours
from dragoman.bitext.sides import Side, stem
from dragoman.core.ragged import row_of_each_value, take_rows
from dragoman.core.types import Longs
from dragoman.text.duplicates import sentence_keys

MAX_WORDS = 1000  # in a sentence
_STEM_LETTERS = 4
_CANDIDATES = 16
_LIKELY = 0.05  # the least probability of a translation that goes into a query

log = logging.getLogger(__name__)


class Pool:
    """`words` and `stems` have the `size` sentences to mine, and then those of the seed."""

    def __init__(self, sentences: list[str], seed: list[str], threads: int | None) -> None:
        side = Side.of(sentences + seed, threads)
        self.size, self.words, self.characters = len(sentences), side.words, side.lengths
        self.stems = side.words.map_words(lambda word: stem(word, _STEM_LETTERS))
        self.stem_of = np.zeros(len(self.words.vocabulary), np.int32)
        self.stem_of[self.words.tokens] = self.stems.tokens

        words, stems = self.words.part(0, self.size), self.stems.part(0, self.size)
        if overlong := np.count_nonzero(words.lengths > MAX_WORDS):
            log.warning("Lines of over %d words, left out: %d; try --split.", MAX_WORDS, overlong)
        usable = (words.lengths > 0) & (words.lengths <= MAX_WORDS)
        distinct = first_of_each(sentence_keys(words))
        self.lines = distinct[usable[distinct]]
        self._searched = stems.select(self.lines)
        self._neighbours = Neighbours(self._searched)

        is_number = np.array([word.isdigit() for word in words.vocabulary.words], np.bool_)
        self.is_number = is_number[words.tokens]  # (tokens to mine,)
        self.rarities = np.log(len(stems.tokens) / stems.word_counts()[stems.tokens])  # the same

    def candidates(self, table: Table, other: "Pool", threads: int | None) -> Longs:
        """Rows of a line of this pool, and one of the other that matches its translated stems."""
        telling = other._neighbours.is_telling[table.words]
        useful = np.flatnonzero(telling & (table.probabilities > _LIKELY))
        entries, offsets = take_rows(
            useful, useful.searchsorted(table.starts), self._searched.tokens
        )
        queries = row_of_each_value(offsets[self._searched.offsets])
        own, found = other._neighbours.find(
            queries, table.words[entries], table.probabilities[entries], _CANDIDATES, threads
        )
        return np.stack([self.lines[own], other.lines[found]], 1)

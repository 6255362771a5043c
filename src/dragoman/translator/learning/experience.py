"""Lessons, indexed for one model. What it holds depends only on the list of lessons.

Adding a lesson only counts its words. It is aligned when a sentence first has use for it, so that
a long list loads quickly, and a retrained model aligns old lessons with what it now knows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.decode.decoder import Decoder
from dragoman.text.vocabulary import UNKNOWN, Numbering, Vocabulary
from dragoman.translator.learning.clues import Clues
from dragoman.translator.learning.company import Company
from dragoman.translator.learning.counts import NgramCounts
from dragoman.translator.learning.examples import Side, expectations, linked_words
from dragoman.translator.learning.linking import link
from dragoman.translator.learning.retrieval import SourceIndex

BEGIN, END = -2, -3  # the word ids that frame a target


class TargetWords:
    """The rule table's target words, and after them those that only lessons have."""

    def __init__(self, known: Vocabulary) -> None:
        self._known = known
        self._new: list[str] = []
        self._new_ids: dict[str, int] = {}

    def add(self, words: Iterable[str]) -> None:
        for word in words:
            if word not in self._known.ids and word not in self._new_ids:
                self._new.append(word)
                self._new_ids[word] = len(self._known) + len(self._new) - 1

    def encode(self, words: Iterable[str]) -> list[int]:
        known, new = self._known.ids, self._new_ids
        return [known[word] if word in known else new.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Ids) -> list[str]:
        known, size = self._known.words, len(self._known)
        return [known[n] if n < size else self._new[n - size] for n in ids.tolist()]


class Relevant(NamedTuple):
    """The lessons that bear on one sentence, oldest first. Later lessons do not change it."""

    sentence: Ids  # its tokens, numbered as the sources' words are
    sources: Side
    targets: Side
    closeness: Floats  # (lessons,) the share that its source and the sentence have in common
    recency: Floats  # (lessons,) from 1 for the latest, towards 0
    framed: Ids  # (tokens,) the targets' words again, each target between BEGIN and END
    expectations: Floats  # (ORDER, tokens) of the n-grams that end at each token
    counts: Longs  # (ORDER, tokens) in all the lessons, of the n-grams that start at each token
    total: int  # the words and ends of all the lessons' targets


class _Example(NamedTuple):
    sides: tuple[Array, Array]  # of LINKED_WORD
    expectations: Floats
    clues: Clues
    era: int  # in which it was linked


@dataclass(slots=True)
class _Entry:
    source: list[str]
    looked_up: Sequence[str]  # the source, with stand-ins for the words that the model lacks
    target: list[str]
    source_ids: Ids
    framed: Ids
    example: _Example | None = None


class Experience:
    """Not for two threads at once."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._entries: list[_Entry] = []
        self._index, self._company, self._counts = SourceIndex(), Company(), NgramCounts()
        self._source_words = Numbering()
        self.target_words = TargetWords(decoder.table.target_vocabulary)
        self._total = 0

    def add(self, source: list[str], looked_up: Sequence[str], target: list[str]) -> int:
        """Returns the lesson's number."""
        self.target_words.add(target)
        framed = np.array([BEGIN, *self.target_words.encode(target), END], np.int32)
        source_ids = self._source_words.encode(source)
        self._entries.append(_Entry(source, looked_up, target, source_ids, framed))
        self._index.add(source)
        self._company.add(source, target)
        self._count(framed, 1)
        return len(self._entries) - 1

    def retire(self, number: int) -> None:
        """Stop using a lesson whose source has been corrected again."""
        self._index.retire(number)
        self._count(self._entries[number].framed, -1)

    def relevant(self, words: list[str]) -> Relevant | None:
        """None if no lesson shares a word with the sentence."""
        numbers = self._index.choose(words)
        if not len(numbers):
            return None
        entries = [self._entries[number] for number in numbers.tolist()]
        examples = list(map(self._example, numbers.tolist()))
        sources, targets = map(Side.joined, zip(*(example.sides for example in examples)))
        framed = np.concatenate([entry.framed for entry in entries])
        return Relevant(
            np.array([self._source_words.get(word, UNKNOWN) for word in words], np.int32),
            sources,
            targets,
            np.array([Indel.normalized_similarity(words, entry.source) for entry in entries]),
            self._index.recency(numbers),
            framed,
            np.concatenate([example.expectations for example in examples], axis=1),
            self._counts.starting_at(framed),
            self._total,
        )

    def _count(self, framed: Ids, change: int) -> None:
        self._counts.add(framed, change)
        self._total += change * (len(framed) - 1)

    def _example(self, number: int) -> _Example:
        entry = self._entries[number]
        era = len(self._entries).bit_length()  # twice as many lessons link the old ones better
        if old := entry.example:
            if old.era == era:
                return old
            expected, clues = old.expectations, old.clues
        else:
            expected = expectations(entry.target, self._decoder.word_model)
            clues = Clues.of(self._decoder, entry.looked_up, entry.target)
        links = link(clues, self._company.of(number, entry.source, entry.target))
        sides = linked_words(entry.source_ids, links), linked_words(entry.framed[1:-1], links.T)
        entry.example = _Example(sides, expected, clues, era)
        return entry.example

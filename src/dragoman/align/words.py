"""What an aligner knows about the words of one side."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dragoman.core.types import Ids, Longs, Singles
from dragoman.text.vocabulary import UNKNOWN, Numbering, Vocabulary

PREFIX_LETTERS = 4
RARE, FIRST_WORD_CLASS, WORD_CLASSES = 1, 2, 1002  # jump classes; 0 is the start of a sentence


class Words(NamedTuple):
    """Facts about some words. Every array is (words,)."""

    ids: Ids  # in the side's vocabulary, or UNKNOWN
    prefixes: Ids  # or UNKNOWN
    frequency: Singles  # in training; at least 1
    unigram: Singles  # p(word)
    share: Singles  # p(word | prefix)
    jump_class: Ids


class Side:
    """The training vocabulary, sorted, so that words with one prefix lie together."""

    def __init__(self, vocabulary: Vocabulary, frequencies: Longs) -> None:
        self.vocabulary = vocabulary
        self.frequencies = frequencies
        numbering = Numbering()
        self.prefix_of = numbering.encode([word[:PREFIX_LETTERS] for word in vocabulary.words])
        self.prefixes = numbering.vocabulary()
        # Each of these has a last element for UNKNOWN, which is -1, to pick.
        self._frequency = np.append(frequencies.clip(1), 1).astype(np.float32)
        pooled = np.bincount(self.prefix_of, self._frequency[:-1])
        self._prefix_frequency = np.append(pooled, 1).astype(np.float32)
        self._jump_class = np.full(len(vocabulary) + 1, RARE, np.int32)
        commonest = np.argsort(-frequencies, kind="stable")[: WORD_CLASSES - FIRST_WORD_CLASS]
        self._jump_class[commonest] = FIRST_WORD_CLASS + np.arange(len(commonest))
        self._tokens = np.float32(max(pooled.sum(), 1))

    @cached_property
    def words(self) -> Words:
        return self._facts(np.arange(len(self.vocabulary), dtype=np.int32), self.prefix_of)

    def look_up(self, words: list[str]) -> Words:
        prefixes = self.prefixes.encode([word[:PREFIX_LETTERS] for word in words], UNKNOWN)
        return self._facts(self.vocabulary.encode(words, UNKNOWN), prefixes)

    def _facts(self, ids: Ids, prefixes: Ids) -> Words:
        frequency = self._frequency[ids]
        share = frequency / self._prefix_frequency[prefixes]
        unigram = frequency / self._tokens
        return Words(ids, prefixes, frequency, unigram, share, self._jump_class[ids])

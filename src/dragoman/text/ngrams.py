"""N-grams as a trie of sorted levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.types import Array, Ids


class Level(NamedTuple):
    """The distinct n-grams of one length, sorted by their word ids.

    The unigrams are the whole vocabulary. Their context and suffix are 0, the empty n-gram.
    """

    contexts: Ids  # (n-grams,) index of all but the last word, one level down
    words: Ids  # (n-grams,) the last word
    suffixes: Ids  # (n-grams,) index of all but the first word, one level down


def unigram_level(words: int) -> Level:
    empty = np.zeros(words, np.int32)
    return Level(empty, np.arange(words, dtype=np.int32), empty)


def spell(levels: Sequence[Level], ngrams: Array) -> Ids:
    """The word ids of these n-grams of the last level, a row for each."""
    rows = np.empty((len(ngrams), len(levels)), np.int32)
    for column in reversed(range(len(levels))):
        rows[:, column] = levels[column].words.take(ngrams)
        ngrams = levels[column].contexts.take(ngrams)
    return rows

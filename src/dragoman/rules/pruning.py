"""Which scored phrase pairs are worth keeping."""

import zlib
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.keys import best_first
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Flags, Longs, Singles
from dragoman.rules.count import Bitext
from dragoman.rules.scores import prefetch_ahead
from dragoman.text.tokenizer import bare, is_literal
from dragoman.text.vocabulary import Vocabulary

_TRANSLATIONS_KEPT = 20
_RANKING_WEIGHTS = np.array([0, 0.15, 0.6, 0.1, 0, 0, 0], np.float32)  # of the scores
_LONGEST_LOOSE_SINGLETON = 2
_COUNT_TO_CHANGE_DIGITS = 3  # 14 h is 2 p.m., but a pair seen once or twice is misaligned
_LITERALS, _DIGITS = range(2)


class Marks(NamedTuple):
    """For each word, hashes of what a translation should preserve. They add up over a phrase."""

    source: Longs  # (words, 2) by _LITERALS and _DIGITS
    target: Longs

    @classmethod
    def of(cls, source: Vocabulary, target: Vocabulary) -> "Marks":
        return cls(_word_marks(source), _word_marks(target))


def worth_keeping(
    bitext: Bitext, pairs: Array, length: int, marks: Marks, scores: Singles
) -> Longs:
    """The indexes of each source phrase's best credible pairs, in the order of the phrases."""
    is_credible = np.empty(len(pairs), np.bool_)
    _find_credible(bitext, pairs, length, marks, is_credible)
    kept = np.flatnonzero(is_credible)
    sources = pairs["source"][kept] - pairs["source"][:1]
    sizes = np.bincount(sources)
    crowded = np.flatnonzero(sizes[sources] > _TRANSLATIONS_KEPT)
    ranks = (scores[kept[crowded]] * _RANKING_WEIGHTS).sum(axis=1)
    kept[crowded] = kept[crowded[best_first(sources[crowded], ranks)]]
    return kept[np.arange(len(kept)) - offsets_from(sizes)[sources] < _TRANSLATIONS_KEPT]


def _word_marks(vocabulary: Vocabulary) -> Longs:
    marks = np.zeros((len(vocabulary), 2), np.int64)
    for number, word in enumerate(vocabulary.words):
        if word.isalpha():
            continue
        if is_literal(word):
            marks[number, _LITERALS] = 1 + zlib.crc32(bare(word).encode())
        else:  # a tally of each digit, so that 10 000 equals 10,000
            marks[number, _DIGITS] = sum(1 << 4 * int(digit) for digit in word if digit.isdecimal())
    return marks


@kernel
def _find_credible(
    bitext: Bitext, pairs: Array, length: int, marks: Marks, credible: Flags
) -> None:
    """A pair is not, if it alters a literal or a number, or is long, seen once and loose."""
    source, target = bitext.source, bitext.target
    for index in range(len(pairs)):
        prefetch_ahead(bitext, pairs, index)
        pair = pairs[index]
        source_end, target_end = pair.source_start + length, pair.target_start + pair.target_length
        literals = digits = 0
        for position in range(pair.source_start, source_end):
            literals += marks.source[source[position].word, _LITERALS]
            digits += marks.source[source[position].word, _DIGITS]
        for word in bitext.target_words[pair.target_start : target_end]:
            literals -= marks.target[word, _LITERALS]
            digits -= marks.target[word, _DIGITS]
        is_loose = (
            (source[pair.source_start].links == 0)
            | (source[source_end - 1].links == 0)
            | (target[pair.target_start].links == 0)
            | (target[target_end - 1].links == 0)
        )
        credible[index] = (
            (literals == 0)
            & ((digits == 0) | (pair.count >= _COUNT_TO_CHANGE_DIGITS))
            & ((pair.count > 1) | (length <= _LONGEST_LOOSE_SINGLETON) | (not is_loose))
        )

"""Word classes by the exchange algorithm (Kneser and Ney 1993), for a class language model."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.types import Floats, Ids, Longs
from dragoman.text.corpus import Corpus

_PASSES = 4
_BIGRAMS_PER_CALL = 200_000
_TABULATED = 1 << 16


class _Neighbours(NamedTuple):
    """For each word, the words on one side of it."""

    first: Longs  # (words + 1,) offsets
    words: Ids
    counts: Longs


class _Clustering(NamedTuple):
    """The sentence boundary is the last word, and alone in the last class."""

    class_of: Ids  # (words,)
    word_counts: Longs  # (words,)
    class_counts: Longs  # (classes,)
    bigrams: Longs  # (2, classes, classes) by [left, right], and again by [right, left]
    beside: Longs  # (2, classes) how often each class precedes, and follows, the current word
    gains: Floats  # (classes,)
    x_log_x: Floats


def word_classes(corpus: Corpus, classes: int) -> Ids:
    """A class for each word, chosen greedily for the likelihood of a class bigram model."""
    boundary = len(corpus.vocabulary)
    text = np.insert(corpus.tokens, corpus.offsets, boundary).astype(np.int64)
    keys, counts = np.unique(text[:-1] << 32 | text[1:], return_counts=True)
    left, right = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    word_counts = np.bincount(text[1:], minlength=boundary + 1)
    by_frequency = np.argsort(-word_counts[:-1], kind="stable").astype(np.int32)
    class_of = np.full(boundary + 1, classes, np.int32)
    class_of[by_frequency] = np.minimum(np.arange(boundary), classes - 1)
    bigrams = np.zeros((classes + 1, classes + 1), np.int64)
    np.add.at(bigrams, (class_of[left], class_of[right]), counts)
    numbers = np.arange(_TABULATED, dtype=np.float64)
    clustering = _Clustering(
        class_of,
        word_counts,
        bigrams.sum(axis=0),
        np.stack([bigrams, bigrams.T]),
        np.zeros((2, classes + 1), np.int64),
        np.empty(classes),
        numbers * np.log(np.maximum(numbers, 1)),
    )
    sides = _neighbours(right, left, counts, boundary), _neighbours(left, right, counts, boundary)
    work = offsets_from(np.diff(sides[0].first + sides[1].first)[by_frequency])
    for _ in range(_PASSES):
        for first, stop in shards(work, _BIGRAMS_PER_CALL):
            _exchange(clustering, sides, by_frequency[first:stop])
    return class_of[:-1]


def _neighbours(words: Ids, others: Ids, counts: Longs, boundary: int) -> _Neighbours:
    order = np.argsort(words, kind="stable")
    first = offsets_from(np.bincount(words, minlength=boundary + 1))
    return _Neighbours(first, others[order], counts[order])


@kernel
def _exchange(clustering: _Clustering, sides: tuple[_Neighbours, _Neighbours], words: Ids) -> None:
    """Move each word to its best class."""
    beside = clustering.beside
    for word in words:
        repeats = 0  # of the word straight after itself
        for side in range(2):
            neighbours = sides[side]
            for other in range(beside.shape[1]):
                beside[side, other] = 0
            for slot in range(neighbours.first[word], neighbours.first[word + 1]):
                if neighbours.words[slot] == word:
                    repeats = neighbours.counts[slot]
                else:
                    other = clustering.class_of[neighbours.words[slot]]
                    beside[side, other] += neighbours.counts[slot]
        _shift(clustering, word, repeats, -1)
        clustering.class_of[word] = _best_class(clustering, word, repeats)
        _shift(clustering, word, repeats, 1)


@kernel(inner=True)
def _shift(clustering: _Clustering, word: int, repeats: int, sign: int) -> None:
    """Add a word's counts to its class, or take them away."""
    own, bigrams = clustering.class_of[word], clustering.bigrams
    clustering.class_counts[own] += sign * clustering.word_counts[word]
    for side in range(2):
        bigrams[side, own, own] += sign * repeats
        for other, count in enumerate(clustering.beside[side]):
            if count:
                bigrams[side, other, own] += sign * count
                bigrams[1 - side, own, other] += sign * count


@kernel(inner=True)
def _best_class(clustering: _Clustering, word: int, repeats: int) -> int:
    """The likelihood is the sum of n log n over class bigrams, less twice that over classes."""
    gains, bigrams, beside = clustering.gains, clustering.bigrams, clustering.beside
    for own in range(len(gains)):
        gains[own] = -2 * _growth(
            clustering, clustering.class_counts[own], clustering.word_counts[word]
        )
        before, after, within = beside[0, own], beside[1, own], bigrams[0, own, own]
        if repeats or (before and after):  # the loop below counts this cell's growth in two parts
            gains[own] += _growth(clustering, within, before + after + repeats)
            gains[own] -= _growth(clustering, within, before) + _growth(clustering, within, after)
    for side in range(2):
        for other, count in enumerate(beside[side]):
            if count:
                for own in range(len(gains)):
                    gains[own] += _growth(clustering, bigrams[side, other, own], count)
    best = 0
    for own in range(len(gains)):
        if gains[own] > gains[best]:
            best = own
    return best


@kernel(inline=True)
def _growth(clustering: _Clustering, count: int, more: int) -> float:
    if count + more < _TABULATED:
        return clustering.x_log_x[count + more] - clustering.x_log_x[count]
    return (count + more) * np.log(count + more) - count * np.log(max(count, 1))

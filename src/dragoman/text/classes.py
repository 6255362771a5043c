"""Word classes by the exchange algorithm (Kneser and Ney 1993), for a class language model."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.keys import pack_keys
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.tallies import tally
from dragoman.core.types import Floats, Ids, Longs
from dragoman.core.workers import Held, Workers
from dragoman.text.corpus import Corpus, Rows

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


def word_classes(corpus: Corpus, classes: int, workers: Workers) -> Ids:
    """A class for each word, chosen greedily for the likelihood of a class bigram model."""
    boundary = len(corpus.vocabulary)
    word_counts = np.append(corpus.word_counts(), len(corpus))
    by_frequency = np.argsort(-word_counts[:-1], kind="stable").astype(np.int32)
    class_of = np.full(boundary + 1, classes, np.int32)
    class_of[by_frequency] = np.minimum(np.arange(boundary), classes - 1)
    parts = workers.share((part.tokens, part.offsets) for part in corpus.parts())
    sides = _neighbours(parts, word_counts, 0, workers), _neighbours(parts, word_counts, 1, workers)
    bigrams = np.zeros((classes + 1, classes + 1), np.int64)
    _count_class_bigrams(sides[1], class_of, bigrams)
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
    work = offsets_from(np.diff(sides[0].first + sides[1].first)[by_frequency])
    for _ in range(_PASSES):
        for first, stop in shards(work, _BIGRAMS_PER_CALL):
            _exchange(clustering, sides, by_frequency[first:stop])
    return class_of[:-1]


def _neighbours(
    parts: list[Held[Rows]], word_counts: Longs, side: int, workers: Workers
) -> _Neighbours:
    """The words before each word (side 0), or after it."""
    sizes, words, counts = np.zeros_like(word_counts), [], []
    for keys, found in tally(workers, _bigrams, parts, word_counts, (len(sizes) - 1, side)):
        np.add.at(sizes, keys >> 32, 1)
        words.append(workers.scratch.keep(keys.astype(np.int32)))
        counts.append(workers.scratch.keep(found))
    join = workers.scratch.concatenate
    return _Neighbours(offsets_from(sizes), join(words), join(counts))


def _bigrams(boundary: int, side: int, part: Rows) -> Longs:
    text = np.insert(part[0], part[1], boundary)
    return pack_keys(text[:-1], text[1:]) if side else pack_keys(text[1:], text[:-1])


@kernel
def _count_class_bigrams(following: _Neighbours, class_of: Ids, bigrams: Longs) -> None:
    for word, own in enumerate(class_of):
        for slot in range(following.first[word], following.first[word + 1]):
            bigrams[own, class_of[following.words[slot]]] += following.counts[slot]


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

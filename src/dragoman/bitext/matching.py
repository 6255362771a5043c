"""Matching the words of candidate pairs one to one, by competitive linking (Melamed 2000).

Whole words back off to their stems, and stems to the other side's frequencies:

    p(f | e) = (links(e, f) + a p(f | stem of e)) / (seen(e) + a)

A lift is the part of p(f | e) / p(f) that comes from links. The rest is the same for every f.
"""

from typing import NamedTuple

import numpy as np

from dragoman.bitext.link_counts import LinkCounts, Tokens, count_elsewhere
from dragoman.core.compile import kernel
from dragoman.core.hashtable import pack
from dragoman.core.heap import pop, push
from dragoman.core.types import Longs, Singles

STEM_BACK_OFF, WORD_BACK_OFF = 0.5, 2.0  # a, above
_LEAST_REST = 0.1
_LEAST_LIFT = 1.4  # of a match
_OFF_DIAGONAL = 4.0  # a match between opposite ends competes with a fifth of its lift


class Matches(NamedTuple):
    """For each token of one side of some pairs."""

    positions: Longs  # in the side's tokens
    offsets: Longs  # (pairs + 1,)
    summed_lifts: Singles  # given each word of the other sentence
    lifts: Singles  # of its match, or 0 if it has none
    distances: Singles  # of its match from the diagonal, from 0 to 1

    @classmethod
    def room(cls, positions: Longs, offsets: Longs) -> "Matches":
        return cls._make([positions, offsets, *np.zeros((3, len(positions)), np.float32)])


class _Heap(NamedTuple):
    scores: Singles  # (cells of the largest pair,)
    cells: Longs


def rests(stems: Tokens, words: Tokens) -> Singles:
    """The probability that each token's links leave."""
    of_stem = 1 - stems.linked / (stems.seen + STEM_BACK_OFF)
    rest = (words.seen - words.linked + WORD_BACK_OFF * of_stem) / (words.seen + WORD_BACK_OFF)
    return rest.clip(_LEAST_REST)


def match(
    stems: LinkCounts, words: LinkCounts, pairs: Longs, source: Matches, target: Matches
) -> None:
    """Fill in each side's matches."""
    cells = (np.diff(source.offsets) * np.diff(target.offsets)).max()
    heap = _Heap(np.empty(cells, np.float32), np.empty(cells, np.int64))
    _match(stems, words, pairs, source, target, heap)


@kernel
def _match(
    stems: LinkCounts,
    words: LinkCounts,
    pairs: Longs,
    source: Matches,
    target: Matches,
    heap: _Heap,
) -> None:
    for pair in range(len(pairs)):
        size = 0
        for i in range(source.offsets[pair], source.offsets[pair + 1]):
            for j in range(target.offsets[pair], target.offsets[pair + 1]):
                e, f = source.positions[i], target.positions[j]
                by_stem = count_elsewhere(stems, pairs[pair], e, f)
                if by_stem == 0:
                    continue
                counts = by_stem, count_elsewhere(words, pairs[pair], e, f)
                forward = _lift(stems, words, counts, 0, e, f)
                reverse = _lift(stems, words, counts, 1, f, e)
                target.summed_lifts[j] += forward
                source.summed_lifts[i] += reverse
                lift = np.sqrt(forward * reverse)
                if lift > _LEAST_LIFT:
                    score = lift / _handicap(_distance(source, target, pair, i, j))
                    size = push(heap.scores, heap.cells, size, score, pack(i, j))
        _take_best_first(source, target, pair, heap, size)


@kernel(inner=True)
def _take_best_first(source: Matches, target: Matches, pair: int, heap: _Heap, size: int) -> None:
    while size:
        score, i, j = heap.scores[0], heap.cells[0] >> 32, heap.cells[0] & 0xFFFFFFFF
        size = pop(heap.scores, heap.cells, size)
        if source.lifts[i] == 0 and target.lifts[j] == 0:
            distance = _distance(source, target, pair, i, j)
            source.distances[i] = target.distances[j] = distance
            source.lifts[i] = target.lifts[j] = score * _handicap(distance)


@kernel(inline=True)
def _lift(
    stems: LinkCounts, words: LinkCounts, counts: tuple[float, float], given: int, e: int, f: int
) -> float:
    of_stem = counts[0] / stems.tokens[1 - given].frequencies[f]
    of_stem /= stems.tokens[given].seen[e] + STEM_BACK_OFF
    of_word = counts[1] / words.tokens[1 - given].frequencies[f]
    return (of_word + WORD_BACK_OFF * of_stem) / (words.tokens[given].seen[e] + WORD_BACK_OFF)


@kernel(inline=True)
def _distance(source: Matches, target: Matches, pair: int, i: int, j: int) -> float:
    return abs(_place(source.offsets, pair, i) - _place(target.offsets, pair, j))


@kernel(inline=True)
def _place(offsets: Longs, pair: int, token: int) -> float:
    return (token - offsets[pair] + 0.5) / (offsets[pair + 1] - offsets[pair])


@kernel(inline=True)
def _handicap(distance: float) -> float:
    return 1 + _OFF_DIAGONAL * distance

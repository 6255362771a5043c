"""Places where a document and its translation share a rare word, such as a name or a number."""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Flags, Ids, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN

_RARE = 3  # occurrences on each side


def find_anchors(source: Corpus, target: Corpus) -> Longs:
    """Rows of a source and a target sentence: both corners, and a rising chain between them."""
    source, target = source.compact(), target.compact()
    twins = source.vocabulary.encode(target.vocabulary.words)[target.tokens]
    counts = source.word_counts()
    as_often = counts == np.bincount(twins[twins != UNKNOWN], minlength=len(counts))
    rare = np.append(as_often & (counts <= _RARE), False)  # the last is for UNKNOWN
    points = zip(
        _sentences(source.tokens, source.offsets, rare), _sentences(twins, target.offsets, rare)
    )
    return np.array([(0, 0), *_longest_chain(points), (len(source), len(target))])


def _sentences(tokens: Ids, offsets: Longs, wanted: Flags) -> list[int]:
    """Where the wanted words occur, one word after another."""
    kept = wanted[tokens]
    return row_of_each_value(offsets)[kept][np.argsort(tokens[kept], kind="stable")].tolist()


def _longest_chain(points: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most points that rise in both coordinates, by patience sorting.

    >>> _longest_chain([(0, 0), (1, 5), (2, 1), (2, 2), (3, 3)])
    [(0, 0), (2, 1), (3, 3)]
    """
    ordered = sorted(points, key=lambda point: (point[0], -point[1]))
    lowest_ends: list[int] = []
    depths = []
    for _, column in ordered:
        depths.append(bisect_left(lowest_ends, column))
        lowest_ends[depths[-1] : depths[-1] + 1] = [column]
    chain: list[tuple[int, int]] = []
    for point, depth in zip(reversed(ordered), reversed(depths)):
        if depth == len(lowest_ends) - 1 - len(chain):
            chain.append(point)
    return chain[::-1]

"""Choosing the lessons that bear on a sentence, in a time that does not grow with their number."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, sum_by
from dragoman.core.types import Array, Flags, Floats, Ids, Longs

_CLOSEST = 12
_FOR_EACH_WORD, _FOR_EACH_BIGRAM = 5, 2
_LATEST = 1_000  # of the lessons with a word or bigram, that are looked at
_RECENT = 30  # lessons, after which one counts as half as recent


class SourceIndex:
    """Lessons are numbered from zero, in the order of `add`."""

    def __init__(self) -> None:
        self._postings: defaultdict[object, array[int]] = defaultdict(lambda: array("i"))
        self._lengths = array("d")  # infinite for a lesson that was retired

    def add(self, source: Sequence[str]) -> None:
        for key in {*source, *pairwise(source)}:
            self._postings[key].append(len(self._lengths))
        self._lengths.append(len(source))

    def retire(self, number: int) -> None:
        self._lengths[number] = math.inf

    def recency(self, numbers: Array) -> Floats:
        """From 1 for the latest, towards 0."""
        return _RECENT / (_RECENT + len(self._lengths) - 1.0 - numbers)

    def choose(self, source: Sequence[str]) -> Ids:
        """The closest lessons, and for each word and bigram the closest and the latest with it."""
        keys = [key for key in dict.fromkeys([*source, *pairwise(source)]) if key in self._postings]
        postings = [self._postings[key] for key in keys]
        rarities = [math.log(1 + len(self._lengths) / len(each)) for each in postings]
        postings = [each[-_LATEST:] for each in postings]
        numbers, sizes = np.frombuffer(bytearray().join(postings), np.int32), [*map(len, postings)]
        scores = sum_by(numbers, np.repeat(rarities, sizes), 0)[numbers]
        lengths = np.frombuffer(self._lengths)[numbers]
        scores = scores * (2 + self.recency(numbers)) / (lengths + len(source))
        wanted = [_FOR_EACH_WORD if isinstance(key, str) else _FOR_EACH_BIGRAM for key in keys]
        is_chosen = np.zeros(len(numbers), np.bool_)
        _choose(numbers, scores, offsets_from(sizes), np.array(wanted, np.int64), is_chosen)
        return np.unique(numbers[is_chosen & (scores > 0)])


@kernel
def _choose(numbers: Ids, scores: Floats, first: Longs, wanted: Longs, is_chosen: Flags) -> None:
    """`first` has the offsets of each key's postings in the other arrays."""
    _mark_best(numbers, scores, _CLOSEST, is_chosen)
    for key in range(len(wanted)):
        start, stop = first[key], first[key + 1]
        _mark_best(numbers[start:stop], scores[start:stop], wanted[key], is_chosen[start:stop])
        for latest in range(max(stop - wanted[key] // 2, start), stop):
            is_chosen[latest] = True


@kernel(inline=True)
def _mark_best(numbers: Ids, scores: Floats, count: int, is_chosen: Flags) -> None:
    """Mark one posting for each of the `count` best lessons. Ties go to the later."""
    ceiling = math.inf, 0
    for _ in range(count):
        best, place = (0.0, 0), -1
        for posting in range(len(numbers)):
            rank = scores[posting], np.int64(numbers[posting])
            if best < rank < ceiling:
                best, place = rank, posting  # type: ignore[assignment]
        if place < 0:
            return
        is_chosen[place], ceiling = True, best

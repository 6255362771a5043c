"""How often each n-gram occurs in the lessons' targets, which keep coming."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import KEY, MISSING, VALUE, find, mix, new_table, set_default, slot_of
from dragoman.core.types import Ids, Longs

ORDER = 4


class NgramCounts:
    """N-grams are told apart by a 64-bit hash of their word ids."""

    def __init__(self) -> None:
        self._table, self._used = new_table(0), 0

    def add(self, words: Ids, change: int) -> None:
        """Change the count of each n-gram of one sentence."""
        needed = self._used + ORDER * len(words)
        if 3 * needed > 2 * len(self._table):
            old, self._table = self._table, new_table(needed)
            _move(old, self._table)
        self._used += _add(words, change, self._table)

    def starting_at(self, words: Ids) -> Longs:
        """(ORDER, words) the counts of the 1-gram, 2-gram, ... that start at each word."""
        counts = np.zeros((ORDER, len(words)), np.int64)
        _look_up(words, self._table, counts)
        return counts


@kernel
def _add(words: Ids, change: int, table: Longs) -> int:
    """Returns how many n-grams were new."""
    new = 0
    for start in range(len(words)):
        key = 0
        for position in range(start, min(start + ORDER, len(words))):
            key = mix(key, words[position])
            slot = slot_of(table, key)
            new += table[slot, VALUE] == MISSING
            table[slot, KEY], table[slot, VALUE] = key, max(table[slot, VALUE], 0) + change
    return new


@kernel
def _look_up(words: Ids, table: Longs, counts: Longs) -> None:
    for start in range(len(words)):
        key = 0
        for position in range(start, min(start + ORDER, len(words))):
            key = mix(key, words[position])
            counts[position - start, start] = max(find(table, key), 0)


@kernel
def _move(old: Longs, table: Longs) -> None:
    for slot in range(len(old)):
        if old[slot, VALUE] != MISSING:
            set_default(table, old[slot, KEY], old[slot, VALUE])

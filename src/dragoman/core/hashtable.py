"""The one hash table: int64 keys to non-negative int64 values, by linear probing.

A table is a (capacity, 2) array of key and value. It never grows, and must keep an empty slot.
"""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Longs

MISSING = -1
KEY, VALUE = 0, 1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def new_table(entries: int) -> Longs:
    """An empty table that `entries` keys leave at most two thirds full."""
    capacity = 1 << (entries + entries // 2 + 1).bit_length()
    return np.full((capacity, 2), MISSING, np.int64)


@kernel(inline=True)
def mix(seed: int, value: int) -> int:
    """Extend a running 64-bit hash by one value."""
    product = (np.uint64(seed) ^ np.uint64(value)) * _GOLDEN_RATIO + _GOLDEN_RATIO
    return np.int64(product ^ (product >> np.uint64(32)))  # type: ignore[return-value]


@kernel(inline=True)
def pack(high: int, low: int) -> int:
    """One key from two 32-bit ids."""
    return (np.int64(high) << 32) | (np.int64(low) & 0xFFFFFFFF)  # type: ignore[return-value]


@kernel(inline=True)
def home_slot(table: Longs, key: int) -> int:
    """Where the search for a key starts."""
    return mix(0, key ^ (key >> 29)) & (len(table) - 1)


@kernel(inline=True)
def slot_of(table: Longs, key: int) -> int:
    """The slot that holds the key, or else the empty one where it belongs."""
    slot = home_slot(table, key)
    while table[slot, VALUE] != MISSING and table[slot, KEY] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel(inline=True)
def find(table: Longs, key: int) -> int:
    """The key's value, or MISSING."""
    return table[slot_of(table, key), VALUE]


@kernel(inline=True)
def set_default(table: Longs, key: int, value: int) -> int:
    """Give the key this value unless it has one; return the value it ends up with."""
    slot = slot_of(table, key)
    if table[slot, VALUE] == MISSING:
        table[slot, KEY] = key
        table[slot, VALUE] = value
    return table[slot, VALUE]


@kernel(inline=True)
def clear(table: Longs) -> None:
    for slot in range(len(table)):
        table[slot, VALUE] = MISSING

"""Rows of different lengths, kept as one array of values and the offsets of the rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dragoman.core.types import Array, Longs

_CHECKED_AT_ONCE = 1 << 20


def offsets_from(lengths: Array | Sequence[int]) -> Longs:
    """
    >>> offsets_from([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def row_of_each_value(offsets: Longs) -> Longs:
    """
    >>> row_of_each_value(np.array([0, 2, 2, 5])).tolist()
    [0, 0, 2, 2, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def take_rows(values: Array, offsets: Longs, rows: Array) -> tuple[Array, Longs]:
    """The values and offsets of the given rows, in the given order.

    >>> values, offsets = take_rows(np.arange(5), np.array([0, 2, 2, 5]), np.array([2, 0]))
    >>> values.tolist(), offsets.tolist()
    ([2, 3, 4, 0, 1], [0, 3, 5])
    """
    positions, taken = value_positions(offsets, rows)
    return values[positions], taken


def value_positions(offsets: Longs, rows: Array) -> tuple[Longs, Longs]:
    """Where the values of the given rows stand, and the rows' offsets among those positions."""
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    taken = offsets_from(lengths)
    positions = np.repeat(starts - taken[:-1], lengths)
    positions += np.arange(taken[-1])
    return positions, taken


def shards(offsets: Longs, size: int) -> list[tuple[int, int]]:
    """Half-open ranges of rows with about `size` values each: fixed by the data alone.

    >>> shards(np.array([0, 2, 2, 5, 6]), 3)
    [(0, 3), (3, 4)]
    """
    cuts = np.searchsorted(offsets, np.arange(offsets[0] + size, offsets[-1], size))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))


def are_offsets(offsets: Array, values: int, start: int = 0) -> bool:
    """Whether these offsets rise from `start` to exactly this many values."""
    return bool(
        offsets.ndim == 1
        and len(offsets) > 0
        and offsets[0] == start
        and offsets[-1] == values
        and all(
            (part[1:] >= part[:-1]).all()
            for first in range(0, len(offsets), _CHECKED_AT_ONCE)
            for part in [offsets[first : first + _CHECKED_AT_ONCE + 1]]
        )
    )


def are_within(ids: Array, stop: int, start: int = 0) -> bool:
    """Whether every id lies in the half-open range."""
    return bool(ids.size == 0 or (ids.min() >= start and ids.max() < stop))


def sum_by(groups: Array, values: Array, count: int) -> Array:
    """
    >>> sum_by(np.array([0, 2, 0]), np.array([1.0, 2.0, 4.0]), 4).tolist()
    [5.0, 0.0, 2.0, 0.0]
    """
    return np.bincount(groups, values, count).astype(np.float64, copy=False)

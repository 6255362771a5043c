"""Pairs of 32-bit ids as single keys, which sort by the first id; and sorts and sums by them."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Array, Floats, Ids, Longs, Singles


def pack_keys(firsts: Array, seconds: Array) -> Longs:
    """`seconds` keep their low 32 bits.

    >>> unpack_keys(pack_keys(np.array([3]), np.array([-1])))
    (array([3], dtype=int32), array([-1], dtype=int32))
    """
    keys = firsts.astype(np.int64)
    keys <<= 32
    keys |= seconds.astype(np.uint32)
    return keys


def unpack_keys(keys: Longs) -> tuple[Ids, Ids]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def best_first(groups: Array, scores: Singles) -> Longs:
    """`np.lexsort((-scores, groups))`, several times as fast where the groups already rise.

    >>> best_first(np.array([0, 0, 0, 1]), np.float32([-1, 2, -0.5, 9])).tolist()
    [1, 2, 0, 3]
    """
    bits = (0 - scores).view(np.int32)
    bits ^= bits >> 31 & 0x7FFFFFFF  # as whole numbers, negative floats would run backwards
    return ((groups.astype(np.int64) << 32) + bits).argsort(kind="stable")


def sum_by_key(keys: Longs, rows: Array) -> tuple[Longs, Array]:
    """The distinct keys, sorted, and the sums of their rows, added in the order given.

    No key is negative. It is quickest when the keys are a few sorted runs.

    >>> sum_by_key(np.array([7, 2, 7]), np.array([[1.0], [2.0], [4.0]]))[1].tolist()
    [[2.0], [5.0]]
    """
    distinct, sums = np.empty_like(keys), np.zeros(rows.shape)
    found = _sum_runs(keys, rows, keys.argsort(kind="stable"), distinct, sums)
    return distinct[:found].copy(), sums[:found].astype(rows.dtype)


@kernel
def _sum_runs(keys: Longs, rows: Array, order: Longs, distinct: Longs, sums: Floats) -> int:
    last, previous = -1, -1
    for row in order:
        last += keys[row] != previous
        distinct[last] = previous = keys[row]
        for column in range(rows.shape[1]):
            sums[last, column] += rows[row, column]
    return last + 1

"""Counting keys over all shards, with the results in sorted order, a range of words at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dragoman.core.keys import sum_by_key
from dragoman.core.parcels import Parcel
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.types import Longs
from dragoman.core.workers import Workers

KEYS_PER_TASK = 1 << 21
_TASK_BYTES = 64 * KEYS_PER_TASK


def tally(
    workers: Workers,
    keys_of: Callable[..., Longs],
    parts: Iterable[Any],
    word_counts: Longs,
    shared: Sequence[Any] = (),
) -> Iterator[tuple[Longs, Longs]]:
    """Yield the distinct keys of `keys_of(*shared, part)` over all parts, and their counts.

    Keys are packed, a word first, and those of a word come together.
    `word_counts` says about how many each word has.
    """
    firsts = [first for first, _ in shards(offsets_from(word_counts), KEYS_PER_TASK)] or [0]
    cuts = np.array([*firsts, len(word_counts)], np.int64) << 32
    counted = workers.hold(_count, parts, shared=(keys_of, cuts, *shared), memory=_TASK_BYTES)
    return workers.map(_merge, workers.exchange(counted, len(firsts)), memory=_TASK_BYTES)


def _count(keys_of: Callable[..., Longs], cuts: Longs, *arguments: Any) -> list[Parcel]:
    keys, counts = np.unique(keys_of(*arguments), return_counts=True)
    offsets = keys.searchsorted(cuts)
    return [Parcel(keys, offsets), Parcel(counts.astype(np.uint32), offsets)]


def _merge(received: list[Parcel]) -> tuple[Longs, Longs]:
    keys, counts = (parcel.rows for parcel in received)
    keys, sums = sum_by_key(keys, counts.astype(np.float64)[:, None])
    return keys, sums[:, 0].astype(np.int64)

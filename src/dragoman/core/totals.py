"""Adding up weights by key over all shards, when the keys together do not fit in memory."""

from collections.abc import Sequence

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import VALUE, home_slot, mix, new_table, set_default
from dragoman.core.intrinsics import prefetch
from dragoman.core.parcels import Parcel
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Ids, Longs
from dragoman.core.workers import Held, Workers

KEYS_PER_TASK = 1 << 20
_TASK_BYTES = 80 * KEYS_PER_TASK
_LOOK_AHEAD = 16
_WEIGHED = np.dtype([("key", np.int64), ("weight", np.uint32)])


def tasks_for(keys: int) -> int:
    return keys // KEYS_PER_TASK + 1


def ask(keys: Longs, weights: Array | int, tasks: int) -> tuple[list[Parcel], Ids]:
    """A shard's parcel for `totals`, and where each key's answer will be. Weights fit 32 bits."""
    homes, places = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    _choose_tasks(keys, tasks, homes)
    offsets = offsets_from(np.bincount(homes, minlength=tasks))
    rows = np.empty(len(keys), _WEIGHED)
    _deal(keys, np.full(len(keys), weights, np.uint32), homes, offsets.copy(), rows, places)
    return [Parcel(rows, offsets)], places


def totals(
    workers: Workers, asked: Sequence[Held[list[Parcel]]], tasks: int
) -> list[Held[list[Parcel]]]:
    """For each shard, one parcel whose rows are the totals of its keys, as float32.

    The sums are exact, and so the same however the keys are shared out; only then are they rounded.
    """
    answers = workers.hold(_answer, workers.exchange(asked, tasks), memory=_TASK_BYTES)
    return workers.exchange(answers, len(asked))


def number_keys(keys: Longs) -> tuple[Ids, int]:
    """Number the distinct keys in the order of their first occurrence; and say how many there are.

    >>> number_keys(np.array([7, -2, 7]))
    (array([0, 1, 0], dtype=int32), 2)
    """
    numbers = np.empty(len(keys), np.int32)
    return numbers, _number(np.ascontiguousarray(keys), new_table(len(keys)), numbers)


def _answer(received: list[Parcel]) -> list[Parcel]:
    ((rows, offsets),) = received
    numbers, _ = number_keys(rows["key"])
    return [Parcel(np.bincount(numbers, rows["weight"]).astype(np.float32).take(numbers), offsets)]


@kernel
def _choose_tasks(keys: Longs, tasks: int, homes: Ids) -> None:
    for index, key in enumerate(keys):
        homes[index] = (mix(1, key) >> 32 & 0x7FFFFFFF) * tasks >> 31


@kernel
def _deal(keys: Longs, weights: Array, homes: Ids, free: Longs, rows: Array, places: Ids) -> None:
    for index, home in enumerate(homes):
        places[index] = free[home]
        rows[free[home]].key, rows[free[home]].weight = keys[index], weights[index]
        free[home] += 1


@kernel
def _number(keys: Longs, table: Longs, numbers: Ids) -> int:
    count = 0
    for index, key in enumerate(keys):
        prefetch(table, 2 * home_slot(table, keys[min(index + _LOOK_AHEAD, len(keys) - 1)]) + VALUE)
        numbers[index] = set_default(table, key, count)
        count += numbers[index] == count
    return count

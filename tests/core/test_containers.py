import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, new_table, set_default
from dragoman.core.heap import pop, push
from dragoman.core.keys import best_first
from dragoman.core.ragged import offsets_from, shards


@kernel
def number_then_find(table, keys, sought, found):
    for index, key in enumerate(keys):
        set_default(table, key, index)
    for index, key in enumerate(sought):
        found[index] = find(table, key)


@kernel
def heap_sort(values, scores, items, order):
    size = 0
    for index, value in enumerate(values):
        size = push(scores, items, size, value, index)
    for index in range(len(values)):
        order[index] = items[0]
        size = pop(scores, items, size)


KEYS = st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1))


@given(KEYS, KEYS)
def test_the_hash_table_is_a_dictionary(keys, others):
    sought = np.array(keys + others, np.int64)
    found = np.empty_like(sought)
    number_then_find(new_table(len(keys)), np.array(keys, np.int64), sought, found)
    assert found.tolist() == [keys.index(key) if key in keys else MISSING for key in keys + others]


@given(st.lists(st.integers(-5, 5)))
def test_the_heap_sorts(numbers):
    values, order = np.array(numbers, np.float64), np.empty(len(numbers), np.int32)
    heap_sort(values, np.empty_like(values), np.empty_like(order), order)
    assert sorted(order.tolist()) == list(range(len(numbers)))
    assert values[order].tolist() == sorted(numbers, reverse=True)


@given(st.lists(st.integers(0, 9)), st.integers(1, 12))
def test_shards_hold_every_row_once(lengths, size):
    ranges = shards(offsets_from(lengths), size)
    assert [row for start, stop in ranges for row in range(start, stop)] == [*range(len(lengths))]
    assert all(sum(lengths[start : stop - 1]) < size + 9 for start, stop in ranges)


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(width=32, allow_nan=False))))
def test_best_first_is_a_stable_sort_by_group_and_falling_score(rows):
    groups, scores = np.array([row[0] for row in rows]), np.float32([row[1] for row in rows])
    assert best_first(groups, scores).tolist() == np.lexsort((-scores, groups)).tolist()

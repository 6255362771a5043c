"""From an automaton, which may be damaged, back to its n-grams."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.intrinsics import float_from_bits, prefetch
from dragoman.core.mappings import release
from dragoman.core.ragged import are_within
from dragoman.core.types import Ids, Longs, Singles
from dragoman.lm.automaton import MAX_LOGARITHM, Table
from dragoman.lm.query import (
    ARC_SIZE,
    BACKOFF,
    EMPTY_SLOT,
    HEADER_SIZE,
    LENGTH_MASK,
    LOGP,
    MAX_STATE,
    NEXT,
    SHAPE,
    WORD,
    is_record,
    slot_count,
)
from dragoman.text.ngrams import Level

_LOOK_AHEAD = 16
_FIELDS_PER_CALL = 1 << 24


def unpack(model: Ids, order: int, words: int) -> list[Table]:
    """The tables of an automaton, to be spelled out: their n-grams are grouped by context but
    not sorted, and their suffixes are left empty.
    """
    tables, states = [], np.zeros(1, np.int32)
    for length in range(order):
        table, states = read_table(model, states, length, words, len(model) // ARC_SIZE)
        tables.append(table)
    return tables


def read_table(model: Ids, states: Ids, length: int, words: int, room: int) -> tuple[Table, Ids]:
    """The arcs of the states that are contexts of this length, and where each leads.

    `room` is the most slots that these can have in a sound model.
    """
    backoffs, slots = read_backoffs(model, states, length)
    if slots > room:
        raise damaged_model()
    arcs = np.empty((4, slots), np.int32)
    contexts, last_words, bits, next_states = arcs[:, : _read_arcs(model, states, length, arcs)]
    logps = bits.view(np.float32)
    is_sound = are_within(last_words, words) and _are_logarithms(logps)
    if not (is_sound and (length or np.array_equal(last_words, np.arange(words)))):
        raise damaged_model()
    return Table(Level(contexts, last_words, np.empty(0, np.int32)), logps, backoffs), next_states


def read_backoffs(model: Ids, states: Ids, length: int) -> tuple[Singles, int]:
    """Zero for a state that is no context of this length. Also how many slots the others have."""
    backoffs = np.zeros(len(states), np.float32)
    slots = _read_headers(model, states, length, backoffs)
    if not _are_logarithms(backoffs):
        raise damaged_model()
    return backoffs, slots


def count_arcs(model: Ids, order: int) -> list[int]:
    """How many n-grams there are of each length."""
    counts, state = np.zeros(LENGTH_MASK + 1, np.int64), 0
    while state < len(model):
        state = _count_arcs(model, state, state + _FIELDS_PER_CALL, counts)
        release(model)
    return counts[:order].tolist()


def damaged_model() -> DragomanError:
    return DragomanError("the language model is damaged; copy it again, or train again")


def _are_logarithms(values: Singles) -> bool:
    return bool(((np.abs(values) < MAX_LOGARITHM) | (values == -np.inf)).all())


@kernel(inline=True)
def _context_at(model: Ids, states: Ids, index: int, length: int) -> int:
    """The state at this index if it is a context of this length, else -1."""
    prefetch(model, states[min(index + _LOOK_AHEAD, len(states) - 1)])
    state = states[index] & MAX_STATE
    return state if is_record(model, state) and model[state + SHAPE] & LENGTH_MASK == length else -1


@kernel
def _read_headers(model: Ids, states: Ids, length: int, backoffs: Singles) -> int:
    slots = 0
    for index in range(len(states)):
        state = _context_at(model, states, index, length)
        if state >= 0:
            backoffs[index] = float_from_bits(model[state + BACKOFF])
            slots += slot_count(model, state)
    return slots


@kernel
def _read_arcs(model: Ids, states: Ids, length: int, arcs: Ids) -> int:
    """Fill a row each with the arcs' contexts, words, logps and next states; return how many."""
    size = 0
    for index in range(len(states)):
        state = _context_at(model, states, index, length)
        if state >= 0:
            for slot in range(slot_count(model, state)):
                arc = state + HEADER_SIZE + ARC_SIZE * slot
                arcs[0, size], arcs[1, size] = index, model[arc + WORD]
                arcs[2, size], arcs[3, size] = model[arc + LOGP], model[arc + NEXT]
                size += model[arc + WORD] != EMPTY_SLOT
    return size


@kernel
def _count_arcs(model: Ids, state: int, stop: int, counts: Longs) -> int:
    """Add the arcs of the records that start before `stop`; return where the next one starts."""
    while state < stop:
        if not is_record(model, state):
            return len(model)
        end, arcs = state + HEADER_SIZE + ARC_SIZE * slot_count(model, state), 0
        for arc in range(state + HEADER_SIZE, end, ARC_SIZE):
            arcs += model[arc + WORD] != EMPTY_SLOT
        counts[model[state + SHAPE] & LENGTH_MASK] += arcs
        state = end
    return state

"""Splitting a forest's nodes until each knows the words at the ends of its yields.

Then every n-gram of a derivation belongs to one edge: the lowest that holds all of it. A node that
only ever opens the sentence needs no first words, so a lattice's nodes keep just their last ones.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix, new_table, set_default
from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Flags, Floats, Ids, Longs
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.batch import ForestBatch
from dragoman.forest.posteriors import Posteriors, copy_edges, edge_posteriors, likely_edges

BEGIN, END, GAP = -1, -2, -3  # beside word ids: a sentence's two ends, and words left out
OPENS, CLOSES = 0, 1
_STATES, _EDGES, _TAILS = range(3)
_USUAL_COPIES = 3
_TINY = 1e-300


class Contexts(NamedTuple):
    """A node's context is its yield if that is shorter than the order, or else its two ends."""

    words: Ids  # (nodes, 2 * order) the context's length, then the context
    ends: Flags  # (nodes, 2) whether it always OPENS, and CLOSES, the sentence


class _Split(NamedTuple):
    """States are the nodes of the forest in the making."""

    contexts: Contexts  # of the states
    shares: Floats  # each state's part of its node's posterior
    first_state: Ids  # (nodes + 1,)
    seen: Longs  # hash table of states
    origins: Ids  # the edge that each new one copies
    heads: Ids
    tails: Ids
    used: Longs  # by _STATES, _EDGES and _TAILS
    chosen: Ids  # a state for each tail of the edge at hand
    line: Ids  # for `spell`


def split_by_context(
    batch: ForestBatch, edge_scores: Floats, order: int, floor: float
) -> tuple[ForestBatch, Contexts]:
    """A batch whose labels are the edges of the given one that its edges copy, and its contexts.

    Copies with a posterior under `floor` are left out, which keeps the size linear in the length
    of the sentence. The best derivation always stays.
    """
    forest = batch.arrays._replace(labels=np.arange(len(edge_scores), dtype=np.int32))
    posteriors = edge_posteriors(forest, edge_scores, batch.goals)
    kept = likely_edges(forest, posteriors, batch.goals, floor)
    ends = np.ones((len(forest.first_edge) - 1, 2), np.bool_)
    _find_ends(forest, kept, ends)
    posteriors.edges[~kept] = -1
    room = _USUAL_COPIES * int(kept.sum())
    while not _split(forest, posteriors, ends, floor, split := _new_split(forest, order, room)):
        room *= 4
    origins, heads = split.origins[: split.used[_EDGES]], split.heads[: split.used[_EDGES]]
    by_head = np.argsort(heads, kind="stable")
    tails, _ = take_rows(split.tails, offsets_from(np.diff(forest.first_tail)[origins]), by_head)
    arrays = copy_edges(forest, origins[by_head], heads[by_head], tails)
    goals = split.first_state[batch.goals].astype(np.int64)
    return ForestBatch(arrays, goals, batch.vocabulary), split.contexts


def new_line(forest: ForestArrays, order: int) -> Ids:
    """Room for `spell` to write any edge."""
    longest = np.diff(forest.first_symbol).max() + 2 * order * np.diff(forest.first_tail).max()
    return np.empty((longest + 2, 2), np.int32)


def _new_split(forest: ForestArrays, order: int, room: int) -> _Split:
    arity = np.diff(forest.first_tail).max()
    return _Split(
        Contexts(np.empty((room, 2 * order), np.int32), np.empty((room, 2), np.bool_)),
        np.zeros(room),
        np.zeros(len(forest.first_edge), np.int32),
        new_table(room),
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room * arity, np.int32),
        np.zeros(3, np.int64),
        np.empty(arity, np.int32),
        new_line(forest, order),
    )


@kernel(inner=True)
def spell(
    forest: ForestArrays, edge: int, tails: Ids, contexts: Contexts, ends: Array, line: Ids
) -> int:
    """Write an edge's yield with contexts for its tails, and return the length.

    A row of `line` is a word, and where the tail that it came from stops, or else zero. BEGIN and
    END are added where the head, whose `ends` are given, has them and no tail does.
    """
    start, stop = forest.first_symbol[edge], forest.first_symbol[edge + 1]
    opens, closes = ends[OPENS], ends[CLOSES]
    if start < stop and forest.symbols[start] < 0:
        opens &= not contexts.ends[tails[-1 - forest.symbols[start]], OPENS]
    if start < stop and forest.symbols[stop - 1] < 0:
        closes &= not contexts.ends[tails[-1 - forest.symbols[stop - 1]], CLOSES]
    line[0, 0], line[0, 1] = BEGIN, 0
    size = int(opens)
    for slot in range(start, stop):
        symbol = forest.symbols[slot]
        if symbol >= 0:
            line[size, 0], line[size, 1] = symbol, 0
            size += 1
            continue
        tail = tails[-1 - symbol]
        length = contexts.words[tail, 0]
        for index in range(length):
            line[size + index, 0] = contexts.words[tail, 1 + index]
            line[size + index, 1] = size + length
        size += length
    line[size, 0], line[size, 1] = END, 0
    return size + closes


@kernel
def _find_ends(forest: ForestArrays, kept: Flags, ends: Flags) -> None:
    for node in range(len(ends) - 1, -1, -1):
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            start, stop = forest.first_symbol[edge], forest.first_symbol[edge + 1]
            for slot in range(start, stop if kept[edge] else start):
                if forest.symbols[slot] < 0:
                    tail = forest.tails[forest.first_tail[edge] - 1 - forest.symbols[slot]]
                    ends[tail, OPENS] &= ends[node, OPENS] & (slot == start)
                    ends[tail, CLOSES] &= ends[node, CLOSES] & (slot == stop - 1)


@kernel(inline=True)
def _state_of(split: _Split, node: int, ends: Flags, size: int) -> int:
    """The node's state for the yield in `split.line`, made if it is new."""
    spare = split.used[_STATES]
    context = split.contexts.words[spare]
    reach = len(context) // 2 - 1
    is_whole = size <= reach and not (ends[OPENS] and ends[CLOSES])
    left = size if is_whole else reach * (not ends[OPENS])
    right = 0 if is_whole else reach * (not ends[CLOSES])
    context[0] = left + right + (not is_whole)
    key = mix(0, node)
    for index in range(context[0]):
        word = GAP
        if index != left:
            word = split.line[index if index < left else size - context[0] + index, 0]
        context[1 + index] = word
        key = mix(key, word)
    for side in range(2):
        split.contexts.ends[spare, side] = ends[side]
    state = set_default(split.seen, key, spare)
    split.used[_STATES] += state == spare
    return state


@kernel(inline=True)
def _add_copy(
    forest: ForestArrays, node: int, edge: int, ends: Flags, posterior: float, split: _Split
) -> None:
    size = spell(forest, edge, split.chosen, split.contexts, ends, split.line)
    state, copy = _state_of(split, node, ends, size), split.used[_EDGES]
    split.origins[copy], split.heads[copy] = edge, state
    split.shares[state] += posterior + _TINY
    split.used[_EDGES] += 1
    for tail in range(forest.first_tail[edge + 1] - forest.first_tail[edge]):
        split.tails[split.used[_TAILS]] = split.chosen[tail]
        split.used[_TAILS] += 1


@kernel(inline=True)
def _next_choice(tails: Ids, split: _Split, place: int) -> bool:
    """Count on like an odometer, skipping all choices that agree up to `place`."""
    for tail in range(len(tails) - 1, -1, -1):
        if tail <= place and split.chosen[tail] + 1 < split.first_state[tails[tail] + 1]:
            split.chosen[tail] += 1
            return True
        split.chosen[tail] = split.first_state[tails[tail]]
    return False


@kernel
def _split(
    forest: ForestArrays, posteriors: Posteriors, ends: Flags, floor: float, split: _Split
) -> bool:
    """Copy each edge for the likely choices of its tails' states. False if out of room.

    A node's best edge goes first, so its first state is that of its best derivation.
    """
    for node in range(len(ends)):
        first, best = forest.first_edge[node], posteriors.best_edges[node]
        for turn in range(first, forest.first_edge[node + 1]):
            edge = best if turn == first else turn - (turn <= best)
            tails = forest.tails[forest.first_tail[edge] : forest.first_tail[edge + 1]]
            for tail in range(len(tails)):
                split.chosen[tail] = split.first_state[tails[tail]]
            is_first = more = posteriors.edges[edge] >= 0
            while more:
                posterior, place = posteriors.edges[edge], -1
                while posterior >= floor and place + 1 < len(tails):
                    place += 1
                    posterior *= split.shares[split.chosen[place]]
                if posterior >= floor or is_first:
                    if split.used[_EDGES] == len(split.heads):
                        return False
                    _add_copy(forest, node, edge, ends[node], posterior, split)
                is_first, more = False, _next_choice(tails, split, place)
        split.first_state[node + 1] = split.used[_STATES]
        total = 0.0
        for state in range(split.first_state[node], split.first_state[node + 1]):
            total += split.shares[state]
        for state in range(split.first_state[node], split.first_state[node + 1]):
            split.shares[state] /= total
    return True

"""The k best derivations of a forest, found lazily (Huang and Chiang 2005, algorithm 3).

The items that a node has accepted form a linked list, best first. Item `e`, for each edge `e`, is
that edge with the best item of every tail. An item's successors vary only the tail at its pivot or
later ones, so none is made twice.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix, new_table, set_default
from dragoman.core.heap import pop, push
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.derivations import ITEM, DerivationArrays, measure_yield, read_out

_NOT_SOUGHT, _NO_MORE = -1, -2
_USUAL_ITEMS_PER_RANK = 16

_NODE = np.dtype([(name, np.int64) for name in ("last", "popped", "heap", "size", "capacity")])
_USED = np.dtype([(name, np.int64) for name in ("items", "children", "heap")])


class _Request(NamedTuple):
    goals: Longs
    k: int
    distinct: bool


class _Search(NamedTuple):
    edge_scores: Floats
    items: Array  # of ITEM
    children: Ids  # item ids
    nodes: Array  # of _NODE: the worst item accepted, the latest popped, and the node's heap
    heap_scores: Floats  # the heaps of all nodes
    heap_items: Longs
    used: Array  # one _USED
    yields: Longs  # hash table of the (node, yield) pairs accepted
    stack: Longs  # (nodes,)


def kbest(
    forest: ForestArrays, edge_scores: Floats, goals: Longs, k: int, distinct: bool = True
) -> tuple[DerivationArrays, Longs]:
    """From one to `k` derivations of each goal, and the offsets of each goal's among them.

    With `distinct`, every node keeps only the best derivation of each yield, so the work does not
    grow with the number of ways to derive the same words.
    """
    nodes = len(forest.first_edge) - 1
    room = len(edge_scores) + len(forest.tails) + _USUAL_ITEMS_PER_RANK * min(k, 1000) * len(goals)
    first = np.zeros(len(goals) + 1, np.int64)
    while True:
        roots = np.empty(room, np.int64)
        search = _Search(
            edge_scores,
            np.empty(room, ITEM),
            np.empty(room, np.int32),
            np.empty(nodes, _NODE),
            np.empty(room, np.float64),
            np.empty(room, np.int64),
            np.empty(1, _USED),
            new_table(room if k > 1 else 0),
            np.empty(nodes, np.int64),
        )
        if _search(forest, search, _Request(goals, min(k, room + 1), distinct), roots, first):
            return read_out(forest, search.items, search.children, roots[: first[-1]]), first
        room *= 4


@kernel(inner=True)
def _viterbi(forest: ForestArrays, search: _Search) -> None:
    """Make each edge's first item, and accept each node's best; ties go to the first."""
    items, nodes = search.items, search.nodes
    for node in range(len(nodes)):
        best = items[forest.first_edge[node]]
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            item = items[edge]
            item["edge"], item["first_child"] = edge, forest.first_tail[edge]
            item["score"], item["pivot"], item["next"] = search.edge_scores[edge], 0, _NOT_SOUGHT
            for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
                search.children[slot] = nodes[forest.tails[slot]]["last"]
                item["score"] += items[search.children[slot]]["score"]
            if item["score"] > best["score"]:
                best = item
        measure_yield(forest, items, search.children, best["edge"])
        state = nodes[node]
        state["last"] = state["popped"] = best["edge"]
        state["size"] = state["capacity"] = 0
    used = search.used[0]
    used["items"], used["children"], used["heap"] = len(search.edge_scores), len(forest.tails), 0


@kernel(inner=True)
def _queue(search: _Search, node: int, item: int) -> bool:
    """Put an item on a node's heap, which moves when it is full. False if there is no room."""
    state, used = search.nodes[node], search.used[0]
    scores, items = search.heap_scores, search.heap_items
    if state["size"] == state["capacity"]:
        state["capacity"] = 2 * state["size"] + 2
        if used["heap"] + state["capacity"] > len(items):
            return False
        for slot in range(state["size"]):
            scores[used["heap"] + slot] = scores[state["heap"] + slot]
            items[used["heap"] + slot] = items[state["heap"] + slot]
        state["heap"] = used["heap"]
        used["heap"] += state["capacity"]
    start, score = state["heap"], search.items[item]["score"]
    state["size"] = push(scores[start:], items[start:], state["size"], score, item)
    return True


@kernel(inner=True)
def _queue_successors(search: _Search, node: int, arity: int) -> bool:
    """Queue the node's latest item with one child made one rank worse. False if out of room."""
    items, children, used = search.items, search.children, search.used[0]
    popped = items[search.nodes[node]["popped"]]
    for varied in range(popped["pivot"], arity):
        if items[children[popped["first_child"] + varied]]["next"] == _NO_MORE:
            continue
        if used["items"] == len(items) or used["children"] + arity > len(children):
            return False
        item = items[used["items"]]
        item["edge"], item["first_child"] = popped["edge"], used["children"]
        item["pivot"], item["next"] = varied, _NOT_SOUGHT
        item["score"] = search.edge_scores[popped["edge"]]
        for tail in range(arity):
            child = children[popped["first_child"] + tail]
            if tail == varied:
                child = items[child]["next"]
            children[used["children"] + tail] = child
            item["score"] += items[child]["score"]
        if not _queue(search, node, used["items"]):
            return False
        used["items"] += 1
        used["children"] += arity
    return True


@kernel(inner=True)
def _is_new_yield(search: _Search, node: int, item: int) -> bool:
    return set_default(search.yields, mix(search.items[item]["hash"], node), item) == item


@kernel(inner=True)
def _find_next(forest: ForestArrays, search: _Search, goal: int, distinct: bool) -> bool:
    """Extend the goal's list by an item or by _NO_MORE. False if out of room."""
    items, stack = search.items, search.stack
    stack[0], depth = goal, 1
    while depth:
        node = stack[depth - 1]
        state = search.nodes[node]
        popped = items[state["popped"]]
        first_tail = forest.first_tail[popped["edge"]]
        arity = forest.first_tail[popped["edge"] + 1] - first_tail
        tail = popped["pivot"]
        while tail < arity:
            if items[search.children[popped["first_child"] + tail]]["next"] == _NOT_SOUGHT:
                break
            tail += 1
        if tail < arity:  # that tail must first find its next item
            stack[depth] = forest.tails[first_tail + tail]
            depth += 1
            continue
        if state["capacity"] == 0:  # the first visit
            _is_new_yield(search, node, state["last"])
            for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
                if edge != state["last"] and not _queue(search, node, items[edge]["edge"]):
                    return False
        if not _queue_successors(search, node, arity):
            return False
        if state["size"] == 0:
            items[state["last"]]["next"] = _NO_MORE
            depth -= 1
            continue
        start = state["heap"]
        item = search.heap_items[start]
        state["size"] = pop(search.heap_scores[start:], search.heap_items[start:], state["size"])
        state["popped"] = item
        measure_yield(forest, items, search.children, item)
        if not distinct or _is_new_yield(search, node, item):
            items[state["last"]]["next"] = item
            state["last"] = item
            depth -= 1
    return True


@kernel
def _search(
    forest: ForestArrays, search: _Search, request: _Request, roots: Longs, first: Longs
) -> bool:
    """Fill `roots` with each goal's best items. False if out of room."""
    _viterbi(forest, search)
    count = 0
    for number, goal in enumerate(request.goals):
        item = search.nodes[goal]["last"]
        while item != _NO_MORE:
            roots[count] = item
            count += 1
            if count - first[number] == request.k:
                break
            if not _find_next(forest, search, goal, request.distinct):
                return False
            item = search.items[item]["next"]
        first[number + 1] = count
    return True

"""Exact search by A* (Och, Ueffing and Ney 2001). Its time is exponential in the worst case.

The bound on what is still to come gives each open span its best options, each word its highest
probability in any context, each phrase its best orientation, and charges the jump back to the gap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.hashtable import new_table
from dragoman.core.heap import pop, push
from dragoman.core.types import Array, Floats, Ids, Longs, Singles
from dragoman.decode.coverage import Sentence, cover, future_score, span_bits, start_limit
from dragoman.decode.hypotheses import (
    ARCS,
    GOAL,
    HYPOTHESES,
    NONE,
    Graph,
    Scorer,
    begin,
    best_arcs,
    extend,
    new_graph,
    placement_score,
    recombine,
    spare_arc,
)

_FIRST_BUDGET = 20_000
_EXPANSIONS_PER_CALL = 2_000
_ROUNDING = 1e-3  # scores and bounds are sums of float32, in different orders
_EXPANDED = 0  # a value of `sibling`
_SEARCHING, _FOUND, _OUT_OF_BUDGET = range(3)


class BudgetError(DragomanError):
    """Exact search gave up on a sentence."""


class _Frontier(NamedTuple):
    bounds: Singles  # (options,)
    floor: float  # a score that is known to be reachable
    seen: Longs  # hash table
    priorities: Floats  # the heap
    queued: Ids
    size: Longs  # (1,)


def option_bounds(scorer: Scorer, word_bounds: Sequence[Singles], distortion_limit: int) -> Singles:
    """The most that each option can add to a score, given each model's bound on each word."""
    if (scorer.models.weights < 0).any():
        raise DragomanError("exact search cannot bound a language model with a negative weight")
    options = scorer.options.options
    reward_for_jumping = max(-scorer.distortion_weight, 0) * distortion_limit
    bounds = options["score"].astype(np.float64) + reward_for_jumping
    bounds += options["previous"].max(axis=1) + options["next"].max(axis=1, initial=0)
    for weight, bound, words in zip(scorer.models.weights, word_bounds, scorer.options.words):
        sums = np.append(0, np.cumsum(bound[words["word"]], dtype=np.float64))
        bounds += weight * (sums[options["stop"]] - sums[options["first"]])
    return bounds.astype(np.float32)


def exact_search(
    scorer: Scorer, sentence: Sentence, bounds: Singles, floor: float, budget: int
) -> Graph:
    """A graph of only the best derivation. `sentence` has its future costs from `bounds`."""
    room = min(_FIRST_BUDGET, budget)
    while True:  # most sentences need little room, and clearing a large table is slow
        graph = new_graph(room)
        heap = np.zeros(room + 1), np.zeros(room + 1, np.int32), np.ones(1, np.int64)
        floor_with_slack = floor - _ROUNDING * (1 + len(sentence.spans))
        frontier = _Frontier(bounds, floor_with_slack, new_table(room), *heap)
        while (status := _search(scorer, sentence, graph, frontier)) == _SEARCHING:
            pass
        if status == _FOUND:
            path = best_arcs(graph, len(sentence.spans))
            chain = new_graph(len(path))
            _replay(scorer, path, len(sentence.spans), chain)
            return chain
        if room == budget:
            raise BudgetError(
                f"exact search reached its budget of {budget:,} hypotheses on a sentence of "
                f"{len(sentence.spans)} words; raise --budget, or use the beam search"
            )
        room = min(10 * room, budget)


@kernel
def _search(scorer: Scorer, sentence: Sentence, graph: Graph, frontier: _Frontier) -> int:
    if graph.sizes[HYPOTHESES] == 0:
        begin(scorer, graph)
    for _ in range(_EXPANSIONS_PER_CALL):
        if frontier.size[0] == 0:
            return _OUT_OF_BUDGET  # only if the model's scores are not numbers
        number = frontier.queued[0]
        frontier.size[0] = pop(frontier.priorities, frontier.queued, frontier.size[0])
        last = graph.hypotheses[number]
        if last.gap == len(sentence.spans):
            graph.sizes[GOAL] = number
            return _FOUND
        if last.sibling == _EXPANDED:
            continue
        last.sibling = _EXPANDED
        for length in range(1, sentence.spans.shape[1] + 1):
            for start in range(last.gap, start_limit(sentence, last.gap, last.end, length)):
                is_open = not last.mask & span_bits(last.gap, start, start + length)
                if is_open and not _expand(
                    scorer, sentence, graph, frontier, number, start, length
                ):
                    return _OUT_OF_BUDGET
    return _SEARCHING


@kernel(inline=True)
def _expand(
    scorer: Scorer,
    sentence: Sentence,
    graph: Graph,
    frontier: _Frontier,
    tail: int,
    start: int,
    length: int,
) -> bool:
    """Queue the extensions by one span that could beat the floor; False if room runs out."""
    last, end, words = graph.hypotheses[tail], start + length, len(sentence.spans)
    gap, mask = cover(last.gap, last.mask, start, end)
    future = future_score(sentence, gap, mask)
    if gap < words:
        future -= max(scorer.distortion_weight, 0.0) * abs(end - gap)
    for number in range(sentence.spans[start, length - 1, 0], sentence.spans[start, length - 1, 1]):
        option = scorer.options.options[number]
        placement = placement_score(scorer, last, option, start, end)
        placement -= max(option.previous[0], option.previous[1], option.previous[2])
        if last.score + placement + frontier.bounds[number] + future < frontier.floor:
            continue
        if graph.sizes[ARCS] + 1 == len(graph.arcs):
            return False
        arc = spare_arc(graph, tail, number, start, end)
        key = extend(scorer, graph, arc, words)
        new = graph.hypotheses[graph.sizes[HYPOTHESES]]
        new.sibling = NONE
        priority = new.score + future
        if gap < words:
            priority += max(option.next[0], option.next[1], option.next[2])
        if priority < frontier.floor:
            continue
        if recombine(graph, frontier.seen, key):
            size = frontier.size[0]
            frontier.size[0] = push(frontier.priorities, frontier.queued, size, priority, arc.head)
        else:
            graph.sizes[ARCS] -= 1
    return True


@kernel
def _replay(scorer: Scorer, path: Array, words: int, graph: Graph) -> None:
    begin(scorer, graph)
    for step in range(len(path)):
        arc = spare_arc(graph, step, path[step].option, path[step].start, path[step].end)
        extend(scorer, graph, arc, words)
        arc.head, graph.hypotheses[step + 1].best_arc = step + 1, step
        graph.sizes[HYPOTHESES], graph.sizes[ARCS] = step + 2, step + 1
    graph.sizes[GOAL] = len(path)

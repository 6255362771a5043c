"""Stack decoding with cube pruning (Koehn 2004; Huang and Chiang 2007).

Stack k holds hypotheses that cover k source words, in groups with one coverage and last position.
A group and a span that may follow it form a grid: hypotheses down, options across, both best
first. Cells wait in a heap under an estimate, and only those popped meet the language models.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import KEY, MISSING, VALUE, clear, mix, new_table, pack, slot_of
from dragoman.core.heap import pop, push
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.decode.coverage import Sentence, cover, future_score, span_bits, start_limit
from dragoman.decode.hypotheses import (
    GOAL,
    HYPOTHESES,
    NONE,
    Graph,
    Record,
    Scorer,
    begin,
    extend,
    placement_score,
    recombine,
    spare_arc,
)
from dragoman.rules.table import MONOTONE

_GAP_COST = 1.5  # a guess, as a log probability under the word model

# The next cell of one row of a grid.
CELL = np.dtype(
    [(name, np.int32) for name in ("hypothesis", "option", "first", "stop", "start", "end")]
    + [("outlook", np.float64)],
    align=True,
)


class Workspace(NamedTuple):
    """Reused from stack to stack, and from sentence to sentence."""

    beam: int  # cells popped for each stack
    cells: Array  # of CELL
    priorities: Floats  # the heap
    queued: Ids
    seen: Longs  # hash table
    groups: Ids  # each group's best hypothesis; the others follow by `sibling`
    first_group: Ids  # (stacks + 1,) offsets into `groups`


def new_workspace(beam: int, words: int, distortion_limit: int, longest: int) -> Workspace:
    cells = beam * (1 + longest * max(distortion_limit, 1)) + 1
    return Workspace(
        beam,
        np.empty(cells, CELL),
        np.empty(cells),
        np.empty(cells, np.int32),
        new_table(beam),
        np.empty(beam * words + 1, np.int32),
        np.empty(words + 2, np.int32),
    )


@kernel
def beam_search(scorer: Scorer, sentence: Sentence, graph: Graph, work: Workspace) -> None:
    """Fill the graph, which must have room for `beam` arcs a word."""
    begin(scorer, graph)
    work.groups[0], work.first_group[0], work.first_group[1] = 0, 0, 1
    for stack in range(1, len(sentence.spans) + 1):
        first = graph.sizes[HYPOTHESES]
        cells = _seed_corners(scorer, sentence, graph, work, stack)
        _pop_cells(scorer, sentence, graph, work, cells)
        _group_stack(graph, work, stack, first)
    graph.sizes[GOAL] = graph.sizes[HYPOTHESES] - 1


@kernel(inline=True)
def _seed_corners(
    scorer: Scorer, sentence: Sentence, graph: Graph, work: Workspace, stack: int
) -> int:
    """Queue the best corner of every grid that leads into the stack; return their number."""
    cells = 0
    for length in range(1, min(sentence.spans.shape[1], stack) + 1):
        for group in range(work.first_group[stack - length], work.first_group[stack - length + 1]):
            last = graph.hypotheses[work.groups[group]]
            for start in range(last.gap, start_limit(sentence, last.gap, last.end, length)):
                end = start + length
                first = sentence.spans[start, length - 1, 0]
                stop = sentence.spans[start, length - 1, 1]
                if first == stop or last.mask & span_bits(last.gap, start, end):
                    continue
                cell = work.cells[cells]
                cell.hypothesis, cell.start, cell.end = work.groups[group], start, end
                cell.option, cell.first, cell.stop = first, first, stop
                gap, mask = cover(last.gap, last.mask, start, end)
                cell.outlook = future_score(sentence, gap, mask)
                if gap < len(sentence.spans):  # the jump back, and the awkward seam that it makes
                    cell.outlook -= scorer.distortion_weight * abs(end - gap)
                    cell.outlook -= _GAP_COST * scorer.models.weights[0] if mask else 0.0
                priority = _priority(scorer, graph, cell)
                cells = push(work.priorities, work.queued, cells, priority, cells)
    return cells


@kernel(inline=True)
def _priority(scorer: Scorer, graph: Graph, cell: Record) -> float:
    last, option = graph.hypotheses[cell.hypothesis], scorer.options.options[cell.option]
    placement = placement_score(scorer, last, option, cell.start, cell.end)
    return last.score + option.estimate + placement + cell.outlook + option.next[MONOTONE]


@kernel(inline=True)
def _pop_cells(
    scorer: Scorer, sentence: Sentence, graph: Graph, work: Workspace, cells: int
) -> None:
    clear(work.seen)
    size = cells
    for _ in range(work.beam):
        if size == 0:
            break
        number = work.queued[0]
        size = pop(work.priorities, work.queued, size)
        cell = work.cells[number]
        arc = spare_arc(graph, cell.hypothesis, cell.option, cell.start, cell.end)
        key = extend(scorer, graph, arc, len(sentence.spans))
        recombine(graph, work.seen, key)
        sibling = graph.hypotheses[cell.hypothesis].sibling
        if cell.option == cell.first and sibling != NONE:
            work.cells[cells] = cell
            work.cells[cells].hypothesis = sibling
            priority = _priority(scorer, graph, work.cells[cells])
            size = push(work.priorities, work.queued, size, priority, cells)
            cells += 1
        cell.option += 1
        if cell.option < cell.stop:
            priority = _priority(scorer, graph, cell)
            size = push(work.priorities, work.queued, size, priority, number)


@kernel(inline=True)
def _group_stack(graph: Graph, work: Workspace, stack: int, first: int) -> None:
    """Chain the new hypotheses of each group, best first, by adding the worst first."""
    size = 0
    for number in range(first, graph.sizes[HYPOTHESES]):
        hypothesis = graph.hypotheses[number]
        badness = -hypothesis.score - hypothesis.next[MONOTONE]
        size = push(work.priorities, work.queued, size, badness, number)
    clear(work.seen)
    groups = work.first_group[stack]
    while size:
        number = work.queued[0]
        size = pop(work.priorities, work.queued, size)
        hypothesis = graph.hypotheses[number]
        key = mix(mix(0, hypothesis.mask), pack(hypothesis.gap, hypothesis.end))
        slot = slot_of(work.seen, key)
        if work.seen[slot, VALUE] == MISSING:
            work.seen[slot, KEY], work.seen[slot, VALUE] = key, groups
            work.groups[groups] = NONE
            groups += 1
        group = work.seen[slot, VALUE]
        hypothesis.sibling, work.groups[group] = work.groups[group], number
    work.first_group[stack + 1] = groups

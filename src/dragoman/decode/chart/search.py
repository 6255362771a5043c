"""Bottom-up parsing with cube pruning (Chiang 2007).

Each span up to the limit has a cell of items. A source side that fits it forms a cube: its options
along one axis, and the items of its gaps along the others, all best first. Corners wait in a heap
under an estimate, and only those popped meet the language models. Glue rules then add each cell to
the translations of the words before it, so time is linear in the sentence's length.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import clear, new_table
from dragoman.core.heap import pop, push
from dragoman.core.intrinsics import leading_zeros
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.decode.chart.items import GLUE, Chart, Scorer, apply_rule, begin
from dragoman.decode.hypotheses import ARCS, GOAL, HYPOTHESES, NONE, Record, recombine

_OPTION_AXIS = 2  # after the two gaps

# A point in a cube. Its successors step along `axis` or a later one, so none is reached twice.
_CORNER = np.dtype(
    [
        *((name, np.int32) for name in ("option", "stop", "start", "axis")),
        ("tails", np.int32, (2,)),
    ]
)


class Sentence(NamedTuple):
    spans: Ids  # (start, length - 1, 2) the range of the span's options that have no gaps
    first_match: Ids  # (start, length - 1) in `matches`
    matches: Array  # of MATCH
    ranges: Ids  # (matches, 2) of each match's options


class Limits(NamedTuple):
    beam: int  # corners popped for the translations of each prefix
    cell_beam: int  # for each other span
    margin: float  # how far a span's item may score below the best way to cover that span


class Workspace(NamedTuple):
    """Reused from cell to cell, and from sentence to sentence."""

    corners: Array  # of _CORNER
    priorities: Floats  # the heap
    queued: Ids
    seen: Longs  # hash table
    cells: Longs  # (start, length) each span's best item; length 0 stands for all before `start`
    covers: Floats  # (start, length) the best score of a span's items, or of shorter ones in a row


class _Job(NamedTuple):
    """How to fill one cell."""

    corners: int  # already queued
    pops: int  # at most
    floor: float  # the lowest estimate worth popping
    end: int
    completes: bool  # the sentence


def new_workspace(limits: Limits, words: int, widest: int, cubes: int) -> Workspace:
    """`widest` is the longest span that has a cell, and no span has more than `cubes` cubes."""
    corners = cubes + widest + 3 * limits.beam + 1
    return Workspace(
        np.empty(corners, _CORNER),
        np.empty(corners),
        np.empty(corners, np.int32),
        new_table(limits.beam),
        np.empty((words + 1, widest + 1), np.int64),
        np.empty((words + 1, widest + 1)),
    )


@kernel
def parse(
    scorer: Scorer, sentence: Sentence, limits: Limits, chart: Chart, work: Workspace
) -> None:
    """Fill the chart, which must have room for all that the limits allow."""
    begin(scorer, chart)
    work.cells[0, 0] = 0
    words, widest = len(sentence.spans), work.cells.shape[1] - 1
    for end in range(1, words + 1):
        for start in range(end - 1, max(end - widest, 0) - 1, -1):
            cover = -np.inf
            for middle in range(start + 1, end):
                halves = work.covers[start, middle - start] + work.covers[middle, end - middle]
                cover = max(cover, halves + scorer.glue_weight)
            corners, best = _seed_rules(scorer, sentence, chart, work, start, end), NONE
            if corners:
                floor = max(cover, work.priorities[0]) - limits.margin
                job = _Job(corners, limits.cell_beam, floor, end, False)
                best = _fill_cell(scorer, chart, work, job)
            if best != NONE:
                cover = max(cover, chart.hypotheses[best].score)
            work.cells[start, end - start], work.covers[start, end - start] = best, cover
        job = _Job(_seed_glue(scorer, chart, work, end), limits.beam, -np.inf, end, end == words)
        work.cells[end, 0] = _fill_cell(scorer, chart, work, job)
    chart.sizes[GOAL] = work.cells[words, 0]


@kernel(inline=True)
def _seed_glue(scorer: Scorer, chart: Chart, work: Workspace, end: int) -> int:
    corners = 0
    for start in range(max(end - (work.cells.shape[1] - 1), 0), end):
        tails = work.cells[start, 0], work.cells[start, end - start]
        if tails[1] != NONE:
            corners = _seed(scorer, chart, work, corners, (GLUE, GLUE + 1, start), tails)
    return corners


@kernel(inline=True)
def _seed_rules(
    scorer: Scorer, sentence: Sentence, chart: Chart, work: Workspace, start: int, end: int
) -> int:
    """Queue the best corner of each of a span's cubes; return their number."""
    corners, last = 0, end - start - 1
    if last < sentence.spans.shape[1]:
        options = sentence.spans[start, last, 0], sentence.spans[start, last, 1], start
        if options[0] < options[1]:
            corners = _seed(scorer, chart, work, corners, options, (NONE, NONE))
    number = sentence.first_match[start, last] if last < sentence.first_match.shape[1] else NONE
    while number != NONE:
        gaps, right = sentence.matches[number].gaps, NONE
        left = work.cells[start + gaps[0, 0], gaps[0, 1] - gaps[0, 0]]
        has_two = gaps[1, 1] > 0
        if has_two:
            right = work.cells[start + gaps[1, 0], gaps[1, 1] - gaps[1, 0]]
        if left != NONE and (right != NONE or not has_two):
            options = sentence.ranges[number, 0], sentence.ranges[number, 1], start
            corners = _seed(scorer, chart, work, corners, options, (left, right))
        number = sentence.matches[number].next
    return corners


@kernel(inline=True)
def _seed(
    scorer: Scorer,
    chart: Chart,
    work: Workspace,
    corners: int,
    options: tuple[int, int, int],
    tails: tuple[int, int],
) -> int:
    corner = work.corners[corners]
    corner.option, corner.stop, corner.start = options
    corner.tails[0], corner.tails[1], corner.axis = tails[0], tails[1], 0
    return push(work.priorities, work.queued, corners, _priority(scorer, chart, corner), corners)


@kernel(inline=True)
def _priority(scorer: Scorer, chart: Chart, corner: Record) -> float:
    total = 0.0 if corner.option == GLUE else scorer.options.options[corner.option].estimate
    for tail in corner.tails:
        total += chart.hypotheses[tail].score if tail != NONE else 0.0
    return total


@kernel(inner=True)
def _fill_cell(scorer: Scorer, chart: Chart, work: Workspace, job: _Job) -> int:
    """Pop the queued corners and their successors; return the best item, or NONE."""
    corners, pops, floor, end, completes = job
    seen = work.seen[: 1 << (65 - leading_zeros(pops))]  # over twice as many slots as pops
    clear(seen)
    first, size = chart.sizes[HYPOTHESES], corners
    for _ in range(pops):
        if size == 0 or work.priorities[0] < floor:
            break
        corner, arc = work.corners[work.queued[0]], chart.arcs[chart.sizes[ARCS]]
        size = pop(work.priorities, work.queued, size)
        arc.option, arc.start, arc.end = corner.option, corner.start, end
        arc.tails[0], arc.tails[1] = corner.tails[0], corner.tails[1]
        key = apply_rule(scorer, chart, arc, completes)
        recombine(chart, seen, key)  # type: ignore[arg-type]
        for axis in range(corner.axis, _OPTION_AXIS + 1):
            work.corners[corners] = corner
            successor = work.corners[corners]
            if _step(chart, successor, axis):
                priority = _priority(scorer, chart, successor)
                size = push(work.priorities, work.queued, size, priority, corners)
                corners += 1
    return _chain(chart, work, first)


@kernel(inline=True)
def _step(chart: Chart, corner: Record, axis: int) -> bool:
    """Move a corner one place along an axis, unless the cube ends there."""
    corner.axis = axis
    if axis == _OPTION_AXIS:
        corner.option += 1
        return corner.option < corner.stop
    if corner.tails[axis] != NONE:
        corner.tails[axis] = chart.hypotheses[corner.tails[axis]].sibling
    return corner.tails[axis] != NONE


@kernel(inline=True)
def _chain(chart: Chart, work: Workspace, first: int) -> int:
    """Link the new items, best first, by adding the worst first."""
    size, best = 0, NONE
    for item in range(first, chart.sizes[HYPOTHESES]):
        size = push(work.priorities, work.queued, size, -chart.hypotheses[item].score, item)
    while size:
        chart.hypotheses[work.queued[0]].sibling, best = best, work.queued[0]
        size = pop(work.priorities, work.queued, size)
    return best

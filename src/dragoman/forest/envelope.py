"""Upper envelopes: the best derivations all along a line in weight space (Kumar et al. 2009).

A derivation's score is a line, `intercept + step * slope`. An edge's envelope is the Minkowski sum
of its tails' envelopes, and a node's is the union of its edges'.
"""

import math
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import value_positions
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.derivations import ITEM, DerivationArrays, measure_yield, read_out

_USUAL_LINES_PER_NODE = 16
_LINE = np.dtype(
    [
        ("slope", np.float64),
        ("intercept", np.float64),
        ("start", np.float64),  # the step from which it is on top
        ("edge", np.int64),
        ("made_at", np.float64),  # it is made of the tails' lines that are on top at this step
    ]
)


class Envelopes(NamedTuple):
    first_line: Longs  # (nodes + 1,) offsets into `lines`
    lines: Array  # of _LINE, by rising slope within each node


def upper_envelopes(forest: ForestArrays, intercepts: Floats, slopes: Floats) -> Envelopes:
    """The envelope of every node, from each edge's own intercept and slope."""
    first_line = np.zeros(len(forest.first_edge), np.int64)
    room = _USUAL_LINES_PER_NODE * len(first_line)
    while True:
        envelopes = Envelopes(first_line, np.empty(room, _LINE))
        if _fill_envelopes(forest, intercepts, slopes, envelopes):
            return Envelopes(first_line, envelopes.lines[: first_line[-1]])
        room *= 4


def best_along(
    forest: ForestArrays, intercepts: Floats, slopes: Floats, goals: Longs
) -> tuple[Floats, DerivationArrays, Longs]:
    """The start and derivation of each line in the goals' envelopes, and each goal's offset."""
    first_line, lines = envelopes = upper_envelopes(forest, intercepts, slopes)
    items = np.empty(len(lines), ITEM)
    children = np.empty(np.diff(forest.first_tail)[lines["edge"]].sum(), np.int32)
    _link_items(forest, envelopes, items, children)
    roots, first = value_positions(first_line, goals)
    return lines["start"][roots], read_out(forest, items, children, roots), first


@kernel(inner=True)
def _line_at(envelopes: Envelopes, node: int, step: float) -> int:
    low, high = envelopes.first_line[node], envelopes.first_line[node + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        if envelopes.lines[middle]["start"] <= step:
            low = middle
        else:
            high = middle
    return low


@kernel(inline=True)
def _crossing(line: Array, slope: float, intercept: float) -> float:
    return (line["intercept"] - intercept) / (slope - line["slope"])


@kernel(inline=True)
def _make_room(lines: Array, size: int, slope: float, intercept: float) -> tuple[int, int]:
    """Open a slot for a line in an envelope, removing the lines that it hides.

    Returns the slot, or -1 if the line is nowhere on top, and the envelope's new size.
    """
    slot, span = 0, size
    while span > 0:  # find the first line that is at least as steep
        half = span >> 1
        slot += (span - half) * (lines[slot + half]["slope"] < slope)
        span = half
    after = slot
    if slot < size and lines[slot]["slope"] == slope:
        if intercept <= lines[slot]["intercept"]:
            return -1, size
        after += 1
    elif 0 < slot < size and _crossing(lines[slot], slope, intercept) <= lines[slot]["start"]:
        return -1, size
    while slot > 1 and _crossing(lines[slot - 1], slope, intercept) <= lines[slot - 1]["start"]:
        slot -= 1
    while after + 1 < size:
        if _crossing(lines[after], slope, intercept) < lines[after + 1]["start"]:
            break
        after += 1
    for moved in range(size - after):
        offset = size - after - 1 - moved if after == slot else moved
        lines[slot + 1 + offset] = lines[after + offset]
    return slot, size + slot + 1 - after


@kernel(inline=True)
def _add_line(
    lines: Array, size: int, slope: float, intercept: float, edge: int, made_at: float
) -> int:
    """Add a line to the envelope at the front of `lines`; return its new size."""
    slot, size = _make_room(lines, size, slope, intercept)
    if slot >= 0:
        line = lines[slot]
        line["slope"], line["intercept"] = slope, intercept
        line["edge"], line["made_at"] = edge, made_at
        line["start"] = _crossing(lines[slot - 1], slope, intercept) if slot else -math.inf
        if slot + 1 < size:
            # Rounding must not put the starts out of order.
            lines[slot + 1]["start"] = _crossing(lines[slot + 1], slope, intercept)
            line["start"] = min(line["start"], lines[slot + 1]["start"])
    return size


@kernel
def _fill_envelopes(
    forest: ForestArrays, intercepts: Floats, slopes: Floats, envelopes: Envelopes
) -> bool:
    """False if there is no room for the lines."""
    first_line, lines = envelopes
    for node in range(len(first_line) - 1):
        union, size = lines[first_line[node] :], np.int64(0)
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            step = -math.inf
            while step < math.inf:  # one piece of the Minkowski sum at a time
                slope, intercept, next_step = slopes[edge], intercepts[edge], math.inf
                for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
                    line = _line_at(envelopes, forest.tails[slot], step)
                    slope += lines[line]["slope"]
                    intercept += lines[line]["intercept"]
                    if line + 1 < first_line[forest.tails[slot] + 1]:
                        next_step = min(next_step, lines[line + 1]["start"])
                if size == len(union):
                    return False
                size = _add_line(union, size, slope, intercept, edge, step)  # type: ignore[arg-type, assignment]
                step = next_step
        first_line[node + 1] = first_line[node] + size
    return True


@kernel
def _link_items(forest: ForestArrays, envelopes: Envelopes, items: Array, children: Ids) -> None:
    used = 0
    for index in range(len(items)):
        line, item = envelopes.lines[index], items[index]
        item["score"], item["edge"], item["first_child"] = line["intercept"], line["edge"], used
        for slot in range(forest.first_tail[line["edge"]], forest.first_tail[line["edge"] + 1]):
            children[used] = _line_at(envelopes, forest.tails[slot], line["made_at"])
            used += 1
        measure_yield(forest, items, children, index)

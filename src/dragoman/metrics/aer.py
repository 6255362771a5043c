"""Precision, recall and alignment error rate (Och and Ney, 2003)."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Flags, Ids, Longs

LinksOfPairs = Iterable[Iterable[tuple[int, int]]]
_Links = tuple[Ids, Longs]


class AlignmentQuality(NamedTuple):
    """Percentages."""

    precision: float  # of the links found, those that are possible
    recall: float  # of the sure links, those that were found
    aer: float


def alignment_quality(
    found: LinksOfPairs, sure: LinksOfPairs, possible: LinksOfPairs | None = None
) -> AlignmentQuality:
    """Score each pair's links against gold ones. A sure link is also possible.

    >>> alignment_quality([[(0, 0), (1, 1)]], [[(0, 0), (2, 2)]], [[(1, 1)]])
    AlignmentQuality(precision=100.0, recall=50.0, aer=25.0)
    """
    sides = [_ragged(side) for side in (found, sure, possible) if side is not None]
    pairs = [len(offsets) - 1 for _, offsets in sides]
    for gold in pairs[1:]:
        if gold != pairs[0]:
            raise DragomanError(
                f"there are links for {pairs[0]:,} pairs and gold links for {gold:,}; "
                "score just the pairs that have gold links"
            )
    own, *golds = sides
    found_links, sure_links = len(own[0]), len(golds[0][0])
    is_right = np.zeros(found_links, np.bool_)
    hits, allowed = (_mark_shared(own, gold, is_right) for gold in (golds[0], golds[-1]))
    if not sure_links:
        raise DragomanError("the gold links hold no sure link; write those as i-j")
    return AlignmentQuality(
        100 * allowed / max(found_links, 1),
        100 * hits / sure_links,
        100 - 100 * (hits + allowed) / (found_links + sure_links),
    )


def _ragged(pairs: LinksOfPairs) -> _Links:
    """The (links, 2) positions, sorted and distinct within each pair, and the pairs' offsets."""
    if hasattr(pairs, "links") and hasattr(pairs, "offsets"):  # `Alignments`
        return pairs.links, pairs.offsets
    rows = [sorted(set(map(tuple, links))) for links in pairs]
    links = np.array(list(chain.from_iterable(rows)), np.int32).reshape(-1, 2)
    return links, offsets_from(list(map(len, rows)))


@kernel
def _mark_shared(own: _Links, gold: _Links, is_marked: Flags) -> int:
    """Mark the links that the gold ones include; return how many are marked in all."""
    (links, offsets), (others, other_offsets), marked = own, gold, 0
    for pair in range(len(offsets) - 1):
        other, stop = other_offsets[pair], other_offsets[pair + 1]
        for link in range(offsets[pair], offsets[pair + 1]):
            ends = links[link, 0], links[link, 1]
            while other < stop and (others[other, 0], others[other, 1]) < ends:
                other += 1
            is_marked[link] |= other < stop and (others[other, 0], others[other, 1]) == ends
            marked += is_marked[link]
    return marked

"""Precision, recall and alignment error rate (Och and Ney, 2003)."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.types import Ids, Longs

LinksOfPairs = Iterable[Iterable[tuple[int, int]]]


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
    shape = pairs[0] + 1, *np.max([links.max(axis=0, initial=0) for links, _ in sides], axis=0) + 1
    own, *golds = (
        np.ravel_multi_index((row_of_each_value(offsets), *links.T), shape)
        for links, offsets in sides
    )
    is_in = [np.isin(own, gold, assume_unique=True, kind="sort") for gold in golds]
    found_links, sure_links = len(own), len(golds[0])
    hits, allowed = int(is_in[0].sum()), int((is_in[0] | is_in[-1]).sum())
    if not sure_links:
        raise DragomanError("the gold links hold no sure link; write those as i-j")
    return AlignmentQuality(
        100 * allowed / max(found_links, 1),
        100 * hits / sure_links,
        100 - 100 * (hits + allowed) / (found_links + sure_links),
    )


def _ragged(pairs: LinksOfPairs) -> tuple[Ids, Longs]:
    """The (links, 2) positions, distinct within each pair, and the pairs' offsets."""
    if hasattr(pairs, "links") and hasattr(pairs, "offsets"):  # `Alignments`
        return pairs.links, pairs.offsets
    rows = [set(map(tuple, links)) for links in pairs]
    links = np.array(list(chain.from_iterable(rows)), np.int32).reshape(-1, 2)
    return links, offsets_from(list(map(len, rows)))

"""Precision, recall and alignment error rate (Och and Ney, 2003)."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from dragoman.core.errors import DragomanError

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
    sides = [found, sure] if possible is None else [found, sure, possible]
    pairs = [0] * len(sides)
    found_links = sure_links = hits = allowed = 0
    for row in zip_longest(*sides):
        pairs = [count + (links is not None) for count, links in zip(pairs, row)]
        own, certain, *others = (set(map(tuple, () if links is None else links)) for links in row)
        found_links += len(own)
        sure_links += len(certain)
        hits += len(own & certain)
        allowed += len(own & certain.union(*others))
    for gold in pairs[1:]:
        if gold != pairs[0]:
            raise DragomanError(
                f"there are links for {pairs[0]:,} pairs and gold links for {gold:,}; "
                "score just the pairs that have gold links"
            )
    if not sure_links:
        raise DragomanError("the gold links hold no sure link; write those as i-j")
    return AlignmentQuality(
        100 * allowed / max(found_links, 1),
        100 * hits / sure_links,
        100 - 100 * (hits + allowed) / (found_links + sure_links),
    )

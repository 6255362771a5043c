"""Precision, recall and alignment error rate (Och and Ney, 2003)."""

from collections.abc import Iterable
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
    found, sure = list(found), [list(links) for links in sure]
    possible = sure if possible is None else list(possible)
    for gold in (sure, possible):
        if len(gold) != len(found):
            raise DragomanError(
                f"there are links for {len(found):,} pairs and gold links for {len(gold):,}; "
                "score just the pairs that have gold links"
            )
    found_links, sure_links = _numbered(found), _numbered(sure)
    if not sure_links:
        raise DragomanError("the gold links hold no sure link; write those as i-j")
    hits = len(found_links & sure_links)
    allowed = len(found_links & (sure_links | _numbered(possible)))
    return AlignmentQuality(
        100 * allowed / max(len(found_links), 1),
        100 * hits / len(sure_links),
        100 - 100 * (hits + allowed) / (len(found_links) + len(sure_links)),
    )


def _numbered(pairs: LinksOfPairs) -> set[tuple[int, int, int]]:
    return {(pair, i, j) for pair, links in enumerate(pairs) for i, j in links}

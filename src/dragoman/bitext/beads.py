"""The best path of beads through two documents, searched in a band around a guide.

A point (i, j) has i source and j target sentences behind it. A bead is a step from one to the next.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.bitext.lexicon import Spans
from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, row_of_each_value, shards
from dragoman.core.threads import parallel_run
from dragoman.core.types import Array, Floats, Longs, Singles

# Source sentences, target sentences, and how often a bead has that shape.
_SHAPES_AND_PRIORS = [
    (1, 0, 0.02),
    (0, 1, 0.02),
    (1, 1, 0.89),
    (2, 1, 0.03),
    (1, 2, 0.03),
    (2, 2, 0.002),
    (3, 1, 0.002),
    (1, 3, 0.002),
]
_SHAPES = np.array([row[:2] for row in _SHAPES_AND_PRIORS])
_LOG_PRIORS = np.log([row[2] for row in _SHAPES_AND_PRIORS])
_FIRST_PAIRING = 2  # the shapes before it are omissions
_CELLS_PER_CALL = 1 << 14
_GROWTH = 3
_MOST_CELLS = 1 << 25  # a band is not widened beyond this

Odds = Callable[[Spans, Spans], Floats]


class Path(NamedTuple):
    points: Longs  # (beads + 1, 2) from (0, 0) to the documents' ends
    score: float


class _Band(NamedTuple):
    lows: Longs  # (sources + 1,) the first j of each i
    offsets: Longs  # (sources + 2,) each i's cells

    @classmethod
    def around(cls, guide: Longs, widths: Longs) -> "_Band":
        """The boxes between the guide's points, grown at each i by its width in every direction."""
        rows, last = np.arange(len(widths)), len(guide) - 1
        before = (guide[:, 0].searchsorted(rows - widths) - 1).clip(0, last)
        after = guide[:, 0].searchsorted(rows + widths, "right").clip(0, last)
        lows = np.maximum(guide[before, 1] - widths, 0)
        highs = np.minimum(guide[after, 1] + widths, guide[-1, 1])
        return cls(lows, offsets_from(highs + 1 - lows))

    def crowded_rows(self, points: Longs) -> Longs:
        """Where a path comes near an edge that is not that of the documents."""
        rows, columns = points.T
        lows = self.lows[rows]
        highs = lows + np.diff(self.offsets)[rows] - 1
        near_low, near_high = (columns - lows < 2) & (lows > 0), (highs - columns < 2)
        return rows[near_low | near_high & (highs < columns[-1])]


def best_path(
    guide: Longs, width: int, odds: Odds, threads: int | None, widen: bool = True
) -> Path:
    """Search around the guide; where the best path meets the band's edge, search again wider."""
    widths = np.full(guide[-1, 0] + 1, width)
    while True:
        band = _Band.around(guide, widths)
        cells = band.offsets[-1]
        scores = _bead_scores(band, odds, threads)
        best, shapes = np.full(cells, -np.inf), np.zeros(cells, np.uint8)
        points = np.empty((guide[-1].sum() + 1, 2), np.int64)
        guide = points[_viterbi(band, _SHAPES, scores, best, shapes, points) :]
        crowded = band.crowded_rows(guide)
        if not (widen and len(crowded)) or _GROWTH * cells > _MOST_CELLS:
            return Path(guide, best[-1])
        width *= _GROWTH
        rows, reach = np.arange(len(widths)), _GROWTH * width
        widths[crowded.searchsorted(rows - reach) < crowded.searchsorted(rows + reach)] = width


def through(anchors: Array, step: int) -> Longs:
    """A guide along straight lines between points, cut into boxes whose short side is `step`."""
    lines = [
        np.linspace(start, end, min(end - start) // step + 1, endpoint=False)
        for start, end in pairwise(anchors)
    ]
    return np.concatenate([*lines, anchors[-1:]]).astype(np.int64)


def _bead_scores(band: _Band, odds: Odds, threads: int | None) -> Singles:
    """(cells, shapes) the score of the bead of each shape that ends at each point."""
    scores = np.empty((band.offsets[-1], len(_SHAPES)), np.float32)
    sizes = _SHAPES[_FIRST_PAIRING:]

    def fill(rows: tuple[int, int]) -> None:
        offsets = band.offsets[rows[0] : rows[1] + 1]
        sources = rows[0] + row_of_each_value(offsets)
        targets = np.arange(offsets[0], offsets[-1]) - (band.offsets[sources] - band.lows[sources])
        spans = [
            Spans((ends - size[:, None]).clip(0).ravel(), np.tile(ends, len(sizes)))
            for ends, size in zip((sources, targets), sizes.T)
        ]
        part = scores[offsets[0] : offsets[-1]]
        part[:] = _LOG_PRIORS
        part[:, _FIRST_PAIRING:] += odds(*spans).reshape(len(sizes), -1).T

    parallel_run(fill, shards(band.offsets, _CELLS_PER_CALL), threads)
    return scores


@kernel
def _viterbi(
    band: _Band, sizes: Longs, scores: Singles, best: Floats, shapes: Array, points: Longs
) -> int:
    """Fill the end of `points` with the best path; return where it starts."""
    best[0] = 0
    for i in range(len(band.lows)):
        for cell in range(band.offsets[i], band.offsets[i + 1]):
            j = band.lows[i] + cell - band.offsets[i]
            for shape in range(len(sizes)):
                row = i - sizes[shape, 0]
                if row < 0:
                    continue
                before = band.offsets[row] + j - sizes[shape, 1] - band.lows[row]
                if band.offsets[row] <= before < band.offsets[row + 1]:
                    score = best[before] + scores[cell, shape]
                    if score > best[cell]:
                        best[cell], shapes[cell] = score, shape
    i, slot = len(band.lows) - 1, len(points) - 1
    j = slot - i
    while True:
        points[slot, 0], points[slot, 1] = i, j
        if i + j == 0:
            return slot
        shape = shapes[band.offsets[i] + j - band.lows[i]]
        i, j, slot = i - sizes[shape, 0], j - sizes[shape, 1], slot - 1

"""From posteriors to links, their confidences and a score for each pair."""

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.cells import Beliefs, Grid, Shard, shape_of
from dragoman.align.scorer import Scorer
from dragoman.align.settings import Decoding
from dragoman.align.symmetrize import choose_links
from dragoman.core.compile import kernel
from dragoman.core.types import Singles

_GROWTH = 0.75  # about how often a link is right that one direction draws beside an agreed one
_FAINT = 0.01  # posteriors below this grow nothing


def decode(shard: Shard, scorer: Scorer, decoding: Decoding) -> Alignments:
    beliefs, _ = scorer.infer(shard, counting=False)
    votes = {side: belief.links for side, belief in beliefs.items()}
    confidence = _merge(shard.grid, votes)
    if decoding.viterbi:
        votes = {side: best.astype(np.float32) for side, best in scorer.best_links(shard).items()}
    if decoding.combine == "grow-posteriors":
        candidates = [_merge(shard.grid, votes) if decoding.viterbi else confidence]
    else:
        sides = {"forward": [0], "reverse": [1]}.get(decoding.combine, [0, 1])
        candidates = [votes[side] for side in sides]
    chosen = [values > decoding.threshold for values in candidates]
    cells = (chosen[0] | chosen[-1]).nonzero()[0]
    links = np.empty((len(cells), 2), np.int32)
    _, links[:, 0], links[:, 1] = shard.grid.places(cells)
    offsets, scores = cells.searchsorted(shard.grid.cells), _scores(shard, scorer, beliefs)
    union = Alignments(links, offsets, np.minimum(confidence[cells], 1), scores)
    if len(chosen) == 1:
        return union
    return union.keep(choose_links(union, chosen[0][cells], chosen[1][cells], decoding.combine))


def _merge(grid: Grid, posteriors: dict[int, Singles]) -> Singles:
    """One confidence for each cell."""
    if len(posteriors) == 1:
        return next(iter(posteriors.values()))
    agreed = np.sqrt(posteriors[0] * posteriors[1])
    confidence = agreed.copy()
    _grow(grid, posteriors[0], posteriors[1], agreed, confidence)
    return confidence


@kernel
def _grow(grid: Grid, forward: Singles, reverse: Singles, agreed: Singles, result: Singles) -> None:
    """Raise the confidence of cells that would give a word a second link next to its first.

    Only one direction can draw such a link, so the other's silence counts for little.
    """
    for pair in range(len(grid.cells) - 1):
        height, width, _, _ = shape_of(grid, pair)
        for i in range(height):
            for j in range(width):
                cell = grid.cells[pair] + i * width + j
                if forward[np.uint64(cell)] + reverse[np.uint64(cell)] < _FAINT:
                    continue
                left = agreed[cell - 1] if j > 0 else 0
                right = agreed[cell + 1] if j + 1 < width else 0
                above = agreed[cell - width] if i > 0 else 0
                below = agreed[cell + width] if i + 1 < height else 0
                support = max(forward[cell] * max(left, right), reverse[cell] * max(above, below))
                result[cell] += (1 - agreed[cell]) * _GROWTH * support


def _scores(shard: Shard, scorer: Scorer, beliefs: dict[int, Beliefs]) -> Singles:
    """r / (1 + r), where knowing the other side makes the average word r times as likely."""
    gain, tokens = np.zeros((2, len(shard.grid.cells) - 1))
    for side, belief in beliefs.items():
        grid = shard.grid.seen_from(side)
        alone = np.log(scorer.words[1 - side].unigram.take(shard.words[1 - side]), dtype=np.float64)
        gain += belief.log_likelihoods - np.add.reduceat(alone, grid.generated[:-1])
        tokens += grid.lengths()[1]
    return (1 / (1 + np.exp(-gain / tokens))).astype(np.float32)

"""From posteriors to links, their confidences and a score for each pair."""

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.cells import Beliefs, Shard
from dragoman.align.scorer import Scorer
from dragoman.align.settings import Decoding
from dragoman.align.symmetrize import choose_links
from dragoman.core.types import Singles


def decode(shard: Shard, scorer: Scorer, decoding: Decoding) -> Alignments:
    beliefs, _ = scorer.infer(shard, counting=False)
    votes = {side: belief.links for side, belief in beliefs.items()}
    confidence = _mean(list(votes.values()))
    if decoding.viterbi:
        votes = {side: best.astype(np.float32) for side, best in scorer.best_links(shard).items()}
    if decoding.combine == "average":
        chosen = [
            (_mean(list(votes.values())) if decoding.viterbi else confidence) > decoding.threshold
        ]
    else:
        sides = {"forward": [0], "reverse": [1]}.get(decoding.combine, [0, 1])
        chosen = [votes[side] > (0 if decoding.viterbi else decoding.threshold) for side in sides]
    cells = np.flatnonzero(chosen[0] | chosen[-1])
    links = np.empty((len(cells), 2), np.int32)
    _, links[:, 0], links[:, 1] = shard.grid.places(cells)
    offsets = cells.searchsorted(shard.grid.cells)
    union = Alignments(
        links, offsets, np.minimum(confidence[cells], 1), _scores(shard, scorer, beliefs)
    )
    if len(chosen) == 1:
        return union
    return union.keep(choose_links(union, chosen[0][cells], chosen[1][cells], decoding.combine))


def _mean(values: list[Singles]) -> Singles:
    return (values[0] + values[-1]) * 0.5


def _scores(shard: Shard, scorer: Scorer, beliefs: dict[int, Beliefs]) -> Singles:
    """How much likelier each word is for knowing the other side: a ratio r, given as r / (1 + r)."""
    gain, tokens = np.zeros((2, len(shard.grid.cells) - 1))
    for side, belief in beliefs.items():
        grid = shard.grid.seen_from(side)
        alone = np.log(scorer.words[1 - side].unigram.take(shard.words[1 - side]), dtype=np.float64)
        gain += belief.log_likelihoods - np.add.reduceat(alone, grid.generated[:-1])
        tokens += grid.lengths()[1]
    return (1 / (1 + np.exp(-gain / tokens))).astype(np.float32)

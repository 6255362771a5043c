"""What speaks for and against a candidate pair in mining.

Sentences on one subject share words without being translations. What gives them away is a word
that is usually translated and here is not, and other candidates that do as well (Artetxe and
Schwenk 2019). One logistic regression weighs a pair's words, and a second its rivals.
"""

from collections.abc import Sequence

import numpy as np

from dragoman.bitext.link_counts import LinkCounts
from dragoman.bitext.matching import STEM_BACK_OFF, Matches, match, rests
from dragoman.bitext.pool import Pool
from dragoman.core.ragged import offsets_from, shards, value_positions
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Floats, Longs, Singles

# benchmarks/fit_mining_weights.py fits all three.
# For each feature of a word, the weights of its sum and of its mean.
WORD_WEIGHTS = {
    "word": (0.172, -7.653),
    "Model 1 odds": (0.247, -2.532),
    "log lift of the match": (-0.072, 3.258),
    "distance from the diagonal": (-0.654, 1.643),
    "unmatched: usually linked": (0.145, 0.374),
    "unmatched: log count": (0.014, -0.191),
    "unmatched: rarity": (-0.007, 0.621),
    "unmatched: rarity with a sure translation": (-0.068, -1.924),
    "unmatched: number": (-1.046, -1.329),
}
PAIR_WEIGHTS = {
    "length odds": 0.574,
    "mean of the neighbours' odds": -0.594,
}
RIVAL_WEIGHTS = {
    "constant": 0.557,
    "own odds": 1.033,
    "best rivals' odds": -0.9,
}
_NEIGHBOURS = 4
_SHORTLIST = 3  # candidates of each sentence
_LEAST_ODDS = -10
_RIVAL_BONUS = 2
_USUAL_SHARE = 0.1  # of mutually best pairs that are true, where the weights were fitted
_PRIOR_STEPS = 4
_CELLS_PER_CALL = 1 << 21


def shortlist(pairs: Longs, odds: Floats) -> tuple[Flags, Floats]:
    """Which candidates deserve a closer look, and the mean odds of those after the best."""
    places = [ranks(column, odds) for column in pairs.T]
    forward, reverse = (
        np.bincount(column, odds.clip(_LEAST_ODDS) * ((place > 0) & (place <= _NEIGHBOURS)))[column]
        for column, place in zip(pairs.T, places)
    )
    return np.minimum(*places) < _SHORTLIST, (forward + reverse) / (2 * _NEIGHBOURS)


def word_features(
    pools: Sequence[Pool], stems: LinkCounts, words: LinkCounts, pairs: Longs, threads: int | None
) -> Floats:
    """A row for each pair: the sum and the mean of each of WORD_WEIGHTS, over both sentences."""
    lengths = [pool.words.lengths[column] for pool, column in zip(pools, pairs.T)]
    rest = [rests(*tokens) for tokens in zip(stems.tokens, words.tokens)]
    mean_rests = [
        np.add.reduceat(np.append(each, 0), pool.words.offsets[: pool.size + 1])[column] / length
        for each, pool, column, length in zip(rest, pools, pairs.T, lengths)
    ]
    unmatched = [_if_unmatched(pools[side], stems, side) for side in (0, 1)]

    def measure(span: tuple[int, int]) -> Floats:
        part, sums = slice(*span), np.zeros((span[1] - span[0], len(WORD_WEIGHTS)))
        sides = [
            Matches.room(*value_positions(pool.words.offsets, column))
            for pool, column in zip(pools, pairs[part].T)
        ]
        match(stems, words, pairs[part], *sides)
        for side, (positions, offsets, summed_lifts, lifts, distances) in enumerate(sides):
            others, other_rests = (
                each[1 - side][part].repeat(np.diff(offsets)) for each in (lengths, mean_rests)
            )
            columns = [
                np.ones(len(positions)),
                np.log(summed_lifts / others + other_rests),
                np.log1p(lifts),
                distances,
                *((lifts == 0) * column[positions] for column in unmatched[side]),
            ]
            sums += np.stack([np.add.reduceat(column, offsets[:-1]) for column in columns], 1)
        return np.stack([sums, sums / sums[:, :1]], 2).reshape(len(sums), -1)

    spans = shards(offsets_from(lengths[0] * lengths[1]), _CELLS_PER_CALL)
    return np.concatenate(list(parallel_map(measure, spans, threads)))


def _if_unmatched(pool: Pool, stems: LinkCounts, side: int) -> list[Singles]:
    tokens = stems.tokens[side]
    linked, sure = (each / (tokens.seen + STEM_BACK_OFF) for each in (tokens.linked, tokens.peaks))
    columns = linked, np.log1p(tokens.seen), pool.rarities, sure * pool.rarities, pool.is_number
    return [column.astype(np.float32) for column in columns]


def own_odds(features: Floats) -> Floats:
    """From the columns of WORD_WEIGHTS and then of PAIR_WEIGHTS."""
    return features @ np.append(list(WORD_WEIGHTS.values()), list(PAIR_WEIGHTS.values()))


def rival_features(pairs: Longs, odds: Floats) -> Floats:
    """The columns of RIVAL_WEIGHTS."""
    rivals = sum(np.logaddexp(0, _best_rival(column, odds) + _RIVAL_BONUS) for column in pairs.T)
    return np.stack(np.broadcast_arrays(1, odds, rivals), 1)


def mutual_best(pairs: Longs, odds: Floats) -> tuple[Longs, Floats]:
    """The pairs that both their sentences prefer, each with its probability."""
    odds = rival_features(pairs, odds) @ np.array(list(RIVAL_WEIGHTS.values()))
    best = (ranks(pairs[:, 0], odds) == 0) & (ranks(pairs[:, 1], odds) == 0)
    return pairs[best], _under_own_prior(odds[best])


def _under_own_prior(odds: Floats) -> Floats:
    """Where few pairs are true, each is less likely. EM finds how few (Saerens and others 2002)."""
    shift = 0.0
    for _ in range(_PRIOR_STEPS):
        probabilities = np.exp(-np.logaddexp(0, -odds - shift))
        shift = min(np.log((probabilities.sum() + 1) / len(odds) / _USUAL_SHARE), 0)
    return probabilities


def ranks(groups: Array, scores: Floats) -> Longs:
    """Each score's place in its group, from 0 for the highest.

    >>> ranks(np.array([7, 3, 7]), np.array([1.0, 0.0, 2.0])).tolist()
    [1, 0, 0]
    """
    order = np.lexsort((-scores, groups))
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return places


def _best_rival(groups: Array, scores: Floats) -> Floats:
    """The highest other score in each one's group."""
    places, tops = ranks(groups, scores), np.full((2, groups.max() + 1), -np.inf)
    tops[places[places < 2], groups[places < 2]] = scores[places < 2]
    return tops[(places == 0).astype(int), groups]

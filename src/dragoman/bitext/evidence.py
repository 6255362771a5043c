"""What speaks for and against a candidate pair in mining.

Sentences on one subject share words without being translations. So a pair is measured against
the other candidates of its two sentences (Artetxe and Schwenk 2019), and by what the word aligner
leaves unlinked. A logistic regression turns that into log odds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.bitext.lexicon import Lexicon, linked_tokens
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Array, Flags, Floats, Longs

# Fitted by benchmarks/fit_mining_weights.py.
WEIGHTS = {
    "constant": -4.08,
    "length odds": 0.23,
    "lexicon odds": 0.42,
    "mean of the neighbours' odds": -0.35,
    "best rival's odds with the aligner's": -0.15,
    "words": -0.04,
    "aligner odds": 0.15,
    "linked words": 0.14,
    "missing translations": -0.03,
    "largest share of missing translations": -0.74,
}
_NEIGHBOURS = 4
_ALIGNED = 2  # candidates of each sentence


class Judge(NamedTuple):
    lexicon: Lexicon
    cases: Flags  # (candidates,) the ones that it is to score


def weigh(
    pairs: Longs, by_length: Floats, judges: Sequence[Judge], threads: int | None
) -> tuple[Longs, Floats]:
    """The better candidates, with a column for each of the weights."""
    odds = by_length.copy()
    for lexicon, cases in judges:
        odds[cases] += lexicon.pair_odds(pairs[cases])
    places = [ranks(column, odds) for column in pairs.T]
    forward, reverse = (
        np.bincount(column, odds * ((place > 0) & (place <= _NEIGHBOURS)))[column]
        for column, place in zip(pairs.T, places)
    )
    neighbours = (forward + reverse) / (2 * _NEIGHBOURS)
    kept = np.minimum(*places) < _ALIGNED
    pairs, linked = pairs[kept], np.zeros((np.count_nonzero(kept), 5))
    for lexicon, cases in judges:
        linked[cases[kept]] = _link_features(lexicon, pairs[cases[kept]], threads)
    both = odds[kept] + linked[:, 1]
    rivals = np.maximum(*(_best_rival(column, both) for column in pairs.T))
    columns = np.ones(len(pairs)), by_length[kept], odds[kept], neighbours[kept], rivals
    return pairs, np.column_stack([*columns, linked])


def mutual_best(pairs: Longs, features: Floats) -> tuple[Longs, Floats]:
    """The pairs that both their sentences prefer, each with its probability."""
    odds = features @ np.array(list(WEIGHTS.values()))
    best = np.logical_and(*(ranks(column, odds) == 0 for column in pairs.T))
    return pairs[best], np.exp(-np.logaddexp(0, -odds[best]))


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
    """The highest other score in each one's group, or 0 if that is more."""
    places, tops = ranks(groups, scores), np.zeros((2, groups.max(initial=0) + 1))
    tops[places[places < 2], groups[places < 2]] = scores[places < 2]
    return np.maximum(tops[(places == 0).astype(int), groups], 0)


def _link_features(lexicon: Lexicon, pairs: Longs, threads: int | None) -> Floats:
    """The last five columns. An unlinked word counts most if it is rare but usually linked."""
    source, target = (side.select(column) for side, column in zip(lexicon.sides, pairs.T))
    features = np.zeros((5, len(pairs)))
    words = features[0] = (source.lengths + target.lengths) / 2
    if lexicon.aligner is None or not len(pairs):
        return features.T
    links = lexicon.aligner.align(source, target, threads=threads)
    assert links.scores is not None
    assert links.confidences is not None
    scores = links.scores.clip(1e-6, 1 - 1e-6)
    features[1] = words * np.log(scores / (1 - scores))
    for side, text in enumerate((source, target)):
        linked, rows = np.zeros(len(text.tokens)), row_of_each_value(text.offsets)
        np.maximum.at(linked, linked_tokens(links, text, side), links.confidences)
        whole = lexicon.sides[side]
        rarity = np.log(len(whole.tokens) / whole.word_counts()[text.tokens])
        expected = (1 - lexicon.tables[side].rests[text.tokens]) ** 2
        missing = np.bincount(rows, (1 - linked) * expected * rarity, len(pairs))
        features[2] += np.bincount(rows, linked, len(pairs))
        features[3] += missing
        features[4] = np.maximum(features[4], missing / words)
    return features.T

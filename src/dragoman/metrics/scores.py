"""BLEU and chrF, from 0 to 100, of a row of additive statistics laid out as in sacreBLEU.

BLEU: hypothesis length, reference length, matches of each order, totals of each order.
chrF: for each order in turn, the hypothesis's n-grams, the reference's, and the matches.
"""

import math

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Array, Floats

BLEU, SENTENCE_BLEU, CHRF = range(3)
BLEU_ORDER, CHRF_ORDER = 4, 6
_RECALL_WEIGHT = 4  # beta squared


def score_rows(formula: int, statistics: Array) -> Floats:
    """The score of each row.

    >>> score_rows(SENTENCE_BLEU, np.array([[2, 2, 1, 0, 0, 0, 2, 1, 0, 0]])).round(1).tolist()
    [50.0]
    """
    scores = np.empty(len(statistics))
    _score_rows(formula, np.ascontiguousarray(statistics, np.float64), scores)
    return scores


@kernel(inner=True)
def score(formula: int, statistics: Floats) -> float:
    if formula == CHRF:
        return _chrf(statistics)
    return _bleu(statistics, formula == SENTENCE_BLEU)


@kernel(inner=True)
def _bleu(statistics: Floats, effective_order: bool) -> float:
    """Papineni et al. 2002. The k-th order without a match counts as 1 / 2^k matches."""
    if statistics[2] == 0:
        return 0.0
    product, smoothed, orders = 1.0, 1.0, 0
    while orders < BLEU_ORDER and statistics[2 + BLEU_ORDER + orders] > 0:
        matches = statistics[2 + orders]
        if matches == 0:
            smoothed /= 2
            matches = smoothed
        product *= matches / statistics[2 + BLEU_ORDER + orders]
        orders += 1
    if orders < BLEU_ORDER and not effective_order:
        return 0.0
    log_brevity_penalty = min(0.0, 1 - statistics[1] / statistics[0])
    return 100 * math.exp(log_brevity_penalty + math.log(product) / orders)


@kernel(inner=True)
def _chrf(statistics: Floats) -> float:
    """Popović 2015: the F-score of precision and recall, averaged over the orders that occur."""
    precision, recall, orders = 0.0, 0.0, 0
    for start in range(0, 3 * CHRF_ORDER, 3):
        if statistics[start] > 0 and statistics[start + 1] > 0:
            precision += statistics[start + 2] / statistics[start]
            recall += statistics[start + 2] / statistics[start + 1]
            orders += 1
    if precision + recall == 0:
        return 0.0
    precision, recall = precision / orders, recall / orders
    return 100 * ((1 + _RECALL_WEIGHT) * precision * recall / (_RECALL_WEIGHT * precision + recall))


@kernel
def _score_rows(formula: int, statistics: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        scores[row] = score(formula, statistics[row])

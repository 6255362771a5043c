"""Logistic regression for whether a claim about an n-gram holds."""

from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import sum_by
from dragoman.core.types import Flags, Floats, Ids, Longs, Singles
from dragoman.metrics.scores import BLEU_ORDER

_ROUNDS = 8
_TERM_STEPS = 3
_SHARED_RIDGE, _ORDER_RIDGE, _SUMMARY_RIDGE, _TERM_RIDGE = 10.0, 200.0, 1.0, 12.0


class Claims(NamedTuple):
    features: Singles  # (claims, features)
    orders: Longs  # from zero
    terms: Ids  # a row of the words and pairs in each claim, padded with -1

    def logits(self, weights: Floats, term_weights: Floats) -> Floats:
        """From a row of weights for each order, and a weight for each term."""
        by_order = self.features @ weights.T.astype(np.float32)
        own = by_order[np.arange(len(self.orders)), self.orders]
        return own + np.append(term_weights, 0.0)[self.terms].sum(axis=1)


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2


def fit(claims: Claims, truths: Flags, shared: int, terms: int) -> tuple[Floats, Floats]:
    """The weights of features and of terms, by Newton steps for the one and the other in turn.

    The first `shared` features' weights are drawn towards their mean over the orders.
    """
    orders, width = BLEU_ORDER, claims.features.shape[1]
    ridge = _ridge(orders, width, shared)
    groups = [np.flatnonzero(claims.orders == order) for order in range(orders)]
    holders, places = np.nonzero(claims.terms >= 0)
    held = claims.terms[holders, places]
    sizes = (claims.terms >= 0).sum(axis=1)
    weights, term_weights = np.zeros((orders, width)), np.zeros(terms)
    for _ in range(_ROUNDS):
        chances = sigmoid(claims.logits(weights, term_weights))
        gradient, hessian = -ridge @ weights.ravel(), ridge.copy()
        for order, rows in enumerate(groups):
            block = slice(order * width, (order + 1) * width)
            features, chance = claims.features[rows].astype(np.float64), chances[rows]
            gradient[block] += (truths[rows] - chance) @ features
            hessian[block, block] += (features.T * (chance * (1 - chance))) @ features
        weights += np.linalg.solve(hessian, gradient).reshape(orders, width)
        for _ in range(_TERM_STEPS):
            chances = sigmoid(claims.logits(weights, term_weights))
            slopes = sum_by(held, (truths - chances)[holders], terms) - _TERM_RIDGE * term_weights
            # All the terms of a claim move at once, so each takes only its share of the step.
            curvatures = sum_by(held, (chances * (1 - chances) * sizes)[holders], terms)
            term_weights += slopes / (curvatures + _TERM_RIDGE)
    return weights, term_weights


def _ridge(orders: int, width: int, shared: int) -> Floats:
    """The inverse covariance of the prior: a shared weight is a common part plus its order's."""
    is_shared = np.arange(width) < shared
    own = np.diag(np.where(is_shared, 1 / _ORDER_RIDGE, 1 / _SUMMARY_RIDGE))
    common = np.diag(is_shared / _SHARED_RIDGE)
    return np.linalg.inv(np.kron(np.eye(orders), own) + np.kron(np.ones((orders, orders)), common))

"""Logistic regression for whether a claim about an n-gram holds."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Flags, Floats, Ids, Longs, Singles
from dragoman.metrics.scores import BLEU_ORDER

_ROUNDS = 6
_LONGEST_TERM_STEP = 1.0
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
    tables = [claims.features[rows] for rows in groups]
    holders, places = np.nonzero(claims.terms >= 0)
    held = claims.terms[holders, places]
    holders = holders[np.argsort(held, kind="stable")]
    first_holder = offsets_from(np.bincount(held, minlength=terms))
    weights, term_weights, logits = (
        np.zeros((orders, width)),
        np.zeros(terms),
        np.zeros(len(truths)),
    )
    for _ in range(_ROUNDS):
        gradient, hessian = -ridge @ weights.ravel(), ridge.copy()
        for order, (rows, table) in enumerate(zip(groups, tables)):
            block, chances = slice(order * width, (order + 1) * width), sigmoid(logits[rows])
            gradient[block] += (truths[rows] - chances) @ table
            scaled = table * np.sqrt(chances * (1 - chances))[:, None]
            hessian[block, block] += scaled.T @ scaled
        steps = np.linalg.solve(hessian, gradient).reshape(orders, width)
        weights += steps
        for rows, table, step in zip(groups, tables, steps):
            logits[rows] += table @ step
        _step_terms(first_holder, holders, truths, logits, term_weights)
    return weights, term_weights


@kernel
def _step_terms(
    first_holder: Longs, holders: Longs, truths: Flags, logits: Floats, weights: Floats
) -> None:
    """A Newton step for one term after another, given the claims that hold each."""
    for term in range(len(weights)):
        claims = holders[first_holder[term] : first_holder[term + 1]]
        slope, curvature = -_TERM_RIDGE * weights[term], _TERM_RIDGE
        for claim in claims:
            chance = 1 / (1 + np.exp(-logits[claim]))
            slope += truths[claim] - chance
            curvature += chance * (1 - chance)
        step = max(-_LONGEST_TERM_STEP, min(slope / curvature, _LONGEST_TERM_STEP))
        weights[term] += step
        for claim in claims:
            logits[claim] += step


def _ridge(orders: int, width: int, shared: int) -> Floats:
    """The inverse covariance of the prior: a shared weight is a common part plus its order's."""
    is_shared = np.arange(width) < shared
    own = np.diag(np.where(is_shared, 1 / _ORDER_RIDGE, 1 / _SUMMARY_RIDGE))
    common = np.diag(is_shared / _SHARED_RIDGE)
    return np.linalg.inv(np.kron(np.eye(orders), own) + np.kron(np.ones((orders, orders)), common))

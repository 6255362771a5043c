"""Batch MIRA (Cherry and Foster 2012).

For one sentence after another, the weights move towards a hope candidate, high in both model score
and gain, and away from a fear candidate, high in model score but low in gain. Two things differ
from the paper:

- Gain is the corpus metric, linearised at the model's current choices. So it rewards length just
  when the model's own output is too short.
- Steps are measured by the features' covariance, so their units do not matter and few epochs do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Flags, Floats, Ids, Longs, Singles
from dragoman.forest.inside_outside import score_edges
from dragoman.metrics.scores import score_rows
from dragoman.metrics.statistics import Metric
from dragoman.tune.pool import Shard, best_statistics, feature_covariance

_EPOCHS, _MOST_EPOCHS = 20, 80
_FEWEST_VISITS = 20_000  # a small dev set gets more epochs
_LARGEST_STEP = 0.005
_GAIN_PER_POINT = 0.2  # in model score, were every sentence to gain a point of the metric
_RIDGE = 0.5  # added to each feature's variance, as a share of it
_NUDGE = 0.005  # of each statistic, as a share of it
_ROUNDING_ERROR = 1e-9  # a feature with less variance than this does not vary


class _Learner(NamedTuple):
    weights: Floats
    summed_weights: Floats  # over all the sentences visited
    step_shape: Floats  # (features, features) turns a difference in features into a direction
    gain_weights: Floats  # the gain of each statistic


def mira(
    pool: Sequence[Shard], weights: Floats, free: Flags, metric: Metric, effort: float = 1.0
) -> Floats:
    """New weights, changed only where `free`: the average over all steps.

    Few small steps keep the weights near where they began. `effort` scales their number.
    """
    epochs = round(effort * min(max(_EPOCHS, _FEWEST_VISITS / len(metric)), _MOST_EPOCHS))
    chosen = [best_statistics(shard, weights) for shard in pool]
    totals = np.array([each.sum(axis=0, dtype=np.float64) for each in chosen])
    learner = _Learner(
        weights.copy(),
        np.zeros_like(weights),
        _step_shape(pool, free),
        np.empty(metric.width),
    )
    scratch = np.empty((2, max(np.diff(shard.first).max() for shard in pool)))
    random = np.random.default_rng(0)
    for _ in range(epochs):
        for number in random.permutation(len(pool)):
            first, features, statistics, _keys = pool[number]
            gradient = _gradient(metric, totals.sum(axis=0))
            learner.gain_weights[:] = _GAIN_PER_POINT * len(metric) * gradient
            order = random.permutation(len(first) - 1)
            _learn(first, features, statistics, order, learner, scratch)
            totals[number] = statistics[order].sum(axis=0, dtype=np.float64)
    return np.where(free, learner.summed_weights / (epochs * len(metric)), weights)


def _step_shape(pool: Sequence[Shard], free: Flags) -> Floats:
    covariance = feature_covariance(pool)
    varying = free & (covariance.diagonal() > _ROUNDING_ERROR)
    block = np.ix_(varying, varying)
    shape = np.zeros_like(covariance)
    shape[block] = np.linalg.inv(covariance[block] + _RIDGE * np.diag(covariance[block].diagonal()))
    return shape


def _gradient(metric: Metric, totals: Floats) -> Floats:
    """By central differences, wide enough to round off the corner in the brevity penalty."""
    centre = totals + 1
    nudges = np.diag(_NUDGE * centre)
    above, below = (score_rows(metric.formula, centre + sign * nudges) for sign in (1, -1))
    return (above - below) / (2 * nudges.diagonal())


@kernel(inner=True, reorder_sums=True)
def _update(learner: _Learner, hope: Singles, fear: Singles, loss: float) -> None:
    """The smallest step that removes the loss, unless that is larger than allowed."""
    size = len(hope)
    norm = 0.0
    for row in range(size):
        for column in range(size):
            shape = learner.step_shape[row, column]
            norm += (hope[row] - fear[row]) * shape * (hope[column] - fear[column])
    if loss > 0 and norm > 0:
        step = min(_LARGEST_STEP, loss / norm)
        for row in range(size):
            direction = 0.0
            for column in range(size):
                direction += learner.step_shape[row, column] * (hope[column] - fear[column])
            learner.weights[row] += step * direction


@kernel
def _learn(
    first: Ids,
    features: Singles,
    statistics: Singles,
    order: Longs,
    learner: _Learner,
    scratch: Floats,
) -> None:
    """Visit the sentences in `order`, replacing each by the candidate that the model chose."""
    for visit in range(len(order)):
        start, end = first[order[visit]], first[order[visit] + 1]
        scores, gains = scratch[0][: end - start], scratch[1][: end - start]
        score_edges(features[start:end], learner.weights, scores)
        score_edges(statistics[start:end], learner.gain_weights, gains)
        best = hope = fear = 0
        for candidate in range(len(scores)):
            if scores[candidate] > scores[best]:
                best = candidate
            if scores[candidate] + gains[candidate] > scores[hope] + gains[hope]:
                hope = candidate
            if scores[candidate] - gains[candidate] > scores[fear] - gains[fear]:
                fear = candidate
        loss = (gains[hope] - gains[fear]) - (scores[hope] - scores[fear])
        _update(learner, features[start + hope], features[start + fear], loss)
        for feature in range(len(learner.weights)):
            learner.summed_weights[feature] += learner.weights[feature]
        order[visit] = start + best

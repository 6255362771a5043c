"""Minimum error rate training (Och 2003): exact line searches, over a pool or whole forests."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from dragoman.core.ragged import offsets_from
from dragoman.core.threads import parallel_map
from dragoman.core.types import Flags, Floats, Singles
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.batch import ForestBatch
from dragoman.forest.envelope import upper_envelopes
from dragoman.metrics.scores import score_rows
from dragoman.metrics.statistics import Metric
from dragoman.tune.pool import Shard, measured

_MOST_SWEEPS = 10
_LEAST_GAIN = 0.02  # in a sweep over all directions
_REACH = 10  # the longest step, in multiples of the typical step at which a choice changes
_NARROWEST_INTERVAL = 1e-7  # relative to the reach; a narrower one is rounding error


class _Segments(NamedTuple):
    """The best candidates along a line, for one sentence after another."""

    starts: Floats  # the step at which each takes over; minus infinity for a sentence's first
    statistics: Singles


# Gives the segments of some sentences, for weights and a direction.
_Part: TypeAlias = Callable[[Floats, Floats], _Segments]


def mert(
    pool: Sequence[Shard], weights: Floats, free: Flags, metric: Metric, threads: int | None = None
) -> Floats:
    """Weights that score at least as well on a pool, changed only where `free`."""
    parts = [partial(_pool_segments, shard, _as_forest(shard)) for shard in pool]
    return _climb(parts, weights, free, metric, threads)


def forest_mert(
    batches: Sequence[ForestBatch],
    weights: Floats,
    free: Flags,
    metric: Metric,
    threads: int | None = None,
) -> Floats:
    """The same over every derivation of one forest for each of the metric's sentences."""
    starts = offsets_from([len(batch) for batch in batches]).tolist()
    parts = [partial(_forest_segments, *part, metric) for part in zip(batches, starts)]
    return _climb(parts, weights, free, metric, threads)


def _as_forest(shard: Shard) -> ForestArrays:
    """A node for each sentence and an edge for each candidate, with no words."""
    zeros = np.zeros(len(shard.features) + 1, np.int32)
    return ForestArrays(shard.first, zeros, zeros[:0], zeros, zeros[:0], shard.features, zeros[1:])


def _pool_segments(
    shard: Shard, forest: ForestArrays, weights: Floats, direction: Floats
) -> _Segments:
    lines = upper_envelopes(forest, shard.scores(weights), shard.scores(direction)).lines
    return _Segments(lines["start"], shard.statistics[lines["edge"]])


def _forest_segments(
    batch: ForestBatch, start: int, metric: Metric, weights: Floats, direction: Floats
) -> _Segments:
    starts, listed = batch.envelopes(weights, direction)
    return _Segments(starts, measured(listed, start, metric).statistics)


def _climb(
    parts: Sequence[_Part], weights: Floats, free: Flags, metric: Metric, threads: int | None
) -> Floats:
    """Search along each free weight in turn, then along the net move, until little is gained."""
    for _ in range(_MOST_SWEEPS):
        before, gained = weights, 0.0
        for direction in np.eye(len(weights))[free]:
            weights, gain = _search(parts, weights, direction, metric, threads)
            gained += gain
        if gained < _LEAST_GAIN:
            break
        weights, _ = _search(parts, weights, weights - before, metric, threads)
    return weights


def _search(
    parts: Sequence[_Part], weights: Floats, direction: Floats, metric: Metric, threads: int | None
) -> tuple[Floats, float]:
    """The best weights along a direction, and their gain."""
    starts, statistics = zip(*parallel_map(lambda part: part(weights, direction), parts, threads))
    step, gain = _best_step(_Segments(np.concatenate(starts), np.concatenate(statistics)), metric)
    return weights + step * direction, gain


def _best_step(segments: _Segments, metric: Metric) -> tuple[float, float]:
    """The middle of the best interval within reach, and its gain; zero if there is none."""
    starts, statistics = segments
    changes = np.flatnonzero(starts > -np.inf)
    changes = changes[np.argsort(starts[changes], kind="stable")]
    distances = np.abs(starts[changes])
    reach = _REACH * np.median(distances[distances > 0]) if distances.any() else 1.0
    leftmost = statistics[starts == -np.inf].sum(axis=0, dtype=np.float64)
    totals = np.vstack([leftmost, statistics[changes] - statistics[changes - 1]]).cumsum(axis=0)
    scores = score_rows(metric.formula, totals)
    bounds = np.concatenate([[-reach], starts[changes].clip(-reach, reach), [reach]])
    middles = (bounds[:-1] + bounds[1:]) / 2
    # Where candidates tie at the origin, it earns only the worst of the intervals that touch it.
    here = scores[(bounds[:-1] <= 0) & (bounds[1:] >= 0)].min()
    gains = np.where(np.diff(bounds) > _NARROWEST_INTERVAL * reach, scores - here, 0.0)
    best = np.lexsort([np.abs(middles), -gains])[0]
    return (float(middles[best]), float(gains[best])) if gains[best] > 0 else (0.0, 0.0)

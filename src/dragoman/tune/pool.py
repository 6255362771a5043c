"""The candidates gathered over the rounds of tuning, in shards of neighbouring sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.types import Floats, Ids, Longs, Singles
from dragoman.forest.batch import Listed
from dragoman.forest.inside_outside import weighted_sums
from dragoman.metrics.statistics import Metric

SHARD_SENTENCES = 64
_SAMPLE = 20_000


class Shard(NamedTuple):
    """Candidates by sentence. Each sentence has at least one, and its latest best comes first."""

    first: Ids  # (sentences + 1,) offsets of each sentence's candidates
    features: Singles  # (candidates, features)
    statistics: Singles  # (candidates, the metric's width)
    keys: Longs  # (candidates,) equal for those that no optimiser could tell apart

    @property
    def sentences(self) -> Longs:
        """Of each candidate, counted from the shard's first."""
        return row_of_each_value(self.first.astype(np.int64))

    def scores(self, weights: Floats) -> Floats:
        return weighted_sums(self.features, weights)


def measured(listed: Listed, start: int, metric: Metric) -> Shard:
    """Derivations as candidates; the first are of sentence `start`."""
    found, first, words = listed
    shard = Shard(
        first.astype(np.int32),
        found.features.astype(np.float32),
        metric.statistics(words, start + row_of_each_value(first)).astype(np.float32),
        np.zeros(first[-1], np.int64),
    )
    for values in (shard.features, shard.statistics):
        _hash_rows(shard.first, values.view(np.int32), shard.keys)
    return shard


def merged(new: Shard, old: Shard, limit: int) -> Shard:
    """The distinct candidates of both; for each sentence, at most the newest `limit`."""
    keys = np.concatenate([new.keys, old.keys])
    sentences = np.concatenate([new.sentences, old.sentences])
    rows = np.sort(np.unique(keys, return_index=True)[1])
    rows = rows[np.argsort(sentences[rows], kind="stable")]
    counts = np.bincount(sentences[rows])
    rows = rows[np.arange(len(rows)) - offsets_from(counts)[sentences[rows]] < limit]
    return Shard(
        offsets_from(np.minimum(counts, limit)).astype(np.int32),
        np.concatenate([new.features, old.features]).take(rows, axis=0),
        np.concatenate([new.statistics, old.statistics]).take(rows, axis=0),
        keys[rows],
    )


def best_statistics(shard: Shard, weights: Floats) -> Singles:
    """The statistics of each sentence's best candidate; ties go to the first."""
    scores = shard.scores(weights)
    highest = np.maximum.reduceat(scores, shard.first[:-1]).repeat(np.diff(shard.first))
    best = np.flatnonzero(scores == highest)
    return shard.statistics[best[np.searchsorted(best, shard.first[:-1])]]


def pool_score(pool: Sequence[Shard], weights: Floats, metric: Metric) -> float:
    return metric.corpus_score(np.concatenate([best_statistics(shard, weights) for shard in pool]))


def feature_covariance(pool: Sequence[Shard]) -> Floats:
    """The mean outer product of a candidate's difference from its sentence's best, on a sample."""
    stride = 1 + sum(len(shard.keys) for shard in pool) // _SAMPLE
    parts = [
        shard.features[::stride] - shard.features[shard.first[shard.sentences[::stride]]]
        for shard in pool
    ]
    differences: Floats = np.concatenate(parts, dtype=np.float64)
    return differences.T @ differences / len(differences)


@kernel
def _hash_rows(first: Ids, bits: Ids, keys: Longs) -> None:
    """Extend each row's key by its sentence and its values."""
    for sentence in range(len(first) - 1):
        for row in range(first[sentence], first[sentence + 1]):
            key = mix(keys[row], sentence)
            for value in bits[row]:
                key = mix(key, value)
            keys[row] = key

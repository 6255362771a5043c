"""The tuning loop: decode, add the best candidates to a pool, optimise on the pool, and repeat."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.strings import not_a_string
from dragoman.core.threads import parallel_map
from dragoman.core.types import Flags, Floats
from dragoman.core.weights import Weights
from dragoman.forest.batch import ForestBatch
from dragoman.forest.forest import Forest
from dragoman.metrics.statistics import METRICS, Metric, References
from dragoman.tune.mert import mert
from dragoman.tune.mira import mira
from dragoman.tune.pool import SHARD_SENTENCES, Shard, measured, merged, pool_score

METHODS = ("mira", "mert")
ROUNDS = 5
CANDIDATES = 100
_POOL_BYTES = 300_000_000
_LEAST_GAIN = 0.05  # that the pool must promise, to be worth decoding again
_FIRST_EFFORT = 0.25  # the first pool says nothing of candidates far from the start

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    """The weights of the best round, and the dev score of each; the first is the start's."""

    weights: Weights
    scores: list[float]

    @property
    def score(self) -> float:
        return max(self.scores)


def tune(
    decode: Callable[[Weights], Iterable[Forest]],
    references: References,
    weights: Weights,
    *,
    method: str = "mira",
    metric: str = "bleu",
    rounds: int = ROUNDS,
    fixed: Collection[str] = (),
    threads: int | None = None,
) -> Tuning:
    """Find weights under which the best derivations score well against the references.

    Args:
        decode: Gives a forest for each dev sentence, in order.
        references: For each sentence, its references as lists of tokens.
        weights: Where to start.
        method: "mira" or "mert".
        metric: "bleu" or "chrf".
        rounds: The most times to call `decode`. It stops sooner when nothing is left to gain.
        fixed: The names of weights to leave as they are.
    """
    check_objective(method, metric, rounds)
    not_a_string(fixed, "a collection of feature names")
    weights.updated(dict.fromkeys(fixed, 0.0))  # refuses an unknown name
    scorer = METRICS[metric](references)
    free = np.array([name not in fixed for name in weights])
    pool: list[Shard] = []
    tried, scores = [], []
    with stage("Tuning", rounds * len(scorer)) as advance:
        for number in range(1, rounds + 1):
            candidates = CANDIDATES if number < rounds else 1
            for size in _grow(pool, decode(weights), weights, scorer, candidates, threads):
                advance(size)
            best = np.concatenate([shard.statistics[shard.first[:-1]] for shard in pool])
            tried.append(weights)
            scores.append(scorer.corpus_score(best))
            log.info("Tuning, round %d: %s %.2f", number, scorer.name, scores[-1])
            if number == rounds:
                break
            needed = pool_score(pool, weights.vector, scorer) + _LEAST_GAIN
            proposals = _proposals(method, pool, tried, free, scorer, threads)
            vector = next((v for v in proposals if pool_score(pool, v, scorer) >= needed), None)
            if vector is None:
                break
            weights = weights.with_vector(vector)
    return Tuning(tried[np.argmax(scores)], scores)


def _proposals(
    method: str,
    pool: list[Shard],
    tried: list[Weights],
    free: Flags,
    metric: Metric,
    threads: int | None,
) -> Iterator[Floats]:
    """Weights for the next round, the more cautious first."""
    if method == "mert":
        yield mert(pool, tried[-1].vector, free, metric, threads)
        return
    # Always from the start: carrying on from the last round overfits the dev set.
    if len(tried) == 1:
        yield mira(pool, tried[0].vector, free, metric, _FIRST_EFFORT)
    yield mira(pool, tried[0].vector, free, metric)


def check_objective(method: str, metric: str, rounds: int) -> None:
    if method not in METHODS:
        raise DragomanError(f"no tuning method {method!r}; choose from {', '.join(METHODS)}")
    if metric not in METRICS:
        raise DragomanError(f"no metric {metric!r}; choose from {', '.join(METRICS)}")
    if rounds < 1:
        raise DragomanError(f"cannot tune for {rounds} rounds; ask for one or more")


def _grow(
    pool: list[Shard],
    forests: Iterable[Forest],
    weights: Weights,
    metric: Metric,
    candidates: int,
    threads: int | None,
) -> Iterator[int]:
    """Add each forest's best candidates to the pool; yield the number of sentences as they go."""
    vector = weights.vector
    bytes_per_candidate = 4 * (len(vector) + metric.width) + 8
    limit = max(2, _POOL_BYTES // (bytes_per_candidate * len(metric)))

    def grown(batch: tuple[int, list[Forest]]) -> Shard:
        number, forests = batch
        listed = ForestBatch.join(forests).kbest(vector, min(candidates, limit // 2))
        shard = measured(listed, number * SHARD_SENTENCES, metric)
        return merged(shard, pool[number], limit) if number < len(pool) else shard

    batches = enumerate(_batches(iter(forests), len(metric)))
    for number, shard in enumerate(parallel_map(grown, batches, threads)):
        pool[number : number + 1] = [shard]
        yield len(shard.first) - 1


def _batches(forests: Iterator[Forest], expected: int) -> Iterator[list[Forest]]:
    count = 0
    while batch := list(islice(forests, SHARD_SENTENCES)):
        count += len(batch)
        if count != expected and (count > expected or len(batch) < SHARD_SENTENCES):
            break
        yield batch
    count += sum(1 for _ in forests)
    if count != expected:
        raise DragomanError(
            f"there are {count} sentences but references for {expected}; "
            "give a list of references for each sentence"
        )

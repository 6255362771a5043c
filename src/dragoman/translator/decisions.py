"""Tuning the decision rules on dev forests: the posterior scale, then each rule's weights."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dragoman.consensus.decision import Decision, batches
from dragoman.consensus.rules import RULES, Hypotheses
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.weights import Weights
from dragoman.forest.forest import Forest
from dragoman.metrics.statistics import METRICS, Metric, References
from dragoman.text.corpus import Corpus
from dragoman.tune.mert import forest_mert

MOST_SENTENCES = 2_000
_FEWEST_SENTENCES = 500  # with fewer, the defaults are the better guess
_SCALES = (0.5, 1.0, 2.0)
_RULE_THAT_SETS_THE_SCALE = "lattice-mbr"

log = logging.getLogger(__name__)


def tuned_decision(
    decision: Decision,
    forests: Sequence[Forest],
    weights: Weights,
    references: References,
    metric: str,
    threads: int | None,
) -> Decision:
    """The same rule, with a scale and weights that suit the forests under these model weights."""
    if len(forests) < _FEWEST_SENTENCES:
        return Decision(decision.rule, utility=metric)
    scorer = METRICS[metric](references)
    with stage("Tuning the decision rules"):
        parts = [Hypotheses.of(batch, weights, 1.0, metric) for batch in batches(forests)]
        scale = max(_SCALES, key=lambda scale: _score(_scaled(parts, scale), scorer, threads))
        parts = _scaled(parts, scale)
        tuned = {name: _fit(name, parts, scorer, threads) for name in RULES if name != "viterbi"}
    return Decision(decision.rule, scale, tuned, metric)


def _scaled(parts: Sequence[Hypotheses], scale: float) -> list[Hypotheses]:
    return [replace(part, scale=scale) for part in parts]


def _score(parts: Sequence[Hypotheses], metric: Metric, threads: int | None) -> float:
    rule = RULES[_RULE_THAT_SETS_THE_SCALE]
    texts = parallel_map(lambda part: rule.choose(part, rule.weights)[0], parts, threads)
    return metric.corpus_score(metric.statistics(Corpus.concatenate(texts), np.arange(len(metric))))


def _fit(
    name: str, parts: Sequence[Hypotheses], metric: Metric, threads: int | None
) -> dict[str, float]:
    rule = RULES[name]
    rescored = [found.batch for found in parallel_map(rule.rescore, parts, threads)]
    free = np.ones(len(rule.weights), np.bool_)
    vector = forest_mert(rescored, rule.weights.vector, free, metric, threads)
    return dict(rule.weights.with_vector(vector))

"""Tuning the decision rules on dev forests: the posterior scale, then each rule's weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dragoman.consensus.decision import Decision, batches
from dragoman.consensus.rules import RULES, Hypotheses, Rule
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats
from dragoman.core.weights import Weights
from dragoman.forest.batch import ForestBatch
from dragoman.forest.forest import Forest
from dragoman.metrics.statistics import METRICS, Metric, References
from dragoman.text.corpus import Corpus
from dragoman.tune.mert import forest_mert

MOST_SENTENCES = 2_000
_FEWEST_SENTENCES = 500  # with fewer, the defaults are the better guess
_SCALES = (1.0, 2.0, 4.0)
_RULE_THAT_SETS_THE_SCALE = RULES["lattice-mbr"]
_LEAST_GAIN = 0.1  # on the half of the sentences that MERT did not see


class _Half(NamedTuple):
    """Every other dev sentence."""

    parts: list[Hypotheses]
    metric: Metric

    def scaled(self, scale: float) -> "_Half":
        return self._replace(parts=[replace(part, scale=scale) for part in self.parts])

    def rescored(self, rule: Rule, threads: int | None) -> list[ForestBatch]:
        return [found.batch for found in parallel_map(rule.rescore, self.parts, threads)]

    def score(self, rescored: Sequence[ForestBatch], weights: Floats) -> float:
        text = Corpus.concatenate(batch.kbest(weights, 1).text for batch in rescored)
        return self.metric.corpus_score(self.metric.statistics(text, np.arange(len(text))))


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
        return replace(decision, weights={}, utility=metric)

    def half(start: int) -> _Half:
        parts = [Hypotheses.of(part, weights, 1.0, metric) for part in batches(forests[start::2])]
        return _Half(parts, METRICS[metric](references[start::2]))

    def score_at(scale: float) -> float:
        rule, scaled = _RULE_THAT_SETS_THE_SCALE, (each.scaled(scale) for each in halves)
        return sum(each.score(each.rescored(rule, threads), rule.weights.vector) for each in scaled)

    with stage("Tuning the decision rules"):
        halves = half(0), half(1)
        scale = max(_SCALES, key=score_at)
        fitting, checking = (each.scaled(scale) for each in halves)
        rules = {name: rule for name, rule in RULES.items() if name != "viterbi"}
        tuned = {name: dict(_fit(rule, fitting, checking, threads)) for name, rule in rules.items()}
    return replace(decision, scale=scale, weights=tuned, utility=metric)


def _fit(rule: Rule, fitting: _Half, checking: _Half, threads: int | None) -> Weights:
    """MERT's weights, if they also do better than the defaults on other sentences."""
    start, free = rule.weights.vector, np.ones(len(rule.weights), np.bool_)
    found = forest_mert(fitting.rescored(rule, threads), start, free, fitting.metric, threads)
    others = checking.rescored(rule, threads)
    is_better = checking.score(others, found) >= checking.score(others, start) + _LEAST_GAIN
    return rule.weights.with_vector(found if is_better else start)

"""Choosing a translation from each sentence's forest."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dragoman.consensus.candidates import check_scale, named_utility
from dragoman.consensus.rules import RULES, Hypotheses
from dragoman.core.errors import DragomanError
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats
from dragoman.core.weights import Weights
from dragoman.forest.forest import Derivation, Forest

_EDGES_PER_BATCH = 40_000
_MOST_FORESTS_PER_BATCH = 128


class Rated(NamedTuple):
    derivation: Derivation
    confidences: Floats  # of each word, from 0 to 1


@dataclass(frozen=True)
class Decision:
    """A decision rule, with the settings of all the rules.

    A derivation's probability follows `exp(scale * score)`; word confidences need a flatter
    distribution, so they have their own scale. `weights` has, by rule, the weights that differ from
    the defaults. `utility` is what "mbr" and "consensus" maximise.

    >>> lines = [["a", "dog"], ["the", "cat"], ["the", "cat", "sat"]]
    >>> forest = Forest.from_candidates(lines, [[-1.0], [-1.1], [-1.2]])
    >>> [next(Decision(rule).words([forest], [1.0])) for rule in ("viterbi", "mbr")]
    [['a', 'dog'], ['the', 'cat']]
    """

    rule: str = "viterbi"
    scale: float = 2.0
    weights: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    utility: str = "bleu"
    confidence_scale: float = 0.5

    def __post_init__(self) -> None:
        for rule in (self.rule, *self.weights):
            if rule not in RULES:
                raise DragomanError(f"no decision rule {rule!r}; choose from {', '.join(RULES)}")
            self.weights_of(rule)
        named_utility(self.utility)
        check_scale(self.scale)
        check_scale(self.confidence_scale)

    def weights_of(self, rule: str) -> Weights:
        return RULES[rule].weights.updated(self.weights.get(rule, {}))

    def words(
        self, forests: Iterable[Forest], weights: Weights | ArrayLike, threads: int | None = None
    ) -> Iterator[list[str]]:
        """Yield the words chosen from each forest, given the weights of its features."""

        def chosen(batch: list[Forest]) -> list[list[str]]:
            hypotheses = Hypotheses.of(batch, weights, self.scale, self.utility)
            return list(RULES[self.rule].choose(hypotheses, self.weights_of(self.rule))[0])

        for batch in parallel_map(chosen, batches(forests), threads):
            yield from batch

    def ranked(
        self, forests: Iterable[Forest], weights: Weights | ArrayLike, count: int = 1
    ) -> Iterator[list[Rated]]:
        """For each forest, up to `count` distinct yields: the one chosen, then others by score."""
        for batch in batches(forests):
            hypotheses = Hypotheses.of(batch, weights, self.scale, self.utility)
            chosen = RULES[self.rule].choose(hypotheses, self.weights_of(self.rule))
            flatter = replace(hypotheses, scale=self.confidence_scale)
            for sentence, (forest, words, edges) in enumerate(zip(batch, *chosen)):
                features = forest.arrays.features[edges].sum(axis=0, dtype=np.float64)
                score = float(forest.edge_scores(weights)[edges].sum())
                others = forest.kbest(weights, count) if count != 1 else []
                listed = [Derivation(words, features, score, edges)]
                listed += [other for other in others if other.words != words][: count - 1]
                confidences = flatter.confidences([each.words for each in listed], sentence)
                yield list(map(Rated, listed, confidences))


def batches(forests: Iterable[Forest]) -> Iterator[list[Forest]]:
    """Runs of forests that are worth a kernel call, yet small enough for the cache."""
    batch, edges = [], 0
    for forest in forests:
        batch.append(forest)
        edges += len(forest.arrays.labels)
        if edges >= _EDGES_PER_BATCH or len(batch) == _MOST_FORESTS_PER_BATCH:
            yield batch
            batch, edges = [], 0
    if batch:
        yield batch

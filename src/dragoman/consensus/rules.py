"""Decision rules. Each gives new features to a sentence's translations, and the best one wins.

Every rule's last two features are the number of words and the decoder's own score.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dragoman.consensus.candidates import UTILITIES, Candidates, forest_consensus, softmax
from dragoman.consensus.contexts import BEGIN
from dragoman.consensus.evidence import Evidence
from dragoman.core.ragged import offsets_from, row_of_each_value, take_rows
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.core.weights import Weights
from dragoman.forest.batch import ForestBatch, Listed, finite_scores
from dragoman.forest.forest import Forest
from dragoman.text.corpus import Corpus

ORDER = 4
FLOOR = 1e-3
CANDIDATES = 50
_LEAST_COUNT = 1e-30


class Rescored(NamedTuple):
    """Forests with a rule's features, and the original edges that each edge stands for."""

    batch: ForestBatch
    origins: Ids
    first_origin: Longs  # (edges + 1,) offsets into `origins`


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Some sentences' forests, with probabilities that follow exp(scale * score)."""

    batch: ForestBatch  # its one feature is the decoder's score
    scale: float
    utility: str = "bleu"  # of the rules that choose from a list
    floor: float = FLOOR

    @classmethod
    def of(
        cls, forests: Sequence[Forest], weights: Weights | ArrayLike, scale: float, utility: str
    ) -> "Hypotheses":
        batch = ForestBatch.join(forests)
        scores = finite_scores(batch.edge_scores(weights))
        return cls(batch.with_features(scores[:, None]), scale, utility)

    @cached_property
    def evidence(self) -> Evidence:
        return self.gather(self.batch, ORDER)

    @cached_property
    def listed(self) -> Listed:
        return self.batch.kbest([1.0], CANDIDATES)

    def gather(self, batch: ForestBatch, order: int) -> Evidence:
        return Evidence.gather(batch, batch.edge_scores([self.scale]), order, self.floor)

    def confidences(self, translations: Sequence[list[str]], sentence: int) -> list[Floats]:
        """For each word, the posterior of the n-grams that hold it: the mean of each order's."""
        vocabulary = self.batch.vocabulary
        ids = vocabulary.encode(chain.from_iterable(translations))
        text = Corpus(ids, offsets_from(list(map(len, translations))), vocabulary)
        posteriors = self.evidence.look_up(self.evidence.posteriors, text, sentence)
        rows, tokens = row_of_each_value(text.offsets), np.arange(len(text.tokens))[:, None]
        orders = np.arange(ORDER)
        # The n-grams that hold a token start in a range of tokens.
        low = np.maximum(tokens - orders, text.offsets[rows, None])
        high = np.maximum(np.minimum(tokens + 1, text.offsets[rows + 1, None] - orders), low)
        sums = np.vstack([np.zeros(ORDER), posteriors.cumsum(axis=0)])
        means = (sums[high, orders] - sums[low, orders]) / np.maximum(high - low, 1)
        confidences = (means.sum(axis=1) / (high > low).sum(axis=1)).clip(0, 1)
        return np.split(confidences, text.offsets[1:-1])


def viterbi(hypotheses: Hypotheses) -> Rescored:
    """The likeliest derivation."""
    edges = np.arange(len(hypotheses.batch.arrays.labels), dtype=np.int32)
    return _on_edges(hypotheses.batch, edges, np.empty((len(edges), 0)))


def mbr(hypotheses: Hypotheses) -> Rescored:
    """Minimum Bayes risk (Kumar and Byrne 2004): each of a list against all of it."""
    (derivations, first, text), utility = hypotheses.listed, UTILITIES[hypotheses.utility]
    candidates = Candidates(text.split_words(utility.units), first, utility)
    gains = candidates.pairwise(softmax(hypotheses.scale * derivations.scores, first))
    return _on_list(hypotheses.listed, gains)


def consensus(hypotheses: Hypotheses) -> Rescored:
    """Fast consensus (DeNero et al. 2009): each of a list against the forest's expected counts."""
    (_, first, text), utility = hypotheses.listed, UTILITIES[hypotheses.utility]
    evidence = hypotheses.gather(hypotheses.batch.split_words(utility.units), utility.order)
    gains = forest_consensus(evidence, text.split_words(utility.units), first, utility)
    return _on_list(hypotheses.listed, gains)


def lattice_mbr(hypotheses: Hypotheses) -> Rescored:
    """Linear BLEU (Tromble et al. 2008; Kumar et al. 2009): summed posteriors of each order."""
    evidence = hypotheses.evidence
    columns = evidence.plain_orders[:, None] == 1 + np.arange(ORDER)
    return _on_ngrams(evidence, columns * evidence.posteriors[:, None])


def variational(hypotheses: Hypotheses) -> Rescored:
    """Li, Eisner and Khudanpur (2009): n-gram models of each order, fitted to the sentence."""
    evidence = hypotheses.evidence
    ngrams, orders = evidence.occurrences.ngrams, 1 + np.arange(ORDER)
    is_predicted = ngrams["word"] != BEGIN
    counts = np.maximum(evidence.counts * is_predicted, _LEAST_COUNT)
    histories = ngrams["prefix"] + len(evidence.batch)
    log_probabilities = np.log(counts / np.bincount(histories, counts)[histories]) * is_predicted
    own = ngrams["order"][:, None]
    # Near the start of a sentence, the higher orders have only a shorter history.
    columns = (own == orders) | (ngrams["begins"][:, None] & (own < orders))
    return _on_ngrams(evidence, columns * log_probabilities[:, None])


class Rule(NamedTuple):
    rescore: Callable[[Hypotheses], Rescored]
    weights: Weights  # the defaults

    def choose(self, hypotheses: Hypotheses, weights: Weights) -> tuple[Corpus, Iterator[Ids]]:
        """Each sentence's winner, and the edges of its derivation in the sentence's own forest."""
        batch, origins, first_origin = self.rescore(hypotheses)
        best, _, text = batch.kbest(weights, 1)
        edges, offsets = take_rows(origins, first_origin, best.edges)
        spans = zip(pairwise(offsets[best.first_edge]), hypotheses.batch.first_edges)
        return text, (edges[start:stop] - first for (start, stop), first in spans)


def _by_order(values: Sequence[float], words: float, model: float) -> Weights:
    named = {f"{n}-grams": value for n, value in enumerate(values, 1)}
    return Weights({**named, "words": words, "model": model})


RULES = {
    "viterbi": Rule(viterbi, Weights({"words": 0, "model": 1})),
    "mbr": Rule(mbr, Weights({"gain": 1, "words": 0, "model": 0})),
    "consensus": Rule(consensus, Weights({"gain": 1, "words": 0, "model": 1})),
    "lattice-mbr": Rule(lattice_mbr, _by_order([1, 1, 1, 1], -2.2, 0.5)),
    "variational": Rule(variational, _by_order([0.25, 0.25, 0.25, 0.25], 0.7, 0.3)),
}


def _on_ngrams(evidence: Evidence, values: Array) -> Rescored:
    return _on_edges(evidence.batch, evidence.batch.arrays.labels, evidence.edge_sums(values))


def _on_edges(batch: ForestBatch, origins: Ids, features: Array) -> Rescored:
    forest = batch.arrays
    words = np.diff(forest.first_symbol) - np.diff(forest.first_tail)
    rescored = batch.with_features(np.column_stack([features, words, forest.features]))
    return Rescored(rescored, origins, np.arange(len(origins) + 1))


def _on_list(listed: Listed, gains: Floats) -> Rescored:
    derivations, first, text = listed
    batch = ForestBatch.from_lists(
        text, first, np.column_stack([gains, text.lengths, derivations.scores])
    )
    return Rescored(batch, derivations.edges, derivations.first_edge)

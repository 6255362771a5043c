"""From a search graph to a lattice, and from a path to the phrases that explain it."""

from dataclasses import dataclass

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Ids, Singles
from dragoman.core.weights import Weights
from dragoman.decode.hypotheses import ARCS, GOAL, NONE, Graph, Scorer, extend, orientation_after
from dragoman.decode.options import Batch
from dragoman.decode.results import Phrase
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.forest import Forest
from dragoman.rules.table import ORIENTATIONS, Rules
from dragoman.text.vocabulary import Vocabulary

_THE_TAIL = -1


@dataclass(frozen=True, eq=False)
class Lattice:
    """A sentence's forest. Each edge but the first applies one rule to one source span."""

    forest: Forest
    arcs: Array  # with an `option`, a `start` and an `end`, by edge label
    batch: Batch
    weights: Weights

    def phrases(self, edges: Ids) -> list[Phrase]:
        """The steps of a derivation of the forest, in the target's order."""
        phrases, written = [], 0
        for edge in edges[1:].tolist():
            phrases.append(self._phrase(edge, written, self.forest.arrays.features[edge]))
            written += len(phrases[-1].words)
        return phrases

    def _phrase(self, edge: int, target_start: int, features: Singles) -> Phrase:
        arc, batch = self.arcs[self.forest.arrays.labels[edge]], self.batch
        return Phrase(
            int(arc["start"]),
            int(arc["end"]),
            target_start,
            batch.target(arc["option"]),
            batch.links(arc["option"]),
            dict(zip(self.weights, features.tolist())),
            float(self.weights.vector @ features),
            batch.rivals(arc["option"]),
        )


def useful_arcs(arcs: Array, tails: Ids, goal: int) -> tuple[Array, Ids]:
    """The arcs that lead to the goal, by head, and the node that each of their heads becomes.

    `tails` has a row for each arc, padded with NONE. An arc must follow those into its tails.
    """
    is_useful = np.zeros(goal + 1, np.bool_)
    _mark_useful(arcs["head"].copy(), tails.copy(), is_useful)
    useful = np.flatnonzero(is_useful[arcs["head"]])
    by_head = useful[np.argsort(arcs["head"][useful], kind="stable")]
    return arcs.take(by_head), np.cumsum(is_useful, dtype=np.int32) - 1


def build_lattice(
    scorer: Scorer, graph: Graph, batch: Batch, spans: Ids, weights: Weights
) -> Lattice:
    """The part of a graph that leads to its goal. Its hypotheses must be in topological order."""
    arcs = graph.arcs[: graph.sizes[ARCS]]
    arcs, node_of = useful_arcs(arcs, arcs["tail"][:, np.newaxis], graph.sizes[GOAL])
    features = np.zeros((len(arcs) + 1, len(weights)), np.float32)
    _fill_features(scorer, graph, batch.rules, arcs, len(spans), features[1:])
    rules = batch.options.options["rule"][arcs["option"]]
    word_ids, offsets = take_rows(batch.word_ids, batch.rules.first_symbol, rules)
    distinct, local_ids = np.unique(word_ids, return_inverse=True)
    labels = np.arange(NONE, len(arcs), dtype=np.int32)
    first_tail = np.append(np.int32(0), labels + 1)
    arrays = ForestArrays(
        first_edge=offsets_from(np.bincount(np.append(0, node_of[arcs["head"]]))).astype(np.int32),
        first_tail=first_tail,
        tails=node_of[arcs["tail"]],
        first_symbol=(np.append(0, offsets) + first_tail).astype(np.int32),
        symbols=np.insert(local_ids.astype(np.int32), offsets[:-1], _THE_TAIL),
        features=features,
        labels=labels,
    )
    return Lattice(Forest(arrays, Vocabulary(batch.spell(distinct))), arcs, batch, weights)


@kernel
def _mark_useful(heads: Ids, tails: Ids, is_useful: Array) -> None:
    is_useful[-1] = True
    for arc in range(len(heads) - 1, -1, -1):
        for column in range(tails.shape[1]):
            if tails[arc, column] != NONE:
                is_useful[tails[arc, column]] |= is_useful[heads[arc]]


@kernel
def _fill_features(
    scorer: Scorer, graph: Graph, rules: Rules, arcs: Array, words: int, features: Singles
) -> None:
    """Score each arc again, this time feature by feature."""
    options, static = scorer.options.options, rules.features.shape[1]
    first_model = static + rules.reordering.shape[1]
    for edge in range(len(arcs)):
        arc = arcs[edge]
        last, rule = graph.hypotheses[arc.tail], options[arc.option].rule
        for column in range(static):
            features[edge, column] = rules.features[rule, column]
        if rules.reordering.shape[1]:
            previous = orientation_after(scorer, last, arc.start, arc.end)
            features[edge, static + previous] = rules.reordering[rule, previous]
            if last.best_arc != NONE:
                last_rule, following = (
                    options[graph.arcs[last.best_arc].option].rule,
                    ORIENTATIONS + previous,
                )
                features[edge, static + following] = rules.reordering[last_rule, following]
        extend(scorer, graph, arc, words)
        for index in range(len(scorer.models.weights)):
            features[edge, first_model + index] = graph.model_scores[index]
        features[edge, -1] = -abs(arc.start - last.end)

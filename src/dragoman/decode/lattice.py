"""From a search graph to a lattice, and from a path to the phrases that explain it."""

from dataclasses import dataclass

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import new_table, set_default
from dragoman.core.types import Array, Ids, Longs, Singles
from dragoman.core.weights import Weights
from dragoman.decode.coverage import orientation_after
from dragoman.decode.hypotheses import ARCS, GOAL, NONE, Graph, Scorer, extend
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
    edges, options = len(arcs) + 1, batch.options.options
    words = int((options["stop"][arcs["option"]] - options["first"][arcs["option"]]).sum())
    arrays = ForestArrays(
        first_edge=np.empty(node_of[-1] + 2, np.int32),
        first_tail=np.empty(edges + 1, np.int32),
        tails=np.empty(edges - 1, np.int32),
        first_symbol=np.empty(edges + 1, np.int32),
        symbols=np.empty(edges - 1 + words, np.int32),
        features=np.zeros((edges, len(weights)), np.float32),
        labels=np.arange(NONE, len(arcs), dtype=np.int32),
    )
    _fill_features(scorer, graph, batch.rules, arcs, len(spans), arrays.features[1:])
    _lay_out(arcs, node_of, options, batch.word_ids, arrays)
    return Lattice(spelled_forest(arrays, batch), arcs, batch, weights)


def spelled_forest(arrays: ForestArrays, batch: Batch) -> Forest:
    """Give a forest a vocabulary of its own, in place of the batch's word ids."""
    distinct = np.empty(len(arrays.symbols) - len(arrays.tails), np.int32)
    count = _renumber_words(arrays.symbols, new_table(len(distinct)), distinct)
    return Forest(arrays, Vocabulary(batch.spell(distinct[:count])))


@kernel
def _lay_out(
    arcs: Array, node_of: Ids, options: Array, word_ids: Ids, forest: ForestArrays
) -> None:
    """An empty edge into the first node, then an edge for each arc."""
    forest.first_edge[0], forest.first_edge[1] = 0, 1
    forest.first_tail[0] = forest.first_tail[1] = 0
    forest.first_symbol[0] = forest.first_symbol[1] = 0
    slot = 0
    for index in range(len(arcs)):
        arc = arcs[index]
        forest.tails[index], forest.symbols[slot] = node_of[arc.tail], _THE_TAIL
        slot += 1
        for word in range(options[arc.option].first, options[arc.option].stop):
            forest.symbols[slot] = word_ids[word]
            slot += 1
        forest.first_edge[node_of[arc.head] + 1] = index + 2
        forest.first_tail[index + 2], forest.first_symbol[index + 2] = index + 1, slot


@kernel
def _renumber_words(symbols: Ids, table: Longs, distinct: Ids) -> int:
    """Number the words from zero, listing their old ids in `distinct`; return how many."""
    count = 0
    for slot in range(len(symbols)):
        word = symbols[slot]
        if word >= 0:
            symbols[slot] = set_default(table, word, count)
            distinct[count] = word
            count += symbols[slot] == count
    return count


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
            previous = orientation_after(last.start, last.end, arc.start, arc.end)
            features[edge, static + previous] = rules.reordering[rule, previous]
            if last.best_arc != NONE:
                last_rule = options[graph.arcs[last.best_arc].option].rule
                following = ORIENTATIONS + previous
                features[edge, static + following] = rules.reordering[last_rule, following]
        extend(scorer, graph, arc, words)
        for index in range(len(scorer.models.weights)):
            features[edge, first_model + index] = graph.model_scores[index]
        features[edge, -1] = -abs(arc.start - last.end)

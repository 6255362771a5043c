"""From a search graph to a lattice, and from a path to the phrases that explain it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Ids, Singles
from dragoman.decode.features import Columns
from dragoman.decode.hypotheses import ARCS, GOAL, NONE, Graph, Scorer, extend, orientation_after
from dragoman.decode.options import Batch
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.forest import Forest
from dragoman.rules.table import ORIENTATIONS, Rules, link_pairs
from dragoman.text.vocabulary import Vocabulary

_THE_TAIL = -1


class Phrase(NamedTuple):
    """One step of a derivation."""

    start: int  # its source span
    end: int
    words: list[str]
    links: list[tuple[int, int]]  # positions within the phrase
    features: list[float]  # its share of the derivation's
    rivals: list[tuple[list[str], float]]  # the span's other options, and their estimated deficits


@dataclass(frozen=True, eq=False)
class Lattice:
    """A sentence's forest. Each edge but the first applies one rule to one source span."""

    forest: Forest
    arcs: Array  # of ARC, by edge label
    batch: Batch
    spans: Ids

    def phrases(self, edges: Ids) -> list[Phrase]:
        """The steps of a derivation of the forest, in the target's order."""
        return [self._phrase(edge) for edge in edges[1:].tolist()]

    def _phrase(self, edge: int) -> Phrase:
        arc, options = self.arcs[self.forest.arrays.labels[edge]], self.batch.options.options
        start, end, chosen = int(arc["start"]), int(arc["end"]), options[arc["option"]]
        rivals = [
            (self.batch.target(option), float(options[option]["estimate"] - chosen["estimate"]))
            for option in range(*self.spans[start, end - start - 1])
            if option != arc["option"]
        ]
        return Phrase(
            start,
            end,
            self.batch.target(arc["option"]),
            link_pairs(self.batch.rules.links[chosen["first"] : chosen["stop"]]),
            self.forest.arrays.features[edge].tolist(),
            sorted(rivals, key=lambda rival: -rival[1]),
        )


def build_lattice(
    scorer: Scorer, graph: Graph, batch: Batch, spans: Ids, layout: Columns
) -> Lattice:
    """The part of a graph that leads to its goal. Its hypotheses must be in topological order."""
    arcs = graph.arcs[: graph.sizes[ARCS]]
    is_useful = np.zeros(graph.sizes[GOAL] + 1, np.bool_)
    _mark_useful(arcs, is_useful)
    node_of = np.cumsum(is_useful, dtype=np.int32) - 1
    useful = np.flatnonzero(is_useful[arcs["head"]])
    arcs = arcs.take(useful[np.argsort(arcs["head"][useful], kind="stable")])

    features = np.zeros((len(arcs) + 1, layout.distortion + 1), np.float32)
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
    return Lattice(Forest(arrays, Vocabulary(batch.spell(distinct))), arcs, batch, spans)


@kernel
def _mark_useful(arcs: Array, is_useful: Array) -> None:
    is_useful[-1] = True
    for arc in range(len(arcs) - 1, -1, -1):
        is_useful[arcs[arc].tail] |= is_useful[arcs[arc].head]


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

"""From a chart to a forest, and from a derivation to the rules that explain it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Ids, Singles
from dragoman.core.weights import Weights
from dragoman.decode.chart.items import GLUE, Chart
from dragoman.decode.hypotheses import ARCS, GOAL, NONE
from dragoman.decode.lattice import Lattice, spelled_forest, useful_arcs
from dragoman.decode.options import Batch
from dragoman.decode.results import Best, Phrase
from dragoman.forest.arrays import ForestArrays
from dragoman.rules.table import FIRST_GAP, SECOND_GAP


class _Tree(NamedTuple):
    edge: int
    children: list["_Tree"]  # in the target's order


class Trees(Lattice):
    """A sentence's forest. Each edge but the first applies one rule, or glues."""

    def phrases(self, edges: Ids) -> list[Phrase]:
        """The outermost rules of a derivation. Each has the features of the glue before it, too."""
        forest = self.forest.arrays
        outermost: list[Phrase] = []
        stack: list[_Tree] = []
        written = 0
        for edge in edges[1:].tolist():
            if self.arcs[forest.labels[edge]]["option"] == GLUE:
                outermost.append(self._subtree(stack.pop(), written, forest.features[edge]))
                written += len(outermost[-1].words)
            else:
                first = len(stack) - (forest.first_tail[edge + 1] - forest.first_tail[edge])
                stack[first:] = [_Tree(edge, stack[first:])]
        return outermost

    def _subtree(self, tree: _Tree, target_start: int, more: Singles | float = 0.0) -> Phrase:
        forest, children = self.forest.arrays, iter(tree.children)
        rule = self._phrase(tree.edge, target_start, forest.features[tree.edge] + more)
        symbols = forest.symbols[slice(*forest.first_symbol[tree.edge : tree.edge + 2])]
        words: list[str] = []
        gaps, targets = [], {}  # where each of the rule's own target words ends up
        for index, symbol in enumerate(symbols.tolist()):
            if symbol < 0:
                gaps.append(self._subtree(next(children), target_start + len(words)))
                words += gaps[-1].words
            else:
                targets[index] = len(words)
                words.append(rule.words[index])
        gaps.sort(key=lambda gap: gap.start)
        sources = [
            position - rule.start
            for position in range(rule.start, rule.end)
            if not any(gap.start < position < gap.end for gap in gaps)
        ]
        links = [
            (sources[i], targets[j]) for i, j in rule.links if i < len(sources) and j in targets
        ]
        return rule._replace(words=words, links=links, gaps=tuple(gaps))


class Parsed(NamedTuple):
    """A sentence's finished chart."""

    chart: Chart
    batch: Batch
    weights: Weights

    def best(self) -> Best:
        chart, batch = self.chart, self.batch
        stack = np.empty((chart.sizes[ARCS] + 1, 2), np.int32)
        read = partial(_read_best, chart, batch.options.options, batch.word_ids, stack)
        words = np.empty(read(np.empty(0, np.int32)), np.int32)
        read(words)
        return Best(batch.spell(words), float(chart.hypotheses["score"][chart.sizes[GOAL]]))

    def space(self) -> Trees:
        return _build_trees(*self)


@kernel
def _read_best(chart: Chart, options: Array, word_ids: Ids, stack: Ids, words: Ids) -> int:
    """Write as many words as fit, and count them all. The stack has arcs and symbols read."""
    size = depth = 0
    stack[0, 0], stack[0, 1] = chart.hypotheses[chart.sizes[GOAL]].best_arc, 0
    while depth >= 0:
        number, read = stack[depth, 0], stack[depth, 1]
        stack[depth, 1] += 1
        if number == NONE:
            depth -= 1
            continue
        arc = chart.arcs[number]
        option = options[max(arc.option, 0)]
        if read == (2 if arc.option == GLUE else option.stop - option.first):
            depth -= 1
            continue
        symbol = FIRST_GAP - read if arc.option == GLUE else word_ids[option.first + read]
        if symbol < 0:
            depth += 1
            stack[depth, 0], stack[depth, 1] = chart.hypotheses[arc.tails[-1 - symbol]].best_arc, 0
        else:
            if size < len(words):
                words[size] = symbol
            size += 1
    return size


def _build_trees(chart: Chart, batch: Batch, weights: Weights) -> Trees:
    """The part of a chart that leads to its goal."""
    arcs = chart.arcs[: chart.sizes[ARCS]]
    arcs, node_of = useful_arcs(arcs, arcs["tails"], chart.sizes[GOAL])
    is_rule, has_tail = arcs["option"] != GLUE, arcs["tails"] != NONE
    rules = batch.options.options["rule"][arcs["option"][is_rule]]
    static, models = batch.rules.features.shape[1], len(batch.options.words)
    features = np.zeros((len(arcs) + 1, len(weights)), np.float32)
    features[1:][is_rule, :static] = batch.rules.features[rules]
    features[1:, static:-1], features[1:, -1] = arcs["model_scores"][:, :models], ~is_rule

    word_ids, offsets = take_rows(batch.word_ids, batch.rules.first_symbol, rules)
    lengths = np.full(len(arcs), 2)
    lengths[is_rule] = np.diff(offsets)
    symbols, in_rule = np.empty(lengths.sum(), np.int32), np.repeat(is_rule, lengths)
    symbols[in_rule] = word_ids
    symbols[~in_rule] = np.tile([FIRST_GAP, SECOND_GAP], len(arcs) - len(rules))
    arrays = ForestArrays(
        first_edge=offsets_from(np.bincount(np.append(0, node_of[arcs["head"]]))).astype(np.int32),
        first_tail=offsets_from(np.append(0, has_tail.sum(axis=1))).astype(np.int32),
        tails=node_of[arcs["tails"][has_tail]],
        first_symbol=offsets_from(np.append(0, lengths)).astype(np.int32),
        symbols=symbols,
        features=features,
        labels=np.arange(NONE, len(arcs), dtype=np.int32),
    )
    return Trees(spelled_forest(arrays, batch), arcs, batch, weights)

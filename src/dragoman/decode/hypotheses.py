"""The graph that a search builds, and the one place where a hypothesis is scored."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix, pack, set_default
from dragoman.core.types import Array, Floats, Longs
from dragoman.decode.coverage import cover, orientation_after
from dragoman.decode.language_models import MAX_MODELS, Models, score_after
from dragoman.decode.options import Options
from dragoman.lm.query import advance
from dragoman.rules.table import ORIENTATIONS

Record: TypeAlias = Any  # one element of a structured array

NONE = -1
HYPOTHESES, ARCS, GOAL = range(3)

HYPOTHESIS = np.dtype(
    [
        ("score", np.float64),
        ("mask", np.int64),  # with `gap`, the coverage
        ("gap", np.int32),
        ("start", np.int16),  # the last phrase's source span; short, to fit a cache line
        ("end", np.int16),
        ("states", np.int32, (MAX_MODELS,)),
        ("next", np.float32, (ORIENTATIONS,)),  # the last phrase's score for each next orientation
        ("best_arc", np.int32),
        ("sibling", np.int32),  # for the search's own use
    ],
    align=True,
)

ARC = np.dtype([(name, np.int32) for name in ("tail", "head", "option", "start", "end")])


class Scorer(NamedTuple):
    options: Options
    models: Models
    distortion_weight: float


class Graph(NamedTuple):
    """Hypothesis 0 is the empty one. The slot after the last one is for trying an extension."""

    hypotheses: Array  # of HYPOTHESIS
    arcs: Array  # of ARC, in the order they were scored
    sizes: Longs  # by HYPOTHESES and ARCS; and the complete hypothesis, by GOAL
    model_scores: Floats  # (models,) the log probabilities of the last extension


def new_graph(arcs: int) -> Graph:
    hypotheses = np.empty(arcs + 2, HYPOTHESIS)
    return Graph(hypotheses, np.empty(arcs + 1, ARC), np.zeros(3, np.int64), np.zeros(MAX_MODELS))


@kernel(inner=True)
def begin(scorer: Scorer, graph: Graph) -> None:
    empty = graph.hypotheses[0]
    empty.score, empty.mask, empty.gap, empty.start, empty.end = 0.0, 0, 0, 0, 0
    empty.best_arc = empty.sibling = NONE
    for index, state in enumerate(scorer.models.begin_states):
        empty.states[index] = state
    for orientation in range(ORIENTATIONS):
        empty.next[orientation] = 0.0
    graph.sizes[HYPOTHESES], graph.sizes[ARCS], graph.sizes[GOAL] = 1, 0, NONE


@kernel(inline=True)
def placement_score(scorer: Scorer, last: Record, option: Record, start: int, end: int) -> float:
    """The distortion and reordering scores of putting an option after a hypothesis."""
    orientation = orientation_after(last.start, last.end, start, end)
    jump = scorer.distortion_weight * abs(start - last.end)
    return last.next[orientation] + option.previous[orientation] - jump


@kernel(inline=True)
def extend(scorer: Scorer, graph: Graph, arc: Record, words: int) -> int:
    """Score an arc, in a sentence of this many words, into the graph's spare hypothesis.

    Returns a hash of all that the score of any continuation depends on.
    """
    last, new = graph.hypotheses[arc.tail], graph.hypotheses[graph.sizes[HYPOTHESES]]
    option, models = scorer.options.options[arc.option], scorer.models
    new.gap, new.mask = cover(last.gap, last.mask, arc.start, arc.end)
    new.start, new.end = arc.start, arc.end
    for orientation in range(ORIENTATIONS):
        new.next[orientation] = option.next[orientation]
    score = last.score + option.score + placement_score(scorer, last, option, arc.start, arc.end)
    can_swap = new.gap < new.start
    key = mix(mix(option.next_key, new.mask), pack(new.gap, new.end))
    key = mix(key, new.start if can_swap else NONE)
    for index in range(len(models.weights)):
        model, scored_words = models.arrays[index], scorer.options.words[index]
        total, state = score_after(
            model, last.states[index], scored_words, option.first, option.stop
        )
        if new.gap == words:
            total += advance(model, state, models.end_words[index])[0]
        graph.model_scores[index], new.states[index] = total, state
        score += models.weights[index] * total
        key = mix(key, state)
    new.score = score
    return 0 if new.gap == words else key


@kernel(inline=True)
def recombine(graph: Graph, seen: Longs, key: int) -> bool:
    """Add the spare arc and hypothesis, merging with one of the same key; say if it is the best."""
    spare, arc = graph.sizes[HYPOTHESES], graph.sizes[ARCS]
    head = graph.arcs[arc].head = set_default(seen, key, spare)
    graph.sizes[HYPOTHESES] += head == spare
    graph.sizes[ARCS] += 1
    if head != spare:
        if graph.hypotheses[spare].score <= graph.hypotheses[head].score:
            return False
        graph.hypotheses[head] = graph.hypotheses[spare]
    graph.hypotheses[head].best_arc = arc
    return True


@kernel(inline=True)
def spare_arc(graph: Graph, tail: int, option: int, start: int, end: int) -> Record:
    arc = graph.arcs[graph.sizes[ARCS]]
    arc.tail, arc.option, arc.start, arc.end = tail, option, start, end
    return arc


def best_arcs(graph: Graph, words: int) -> Array:
    """The arcs of the goal's best derivation, in order."""
    path = np.empty(words, ARC)
    return path[_trace_back(graph, path) :]


@kernel
def _trace_back(graph: Graph, path: Array) -> int:
    first, arc = len(path), graph.hypotheses[graph.sizes[GOAL]].best_arc
    while arc != NONE:
        first -= 1
        path[first] = graph.arcs[arc]
        arc = graph.hypotheses[graph.arcs[arc].tail].best_arc
    return first

"""The items of a chart, and the one place where an item is scored.

An item is the translation of a span, whose first words have been scored without knowing what will
precede them. For each language model it keeps those words, and the state that it ends in. Both are
as short as the model allows, so that items recombine (Heafield et al. 2011).
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.types import Array, Ids, Longs
from dragoman.decode.hypotheses import ARCS, GOAL, HYPOTHESES, NONE, Record
from dragoman.decode.language_models import (
    EMPTY_CONTEXT,
    MAX_MODELS,
    SCORED_WORD,
    Models,
    run_end,
    score_after,
    sum_backwards,
)
from dragoman.decode.options import Options
from dragoman.lm.query import advance, context_length
from dragoman.rules.table import SECOND_GAP

GLUE = -1  # in place of an option: the translation so far, then that of the next span

_BOUNDARY = np.dtype(
    [
        ("state", np.int32),  # after the last word
        ("size", np.int16),  # how many first words are kept
        ("is_open", np.int16),  # they are all its words, and a next one would be kept too
        ("guess", np.float32),  # their log p with no context
    ]
)
ITEM = np.dtype(
    [
        ("score", np.float64),
        ("best_arc", np.int32),
        ("sibling", np.int32),  # the span's next best item
        ("boundaries", _BOUNDARY, (MAX_MODELS,)),
    ],
    align=True,
)
ARC = np.dtype(
    [
        *((name, np.int32) for name in ("head", "option", "start", "end")),
        ("tails", np.int32, (2,)),  # the items in its gaps, or NONE
        ("model_scores", np.float32, (MAX_MODELS,)),  # the change in each model's log p
    ]
)


class Scorer(NamedTuple):
    options: Options
    symbols: Ids  # of the options' rules: a word id, or a gap
    models: Models
    orders: Longs  # (models,)
    glue_weight: float


class Chart(NamedTuple):
    """Item 0 is the start of the sentence. The slot after the last is for trying an arc."""

    hypotheses: Array  # of ITEM
    arcs: Array  # of ARC, in the order they were scored
    sizes: Longs  # by HYPOTHESES (items) and ARCS; and the complete item, by GOAL
    first_words: Array  # (items, models, order) of SCORED_WORD


def new_chart(arcs: int, orders: Longs) -> Chart:
    return Chart(
        np.empty(arcs + 2, ITEM),
        np.empty(arcs + 1, ARC),
        np.zeros(3, np.int64),
        np.empty((arcs + 2, len(orders), orders.max()), SCORED_WORD),
    )


@kernel(inline=True)
def begin(scorer: Scorer, chart: Chart) -> None:
    start = chart.hypotheses[0]
    start.score, start.best_arc, start.sibling = 0.0, NONE, NONE
    for index, state in enumerate(scorer.models.begin_states):
        boundary = start.boundaries[index]
        boundary.state, boundary.size, boundary.is_open, boundary.guess = state, 0, False, 0.0
    chart.sizes[HYPOTHESES], chart.sizes[ARCS], chart.sizes[GOAL] = 1, 0, 0


@kernel(inline=True)
def apply_rule(scorer: Scorer, chart: Chart, arc: Record, completes: bool) -> int:
    """Score an arc into the chart's spare item.

    Returns a hash of all that the score of a larger item depends on.
    """
    spare, models = chart.sizes[HYPOTHESES], scorer.models
    score = scorer.glue_weight if arc.option == GLUE else scorer.options.options[arc.option].score
    for tail in arc.tails:
        score += chart.hypotheses[tail].score if tail != NONE else 0.0
    key = 0
    for index, weight in enumerate(models.weights):
        model, new = models.arrays[index], chart.hypotheses[spare].boundaries[index]
        kept = chart.first_words[spare, index]
        total = _join(scorer, chart, arc, index, model)
        if completes:
            total += advance(model, new.state, models.end_words[index])[0]
        arc.model_scores[index] = total
        score += weight * total
        new.guess = sum_backwards(kept, 0, new.size)
        for position in range(new.size):
            key = mix(key, kept[position].word)
        key = mix(key, 2 * new.state + new.is_open)
    chart.hypotheses[spare].score = score
    return 0 if completes else key


@kernel(inline=True)
def _join(scorer: Scorer, chart: Chart, arc: Record, index: int, model: Array) -> float:
    """Run one model over an arc's words and tails; return the change in log p."""
    spare, order = chart.sizes[HYPOTHESES], scorer.orders[index]
    new, kept = chart.hypotheses[spare].boundaries[index], chart.first_words[spare, index]
    if arc.option == GLUE:
        new.state = chart.hypotheses[arc.tails[0]].boundaries[index].state
        new.size, new.is_open, position, stop = 0, False, 0, 1
    else:
        option = scorer.options.options[arc.option]
        new.state, new.size, new.is_open = EMPTY_CONTEXT, 0, order > 1
        position, stop = option.first, option.stop
    total = 0.0
    while position < stop:
        symbol = SECOND_GAP if arc.option == GLUE else scorer.symbols[position]
        tail = arc.tails[-1 - symbol] if symbol < 0 else 0
        inner = chart.hypotheses[tail].boundaries[index]
        if symbol < 0:
            words, first, last = chart.first_words[tail, index], 0, int(inner.size)
            position += 1
        else:
            words, first = scorer.options.words[index], position
            position = last = run_end(scorer.symbols, position, stop)
        total += _append(model, order, (words, first, last), new, kept)
        if symbol < 0:
            total -= inner.guess
            if not inner.is_open:
                new.state, new.is_open = inner.state, False
    return total


@kernel(inline=True)
def _append(
    model: Array, order: int, run: tuple[Array, int, int], new: Record, kept: Array
) -> float:
    """Log p of a run of words that was scored alone, after those that an item has so far."""
    words, position, stop = run
    total, state, in_step = 0.0, new.state, False
    while new.is_open and position < stop:
        word = words[position]
        if in_step:
            log_probability, state = words[position - 1].rest - word.rest, word.state
        else:
            log_probability, state = advance(model, state, word.word)
            in_step = state == word.state
        kept[new.size].word, kept[new.size].state = word.word, state
        kept[new.size].rest = log_probability
        new.size += 1
        # If the model has no use for these words as a context, it has none for a longer one.
        new.is_open = new.size < order - 1 and context_length(model, state) == new.size
        total += log_probability
        position += 1
    if in_step:
        rest, new.state = words[position - 1].rest, words[stop - 1].state
    else:
        rest, new.state = score_after(model, state, words, position, stop)
    return total + rest

"""The n-gram models of a decoder, each reading the rules' symbols in its own way."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.types import Array, Floats, Ids
from dragoman.lm.model import LanguageModel
from dragoman.lm.query import advance

MAX_MODELS = 5
EMPTY_CONTEXT = 0

# One word of a rule as one model sees it, when nothing is known of what comes before the rule.
SCORED_WORD = np.dtype(
    [
        ("word", np.int32),
        ("state", np.int32),
        ("rest", np.float32),  # the later words' log p
    ],
    align=True,
)


class Reader(NamedTuple):
    """A model, and its word for each symbol of a rule table."""

    model: LanguageModel
    word_of_symbol: Ids


class Models(NamedTuple):
    """`arrays` is padded to one length, so that any number of models shares one compiled search."""

    arrays: tuple[Array, ...]
    weights: Floats  # (models,)
    begin_states: Ids
    end_words: Ids


def bundle_models(readers: Mapping[str, Reader], weights: Mapping[str, float]) -> Models:
    models = [reader.model for reader in readers.values()]
    if not 1 <= len(models) <= MAX_MODELS:
        raise DragomanError(f"{len(models)} language models were given; use 1 to {MAX_MODELS}")
    return Models(
        tuple(model.arrays for model in (models * MAX_MODELS)[:MAX_MODELS]),
        np.array([weights[name] for name in readers]),
        np.array([model.begin_state for model in models], np.int32),
        np.array([model.end_word for model in models], np.int32),
    )


@kernel(inline=True)
def score_alone(model: Array, words: Array, first: int, stop: int) -> float:
    """Log p of a rule's words with no context. Fills in their `state` and `rest`."""
    state = EMPTY_CONTEXT
    for position in range(first, stop):
        words[position].rest, state = advance(model, state, words[position].word)
        words[position].state = state
    return sum_backwards(words, first, stop)


@kernel(inline=True)
def sum_backwards(words: Array, first: int, stop: int) -> float:
    """Turn each `rest` from the word's own log p into that of the later words; return the sum."""
    total = 0.0
    for position in range(stop - 1, first - 1, -1):
        words[position].rest, total = total, total + words[position].rest
    return total


@kernel(inline=True)
def score_after(model: Array, state: int, words: Array, first: int, stop: int) -> tuple[float, int]:
    """Log p of a rule's words after a state, and the state that they leave.

    Once the state is the one reached with no context, the rest of the rule is already scored.
    """
    total = 0.0
    for position in range(first, stop):
        log_probability, state = advance(model, state, words[position].word)
        total += log_probability
        if state == words[position].state:
            return total + words[position].rest, words[stop - 1].state
    return total, state


@kernel(inline=True)
def run_end(symbols: Ids, position: int, stop: int) -> int:
    """Where the words of a rule next give way to a gap, or end."""
    while position < stop and symbols[position] >= 0:
        position += 1
    return position

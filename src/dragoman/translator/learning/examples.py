"""Lessons as arrays: their linked words, and what the language model expected of their targets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Floats, Ids
from dragoman.lm.model import LanguageModel
from dragoman.lm.scoring import advance_all
from dragoman.translator.learning.counts import ORDER

LINKED_WORD = np.dtype(
    [
        ("word", np.int32),
        ("first", np.int32),  # the range of the other side that holds its partners; empty if none
        ("stop", np.int32),
        ("partners", np.uint16),  # bit i: linked to the word at `first + i`
        ("strength", np.float64),  # the log of that of its best link
    ],
    align=True,
)
_LOG_UNLINKED = math.log(0.02)
_PARTNER_BITS = 16


class Side(NamedTuple):
    """The sources or the targets of some lessons, end to end."""

    first: Array  # (lessons + 1,) offsets into `words`
    words: Array  # of LINKED_WORD

    @classmethod
    def joined(cls, sentences: Sequence[Array]) -> "Side":
        """Through bytes, as NumPy is slow to concatenate records."""
        words = bytearray().join(sentences)  # type: ignore[arg-type]
        return cls(offsets_from([*map(len, sentences)]), np.frombuffer(words, LINKED_WORD))


def linked_words(words: Ids, strengths: Floats) -> Array:
    """One side of a lesson. `strengths` is (words, other side), and zero where there is no link."""
    linked = np.zeros(len(words), LINKED_WORD)
    _link_words(words, np.ascontiguousarray(strengths), linked)
    return linked


def expectations(words: Sequence[str], model: LanguageModel) -> Floats:
    """(ORDER, words + 2) log p of each word and the end, given the 0, 1, ... words before it."""
    ids, logs = model.encode([*words, "</s>"]), np.zeros((ORDER, len(words) + 2))
    states = np.full_like(ids, model.empty_state)
    for row in logs:
        row[1:], following = advance_all(model.arrays, states, ids)
        states[0], states[1:] = model.begin_state, following[:-1]
    return logs


@kernel
def _link_words(words: Ids, strengths: Floats, linked: Array) -> None:
    for position in range(len(words)):
        word, best = linked[position], 0.0
        word.word = words[position]
        for other, strength in enumerate(strengths[position]):
            if strength > 0:
                if word.stop == 0:
                    word.first = other
                if other - word.first < _PARTNER_BITS:
                    word.partners |= 1 << (other - word.first)
                word.stop, best = other + 1, max(best, strength)
        word.strength = math.log(best) if best else _LOG_UNLINKED

"""Kernels that put Python's questions to a model, and the form of their answers."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.types import Bytes, Floats, Ids, Longs, Singles
from dragoman.lm.encoding import Lexicon, read_word
from dragoman.lm.query import (
    ARC_SIZE,
    BEGIN_WORD,
    END_WORD,
    HEADER_SIZE,
    LENGTH_MASK,
    MAX_ORDER,
    MAX_STATE,
    SHAPE,
    SUFFIX,
    WORD,
    advance,
    first_slot,
    is_record,
    match,
    prefetch_state,
    slot_count,
)
from dragoman.lm.unpacking import damaged_model
from dragoman.text.spellings import is_space

_LANES = 16
_QUERIES_PER_CALL = 1 << 20


class TokenScores(NamedTuple):
    """The scores of a batch of sentences. Each sentence's `<s>` is there, and scores 0."""

    tokens: Ids  # (tokens,) the model's ids, from `<s>` to `</s>`
    offsets: Longs  # (sentences + 1,) into `tokens`
    ln_probabilities: Singles  # (tokens,)
    lengths: Bytes  # (tokens,) of the n-grams that matched

    def sentence_totals(self) -> Floats:
        return np.add.reduceat(self.ln_probabilities, self.offsets[:-1], dtype=np.float64)


def score_tokens(model: Ids, first_state: int, tokens: Ids) -> TokenScores:
    """Score sentences that each run from `<s>` to `</s>`."""
    offsets = np.append(np.flatnonzero(tokens == BEGIN_WORD), len(tokens))
    logps, lengths = np.zeros(len(tokens), np.float32), np.zeros(len(tokens), np.uint8)
    scores = TokenScores(tokens, offsets, logps, lengths)
    cuts = offsets[np.arange(_LANES + 1) * (len(offsets) - 1) // _LANES]
    _score_lanes(model, first_state, scores, cuts[:-1].copy(), cuts[1:], np.zeros(_LANES, np.int64))
    _check_logps(logps)
    return scores


def advance_all(model: Ids, states: Ids, words: Ids) -> tuple[Singles, Ids]:
    """`advance` for each pair of a state and a word."""
    logps, next_states = np.empty(len(words), np.float32), np.empty(len(words), np.int32)
    for start in range(0, len(words), _QUERIES_PER_CALL):
        some = slice(start, start + _QUERIES_PER_CALL)
        _advance_each(model, states[some], words[some], logps[some], next_states[some])
    _check_logps(logps)
    return logps, next_states


def draw_word(model: Ids, state: int, words: int, share: float) -> int:
    """The word that a number from 0 to 1 picks after a state; `</s>` if all are impossible."""
    word, total = _draw(model, state, words, share)
    if word < 0:  # the probabilities sum to less than one
        word, _ = _draw(model, state, words, share * total)
    return END_WORD if word < 0 else word


def _check_logps(logps: Singles) -> None:
    if not logps.max(initial=0) < math.inf:
        raise damaged_model()


@kernel
def advance_one(model: Ids, state: int, word: int) -> tuple[float, int, int]:
    return match(model, state, word)


@kernel
def score_line(
    model: Ids, table: Longs, spellings: bytes, text: bytes, state: int, end: bool
) -> float:
    """The total for a tokenised line. The lexicon comes in parts, which are quicker to pass."""
    lexicon = Lexicon(table, spellings)
    total, position = 0.0, 0
    while position < len(text):
        if not is_space(text[position]):
            word, position = read_word(lexicon, text, position)
            logp, state = advance(model, state, word)
            prefetch_state(model, state)
            total += logp
        position += 1
    return total + advance(model, state, END_WORD)[0] if end else total


@kernel
def _draw(model: Ids, state: int, words: int, mass: float) -> tuple[int, float]:
    """The word at which the probabilities add up to `mass`, or -1 if they never do; and their sum.

    Words are taken from the longest context first, where most of the probability lies.
    """
    record, total = state, 0.0
    for _ in range(MAX_ORDER):
        if not is_record(model, record):
            break
        for slot in range(min(slot_count(model, record), 2 * words)):
            word = model[record + HEADER_SIZE + ARC_SIZE * slot + WORD]
            if 0 <= word < words and word != BEGIN_WORD:
                logp, _next, length = match(model, state, word)
                if length == (model[record + SHAPE] & LENGTH_MASK) + 1:  # else counted already
                    total += math.exp(logp)
                    if total > mass:
                        return word, total
        if record == 0:
            break
        record = model[record + SUFFIX] & MAX_STATE
    return -1, total


@kernel
def _advance_each(model: Ids, states: Ids, words: Ids, logps: Singles, next_states: Ids) -> None:
    for query in range(len(words)):
        prefetch_state(model, states[min(query + _LANES, len(words) - 1)])
        logps[query], next_states[query] = advance(model, states[query], words[query])


@kernel
def _score_lanes(
    model: Ids, first_state: int, scores: TokenScores, cursors: Longs, stops: Longs, states: Longs
) -> None:
    """Take a step in each of several runs of sentences in turn, so that cache misses overlap."""
    busy = True
    while busy:
        busy = False
        for lane in range(_LANES):
            state = states[lane]
            if cursors[lane] < stops[lane] and is_record(model, state):
                slot = first_slot(scores.tokens[cursors[lane]], slot_count(model, state))
                prefetch(model, state + HEADER_SIZE + ARC_SIZE * slot)
        for lane in range(_LANES):
            position, state = cursors[lane], states[lane]
            if position < stops[lane]:
                if scores.tokens[position] == BEGIN_WORD:
                    position, state = position + 1, first_state
                logp, state, length = match(model, state, scores.tokens[position])
                prefetch_state(model, state)
                scores.ln_probabilities[position], scores.lengths[position] = logp, length
                cursors[lane], states[lane], busy = position + 1, state, True

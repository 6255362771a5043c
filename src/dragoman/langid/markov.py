"""A Markov chain over the letters of a word for each language, and the words that it knows whole.

The chain (Dunning 1994) is a Kneser-Ney model of the language's distinct words; as it sees where
they begin and end, it knows their affixes. A back-off model's log probability is a sum over the
n-grams that occur: each brings its gain over backing off, and its own back-off weight. A known
word brings its gain over the chain. So every language is scored in one pass over the features.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.types import Array, Ids, Longs, Singles
from dragoman.langid.features import FeatureTable, add_weights, expect
from dragoman.langid.letters import CLOSE, Spelled

ORDER = 5
STEPS_PER_NAT = 6
RULED_OUT = -(1 << 29)
_WORD_SEED = 0x5EED
# A word can count this far against a language and no further, for it may be a name or a loan.
_DOUBT = 6 * STEPS_PER_NAT
_DOUBT_PER_LETTER = 1 * STEPS_PER_NAT
_REMEMBERED_WORDS = 2048


class _Workspace(NamedTuple):
    start: Ids  # (width,) 0, or RULED_OUT for a language that is not a candidate
    keys: Longs  # (remembered,) of recent words, each in the slot that its last bits name
    remembered: Ids  # (remembered, width) their scores
    ngrams: Longs  # room for the keys of the longest word


def score_texts(table: FeatureTable, spelled: Spelled, allowed: Array, combined: bool) -> Singles:
    """(texts, languages) log likelihoods, up to a constant for each text."""
    width = table.rows.shape[1]
    start = np.full(width, RULED_OUT, np.int32)
    start[: len(allowed)][allowed] = 0
    remembered = np.empty((_REMEMBERED_WORDS, width), np.int32)
    workspace = _Workspace(
        start, np.zeros(len(remembered), np.int64), remembered, room_for_ngrams(spelled)
    )
    totals = np.zeros((len(spelled.offsets) - 1, width), np.float32)
    _score_texts(table, spelled, combined, workspace, totals)
    return totals[:, : len(allowed)] / np.float32(STEPS_PER_NAT)


def room_for_ngrams(spelled: Spelled) -> Longs:
    return np.empty(ORDER * np.diff(spelled.offsets).max(initial=1), np.int64)


@kernel
def _score_texts(
    table: FeatureTable, spelled: Spelled, combined: bool, workspace: _Workspace, totals: Singles
) -> None:
    letters = spelled.letters
    for text in range(len(totals)):
        start, total = spelled.offsets[text], totals[text]
        while start < spelled.offsets[text + 1]:
            key, end = word_key(letters, start)
            slot = key & (_REMEMBERED_WORDS - 1)
            scores = workspace.remembered[slot]
            if workspace.keys[slot] != key:
                workspace.keys[slot] = key
                for language in range(len(scores)):
                    scores[language] = workspace.start[language]
                expect(table, workspace.keys[slot : slot + 1])
                add_ngrams(table, letters[start:end], workspace.ngrams, scores)
                if combined:
                    add_weights(table, key, scores)
                _compare(
                    scores, _DOUBT + _DOUBT_PER_LETTER * (end - start) if combined else 1 << 30
                )
            for language in range(len(total)):
                total[language] += np.float32(scores[language])
            start = end


@kernel(inline=True)
def word_key(letters: Ids, start: int) -> tuple[int, int]:
    """The key of the word that opens at `start`, and where the word ends."""
    key, end = _WORD_SEED, start
    while letters[end] != CLOSE:
        key = mix(key, letters[end])
        end += 1
    return key, end + 1


@kernel(inner=True)
def add_ngrams(table: FeatureTable, word: Ids, keys: Longs, scores: Ids) -> None:
    """`keys` is room for the n-grams that end at each letter, longest first."""
    size = 0
    for last in range(len(word)):
        longest = min(last + 1, ORDER)
        for shorter in range(size - longest + 1, size):
            keys[shorter + longest - 1] = mix(keys[shorter], word[last])
        size += longest
        keys[size - 1] = mix(0, word[last])
    expect(table, keys[:size])
    start = 0
    for last in range(len(word)):
        end = start + min(last + 1, ORDER)
        for key in keys[start:end]:
            if add_weights(table, key, scores):
                break
        start = end


@kernel(inner=True)
def _compare(scores: Ids, limit: int) -> None:
    """Make the scores relative to the best, and no more than `limit` below it."""
    best = scores[0]
    for language in range(len(scores)):
        best = max(best, scores[language])
    lowest = np.int32(-limit)
    for language in range(len(scores)):
        scores[language] = max(np.int32(scores[language] - best), lowest)

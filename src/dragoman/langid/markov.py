"""A Markov chain over the letters of a word for each language, and the words that it knows whole.

The chain (Dunning 1994) is a Kneser-Ney model of the language's distinct words; as it sees where
they begin and end, it knows their affixes. A back-off model's log probability is a sum over the
n-grams that occur: each brings its gain over backing off, and its own back-off weight. A known
word brings its gain over the chain. So every language is scored in one pass over the features.

The combined method reads every eighth word at a time, and stops once one language is far ahead.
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
_FIRST_WORDS = (0, 4, 2, 6, 1, 5, 3, 7)  # of each pass over a text
_LEAST_WORDS = 3
# A lead is safe at this many nats, plus the root of the letters that are still unread.
_SAFE_LEAD = 12


class _Workspace(NamedTuple):
    start: Ids  # (width,) 0, or RULED_OUT for a language that is not a candidate
    keys: Longs  # (remembered,) of recent words, each in the slot that its last bits name
    remembered: Ids  # (remembered, width) their scores
    ngrams: Longs  # room for the keys of the longest word
    words: Longs  # room for where each word of the longest text starts, and its end
    total: Longs  # (width,) of the words read so far


def score_texts(table: FeatureTable, spelled: Spelled, allowed: Array, combined: bool) -> Singles:
    """(texts, languages) log likelihoods, up to a constant for each text."""
    width = table.rows.shape[1]
    start = np.full(width, RULED_OUT, np.int32)
    start[: len(allowed)][allowed] = 0
    remembered = np.empty((_REMEMBERED_WORDS, width), np.int32)
    keys, ngrams = np.zeros(len(remembered), np.int64), room_for_ngrams(spelled)
    words, total = np.empty_like(ngrams), np.empty(width, np.int64)
    nats = np.empty((len(spelled.offsets) - 1, len(allowed)), np.float32)
    workspace = _Workspace(start, keys, remembered, ngrams, words, total)
    _score_texts(table, spelled, combined, workspace, nats)
    return nats


def room_for_ngrams(spelled: Spelled) -> Longs:
    return np.empty(ORDER * np.diff(spelled.offsets).max(initial=1), np.int64)


@kernel
def _score_texts(
    table: FeatureTable, spelled: Spelled, combined: bool, workspace: _Workspace, nats: Singles
) -> None:
    starts, total = workspace.words, workspace.total
    for text in range(len(nats)):
        letters = spelled.letters[spelled.offsets[text] : spelled.offsets[text + 1]]
        words, words_read, letters_read = _find_words(letters, starts), 0, 0
        for language in range(len(total)):
            total[language] = 0
        for first in _FIRST_WORDS:
            for word in range(first, words, len(_FIRST_WORDS)):
                _add_word(table, letters[starts[word] :], combined, workspace)
                words_read += 1
                letters_read += starts[word + 1] - starts[word]
            may_stop = combined and first < words and _LEAST_WORDS <= words_read < words
            if may_stop and _is_settled(total, len(letters) - letters_read):
                break
        scale = np.float32(len(letters) / max(letters_read, 1) / STEPS_PER_NAT)  # the rest is alike
        for language in range(nats.shape[1]):
            nats[text, language] = scale * np.float32(total[language])


@kernel(inline=True)
def _find_words(letters: Ids, starts: Longs) -> int:
    words = starts[0] = 0
    for position in range(len(letters)):
        starts[words + 1] = position + 1
        words += letters[position] == CLOSE
    return words


@kernel(inline=True)
def _add_word(table: FeatureTable, letters: Ids, combined: bool, workspace: _Workspace) -> None:
    """Add the scores of the first word to the total."""
    key, end = word_key(letters, 0)
    slot = key & (_REMEMBERED_WORDS - 1)
    scores = workspace.remembered[slot]
    if workspace.keys[slot] != key:
        workspace.keys[slot] = key
        for language in range(len(scores)):
            scores[language] = workspace.start[language]
        expect(table, workspace.keys[slot : slot + 1])
        add_ngrams(table, letters[:end], workspace.ngrams, scores)
        if combined:
            add_weights(table, key, scores)
        _compare(scores, _DOUBT + _DOUBT_PER_LETTER * end if combined else 1 << 30)
    for language in range(len(scores)):
        workspace.total[language] += scores[language]


@kernel(inner=True)
def _is_settled(total: Longs, unread: int) -> bool:
    best, contenders = total[0], 0
    for language in range(len(total)):
        best = max(best, total[language])
    least = best - int(STEPS_PER_NAT * (_SAFE_LEAD + np.sqrt(unread)))
    for language in range(len(total)):
        contenders += total[language] >= least
    return contenders == 1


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

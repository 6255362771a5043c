"""Three methods that know only a language's profile: its few hundred commonest n-grams."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Flags, Floats, Ids, Longs, Singles
from dragoman.langid.letters import CLOSE, Spelled
from dragoman.langid.settings import Method

PROFILE_SIZE = 400
_LONGEST = 4
_UNLISTED = np.log(2e-5)  # the log probability of an n-gram that is not in the profile
_FIRST_SAMPLE = 16
_STANDARD_ERRORS = 2.0


class Profiles:
    """The profiles side by side: a row for each n-gram, and a last one for all other n-grams."""

    def __init__(self, keys: Longs, logps: Singles) -> None:
        """From (languages, PROFILE_SIZE) arrays, as `profile` fills them."""
        self._keys, rows = np.unique(keys, return_inverse=True)
        cells = rows.reshape(keys.shape), np.arange(len(keys))[:, None]
        self._logps = np.full((len(self._keys) + 1, len(keys)), _UNLISTED, np.float32)
        self._logps[cells] = logps
        self._ranks = np.full(self._logps.shape, -1, np.int32)
        self._ranks[cells] = np.arange(PROFILE_SIZE)

    def score_texts(self, spelled: Spelled, allowed: Flags, method: Method) -> Singles:
        """(texts, languages) scores; higher is better."""
        keys, offsets = _ngram_keys(spelled)
        slots = self._keys.searchsorted(keys)
        rows = np.where(self._keys.take(slots, mode="clip") == keys, slots, len(self._keys))
        ngrams = _Ngrams(keys, rows, offsets)
        scores = np.zeros((len(offsets) - 1, self._logps.shape[1]), np.float32)
        if method == Method.RANK:
            _rank_order(ngrams, self._ranks, scores)
        elif method == Method.ENTROPY:
            _relative_entropy(ngrams, self._logps, scores)
        else:
            _monte_carlo(ngrams, self._logps, np.flatnonzero(allowed), scores)
        return scores


class _Ngrams(NamedTuple):
    keys: Longs  # (occurrences,)
    rows: Longs  # (occurrences,) in the profiles
    offsets: Longs  # (texts + 1,)


def profile(words: Spelled, counts: Floats) -> tuple[Longs, Singles]:
    """The keys and log probabilities of the commonest n-grams in words with these counts."""
    occurrences, offsets = _ngram_keys(words)
    distinct, ngram = np.unique(occurrences, return_inverse=True)
    totals = np.bincount(ngram, counts[row_of_each_value(offsets)])
    top = np.argsort(-totals, kind="stable")[:PROFILE_SIZE]
    keys, logps = np.zeros(PROFILE_SIZE, np.int64), np.full(PROFILE_SIZE, _UNLISTED, np.float32)
    keys[: len(top)] = distinct[top]
    logps[: len(top)] = np.maximum(np.log(totals[top] / totals.sum()), _UNLISTED)
    return keys, logps


def _ngram_keys(spelled: Spelled) -> tuple[Longs, Longs]:
    keys, offsets = np.empty(_LONGEST * len(spelled.letters), np.int64), spelled.offsets.copy()
    _list_ngrams(spelled, keys, offsets)
    return keys[: offsets[-1]], offsets


@kernel
def _list_ngrams(spelled: Spelled, keys: Longs, offsets: Longs) -> None:
    size = 0
    for text in range(len(offsets) - 1):
        for first in range(spelled.offsets[text], spelled.offsets[text + 1]):
            key = 0
            for last in range(first, first + _LONGEST):
                keys[size] = key = mix(key, spelled.letters[last])
                size += last > first or spelled.letters[last] > CLOSE  # not a marker alone
                if spelled.letters[last] == CLOSE:
                    break
        offsets[text + 1] = size


@kernel(allocates=True)
def _rank_order(ngrams: _Ngrams, ranks: Ids, scores: Singles) -> None:
    """Minus the out-of-place distance of Cavnar and Trenkle (1994), in profile lengths."""
    for text in range(len(scores)):
        start, end = ngrams.offsets[text], ngrams.offsets[text + 1]
        by_key = start + np.argsort(ngrams.keys[start:end], kind="mergesort")
        minus_counts, first = np.zeros(len(by_key), np.int64), 0
        for place in range(len(by_key)):
            if ngrams.keys[by_key[place]] != ngrams.keys[by_key[first]]:
                first = place
            minus_counts[first] -= 1
        for rank, place in enumerate(np.argsort(minus_counts, kind="mergesort")[:PROFILE_SIZE]):
            if minus_counts[place] == 0:
                break
            for language, expected in enumerate(ranks[ngrams.rows[by_key[place]]]):
                scores[text, language] -= 1 if expected < 0 else abs(expected - rank) / PROFILE_SIZE


@kernel
def _relative_entropy(ngrams: _Ngrams, logps: Singles, scores: Singles) -> None:
    """Minus n D(text || language) of Sibun and Reynar (1996), without the text's own entropy."""
    for text in range(len(scores)):
        for row in ngrams.rows[ngrams.offsets[text] : ngrams.offsets[text + 1]]:
            for language in range(logps.shape[1]):
                scores[text, language] += logps[row, language]


@kernel
def _monte_carlo(ngrams: _Ngrams, logps: Singles, candidates: Longs, scores: Singles) -> None:
    """Draw n-grams until the leader's margin is clear of its standard error (Poutsma 2002)."""
    for text in range(len(scores)):
        rows = ngrams.rows[ngrams.offsets[text] : ngrams.offsets[text + 1]]
        random, next_test = len(rows), _FIRST_SAMPLE
        for drawn in range(len(rows)):
            random = mix(random, drawn)
            pick = drawn + random % (len(rows) - drawn)
            rows[drawn], rows[pick] = rows[pick], rows[drawn]
            for language in range(logps.shape[1]):
                scores[text, language] += logps[rows[drawn], language]
            if drawn + 1 == next_test:
                if _has_clear_leader(rows[:next_test], logps, candidates, scores[text]):
                    break
                next_test += next_test // 2


@kernel(inner=True)
def _has_clear_leader(sample: Longs, logps: Singles, candidates: Longs, scores: Singles) -> bool:
    leader, second = candidates[0], -1
    for language in candidates[1:]:
        if scores[language] > scores[leader]:
            leader, second = language, leader
        elif second < 0 or scores[language] > scores[second]:
            second = language
    margin, squares = scores[leader] - scores[second], 0.0
    for row in sample:
        squares += (logps[row, leader] - logps[row, second] - margin / len(sample)) ** 2
    return second < 0 or margin > _STANDARD_ERRORS * np.sqrt(squares)

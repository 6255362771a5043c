"""Bigram counts as dictionaries, and the language models that they stand for."""

import logging
import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.course.conversions import Conversions, Nested
from dragoman.course.folders import export, read_language
from dragoman.course.preprocessing import END, START
from dragoman.lm.counts import NgramCounts
from dragoman.lm.model import LanguageModel
from dragoman.lm.settings import Smoothing
from dragoman.text.corpus import Corpus

_OURS = {START: "<s>", END: "</s>"}
_THEIRS = {ours: theirs for theirs, ours in _OURS.items()}

log = logging.getLogger(__name__)


class Perplexities(NamedTuple):
    true: float
    course: float  # impossible sentences left out, and SENTSTART counted as a word
    left_out: float  # the share of sentences


def lm_train(
    data_dir: StrPath,
    language: str,
    fn_LM: StrPath | None,
    *,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> dict[str, Any]:
    """Count a folder's `.e` or `.f` files into `LM['uni'][w]` and `LM['bi'][w1][w2]`.

    The result is also saved to `fn_LM + '.pickle'`, unless `fn_LM` is None.
    """
    LM = count_bigrams(read_language(data_dir, language, encoding, threads), threads)
    export(LM, fn_LM)
    return LM


def lm_prob(
    sentence: str, LM: Nested, smoothing: bool | str = False, delta: float = 0, vocabSize: int = 0
) -> float:
    """The base-2 log-probability of each word of a preprocessed sentence after the one before.

    Args:
        smoothing: True for (count(w1 w2) + delta) / (count(w1) + delta * vocabSize); or
            "good-turing", "kneser-ney" or "witten-bell".
        delta: Above 0 and at most 1, if `smoothing` is True.
        vocabSize: 0 stands for `len(LM['uni'])`.

    >>> LM = {"uni": {"SENTSTART": 2, "a": 1}, "bi": {"SENTSTART": {"a": 1}}}
    >>> round(lm_prob("SENTSTART a", LM), 5), lm_prob("SENTSTART b", LM)
    (-1.0, -inf)
    """
    words = sentence.split()

    def counts_used(model: Nested) -> list[object]:
        uni, bi = model["uni"], model["bi"]
        return [(uni.get(w1), bi.get(w1, {}).get(w2)) for w1, w2 in pairwise(words)]

    model = smoothed(_COUNTS.get(LM, counts_used), smoothing, delta, vocabSize or len(LM["uni"]))
    if not smoothing and not all(map(LM["uni"].get, words[:-1])):  # 0/0
        return -math.inf
    logps, state = [], model.empty_state
    for word in words:
        logp, state = model.advance(state, _ours(word))
        state = model.begin_state if word == START else state
        logps.append(logp)
    return math.fsum(logps[1:]) / math.log(2)


def perplexity(
    LM: Nested,
    test_dir: StrPath,
    language: str,
    smoothing: bool | str = False,
    delta: float = 0,
    *,
    convention: str = "true",
    encoding: str = "utf-8",
    threads: int | None = None,
) -> float:
    """Of a folder's `.e` or `.f` files, smoothed as in `lm_prob`.

    The "true" value is per word and SENTEND, and one impossible sentence makes it infinite.
    The "course" convention leaves such sentences out, and also counts SENTSTART as a word.
    """
    if convention not in ("true", "course"):
        raise DragomanError(f"unknown convention {convention!r}; use 'true' or 'course'")
    model = smoothed(_COUNTS.get(LM, dict), smoothing, delta, len(LM["uni"]))
    text = read_language(test_dir, language, encoding, threads)
    return getattr(perplexities(model, text, threads), convention)


def count_bigrams(corpus: Corpus, threads: int | None) -> dict[str, Any]:
    counts = NgramCounts.from_text(corpus, 2, threads=threads)
    uni = {_THEIRS.get(word, word): count for (word,), count in counts.most_common(1)}
    bi: dict[str, dict[str, int]] = {}
    for (first, second), count in counts.most_common(2):
        bi.setdefault(_THEIRS.get(first, first), {})[_THEIRS.get(second, second)] = count
    return {"uni": uni, "bi": bi}


def language_model(LM: Nested, smoothing: bool | str, delta: float) -> LanguageModel:
    counts = _COUNTS.get(LM, lambda model: (len(model["uni"]), len(model["bi"])))
    return smoothed(counts, smoothing, delta, len(LM["uni"]))


def perplexities(model: LanguageModel, text: Corpus, threads: int | None) -> Perplexities:
    logps = model.ln_probabilities(text, threads=threads)
    possible = np.isfinite(logps)
    true = math.exp(-logps.sum() / (text.lengths + 1).sum())
    counted = (text.lengths + 2)[possible].sum()
    course = math.exp(-logps[possible].sum() / counted) if counted else math.inf
    return Perplexities(true, course, float(1 - possible.mean()))


@lru_cache(8)
def smoothed(counts: NgramCounts, smoothing: bool | str, delta: float, size: int) -> LanguageModel:
    if not isinstance(smoothing, str):
        smoothing = Smoothing.ADD_DELTA if smoothing else Smoothing.MAXIMUM_LIKELIHOOD
    if smoothing != Smoothing.ADD_DELTA:
        return LanguageModel.from_counts(counts, smoothing, warn=False)
    if not 0 < delta <= 1:
        raise DragomanError(f"delta is {delta}; smoothing needs one above 0 and at most 1")
    return LanguageModel.from_counts(counts, smoothing, delta=delta, vocabulary_size=size)


def _ours(word: str) -> str:
    return _OURS.get(word, word)


def _as_counts(LM: Nested) -> NgramCounts:
    uni, bi = (LM.get(key) if isinstance(LM, Mapping) else None for key in ("uni", "bi"))
    if not (uni and isinstance(uni, Mapping) and isinstance(bi, Mapping)):
        raise DragomanError("LM must hold counts as LM['uni'][w] and LM['bi'][w1][w2]")
    counts: dict[tuple[str, ...], int] = {}
    undercounted = []
    for word in {**uni, **bi}:
        first, row = _ours(word), bi.get(word, {})
        if not isinstance(row, Mapping):
            raise DragomanError(f"LM['bi'][{word!r}] must be a dictionary from words to counts")
        counts |= {(first, _ours(second)): count for second, count in row.items()}
        counts[first,] = uni.get(word, 0)
        # A smoother divides by the sum of a row, so `<s>`, which is never scored, makes it up.
        unrecorded = counts[first,] - sum(row.values())
        if unrecorded > 0:
            counts[first, "<s>"] = unrecorded + row.get(START, 0)
        elif unrecorded < 0:
            undercounted.append(word)
    if undercounted:
        log.warning(
            "LM['bi'][w] adds up to more than LM['uni'][w] for %d words, such as %r; "
            "taking the larger as the count of w.",
            len(undercounted),
            undercounted[0],
        )
    return NgramCounts.from_dict(counts)


_COUNTS = Conversions(_as_counts)

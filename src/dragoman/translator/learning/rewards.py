"""The lessons' target side, as a correction to the language model.

With c counting n-grams in the lessons, and h' being h without its first word:

    p(w | h) = (c(h w) + prior * p_model(w | h) * ratio(w | h')) / (c(h) + prior)
    ratio(w | h) = p(w | h) / p_model(w | h)

The prior grows with c(h), so that the model always keeps a share, and recent lessons count extra.
The logarithm of the ratio is a back-off model in its own right, which the decoder reads as it does
any other. It is near zero while the lessons are few or like the training text.
"""

import math
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import sum_by
from dragoman.core.types import Floats, Ids, Longs
from dragoman.lm.automaton import Table, best_logps, pack
from dragoman.lm.model import LanguageModel
from dragoman.lm.query import BEGIN_WORD, END_WORD, SPECIAL_WORDS
from dragoman.lm.splitting import Splitter
from dragoman.text.ngrams import Level, unigram_level
from dragoman.text.vocabulary import UNKNOWN, Vocabulary
from dragoman.translator.learning.counts import ORDER
from dragoman.translator.learning.experience import BEGIN, END, Relevant

_PRIORS = (1000.0, 20.0, 8.0, 4.0)  # in tokens, by the length of the context
_BOOST = 8.0  # the latest lesson counts this many times more
_MOST_TRUST = 0.5  # however many lessons there are, the model keeps the rest


class _Text(NamedTuple):
    """The relevant lessons' targets, end to end."""

    words: Ids  # of the reward model, or UNKNOWN
    boosts: Floats
    order: Longs  # the tokens, sorted by the words from each on
    counts: Longs  # as in `Relevant`
    expectations: Floats


class _Ngrams(NamedTuple):
    """Those of one length. The arrays of `level` and those after it may be longer than needed."""

    at: Ids  # (tokens,) the n-gram that starts at each token, or UNKNOWN
    level: Level
    counts: Floats
    ratios: Floats


def reward_model(words: list[str], word_ids: Ids, relevant: Relevant) -> LanguageModel:
    """Its words are SPECIAL_WORDS, then `words`; its n-grams, the lessons' that they spell.

    `word_ids` rise, and say what those words are in the lessons.
    """
    vocabulary, text = Vocabulary([*SPECIAL_WORDS, *words]), _text(word_ids, relevant)
    ngrams = _unigrams(text, len(vocabulary), relevant.total + text.boosts.sum())
    tables = [_table(ngrams, len(vocabulary), np.zeros(1))]
    for length in range(1, ORDER):
        shorter, tokens = ngrams, len(text.words)
        at, *level = np.full((4, tokens), UNKNOWN, np.int32)
        ngrams = _Ngrams(at, Level(*level), np.zeros(tokens), np.zeros(tokens))
        trust = np.zeros(len(tables[-1].logps))
        size = _number(text, length, shorter, ngrams)
        _weigh(length, shorter, ngrams, size, trust)
        tables.append(_table(ngrams, size, trust))
    return LanguageModel(pack(tables, 1), best_logps(tables), ORDER, vocabulary, Splitter(True))


def _text(word_ids: Ids, relevant: Relevant) -> _Text:
    framed = relevant.framed
    places = word_ids.searchsorted(framed)
    words = np.where(
        word_ids.take(places, mode="clip") == framed, places + len(SPECIAL_WORDS), UNKNOWN
    )
    words[framed == BEGIN], words[framed == END] = BEGIN_WORD, END_WORD
    padded = np.concatenate([words, np.full(ORDER, UNKNOWN)], dtype=np.int32)
    order = np.lexsort([padded[skip : skip + len(words)] for skip in reversed(range(ORDER))])
    boosts = (_BOOST * relevant.recency**2)[(framed == BEGIN).cumsum() - 1]
    return _Text(padded[: len(words)], boosts, order, relevant.counts, relevant.expectations)


def _unigrams(text: _Text, size: int, total: float) -> _Ngrams:
    tokens = np.flatnonzero(text.words != UNKNOWN)
    words, trust = text.words[tokens], _trust(total, 0)
    counts, ratios = sum_by(words, text.boosts[tokens], size), np.full(size, 1 - trust)
    counts[words] += text.counts[0, tokens]
    ratios[words] += trust * counts[words] / total / np.exp(text.expectations[0, tokens])
    return _Ngrams(text.words, unigram_level(size), counts, ratios)


def _table(ngrams: _Ngrams, size: int, trust: Floats) -> Table:
    level, logs = Level(*(ids[:size] for ids in ngrams.level)), np.log(ngrams.ratios[:size])
    return Table(level, logs.astype(np.float32), np.log1p(-trust).astype(np.float32))


@kernel
def _trust(count: float, length: int) -> float:
    """The share that the lessons have after a context of this length, with this count."""
    return count / (count / _MOST_TRUST + _PRIORS[length])


@kernel
def _number(text: _Text, length: int, shorter: _Ngrams, ngrams: _Ngrams) -> int:
    """List and count the n-grams of `length + 1` words. Each ratio starts as 1 / p_model."""
    level, last = ngrams.level, -1
    for start in text.order:
        end, context = start + length, shorter.at[start]
        if context == UNKNOWN or end >= len(text.words) or text.words[end] in (UNKNOWN, BEGIN_WORD):
            continue
        if last < 0 or level.contexts[last] != context or level.words[last] != text.words[end]:
            last += 1
            level.contexts[last], level.words[last] = context, text.words[end]
            level.suffixes[last] = shorter.at[start + 1]
            ngrams.counts[last] = text.counts[length, start]
            ngrams.ratios[last] = math.exp(-text.expectations[length, end])
        ngrams.at[start] = last
        ngrams.counts[last] += text.boosts[start]
    return last + 1


@kernel
def _weigh(length: int, shorter: _Ngrams, ngrams: _Ngrams, size: int, trust: Floats) -> None:
    """Finish the ratios, and give each context that has an n-gram its `trust`."""
    for ngram in range(size):
        context, suffix = ngrams.level.contexts[ngram], ngrams.level.suffixes[ngram]
        trust[context] = own = _trust(shorter.counts[context], length)
        ngrams.ratios[ngram] *= own * ngrams.counts[ngram] / shorter.counts[context]
        ngrams.ratios[ngram] += (1 - own) * shorter.ratios[suffix]

"""From one language's word counts to the weights that `markov.py` adds up."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Array, Floats, Longs
from dragoman.langid.features import NO_SUFFIX, Features, FeatureTable, extend_keys
from dragoman.langid.letters import CLOSE, OPEN, Spelled
from dragoman.langid.markov import ORDER, STEPS_PER_NAT, add_ngrams, room_for_ngrams, word_key
from dragoman.lm.counts import NgramCounts
from dragoman.lm.query import BEGIN_WORD, END_WORD, SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.lm.smoothing import Smoother
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

_UNKNOWN_LETTER = -14.0  # its log probability, the same in every language
_NEW_WORDS = 0.3  # the chain's share of the probability of a word
_DISCOUNT = 0.7  # off each word's count


def estimate(words: Spelled, counts: Floats, features: int) -> Features:
    """The most useful `features` n-grams and words, given distinct words and their counts."""
    ngrams = _ngram_features(words, features // 2)
    table = FeatureTable.pack([ngrams])
    keys, chain = np.empty(len(counts), np.int64), np.zeros((len(counts), 1), np.int32)
    _score_words(table, words, room_for_ngrams(words), keys, chain)
    chain_logps = chain[:, 0] / STEPS_PER_NAT + _UNKNOWN_LETTER * (np.diff(words.offsets) - 1)
    shares = np.maximum(counts - _DISCOUNT, counts * (1 - _DISCOUNT)) / counts.sum()
    gains = np.logaddexp(0, np.log(shares * (1 - _NEW_WORDS) / _NEW_WORDS) - chain_logps)
    useful = np.argsort(-shares * gains, kind="stable")[: max(features - len(ngrams.keys), 0)]
    return Features(
        np.concatenate([ngrams.keys, keys[useful]]),
        np.concatenate([ngrams.suffixes, np.full(len(useful), NO_SUFFIX)]),
        np.concatenate([ngrams.weights, _in_steps(gains[useful])]),
    )


def _ngram_features(words: Spelled, limit: int) -> Features:
    inner = words.letters[(words.letters != OPEN) & (words.letters != CLOSE)]
    alphabet = np.flatnonzero(np.bincount(inner))
    spellings = Corpus(
        np.searchsorted(alphabet, inner).astype(np.int32),
        words.offsets - 2 * np.arange(len(words.offsets)),
        Vocabulary(list(map(chr, alphabet))),
    )
    counts = NgramCounts.from_text(spellings, ORDER, tokenized=True, threads=1)
    longer = np.sort(np.concatenate(counts.counts[1:]))[::-1]
    threshold = int(longer[limit]) if limit < len(longer) else 0
    tables = Smoother(prune=(0, threshold), warn=False).estimate(counts.layers(), threads=1)

    codes = np.zeros(len(counts.vocabulary), np.int32)
    codes[len(SPECIAL_WORDS) :] = list(map(ord, counts.vocabulary.words[len(SPECIAL_WORDS) :]))
    codes[[BEGIN_WORD, END_WORD]] = OPEN, CLOSE
    keys, suffixes, weights = [np.full(1, NO_SUFFIX)], [], []
    for length, (level, logps, backoffs) in enumerate(tables):
        suffixes.append(keys[-1][level.suffixes])
        keys.append(keys[-1][level.contexts])
        extend_keys(keys[-1], codes[level.words])
        if length == 0:
            weights.append(np.maximum(logps - _UNKNOWN_LETTER, 0))
        else:
            backed_off = backoffs[level.contexts] + tables[length - 1].logps[level.suffixes]
            weights[-1] += backoffs
            weights.append(logps - backed_off)
    every = np.concatenate(keys[1:]), np.concatenate(suffixes), _in_steps(np.concatenate(weights))
    return Features(*(np.delete(column, UNKNOWN_WORD) for column in every))


def _in_steps(nats: Array) -> Array:
    return np.rint(nats * STEPS_PER_NAT).clip(-127, 127).astype(np.int8)


@kernel
def _score_words(
    table: FeatureTable, words: Spelled, room: Longs, keys: Longs, scores: Array
) -> None:
    for word in range(len(keys)):
        start = words.offsets[word]
        keys[word], end = word_key(words.letters, start)
        add_ngrams(table, words.letters[start:end], room, scores[word])

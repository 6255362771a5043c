"""The lessons' target side, as a correction to the language model.

With c counting n-grams in the lessons, and h' being h without its first word:

    p(w | h) = (c(h w) + prior * p_model(w | h) * ratio(w | h')) / (c(h) + prior)
    ratio(w | h) = p(w | h) / p_model(w | h)

The prior grows with c(h), so that the model always keeps a share, and recent lessons count extra.
The logarithm of the ratio is a back-off model in its own right, which the decoder reads as it does
any other. It is near zero while the lessons are few or like the training text.
"""

from collections.abc import Sequence

import numpy as np

from dragoman.core.types import Array, Floats
from dragoman.lm.automaton import Table, best_logps, pack
from dragoman.lm.model import LanguageModel
from dragoman.lm.query import SPECIAL_WORDS
from dragoman.lm.splitting import Splitter
from dragoman.text.ngrams import Level, unigram_level
from dragoman.text.vocabulary import UNKNOWN, Vocabulary
from dragoman.translator.learning.examples import ORDER
from dragoman.translator.learning.experience import Experience, Relevant

_PRIORS = (1000.0, 20.0, 8.0, 4.0)  # in tokens, by the length of the context
_BOOST = 8.0  # the latest lesson counts this many times more
_MOST_TRUST = 0.5  # however many lessons there are, the model keeps the rest


def reward_model(
    words: Sequence[str], relevant: Sequence[Relevant], experience: Experience
) -> LanguageModel:
    """Its words are SPECIAL_WORDS, then `words`; its n-grams, the lessons' that they spell."""
    vocabulary = Vocabulary([*SPECIAL_WORDS, *words])
    examples = [each.example for each in relevant]
    boosts = np.repeat(
        [_BOOST * each.recency**2 for each in relevant], [each.ngrams.shape[1] for each in examples]
    )
    ngrams = np.hstack([example.ngrams for example in examples])
    expected = np.exp(np.hstack([example.expectations for example in examples]))
    numbers = np.array([experience.ngram_numbers.get(w, UNKNOWN) for w in vocabulary.words])
    by_number = np.argsort(numbers, kind="stable")
    tokens = by_number[numbers.searchsorted(ngrams[0], sorter=by_number).clip(max=len(numbers) - 1)]
    ends = np.flatnonzero(numbers[tokens] == ngrams[0])
    index = np.full(len(tokens), UNKNOWN)  # of the n-gram that ends at each token, in its level
    index[ends] = tokens[ends]
    is_predicted = expected[0] < 1

    total = experience.tokens + boosts.sum()
    trust = _trust(np.array([total]), 0)
    ratios = np.full(len(vocabulary), 1 - trust[0])
    counts: Array = np.zeros(len(vocabulary))
    counts[tokens[ends]] = experience.counts(ngrams[0, ends])
    counts += np.bincount(tokens[ends], boosts[ends], len(counts))
    shares = counts[tokens[ends]] / total
    ratios[tokens[ends]] += trust * shares / expected[0, ends]
    tables = [_table(unigram_level(len(vocabulary)), ratios, np.zeros(1))]
    for length in range(1, ORDER):
        ends = np.flatnonzero((index >= 0) & np.roll(index >= 0, 1) & is_predicted)
        keys = index[ends - 1] * len(vocabulary) + tokens[ends]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        at = ends[firsts]
        level = Level(*(ids.astype(np.int32) for ids in (index[at - 1], tokens[at], index[at])))
        trust, totals = _trust(counts, length), counts[level.contexts]
        counts = experience.counts(ngrams[length, at]) + np.bincount(places, boosts[ends], len(at))
        own = trust[level.contexts]
        ratios = own * counts / totals / expected[length, at] + (1 - own) * ratios[level.suffixes]
        is_context = np.bincount(level.contexts, minlength=len(trust)) > 0
        tables.append(_table(level, ratios, trust * is_context))
        index = np.full(len(tokens), UNKNOWN)
        index[ends] = places
    return LanguageModel(pack(tables, 1), best_logps(tables), ORDER, vocabulary, Splitter(True))


def _trust(counts: Floats, length: int) -> Floats:
    return counts / (counts / _MOST_TRUST + _PRIORS[length])


def _table(level: Level, ratios: Floats, trust: Floats) -> Table:
    return Table(level, np.log(ratios).astype(np.float32), np.log1p(-trust).astype(np.float32))

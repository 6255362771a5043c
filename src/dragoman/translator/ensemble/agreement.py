"""How far a translation agrees with several decoders' hypotheses for its sentence.

For each decoder and order there are two features (Li, Duan, Zhang, Li and Zhou 2009). Agreement
sums the posteriors of the translation's n-grams, and disagreement counts those that have next to
none. Any weighted sum of them is a back-off n-gram model, so a search needs no code for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from dragoman.consensus.contexts import BEGIN, END
from dragoman.consensus.evidence import Evidence
from dragoman.consensus.rules import FLOOR
from dragoman.core.types import Floats, Longs, Singles
from dragoman.forest.batch import ForestBatch
from dragoman.forest.forest import Forest
from dragoman.lm.automaton import Table
from dragoman.lm.model import LanguageModel
from dragoman.lm.query import BEGIN_WORD, END_WORD, SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.lm.splitting import Splitter
from dragoman.text.corpus import Corpus
from dragoman.text.ngrams import Level, unigram_level
from dragoman.text.vocabulary import Vocabulary

WORDS = "words"  # with the end of the sentence
_DOUBTED = 0.02  # an n-gram with a lower posterior counts as absent


class _Grams(NamedTuple):
    """The n-grams of one length that any decoder proposes."""

    keys: Longs  # sorted: the index of the context in the high half, the last word in the low
    level: Level
    posteriors: Singles  # (n-grams, decoders, order) of each n-gram's suffixes, shortest first


@dataclass(frozen=True, eq=False)
class Agreement:
    """N-grams include the two ends of the sentence. Near the start, a short one stands in."""

    vocabulary: Vocabulary  # SPECIAL_WORDS, then the words of the hypotheses
    grams: list[_Grams]  # from the unigrams up

    @classmethod
    def gather(cls, forests: Sequence[Forest], order: int) -> "Agreement":
        """From each decoder's forest, whose one feature is an unnormalised log probability."""
        batch = ForestBatch.join(forests)
        evidence = Evidence.gather(batch, batch.edge_scores([1.0]), order, FLOOR)
        ngrams = evidence.occurrences.ngrams
        words = ngrams["word"] + np.int64(len(SPECIAL_WORDS))
        words[ngrams["word"] == BEGIN], words[ngrams["word"] == END] = BEGIN_WORD, END_WORD
        vocabulary = Vocabulary([*SPECIAL_WORDS, *batch.vocabulary.words])
        shape = len(vocabulary), len(forests), order
        grams = [_Grams(np.arange(shape[0]), unigram_level(shape[0]), np.zeros(shape, np.float32))]
        merged = words.copy()  # each of the evidence's n-grams, as an index into its level
        for length in range(1, order + 1):
            own = np.flatnonzero(ngrams["order"] == length)
            if length > 1:
                sought = merged[ngrams["prefix"][own]] << 32 | words[own]
                keys, merged[own] = np.unique(sought, return_inverse=True)
                grams.append(_longer(grams[-1], keys))
            columns = np.arange(order)
            fills = (columns == length - 1) | (ngrams["begins"][own, None] & (columns >= length))
            rows, columns = np.nonzero(fills)
            places = merged[own[rows]], ngrams["sentence"][own[rows]], columns
            grams[-1].posteriors[places] = evidence.posteriors[own[rows]]
        return cls(vocabulary, grams)

    def features(self, text: Corpus) -> Singles:
        """A row for each translation, in the order of `feature_names`."""
        ids = self.vocabulary.encode(text.vocabulary.words, UNKNOWN_WORD)[text.tokens]
        ends = np.tile([BEGIN_WORD, END_WORD], len(text))
        words = np.insert(ids, text.offsets.repeat(2)[1:-1], ends).astype(np.int64)
        longest, found = self.grams[0].posteriors[words], words
        for grams in self.grams[1:]:
            found = _find(grams.keys, np.append(-1, found[:-1]) << 32 | words)
            longest[found >= 0] = grams.posteriors[found[found >= 0]]
        features = _features(longest)
        features[words == BEGIN_WORD] = 0
        return np.add.reduceat(features, np.flatnonzero(words == BEGIN_WORD))

    def language_model(self, weights: Floats) -> LanguageModel:
        """A sentence's log probability under it is the weighted sum of its features."""
        tables, contexts = [], 1
        for grams in self.grams:
            scores = (_features(grams.posteriors) * weights).sum(axis=1).astype(np.float32)
            tables.append(Table(grams.level, scores, np.zeros(contexts, np.float32)))
            contexts = len(scores)
        return LanguageModel.from_tables(tables, self.vocabulary, Splitter(tokenized=True), 1)


def feature_names(decoders: int, order: int) -> list[str]:
    return [WORDS, *(name for decoder in range(decoders) for name in names_of(decoder, order))]


def names_of(decoder: int, order: int) -> list[str]:
    """
    >>> names_of(0, 2)
    ['member1_agree1', 'member1_agree2', 'member1_disagree1', 'member1_disagree2']
    """
    kinds = product(("agree", "disagree"), range(1, order + 1))
    return [f"member{decoder + 1}_{kind}{length}" for kind, length in kinds]


def _longer(shorter: _Grams, keys: Longs) -> _Grams:
    contexts, words = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    suffixes = _find(shorter.keys, shorter.level.suffixes[contexts].astype(np.int64) << 32 | words)
    level = Level(contexts, words, suffixes.astype(np.int32))
    return _Grams(keys, level, shorter.posteriors[suffixes])


def _find(keys: Longs, sought: Longs) -> Longs:
    """Each one's index among the sorted keys, or -1."""
    slots = np.searchsorted(keys, sought)
    return np.where(np.append(keys, -1)[slots] == sought, slots, -1)


def _features(posteriors: Singles) -> Singles:
    """What a word adds to each feature, from the posteriors of the n-grams that end in it."""
    count, decoders, order = posteriors.shape
    pairs = np.concatenate([posteriors, posteriors < _DOUBTED], axis=2)
    return np.hstack([np.ones((count, 1), np.float32), pairs.reshape(count, 2 * decoders * order)])

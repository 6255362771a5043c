"""Words that two languages spell alike: the lexicon that mining starts from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.align.spelling import MOST_ALIKE, Spellings, likeness
from dragoman.bitext.neighbours import Neighbours
from dragoman.core.keys import pack_keys, sum_by_key, unpack_keys
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN

_CANDIDATES = 12
_LEAST_LETTERS = 4  # shorter words must be equal
_LEAST_LIKENESS = 0.2
_LEAST_WEIGHT = 0.05


class Cognates(NamedTuple):
    words: tuple[Ids, Ids]  # source and target
    weights: Floats  # 1 for equal words

    def merged(self, classes: Sequence[Ids], counts: Sequence[Longs]) -> "Cognates":
        """The same between classes of words, by each word's share of its class's `counts`."""
        source, target = (
            (count / np.bincount(of, count).clip(1)[of])[words]
            for of, count, words in zip(classes, counts, self.words)
        )
        keys = pack_keys(classes[0][self.words[0]], classes[1][self.words[1]])
        keys, weights = sum_by_key(keys, (self.weights * np.sqrt(source * target))[:, None])
        return Cognates(unpack_keys(keys), weights[:, 0].clip(max=1))


def find_cognates(source: Corpus, target: Corpus, threads: int | None) -> Cognates:
    """Words that share letter trigrams, weighed by their longest common subsequence."""
    ids = [np.flatnonzero(side.word_counts()).astype(np.int32) for side in (source, target)]
    words = [side.vocabulary.decode(used) for side, used in zip((source, target), ids)]
    twins = target.vocabulary.encode(words[0])
    equal = pack_keys(ids[0], twins)[twins != UNKNOWN]
    spellings = Spellings.of(words[0]), Spellings.of(words[1])
    first, second = _sharing_trigrams(*spellings, threads)
    keys, firsts = np.unique(np.append(equal, pack_keys(ids[0][first], ids[1][second])), True)
    alike = np.append(np.ones(len(equal)), likeness(*spellings, (first, second)) / MOST_ALIKE)
    kept = alike[firsts] > _LEAST_LIKENESS
    pairs, alike = unpack_keys(keys[kept]), alike[firsts][kept]
    # A likeness means little where either word has a better one.
    weights = alike * (_share_of_best(pairs[0], alike) * _share_of_best(pairs[1], alike)) ** 1.5
    kept = weights > _LEAST_WEIGHT
    return Cognates((pairs[0][kept], pairs[1][kept]), weights[kept])


def _sharing_trigrams(source: Spellings, target: Spellings, threads: int | None) -> tuple[Ids, Ids]:
    latin = [word.tobytes().rstrip(b"\0") for side in (source, target) for word in side.letters]
    trigrams = Corpus.from_sentences(_trigrams(word.decode()) for word in latin)
    asked = trigrams.part(0, len(source.lengths))
    pool = Neighbours(trigrams.part(len(asked), len(trigrams)))
    queries = row_of_each_value(asked.offsets)
    first, second = pool.find(queries, asked.tokens, np.ones(len(queries)), _CANDIDATES, threads)
    return first.astype(np.int32), second


def _trigrams(word: str) -> list[str]:
    marked = f"<{word}>" if word.isalpha() and len(word) >= _LEAST_LETTERS else ""
    return [marked[start : start + 3] for start in range(len(marked) - 2)]


def _share_of_best(groups: Array, values: Floats) -> Floats:
    best = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(best, groups, values)
    return values / best[groups]

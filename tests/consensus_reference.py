"""N-gram statistics of a forest by enumeration."""

from collections import Counter

import numpy as np
from forests import enumerate_derivations

WEIGHTS = np.array([0.7, -0.4, 0.2])


def ngrams(words, order):
    return Counter(
        words[start : start + n] for n in range(1, order + 1) for start in range(len(words) - n + 1)
    )


def distribution(forest):
    trees = enumerate_derivations(forest)
    weights = np.exp([tree.features @ WEIGHTS for tree in trees])
    return list(zip(trees, weights / weights.sum()))


def expected_counts(forest, order, units=tuple):
    expected = Counter()
    for tree, probability in distribution(forest):
        for ngram, count in ngrams(units(tree.words), order).items():
            expected[ngram] += probability * count
    return expected

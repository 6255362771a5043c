from collections import Counter

import numpy as np
import pytest
from forests import enumerate_derivations, random_forest

from dragoman.consensus.evidence import Evidence
from dragoman.forest.batch import ForestBatch

WEIGHTS = np.array([0.7, -0.4, 0.2])
SHAPES = [{"max_tails": 1, "nodes": 8}, {"max_tails": 3}]


def ngrams(words, order):
    return Counter(
        words[start : start + n] for n in range(1, order + 1) for start in range(len(words) - n + 1)
    )


def distribution(forest):
    trees = enumerate_derivations(forest)
    weights = np.exp([tree.features @ WEIGHTS for tree in trees])
    return list(zip(trees, weights / weights.sum()))


def gather(forests, order, floor=0.0):
    batch = ForestBatch.join(forests)
    return Evidence.gather(batch, batch.edge_scores(WEIGHTS), order, floor)


def by_words(evidence, values, sentence):
    wanted = (evidence.occurrences.ngrams["sentence"] == sentence) & (evidence.plain_orders > 0)
    return {evidence.words(ngram): values[ngram] for ngram in np.flatnonzero(wanted)}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", [1, 2, 4, 6])
def test_expected_counts_and_length_equal_enumeration(shape, order):
    forests = [random_forest(seed, **shape) for seed in range(40)]
    evidence = gather(forests, order)
    for sentence, forest in enumerate(forests):
        expected, length = Counter(), 0
        for tree, probability in distribution(forest):
            length += probability * len(tree.words)
            for ngram, count in ngrams(tree.words, order).items():
                expected[ngram] += probability * count
        assert by_words(evidence, evidence.counts, sentence) == pytest.approx(dict(expected))
        assert evidence.totals[sentence, 0] == pytest.approx(length)


@pytest.mark.parametrize("shape", SHAPES)
def test_posteriors_are_exact_without_repeats_and_close_with_them(shape):
    forests = [random_forest(seed, words="abcdefgh", **shape) for seed in range(60)]
    evidence, errors = gather(forests, 4), []
    for sentence, forest in enumerate(forests):
        exact, repeated = Counter(), set()
        for tree, probability in distribution(forest):
            for ngram, count in ngrams(tree.words, 4).items():
                exact[ngram] += probability
                repeated |= {ngram} if count > 1 else set()
        for ngram, found in by_words(evidence, evidence.posteriors, sentence).items():
            if ngram in repeated:
                errors.append(abs(found - exact[ngram]))
            else:
                assert found == pytest.approx(exact[ngram])
    assert len(errors) > 100
    assert np.mean(errors) < 0.05


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("floor", [0.01, 0.3, 2.0])
def test_a_floor_shrinks_the_forest_and_keeps_the_best_derivation(shape, floor):
    forests = [random_forest(seed, **shape) for seed in range(40)]
    split = gather(forests, 4, floor).batch
    assert len(split.arrays.labels) < len(gather(forests, 4).batch.arrays.labels)
    assert list(split.kbest(WEIGHTS, 1).text) == [forest.best(WEIGHTS).words for forest in forests]

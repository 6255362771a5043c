from collections import Counter

import numpy as np
import pytest
from consensus_reference import WEIGHTS, distribution, expected_counts, ngrams
from forests import random_forest

from dragoman.consensus.evidence import Evidence
from dragoman.forest.batch import ForestBatch

SHAPES = [{"max_tails": 1, "nodes": 8}, {"max_tails": 3}]


def gather(forests, order, floor=0.0):
    batch = ForestBatch.join(forests)
    return Evidence.gather(batch, batch.edge_scores(WEIGHTS), order, floor)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", [1, 2, 4, 6])
def test_expected_counts_and_length_equal_enumeration(shape, order):
    forests = [random_forest(seed, **shape) for seed in range(40)]
    evidence = gather(forests, order)
    for sentence, forest in enumerate(forests):
        expected = expected_counts(forest, order)
        length = sum(probability * len(tree.words) for tree, probability in distribution(forest))
        assert evidence.by_ngram(evidence.counts, sentence) == pytest.approx(dict(expected))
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
        for ngram, found in evidence.by_ngram(evidence.posteriors, sentence).items():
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

import pickle

import numpy as np
import pytest
from forests import build_forest, enumerate_derivations, random_forest

from dragoman import DragomanError, Forest
from dragoman.core.ragged import row_of_each_value
from dragoman.core.weights import Weights

WEIGHTS = np.array([1.0, -0.5, 0.25])


@pytest.fixture(params=[0, 1, 2, 4], ids="{} tails".format)
def forests(request):
    return [random_forest(seed, max_tails=request.param) for seed in range(40)]


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize("k", [1, 7, 10**9])
def test_kbest_equals_enumeration(forests, distinct, k):
    for forest in forests:
        trees = sorted(enumerate_derivations(forest), key=lambda tree: tree.features @ WEIGHTS)
        by_edges = {tree.edges: tree for tree in trees}
        kept = {tree.words: tree for tree in trees}.values() if distinct else trees
        expected = sorted((tree.features @ WEIGHTS for tree in kept), reverse=True)[:k]
        found = forest.kbest(WEIGHTS, k, distinct)
        assert [each.score for each in found] == pytest.approx(expected)
        assert len({tuple(each.words if distinct else each.edges) for each in found}) == len(found)
        for each in found:
            tree = by_edges[tuple(each.edges)]
            assert tuple(each.words) == tree.words
            assert np.allclose(
                [*each.features, each.score], [*tree.features, tree.features @ WEIGHTS]
            )


def test_every_yield_is_found_when_all_scores_tie(forests):
    for forest in forests:
        found = [tuple(each.words) for each in forest.kbest(np.zeros(3), 10**6)]
        assert sorted(found) == sorted({tree.words for tree in enumerate_derivations(forest)})


def test_inside_and_outside_equal_enumeration(forests):
    for forest in forests:
        inside, outside = forest.inside(WEIGHTS), forest.outside(WEIGHTS)
        for node, value in enumerate(inside):
            scores = [tree.features @ WEIGHTS for tree in enumerate_derivations(forest, node)]
            assert value == pytest.approx(np.logaddexp.reduce(scores))
        heads = row_of_each_value(forest.arrays.first_edge)
        uses = np.zeros(len(inside))
        for tree in enumerate_derivations(forest):
            probability = np.exp(tree.features @ WEIGHTS - forest.log_partition(WEIGHTS))
            np.add.at(uses, heads[list(tree.edges)], probability)
        assert np.exp(inside + outside - inside[-1]) == pytest.approx(uses)


def chain(length, second_word):
    steps = [
        [([node], [-1, 0], [0.0]), ([node], [-1, second_word], [-1 - node / length])]
        for node in range(length)
    ]
    return build_forest([[([], [], [0.0])], *steps], "ab")


def test_a_deep_lattice_reads_left_to_right():
    found = chain(10_000, second_word=1).kbest([1.0], 20)
    assert found[0].edges.tolist() == [0, *range(1, 20_000, 2)]
    assert [each.words.index("b") for each in found[1:]] == list(range(19))


def test_spurious_ambiguity_does_not_blow_up():
    assert [each.words for each in chain(500, second_word=0).kbest([1.0], 5)] == [["a"] * 500]


def test_candidates_keep_duplicates_and_empty_ones_and_ties_go_to_the_first():
    forest = Forest.from_candidates([[], ["a"], ["b"], ["a"]], [[0], [1], [1], [-1]])
    forest = pickle.loads(pickle.dumps(forest))
    weights = Weights({"score": 2})
    assert (forest.best(weights).words, forest.best(weights).score) == (["a"], 2)
    assert [each.words for each in forest.kbest(weights, 9)] == [["a"], ["b"], []]
    assert len(forest.kbest(weights, 9, distinct=False)) == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Forest.from_candidates([], []), "no candidates"),
        (lambda: Forest.from_candidates([["a"]], [[1], [2]]), "one row"),
        (lambda: Forest.from_candidates([["a"]], [[np.nan]]), "finite features"),
        (lambda: random_forest(0).best([1, 2]), "3 finite weights"),
        (lambda: random_forest(0).best([1, 2, np.inf]), "3 finite weights"),
        (lambda: random_forest(0).kbest(WEIGHTS, 0), "one or more"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(DragomanError, match=message):
        call()


@pytest.mark.parametrize(
    ("tails", "symbols"),
    [([1], [-1]), ([-1], [-1]), ([0], [0]), ([0], [-1, -1]), ([0], [-1, -2]), ([], [2])],
)
def test_a_malformed_edge_is_refused(tails, symbols):
    with pytest.raises(ValueError, match="do not form a forest"):
        build_forest([[([], [0], [0.0])], [(tails, symbols, [0.0])]], "ab")


def test_damaged_arrays_are_refused_or_still_a_forest():
    random, refused = np.random.default_rng(0), 0
    for seed in range(300):
        forest = random_forest(seed)
        damaged = forest.arrays[random.integers(5)]
        damaged[random.integers(len(damaged))] += random.choice([-100, -1, 1, 100])
        try:
            forest = Forest(forest.arrays, forest.vocabulary)
        except ValueError:
            refused += 1
        else:
            best = max(tree.features @ WEIGHTS for tree in enumerate_derivations(forest))
            assert forest.best(WEIGHTS).score == pytest.approx(best)
    assert 150 < refused < 300

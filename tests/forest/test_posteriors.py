import numpy as np
import pytest
from consensus_reference import WEIGHTS, distribution
from forests import enumerate_derivations, random_forest

from dragoman import DragomanError, Forest
from dragoman.forest.batch import ForestBatch


@pytest.mark.parametrize("max_tails", [1, 3])
def test_posteriors_and_pruning_equal_enumeration(max_tails):
    removed = 0
    for seed in range(30):
        forest = random_forest(seed, max_tails=max_tails)
        expected = np.zeros(len(forest.arrays.labels))
        for tree, probability in distribution(forest):
            np.add.at(expected, list(tree.edges), probability)
        assert forest.posteriors(WEIGHTS) == pytest.approx(expected)
        pruned = forest.pruned(WEIGHTS, 0.1)
        labels = pruned.arrays.labels
        kept = {(tuple(labels[list(t.edges)]), t.words) for t in enumerate_derivations(pruned)}
        trees = {(tree.edges, tree.words) for tree in enumerate_derivations(forest)}
        assert {tree for tree in trees if expected[list(tree[0])].min() >= 0.1} <= kept <= trees
        assert pruned.best(WEIGHTS).score == forest.best(WEIGHTS).score
        removed += len(trees) - len(kept)
    assert removed > 100


def test_a_batch_lists_what_each_forest_does():
    forests = [random_forest(seed, words="abcd"[seed % 3 :]) for seed in range(30)]
    expected = [found.words for forest in forests for found in forest.kbest(WEIGHTS, 7)]
    assert list(ForestBatch.join(forests).kbest(WEIGHTS, 7).text) == expected


def test_a_small_forest_is_drawn_and_a_large_one_refused(tmp_path):
    random_forest(1, words=["$x^$", "cat"]).save_image(WEIGHTS, tmp_path / "forest.svg")
    assert "cat" in (tmp_path / "forest.svg").read_text()
    large = Forest.from_candidates([["a"]] * 200, np.zeros((200, 1)))
    with pytest.raises(DragomanError, match="prune"):
        large.save_image([1], tmp_path / "large.png")

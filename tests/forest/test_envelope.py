import numpy as np
import pytest
from forests import enumerate_derivations, random_forest

from dragoman import Forest


@pytest.mark.parametrize("max_tails", [0, 1, 2, 4])
@pytest.mark.parametrize("grain", [None, 1, 10], ids=["distinct", "ties", "near ties"])
def test_envelope_holds_the_best_derivation_at_every_step(max_tails, grain):
    for seed in range(60):
        forest = random_forest(seed, max_tails=max_tails)
        weights, direction = np.random.default_rng(seed).normal(size=(2, 3))
        if grain:
            for values in (forest.arrays.features, weights, direction):
                values[:] = np.round(values * 2) / grain
        trees = {tree.edges: tree for tree in enumerate_derivations(forest)}
        features = np.array([tree.features for tree in trees.values()])
        starts, found = forest.envelope(weights, direction)
        assert starts[0] == -np.inf
        assert (np.diff(starts) >= 0).all()
        for line in range(len(starts)):
            tree = trees[tuple(found.edges[found.first_edge[line] : found.first_edge[line + 1]])]
            words = found.words[found.first_word[line] : found.first_word[line + 1]]
            assert tuple(forest.vocabulary.decode(words)) == tree.words
        for step in [-1e3, *starts[1:].clip(-1e3, 1e3), *np.linspace(-3, 3, 7), 1e3]:
            moved = weights + step * direction
            line = np.searchsorted(starts, step, side="right") - 1
            assert found.features[line] @ moved == pytest.approx((features @ moved).max(), abs=1e-7)


def test_every_tangent_of_a_parabola_is_on_the_envelope():
    points = np.random.default_rng(0).permutation(500)
    forest = Forest.from_candidates([[]] * 500, np.column_stack([-(points**2), 2 * points]))
    starts, found = forest.envelope([1, 0], [0, 1])
    assert points[found.edges].tolist() == list(range(500))
    assert starts[1:].tolist() == (np.arange(499) + 0.5).tolist()

"""Each model's posteriors, likelihood and best alignment, against enumerating every alignment."""

from itertools import product

import numpy as np
import pytest

from dragoman.align.cells import Beliefs, Grid
from dragoman.align.hmm import FAR, REACH, Habits
from dragoman.align.positions import Diagonal, Markov, Table, Uniform, merge_counts
from dragoman.align.words import WORD_CLASSES
from dragoman.core.ragged import offsets_from

# (given, generated) lengths: beyond the reach of near jumps, and across blocks of lanes.
SHAPES = [(1, 1), (3, 4), (10, 3), (1, 5), (14, 2), (15, 2), (4, 1), (35, 2), (2, 3)]
NULL = -1
JUMPS = np.random.default_rng(2).random((WORD_CLASSES, 16), np.float32) ** 3 + 1e-3


class Case:
    """Random word probabilities for pairs of SHAPES, in one direction's layout."""

    def __init__(self, reverse, null_word):
        generator = np.random.default_rng(1)
        self.null_word = null_word
        self.links = [generator.random(shape, np.float32) ** 4 + 1e-4 for shape in SHAPES]
        self.nulls = [generator.random(shape[1], np.float32) * null_word for shape in SHAPES]
        self.classes = [generator.integers(1, 5, shape[0], np.int32) for shape in SHAPES]
        given, generated = (offsets_from(lengths) for lengths in zip(*SHAPES))
        self.grid = Grid.of(given, generated)._replace(reverse=reverse)

    def flat(self, matrices):
        return np.concatenate([(m.T if self.grid.reverse else m).ravel() for m in matrices])

    def inputs(self):
        beliefs = Beliefs(self.flat(self.links), np.concatenate(self.nulls), np.zeros(len(SHAPES)))
        return self.grid, np.concatenate(self.classes), beliefs


@pytest.fixture(params=list(product([False, True], [True, False])), ids=str)
def case(request):
    return Case(*request.param)


def enumerate_alignments(links, nulls, prior):
    """Posteriors of links and nulls, the likelihood, the best links, and every path's posterior."""
    given, generated = links.shape
    emit = np.vstack([links, nulls]).astype(float)
    paths = {
        path: prior(path) * emit[path, range(generated)].prod()
        for path in product([*range(given), NULL], repeat=generated)
    }
    likelihood, posterior, best = sum(paths.values()), np.zeros_like(emit), np.zeros_like(emit)
    for path in paths:
        paths[path] /= likelihood
        posterior[path, range(generated)] += paths[path]
    best[max(paths, key=paths.get), range(generated)] = 1
    return posterior[:-1], posterior[-1], likelihood, best[:-1], paths


def check(model, case, expected):
    links, nulls, likelihoods, best, _ = zip(*expected)
    grid, classes, beliefs = case.inputs()
    counts = model.infer(grid, classes, beliefs, counting=True)
    np.testing.assert_allclose(beliefs.links, case.flat(links), rtol=1e-3, atol=1e-7)
    np.testing.assert_allclose(beliefs.nulls, np.concatenate(nulls), rtol=1e-3, atol=1e-7)
    np.testing.assert_allclose(beliefs.log_likelihoods, np.log(likelihoods), atol=1e-4)
    assert model.best_links(*case.inputs()).tolist() == case.flat(best).astype(bool).tolist()
    return counts


def with_priors(case, priors):
    """Each prior is (given + 1, generated), the null word last."""
    return [
        enumerate_alignments(links, nulls, lambda path, a=prior: a[path, range(len(path))].prod())
        for links, nulls, prior in zip(case.links, case.nulls, priors)
    ]


def model1(case):
    return with_priors(case, [np.full((i + 1, j), 1 / (i + case.null_word)) for i, j in SHAPES])


def test_model1(case):
    check(Uniform(case.null_word), case, model1(case))


def test_model2_starts_as_model1_and_learns_each_shape(case):
    first, untrained = model1(case), Table(case.null_word, case.grid.reverse)
    counts = check(untrained, case, first)
    trained = untrained.updated(merge_counts(untrained, [counts, counts]))
    priors = [np.vstack([links.clip(1e-7), nulls]) for links, nulls, *_ in first]
    check(trained, case, with_priors(case, priors))


def diagonal_prior(shape, tension, null):
    i, j = np.indices(shape) + 1
    weights = np.exp(-tension * abs(i / shape[0] - j / shape[1]))
    return np.vstack([(1 - null) * weights / weights.sum(0), np.full(shape[1], null)])


def test_diagonal(case):
    priors = [diagonal_prior(shape, 3, 0.08 * case.null_word) for shape in SHAPES]
    check(Diagonal(case.null_word, 3), case, with_priors(case, priors))


def test_tension_climbs_to_the_most_likely_value():
    case, model = Case(False, False), Diagonal(False)
    for links in case.links:
        links *= diagonal_prior(links.shape, 2, 0)[:-1]

    def log_likelihood(tension):
        grid, classes, beliefs = case.inputs()
        Diagonal(False, tension).infer(grid, classes, beliefs, counting=False)
        return beliefs.log_likelihoods.sum()

    for _ in range(200):
        model = model.updated(model.infer(*case.inputs(), counting=True))
    best = max(np.arange(0.1, 14, 0.05), key=log_likelihood)
    assert 0.2 < best < 13
    assert model.tension == pytest.approx(best, abs=0.1)


def jumps_of(path, classes):
    """Each jump's class, its distance, and the chances of making it near and far."""
    end, origin = len(classes) + 1, 0
    for landing in [i + 1 for i in path if i != NULL] + [end]:
        word_class = classes[origin - 1] if origin else 0
        row = JUMPS[word_class].astype(float)
        near = {i: row[i - origin + REACH] for i in range(1, end + 1) if abs(i - origin) <= REACH}
        whole = sum(near.values()) + row[FAR]
        yield word_class, landing - origin, near.get(landing, 0) / whole, row[FAR] / whole / end
        origin = landing


def hmm(case, links):
    null = 0.03 * case.null_word

    def prior(path, classes):
        jumps = [near + far for *_, near, far in jumps_of(path, classes)]
        return np.prod(jumps) * (1 - null) ** len(jumps) * null ** path.count(NULL)

    return [
        enumerate_alignments(cells, nulls, lambda path, classes=classes: prior(path, classes))
        for cells, nulls, classes in zip(links, case.nulls, case.classes)
    ]


def test_hmm_and_its_jump_counts(case):
    expected = hmm(case, case.links)
    model = Markov(case.null_word, Habits(JUMPS, np.empty((0, 1), np.float32)))
    counts, _ = check(model, case, expected)
    wanted = np.zeros(JUMPS.shape)
    for (*_, paths), classes in zip(expected, case.classes):
        for path, posterior in paths.items():
            for word_class, distance, near, far in jumps_of(path, classes):
                wanted[word_class, FAR] += posterior * far / (near + far)
                if near:
                    wanted[word_class, REACH + distance] += posterior * near / (near + far)
    np.testing.assert_allclose(counts, wanted, rtol=1e-3, atol=1e-6)


def test_fertility_is_a_second_pass_with_crowded_words_weighed_down(case):
    crowding = np.arange(WORD_CLASSES, dtype=np.float32).reshape(-1, 1)
    first = hmm(case, case.links)
    lowered = [
        links / (1 + crowding[classes] * (posterior.sum(1, keepdims=True) - posterior))
        for links, classes, (posterior, *_) in zip(case.links, case.classes, first)
    ]
    expected = [(*new[:2], old[2], *new[3:]) for old, new in zip(first, hmm(case, lowered))]
    _, counts = check(Markov(case.null_word, Habits(JUMPS, crowding)), case, expected)
    classes = np.concatenate(case.classes)
    extra = np.concatenate([(posterior.sum(1) - 1).clip(0, 1) for posterior, *_ in first])
    wanted = np.stack([np.bincount(classes), np.bincount(classes, extra)], axis=1)
    np.testing.assert_allclose(counts[:5], wanted, atol=1e-4)

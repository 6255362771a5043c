from itertools import product

import numpy as np
import pytest
import sacrebleu
from forests import build_forest, enumerate_derivations, random_forest

from dragoman import DragomanError, Forest
from dragoman.core.weights import Weights
from dragoman.forest.batch import ForestBatch
from dragoman.metrics.statistics import Bleu
from dragoman.text.corpus import Corpus
from dragoman.tune.mert import forest_mert, mert
from dragoman.tune.pool import measured, merged, pool_score
from dragoman.tune.tuner import tune

WORDS = [f"w{number}" for number in range(40)]
START = Weights({"clue": 0.1, "tiny clue": 0, "noise": 0.3, "words": -0.2, "constant": 1})
IDEAL = START.updated({"clue": 1, "tiny clue": 1000, "noise": 0, "words": 0})
METHODS = pytest.mark.parametrize("method", ["mira", "mert"])


def task(seed, sentences):
    """Lattices that offer the right word, wrong ones, none or two; two features hint which."""
    random = np.random.default_rng(seed)
    forests, references = [], []
    for _ in range(sentences):
        reference = random.integers(len(WORDS), size=random.integers(5, 14))
        nodes = [[([], [], [0, 0, 0, 0, 1])]]
        for node, word in enumerate(reference):
            wrong = random.integers(len(WORDS), size=3)
            edges = []
            for words in [word], wrong[:1], wrong[1:2], [], [word, wrong[2]]:
                clue, tiny, noise = random.normal([1.2 * (word in words)] * 2 + [0])
                edges.append(([node], [-1, *words], [clue, tiny / 1000, noise, len(words), 0]))
            nodes.append(edges)
        forests.append(build_forest(nodes, [f"￭{word}" for word in WORDS]))
        references.append([[WORDS[word] for word in reference]])
    return forests, references


@pytest.fixture(scope="module")
def dev():
    return task(0, 300)


def peer_score(data, weights, metric=sacrebleu.corpus_bleu):
    forests, references = data
    output = [" ".join(forest.best(weights).words).replace("￭", "") for forest in forests]
    return metric(output, [[" ".join(each[0]) for each in references]])


def run(data, weights=START, **settings):
    return tune(lambda _: iter(data[0]), data[1], weights, **settings)


@METHODS
@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_tuning_finds_weights_as_good_as_the_ideal_on_unseen_sentences(dev, method, metric):
    peer = getattr(sacrebleu, f"corpus_{metric}")
    result = run(dev, method=method, metric=metric)
    assert result.scores[0] == pytest.approx(peer_score(dev, START, peer).score)
    assert result.score == pytest.approx(peer_score(dev, result.weights, peer).score)
    test = task(1, 300)
    start, tuned, ideal = (peer_score(test, w, peer).score for w in (START, result.weights, IDEAL))
    assert start + 10 < ideal - 1 < tuned


@METHODS
@pytest.mark.parametrize("words", [-0.3, 0.5])
def test_the_length_ratio_ends_near_one(dev, method, words):
    start = START.updated({"words": words})
    assert abs(peer_score(dev, start).ratio - 1) > 0.2
    assert peer_score(dev, run(dev, start, method=method).weights).ratio == pytest.approx(1, 0.05)


@METHODS
def test_fixed_weights_stay_and_threads_change_nothing(dev, method):
    one, two = (run(dev, method=method, fixed=["noise"], rounds=3, threads=n) for n in (1, 3))
    assert one == two
    assert one.weights["noise"] == START["noise"]
    assert one.score > one.scores[0]


@METHODS
def test_the_start_is_kept_when_later_rounds_are_worse(dev, method):
    def decode(weights):
        return dev[0] if weights == START else dev[0][::-1]

    result = tune(decode, dev[1], START, method=method)
    assert result.weights == START
    assert len(result.scores) > 1


@METHODS
@pytest.mark.parametrize("metric", ["bleu", "chrf"])
@pytest.mark.parametrize("candidates", [[["a", "b", "c", "d"]], [["a"], ["a"]], [[]], [[], ["x"]]])
@pytest.mark.parametrize("reference", [[], ["a", "b", "c", "d"]])
def test_with_nothing_to_gain_it_stops_at_once(method, metric, candidates, reference):
    forest = Forest.from_candidates(candidates, np.eye(len(candidates), len(START)))
    result = run(([forest] * 3, [[reference]] * 3), method=method, metric=metric)
    assert (result.weights, len(result.scores)) == (START, 1)
    assert np.isfinite(result.score)


@METHODS
def test_all_weights_zero_or_all_fixed(dev, method):
    zeros = START.with_vector(np.zeros(len(START)))
    hidden = [forest.kbest(IDEAL, 5)[::-1] for forest in dev[0]]
    lists = [Forest.from_candidates([d.words for d in h], [d.features for d in h]) for h in hidden]
    result = run((lists, dev[1]), zeros, method=method)
    assert result.score > result.scores[0] + 1
    assert run(dev, method=method, fixed=list(START)).weights == START


@pytest.mark.parametrize("max_tails", [1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_mert_finds_the_best_value_of_one_weight(seed, max_tails):
    forests = [random_forest(10 * seed + k, max_tails=max_tails) for k in range(8)]
    metric = Bleu([[list("abcabbca")]] * 8)
    start, free = np.array([1.0, -1.0, 0.0]), np.array([False, False, True])
    trees = [enumerate_derivations(forest) for forest in forests]
    tables = [np.array([tree.features for tree in each]) for each in trees]

    def brute_force(weights):
        words = [each[np.argmax(table @ weights)].words for each, table in zip(trees, tables)]
        return metric.corpus_score(metric.statistics(Corpus.from_sentences(words), np.arange(8)))

    best = max(brute_force([1, -1, value]) for value in np.linspace(-2, 2, 201))
    batch = ForestBatch.join(forests)
    pool = [measured(batch.kbest(start, 10**6, distinct=False), 0, metric)]
    tuned = forest_mert([batch], start, free, metric)
    assert brute_force(tuned) >= best
    assert pool_score(pool, mert(pool, start, free, metric), metric) == brute_force(tuned)


def test_the_pool_keeps_the_newest_distinct_candidates_of_each_sentence():
    def shard(values):
        forests = [Forest.from_candidates([["a"]] * len(values), np.c_[values])] * 2
        return measured(
            ForestBatch.join(forests).kbest([1], 9, distinct=False), 0, Bleu([[["a"]]] * 2)
        )

    for limit, expected in (9, [3, 1, 4, 2]), (3, [3, 1, 4]):
        pool = merged(shard([1, 3]), shard([2, 3, 4]), limit)
        assert list(zip(pool.sentences, pool.features[:, 0])) == list(product([0, 1], expected))


@pytest.mark.parametrize(("forests", "references"), [(0, 3), (2, 3), (4, 3), (64, 65), (200, 64)])
def test_sentences_and_references_must_be_as_many(dev, forests, references):
    with pytest.raises(DragomanError, match=f"{forests} sentences but references for {references}"):
        run((dev[0][:forests], dev[1][:references]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "pro"}, "choose from mira, mert"),
        ({"metric": "ter"}, "choose from bleu, chrf"),
        ({"rounds": 0}, "one or more"),
        ({"fixed": ["nose"]}, "no feature is called 'nose'"),
    ],
)
def test_bad_settings_are_refused(dev, settings, message):
    with pytest.raises(DragomanError, match=message):
        run(dev, **settings)

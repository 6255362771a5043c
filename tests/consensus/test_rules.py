from collections import Counter

import numpy as np
import pytest
import sacrebleu
from consensus_reference import WEIGHTS, distribution, expected_counts, ngrams
from forests import random_forest

from dragoman import Decision, DragomanError, Forest
from dragoman.consensus import rules
from dragoman.consensus.rules import RULES, Hypotheses
from dragoman.forest.batch import ForestBatch
from dragoman.metrics.scores import CHRF, SENTENCE_BLEU, score_rows

SHAPES = [{"max_tails": 1, "nodes": 8}, {"max_tails": 3}]
WORDS = ["a", "b", "ab", "cab"]


def rescored(rule, shape, utility="bleu"):
    """For each forest, its index and the rule's features of every derivation, by yield."""
    forests = [random_forest(seed, words=WORDS, max_derivations=40, **shape) for seed in range(20)]
    batch = ForestBatch.join(forests)
    scored = batch.with_features(batch.edge_scores(WEIGHTS)[:, None])
    hypotheses = Hypotheses(scored, 1.0, utility, floor=0.0)
    found, first, text = RULES[rule].rescore(hypotheses).batch.kbest(RULES[rule].weights, 999)
    for sentence, forest in enumerate(forests):
        rows = range(first[sentence], first[sentence + 1])
        features = {tuple(text[row]): found.features[row] for row in rows}
        best = best_scores(forest)
        assert features.keys() == best.keys()
        for words, values in features.items():
            assert values[-2:] == pytest.approx([len(words), best[words]], abs=1e-4)
        yield hypotheses, sentence, forest, features


def best_scores(forest):
    trees = sorted((tree for tree, _ in distribution(forest)), key=lambda t: t.features @ WEIGHTS)
    return {tree.words: tree.features @ WEIGHTS for tree in trees}


@pytest.fixture(autouse=True)
def whole_lists(monkeypatch):
    monkeypatch.setattr(rules, "CANDIDATES", 999)


@pytest.mark.parametrize("shape", SHAPES)
def test_mbr_equals_enumeration(shape):
    score = sacrebleu.BLEU(tokenize="none", effective_order=True).sentence_score
    for _, _, forest, features in rescored("mbr", shape):
        others, scores = zip(*best_scores(forest).items())
        for words, values in list(features.items())[:4]:
            gains = [score(" ".join(words), [" ".join(other)]).score for other in others]
            assert values[0] == pytest.approx(np.average(gains, weights=np.exp(scores)), abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("utility", "order", "units"), [("bleu", 4, tuple), ("chrf", 6, "".join)])
def test_consensus_equals_enumeration(shape, utility, order, units):
    for _, _, forest, features in rescored("consensus", shape, utility):
        expected = expected_counts(forest, order, units)
        for words, values in features.items():
            own, other, matches = table = np.zeros((3, order))
            for ngram, count in ngrams(units(words), order).items():
                own[len(ngram) - 1] += count
                matches[len(ngram) - 1] += min(count, expected[ngram])
            for ngram, count in expected.items():
                other[len(ngram) - 1] += count
            if utility == "bleu":
                (gain,) = score_rows(SENTENCE_BLEU, np.array([[own[0], other[0], *matches, *own]]))
            else:
                (gain,) = score_rows(CHRF, table.T.reshape(1, -1))
            assert values[0] == pytest.approx(gain, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_lattice_mbr_sums_the_posteriors_of_each_order(shape):
    for hypotheses, sentence, _, features in rescored("lattice-mbr", shape):
        posteriors = hypotheses.evidence.by_ngram(hypotheses.evidence.posteriors, sentence)
        for words, values in features.items():
            sums = np.zeros(4)
            for ngram, count in ngrams(words, 4).items():
                sums[len(ngram) - 1] += count * posteriors[ngram]
            assert values[:4] == pytest.approx(sums, abs=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_variational_models_equal_enumeration(shape):
    def events(words, n):
        padded = ("<s>",) * (n - 1) + words + ("</s>",)
        return [padded[start : start + n] for start in range(len(words) + 1)]

    for _, _, forest, features in rescored("variational", shape):
        for n in range(1, 5):
            counts, histories = Counter(), Counter()
            for tree, probability in distribution(forest):
                for event in events(tree.words, n):
                    counts[event] += probability
                    histories[event[:-1]] += probability
            for words, values in features.items():
                expected = sum(np.log(counts[e] / histories[e[:-1]]) for e in events(words, n))
                assert values[n - 1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rule", RULES)
def test_the_choice_is_a_derivation_of_the_forest(shape, rule):
    forests = [random_forest(seed, max_derivations=40, **shape) for seed in range(150)]
    ranked, words = (
        Decision(rule).ranked(forests, WEIGHTS, 3),
        Decision(rule).words(forests, WEIGHTS),
    )
    for forest, listed, chosen in zip(forests, ranked, words, strict=True):
        (first, confidences), yields = listed[0], [tuple(each.words) for each, _ in listed]
        trees = {(tree.edges, tree.words): tree.features for tree, _ in distribution(forest)}
        assert first.features == pytest.approx(trees[tuple(first.edges), tuple(chosen)])
        assert first.score == pytest.approx(first.features @ WEIGHTS)
        assert len(set(yields)) == len(yields) == min(3, len(best_scores(forest)))
        assert len(confidences) == len(chosen)


def test_confidence_is_the_mean_posterior_of_the_ngrams_around_a_word():
    forest = Forest.from_candidates([["a", "b", "c"], ["a", "b", "d"]], np.log([[0.6], [0.4]]))
    ((rated,),) = Decision(confidence_scale=1).ranked([forest], [1])
    assert rated.confidences == pytest.approx([(1 + 1 + 0.6) / 3, (1 + 0.8 + 0.6) / 3, 0.6])


@pytest.mark.parametrize(
    "settings",
    [{"rule": "best"}, {"scale": np.nan}, {"utility": "ter"}, {"weights": {"mbr": {"lm": 1}}}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(DragomanError, match="choose from"):
        Decision(**settings)

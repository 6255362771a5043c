import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm.lm_reference import SMOOTHERS, corpora, ngram_counts, total_after

from dragoman import (
    DragomanError,
    LanguageModel,
    compare_smoothers,
    cross_entropy_differences,
    mix_models,
)

PETS = ["the cat sat", "the dog sat", "the cat ran", "a dog ran"]
LAW = ["the bill passed", "the house sat", "a bill failed", "order please"]


@given(corpora, corpora, st.sampled_from(SMOOTHERS), st.integers(1, 4))
def test_a_mixture_is_the_weighted_mean_and_sums_to_one(first, second, smoothing, order):
    models = [LanguageModel.train(first, 3), LanguageModel.train(second, order, smoothing)]
    mixed, weights = mix_models(models, weights=[3, 1])
    assert weights == [0.75, 0.25]
    for *context, word in [*ngram_counts(first, 3), *ngram_counts(second, order)]:
        parts = [dict(model.next_words(context, None, begin=False)) for model in (mixed, *models)]
        found, *each = (math.exp(part.get(word, -math.inf)) for part in parts)
        assert found == pytest.approx(np.dot(weights, each), rel=1e-4)
        assert total_after(mixed, context) == pytest.approx(1, abs=1e-4)


def test_fitted_weights_are_the_likeliest():
    models = [LanguageModel.train(text, 1) for text in (PETS, LAW)]
    held_out = ["the cat sat", "a dog sat", "the bill zebra"]
    fitted = mix_models(models, iter(held_out))
    grid = [mix_models(models, weights=[n, 20 - n]).model for n in range(1, 20)]
    best = min(model.perplexity(held_out).perplexity for model in grid)
    assert best * 0.99 < fitted.model.perplexity(held_out).perplexity <= best
    assert sum(fitted.weights) == pytest.approx(1)


@pytest.mark.parametrize("weights", [None, [1], [-1, 2], [0, 0], [math.nan, 1], [math.inf, 1]])
def test_bad_weights(weights):
    with pytest.raises(DragomanError, match="weights"):
        mix_models([LanguageModel.train(PETS)] * 2, weights=weights)


def test_models_of_different_tokens_do_not_mix():
    with pytest.raises(DragomanError, match="--characters"):
        mix_models([LanguageModel.train(PETS), LanguageModel.train(PETS, characters=True)], PETS)


def test_cross_entropy_difference_is_in_bits_per_token():
    words = " ".join(PETS + LAW).split()
    pets, law = (LanguageModel.train(text, 2, vocabulary=words) for text in (PETS, LAW))
    lines = ["the cat ran", "", "the bill zebra"]
    nats = (law.ln_probabilities(lines) - pets.ln_probabilities(lines)) / [4, 1, 4]
    assert cross_entropy_differences(pets, law, lines) == pytest.approx(nats / math.log(2))


def test_rare_words_do_not_seem_in_domain():
    rare = [f"w{n}" for n in range(500)]
    pets, general = (LanguageModel.train(text, 1) for text in (PETS, [*PETS, " ".join(rare)]))
    differences = cross_entropy_differences(pets, general, ["w1 w2 w3 w4 w5 w6 w7", "a cat sat"])
    assert differences[0] > 0 > differences[1]


def test_impossible_lines_rank_last():
    pets, law = (LanguageModel.train(text, 2, "mle") for text in (PETS, LAW))
    assert cross_entropy_differences(pets, law, ["zebra"]).tolist() == [math.inf]


def test_unknown_words_do_not_decide_a_comparison(data):
    files = data / "oracles/train.en", data / "oracles/input.en"
    comparison = compare_smoothers(*files, orders=[3], tokenized=True)
    assert min(comparison.trials, key=lambda each: each.result.perplexity).label == "good-turing"
    assert comparison.best.label == "kneser-ney"


def test_a_comparison_equals_separate_models(tmp_path):
    comparison = compare_smoothers(iter(PETS), iter(LAW), orders=[3, 1], deltas=[1, 0.1])
    assert len(comparison.trials) == 12
    for smoothing, delta, order, result in comparison.trials:
        assert result == LanguageModel.train(PETS, order, smoothing, delta=delta).perplexity(LAW)
    assert "inf (4)" in str(comparison)
    comparison.save_image(tmp_path / "first.svg")
    comparison.save_image(tmp_path / "second.svg")
    assert "add-delta 0.1" in (tmp_path / "first.svg").read_text()
    assert (tmp_path / "first.svg").read_bytes() == (tmp_path / "second.svg").read_bytes()

import math
import shutil
import subprocess
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm.lm_reference import (
    SMOOTHERS,
    arpa_entries,
    corpora,
    ngram_counts,
    padded,
    sentences,
    textbook,
    total_after,
    zipf_text,
)

from dragoman import LanguageModel, NgramCounts


def entries_of(model, folder):
    model.save(folder / "ours.arpa")
    return arpa_entries((folder / "ours.arpa").read_text(encoding="utf-8"))


def assert_same_entries(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert max(abs(a - b) for key in ours for a, b in zip(ours[key], theirs[key])) < 1e-4


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@given(corpora, st.integers(1, 5), st.sampled_from([(), (0, 1), (0, 0, 2)]), st.integers(1, 2))
def test_every_context_sums_to_one(smoothing, corpus, order, prune, min_count):
    model = LanguageModel.train(corpus, order, smoothing, prune=prune, min_count=min_count)
    for context in [(), ("zebra",), *ngram_counts(corpus, order - 1)]:
        assert total_after(model, context) == pytest.approx(1, abs=1e-5)
        assert total_after(model, context, begin=False) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_sums_to_one_with_estimated_discounts(smoothing, caplog):
    text = zipf_text()
    model = LanguageModel.train(text, 3, smoothing)
    assert "discounts" not in caplog.text
    for context in list(ngram_counts(text, 2))[:150]:
        assert total_after(model, context) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "add-delta", "mle"])
@given(corpora, st.integers(1, 5), sentences)
def test_equals_the_textbook(smoothing, corpus, order, unseen):
    delta = 0.25 if smoothing == "add-delta" else None
    model = LanguageModel.train(corpus, order, smoothing, delta=delta)
    probability = textbook(corpus, order, smoothing, delta)
    for sentence in padded([unseen, *corpus[:3]]):
        expected = [probability(sentence[n], sentence[:n]) for n in range(1, len(sentence))]
        found = [math.exp(score.ln_probability) for score in model.score_words(sentence[1:-1])]
        assert found == pytest.approx(expected, rel=1e-4)


def test_good_turing_equals_katz():
    text = zipf_text(3000)
    model = LanguageModel.train(text, 2, "good-turing")
    counts = ngram_counts(padded(text), 2)
    bigrams = {ngram: count for ngram, count in counts.items() if len(ngram) == 2}
    n = Counter(bigrams.values())
    after = dict(model.next_words(["w1"], None, begin=False))
    alone = dict(model.next_words([], None, begin=False))
    common = 6 * n[6] / n[1]
    unseen_ratios = []
    for word, logp in after.items():
        if r := bigrams.get(("w1", word)):
            ratio = 1 if r > 5 else ((r + 1) * n[r + 1] / n[r] / r - common) / (1 - common)
            assert math.exp(logp) == pytest.approx(ratio * r / counts["w1",], rel=1e-5)
        else:
            unseen_ratios.append(logp - alone[word])
    assert max(unseen_ratios) - min(unseen_ratios) < 1e-5


def test_kneser_ney_equals_kenlm(data, tmp_path):
    model = LanguageModel.train(data / "oracles/train.en", 3, tokenized=True)
    theirs = arpa_entries((data / "oracles/lm.arpa").read_text(encoding="utf-8"))
    assert_same_entries(entries_of(model, tmp_path), theirs)


@pytest.mark.skipif(not shutil.which("lmplz"), reason="KenLM's lmplz is not on PATH")
@pytest.mark.parametrize("prune", [(0,), (0, 1, 1, 2)])
def test_pruning_equals_lmplz(data, tmp_path, prune):
    text = data / "oracles/train.en"
    command = ["lmplz", "-o", "4", "-S", "40M", "-T", tmp_path, "--text", text, "--prune"]
    theirs = subprocess.run([*command, *map(str, prune)], capture_output=True, check=True).stdout
    model = LanguageModel.train(text, 4, tokenized=True, prune=prune)
    assert_same_entries(entries_of(model, tmp_path), arpa_entries(theirs.decode()))


def test_undefined_discounts_fall_back_with_a_warning(caplog):
    LanguageModel.train(["a b"] * 50, 2, warn=False)
    assert "discounts" not in caplog.text
    model = LanguageModel.train(["a b"] * 50, 2)
    assert "order 1, 2" in caplog.text
    unigram = 0.5 / 3 + 0.5 / 4
    assert math.exp(model.score_words("a")[0].ln_probability) == pytest.approx(
        (48.5 + 1.5 * unigram) / 50
    )


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize("order", [1, 7, 20])
@pytest.mark.parametrize("text", [["ab"], ["the quick brown fox jumps over it", "the fox"]])
def test_any_order_trains_saves_and_scores(tmp_path, smoothing, order, text):
    model = LanguageModel.train(text, order, smoothing, characters=True)
    probes = [*text, "the dog", ""]
    expected = model.ln_probabilities(probes)
    assert math.isfinite(expected[0])
    assert smoothing == "mle" or math.isfinite(expected.sum())
    for name in ("model.lm", "model.arpa"):
        model.save(tmp_path / name)
        loaded = LanguageModel.load(tmp_path / name)
        assert loaded.order == order
        assert loaded.ln_probabilities(probes) == pytest.approx(expected, abs=1e-4)


def test_given_counts_with_a_given_vocabulary_size():
    counts = NgramCounts.from_dict({("a",): 3, ("a", "b"): 2, ("a", "c"): 1})
    model = LanguageModel.from_counts(counts, "add-delta", delta=0.5, vocabulary_size=10)
    _, state = model.advance(model.empty_state, "a")
    found = [math.exp(model.advance(state, word)[0]) for word in ("b", "zebra")]
    assert found == pytest.approx([2.5 / 8, 0.5 / 8])


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@given(
    st.dictionaries(sentences.filter(bool).map(tuple), st.integers(0, 7), min_size=1),
    st.sampled_from([(), (0, 2)]),
)
def test_inconsistent_counts_still_sum_to_one(smoothing, counts, prune):
    model = LanguageModel.from_counts(NgramCounts.from_dict(counts), smoothing, prune=prune)
    for ngram in counts:
        assert total_after(model, ngram[:-1], begin=False) == pytest.approx(1, abs=1e-5)


def test_same_bytes_on_any_number_of_threads(tmp_path):
    lines = [" ".join(words) for words in zipf_text(20_000)]
    for threads in (1, 3):
        model = LanguageModel.train(lines, 4, threads=threads)
        model.save(tmp_path / f"{threads}.arpa", threads)
        LanguageModel.load(tmp_path / "1.arpa", threads=threads).save(tmp_path / f"{threads}.lm")
    for kind in ("arpa", "lm"):
        assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"3.{kind}").read_bytes()


def test_memory_follows_the_data():
    LanguageModel.train(["a b c"])
    tracemalloc.start()
    LanguageModel.train(["a b c"] * 100, 20, tokenized=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000

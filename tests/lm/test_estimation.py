"""Shards, buckets, scratch files and clusters change nothing in a model."""

import math
import shutil
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm.lm_reference import SMOOTHERS, arpa_entries, corpora, zipf_text

from dragoman import DragomanError, LanguageModel, NgramCounts
from dragoman.core.parcels import Parcel
from dragoman.core.workers import Workers
from dragoman.lm import automaton, estimation, listing
from dragoman.lm.buckets import Plan, lay_out
from dragoman.lm.encoding import mark
from dragoman.lm.estimation import assign_homes, estimation_needs
from dragoman.lm.model import estimate_model
from dragoman.lm.smoothing import Smoother
from dragoman.lm.training_text import MarkedText
from dragoman.lm.windows import Packing, count_windows
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

TEXT = zipf_text(1500)


def cut_small(shard, bucket):
    return mock.patch.multiple(estimation, SMALLEST_SHARD=shard, SMALLEST_BUCKET=bucket)


def content(model):
    return model.arrays.tobytes(), model.upper_bounds().tobytes(), model.vocabulary.words


def smoothed_whole(text, order, smoothing="kneser-ney", prune=()):
    counts = NgramCounts.from_text(text, order)
    return content(LanguageModel.from_counts(counts, smoothing, prune=prune))


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@given(
    corpora,
    st.integers(1, 6),
    st.sampled_from([(), (0, 1), (0, 0, 2), (0, 0, 0, 1, 3)]),
    st.integers(1, 40),
    st.integers(1, 40),
)
def test_buckets_give_the_model_of_the_whole(smoothing, corpus, order, prune, shard, bucket):
    with cut_small(shard, bucket):
        model = LanguageModel.train(corpus, order, smoothing, prune=prune, threads=1)
    assert content(model) == smoothed_whole(corpus, order, smoothing, prune)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing"])
def test_discounts_come_from_all_buckets(smoothing, caplog):
    with cut_small(500, 500):
        model = LanguageModel.train(TEXT, 3, smoothing, threads=3)
    assert "discounts" not in caplog.text
    assert content(model) == smoothed_whole(TEXT, 3, smoothing)


def test_spilling_changes_nothing(tmp_path):
    workers = Workers(2, beside=tmp_path / "model")
    workers.scratch.room = workers.scratch.resident = 0
    with cut_small(500, 500):
        model = estimate_model(Corpus.from_sentences(TEXT), 4, workers, prune=(0, 0, 1))
    assert workers.scratch.spilled > model.arrays.nbytes
    assert not model.arrays.flags.owndata
    model.save(tmp_path / "model")
    expected = smoothed_whole(TEXT, 4, prune=(0, 0, 1))
    assert content(model) == content(LanguageModel.load(tmp_path / "model")) == expected


def test_a_model_of_groups():
    corpus = Corpus.from_sentences(TEXT)
    groups = np.arange(len(corpus.vocabulary), dtype=np.int32) % 4
    names = Vocabulary(["a", "b", "<s>", "c", "unused"])
    model = estimate_model(
        Corpus(corpus.tokens, corpus.offsets, names), 3, Workers(), groups=groups
    )
    grouped = corpus.renumber(groups, names)
    assert content(model) == content(LanguageModel.train(grouped, 3, markers="unknown"))


@pytest.mark.parametrize("killed_before", ["_merging_bytes", "_gather"])
def test_a_killed_worker_changes_nothing(cluster, monkeypatch, killed_before):
    """It dies with partial counts, or with merged ones."""
    step = getattr(estimation, killed_before)

    def after_a_death(*arguments):
        if len(cluster.workers()) == 2:
            cluster.kill_worker()
        return step(*arguments)

    monkeypatch.setattr(estimation, killed_before, after_a_death)
    monkeypatch.setattr(estimation, "_require", lambda *_: None)  # it would take that step too soon
    with cut_small(500, 500):
        model = LanguageModel.train(TEXT, 4, prune=(0, 0, 1), scheduler=cluster.client)
    assert len(cluster.workers()) == 1
    assert content(model) == smoothed_whole(TEXT, 4, prune=(0, 0, 1))


@pytest.mark.parametrize("name", ["model.lm", "model.arpa"])
def test_the_command_takes_a_budget_and_a_cluster(cli, cluster, tmp_path, name):
    (tmp_path / "text").write_text("\n".join(map(" ".join, TEXT)))
    LanguageModel.train(tmp_path / "text").save(tmp_path / f"expected.{name}")
    options = ["--memory", "300M", "--scheduler", cluster.address]
    cli("lm", "train", tmp_path / "text", "-o", tmp_path / name, *options)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"expected.{name}").read_bytes()


@pytest.mark.parametrize("prune", [(), (0, 1)])
def test_arpa_lists_the_same_ngrams_a_stretch_at_a_time(tmp_path, monkeypatch, prune):
    model = LanguageModel.train(TEXT, 4, prune=prune)
    model.save(tmp_path / "whole.arpa")
    monkeypatch.setattr(listing, "FIELDS_PER_STRETCH", len(model.arrays) // 20)
    model.save(tmp_path / "roomy.arpa", 3)
    model.save(tmp_path / "spilled.arpa", 1, memory="1M")
    whole, roomy, spilled = (
        (tmp_path / f"{name}.arpa").read_text() for name in ("whole", "roomy", "spilled")
    )
    assert whole != roomy == spilled
    assert arpa_entries(roomy) == arpa_entries(whole)
    assert content(LanguageModel.load(tmp_path / "roomy.arpa"))[2] == model.vocabulary.words


def test_a_job_that_cannot_fit_is_refused_before_counting(monkeypatch, tmp_path):
    monkeypatch.delattr(estimation, "_count")
    with pytest.raises(DragomanError, match=r"language model needs about 25\dM of memory"):
        LanguageModel.train(TEXT, memory="250M")
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(DragomanError, match=r"language model needs about \dM of disk"):
        LanguageModel.train(zipf_text(8000), 7, memory="264M")


def test_a_model_beyond_its_states_is_refused_before_smoothing(monkeypatch):
    monkeypatch.setattr(automaton, "MAX_STATE", len(LanguageModel.train(TEXT).arrays) - 1)
    monkeypatch.delattr(estimation, "_write")
    with cut_small(500, 500), pytest.raises(DragomanError, match="the limit is 8 GB"):
        LanguageModel.train(TEXT)


def test_states_never_wrap_around():
    sizes = [np.ones(1, np.int32), np.full(5, 2**30, np.int32)]
    with pytest.raises(DragomanError, match=r"would take 20\.0 GB"):
        automaton.place(sizes, [np.zeros(len(each), np.int32) for each in sizes])


@pytest.mark.parametrize("words", [4, 2**13, 2**16 + 1, automaton.MAX_WORDS])
@pytest.mark.parametrize("order", [2, 3, 5, 20])
def test_windows_hold_any_word_and_count(words, order):
    packing, sentence = Packing.of(order, words), [1, words - 1, 3, 2]
    homes = np.zeros(words, np.uint16)
    homes[2] = 1
    rows = count_windows(np.array(sentence * 200, np.int32), packing, homes).rows
    columns = np.empty((order + 1, len(rows)), np.int32)
    packing.read_counts(rows, columns[0])
    for back in range(order):
        packing.read_words(rows, back, columns[order - back])
    found = {}
    for count, *window in columns.T.tolist():
        found[tuple(window)] = found.get(tuple(window), 0) + count
    padded = [2] * order + sentence
    assert found == {tuple(padded[start : start + order]): 200 for start in (2, 3, 4)}


def test_merged_counts_pass_32_bits():
    homes = np.array([0, 0, 1, 0], np.uint16)
    plan = Plan(Packing(2, 2, 31, 2), Smoother("mle"), homes)
    rows = count_windows(np.array([1, 3, 2], np.int32), plan.packing, homes).rows
    rows[:, 0] |= 2**31 - 1
    placed, _, _ = lay_out(plan, [Parcel(rows.repeat([5, 3], axis=0), np.array([0, 8]))])
    (layer,) = placed.bucket.layers()
    assert layer.counts.tolist() == [5 * (2**31 - 1), 3 * (2**31 - 1)]


def test_smoothed_counts_pass_32_bits():
    counts = NgramCounts.from_dict({("<s>", "a"): 3 << 32, ("<s>", "b"): 1 << 32})
    model = LanguageModel.from_counts(counts, warn=False)
    assert math.exp(model.ln_probability("a", end=False)) == pytest.approx(0.75)


def test_positions_pass_32_bits():
    tokens = np.broadcast_to(np.int32(0), 2**33 + 3)
    offsets = np.array([0, 2**31, 2**32, 2**33, 2**33 + 1, 2**33 + 3])
    new_ids, vocabulary = np.array([3], np.int32), Vocabulary(["a"])
    text = MarkedText(Corpus(tokens, offsets, vocabulary), new_ids, vocabulary, offsets)
    shards = list(text.shards(2**31))
    assert [len(some) for some, _ in shards] == [2**31, 2**31, 2**32, 3]
    assert mark(new_ids, *shards[-1]).tolist() == [1, 3, 2, 1, 3, 3, 2]


def test_buckets_and_needs_of_a_trillion_tokens():
    counts = 10**11 // np.arange(1, 10**5)
    homes = assign_homes(np.concatenate([[0, 10**10, 10**10], counts]))
    assert homes[:6].tolist() == [0, 0, homes[-1] + 1, 1, 2, 3]
    assert set(np.diff(homes[3:].astype(int))) == {0, 1}
    needs = estimation_needs(counts, 5)
    assert needs.disk > counts.sum() > 10**12
    assert needs.task_memory > counts.max()

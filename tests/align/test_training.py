import logging
import math
from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate import AlignedSent, IBMModel1

from dragoman import Aligner, DragomanError
from dragoman.align import cells
from dragoman.align.lexicon import DIRICHLET, Lexicon
from dragoman.align.settings import Training
from dragoman.align.spelling import MOST_ALIKE, Spellings, likeness
from dragoman.align.training import Trainer
from dragoman.align.words import Words
from dragoman.core.keys import pack_keys
from dragoman.metrics.aer import alignment_quality
from dragoman.text.corpus import Corpus

MODELS = ["model1", "model2", "diagonal", "hmm"]
sentences = st.lists(st.sampled_from("abcdef"), max_size=6)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=8))
def test_each_cell_has_the_entry_of_its_two_words(pairs):
    source, target = map(Corpus.from_sentences, zip(*pairs))
    grid = cells.Grid.of(source.offsets, target.offsets)
    index = cells.index_cells(grid, source.tokens, target.tokens)
    ids = index.entry_words()
    words = list(zip(source.vocabulary.decode(ids[0]), target.vocabulary.decode(ids[1])))
    wanted = [cell for pair in pairs for cell in product(*pair)]
    assert [words[entry] for entry in index.shard((0, len(pairs))).entries] == wanted
    assert sorted(words) == sorted(set(wanted))
    assert list(zip(*ids)) == sorted(zip(*ids))


@given(*[st.text("abde", min_size=1, max_size=32)] * 2)
def test_likeness_follows_the_longest_common_subsequence(first, second):
    common = defaultdict(int)
    for (i, a), (j, b) in product(enumerate(first), enumerate(second)):
        common[i, j] = max(common[i - 1, j - 1] + (a == b), common[i, j - 1], common[i - 1, j])
    longer, entry = max(len(first), len(second)), np.zeros(1, np.int32)
    wanted = MOST_ALIKE * max(0, 2 * max(common.values()) - longer) // longer
    assert likeness(Spellings.of([first]), Spellings.of([second]), (entry, entry)).tolist() == [
        wanted
    ]


def test_model1_starts_uniform_over_the_words_that_co_occur():
    english = [["the", "house"], ["house", "of", "commons"]]
    french = [["la", "maison"], ["chambre", "des", "communes"]]
    table = Aligner.train(english, french, Training.textbook("model1", 0)).translation_table()
    assert table.to_dict()["house"] == pytest.approx(dict.fromkeys(french[0] + french[1], 0.2))
    assert table.to_dict()["the"] == pytest.approx({"la": 0.5, "maison": 0.5})


def test_model1_agrees_with_nltk(invented):
    """From our starting table. No target word is repeated, which NLTK would count differently."""
    source, target = (side[:60] for side in invented[:2])
    partners = defaultdict(set)
    for sources, targets in zip(source, target):
        for e in [None, *sources]:
            partners[e].update(targets)
    table = defaultdict(lambda: defaultdict(float))
    for e, row in partners.items():
        for f in row:
            table[f][e] = 1 / len(row)
    theirs = IBMModel1(list(map(AlignedSent, target, source)), 4, {"translation_table": table})
    aligner = Aligner.train(source, target, Training.textbook("model1", 4))
    ours = {(e, f): probability for e, f, probability in aligner.translation_table().rows()}
    wanted = {(e, f): theirs.translation_table[f][e] for e in partners if e for f in partners[e]}
    assert ours == pytest.approx(wanted, rel=1e-4)


def test_variational_bayes_takes_digamma_of_the_counts(invented):
    def digamma(x):
        return (math.lgamma(x * 1.0001) - math.lgamma(x * 0.9999)) / (x * 0.0002)

    trainer = Trainer(*invented[:2], Training("diagonal", direction="forward"))
    list(trainer.iterate())
    counts = {f: c + DIRICHLET for f, c in trainer.expected_counts().to_dict()["s1"].items()}
    wanted = {f: math.exp(digamma(c) - digamma(sum(counts.values()))) for f, c in counts.items()}
    assert trainer.translation_table().to_dict()["s1"] == pytest.approx(wanted, rel=1e-3, abs=1e-11)


@pytest.mark.parametrize("null_word", [True, False])
@pytest.mark.parametrize("model", MODELS)
def test_likelihood_rises(invented, model, null_word):
    training = Training.textbook(model, 4, model1_iterations=0, null_word=null_word)
    history = Aligner.train(*invented[:2], training).history
    assert [(step.model, step.number, step.reverse) for step in history] == [
        (model, number, None) for number in (1, 2, 3, 4)
    ]
    assert all(before.forward < after.forward < 0 for before, after in pairwise(history))


def test_training_stops_at_convergence(invented):
    history = Aligner.train(*invented[:2], Training.textbook("model1", 100, tolerance=0.01)).history
    gains = np.diff([step.forward for step in history]) / sum(map(len, invented[1]))
    assert gains[-1] < 0.01 <= gains[:-1].min()


@pytest.mark.parametrize(
    "way", [{}, {"agreement": False}, {"direction": "forward"}, {"direction": "reverse"}], ids=str
)
@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_the_invented_language(invented, model, way):
    source, target, links = invented
    _, found = Aligner.train_and_align(source, target, Training(model, 5, **way))
    assert alignment_quality(found, links).aer < 3


def test_directions_trained_apart_are_those_trained_alone(invented):
    apart = Aligner.train(*invented[:2], Training(agreement=False))
    alone = Aligner.train(*invented[:2], Training(direction="reverse"))
    swapped = Aligner.train(invented[1], invented[0], Training(direction="forward"))
    assert apart.history[-1].reverse == alone.history[-1].reverse
    assert swapped.history[-1].forward == pytest.approx(alone.history[-1].reverse, rel=1e-5)


def test_a_dictionary_decides_what_the_corpus_cannot(invented, caplog):
    source, target = [*invented[0], ["Rouge", "vert"]], [*invented[1], ["Lime", "pink"]]
    assert Aligner.train_and_align(source, target)[1][-1] == [(0, 0), (1, 1)]
    entries = {"ROUGE": "pink", "vert": "LIME", "chat noir": "puss", "eau": "water"}
    with caplog.at_level(logging.INFO, "dragoman"):
        aligner, found = Aligner.train_and_align(source, target, dictionary=entries)
    assert found[-1] == [(0, 1), (1, 0)]
    assert "2 of 4 dictionary entries" in caplog.text
    assert (0, 1) in aligner.align_pair(["eau", "s1"], ["tb", "water"]).links


def test_a_dictionary_entry_is_not_one_string(invented):
    with pytest.raises(TypeError):
        Aligner.train(*invented[:2], dictionary=["ab"])


@pytest.mark.parametrize(
    ("name", "value"),
    [("model", "4"), ("iterations", -1), ("iterations", 1.5), ("tolerance", math.nan)],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(DragomanError, match=name):
        Training(**{name: value})


def test_defaults_on_a_real_language(data):
    rows = [
        line.split("\t")
        for part in ("dev", "train")
        for line in (data / f"xl-wa/nl/{part}.tsv").read_text("utf-8").splitlines()
    ]
    source, target = ([row[side].split() for row in rows] for side in (0, 1))
    gold = [[tuple(map(int, link.split("-"))) for link in row[2].split()] for row in rows[:105]]
    assert alignment_quality(list(Aligner.train_and_align(source, target)[1])[:105], gold).aer < 11


@given(
    st.sets(st.tuples(st.integers(0, 2), st.integers(0, 60)), min_size=1, max_size=150),
    st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 61)), max_size=30),
    st.booleans(),
)
def test_joining_a_lexicon_is_like_looking_in_a_dictionary(known, asked, with_long_row):
    known = sorted(known | {(1, target) for target in range(1, 50 * with_long_row, 2)})
    values = np.arange(1, len(known) + 1, dtype=np.float32)
    keys = pack_keys(*np.array(known, np.int32).T)
    ids = np.arange(-1, 62, dtype=np.int32)
    words = Words(ids, ids, *[None] * 4)
    entries = tuple(np.array(asked, np.int32).reshape(-1, 2).T.copy() + 1)
    found = Lexicon(keys, values, values, keys, -values).evidence_for(entries, (words, words))
    wanted = np.array([dict(zip(known, values)).get(pair, 0) for pair in asked])
    assert found.tolist() == [wanted.tolist(), (-wanted).tolist()]

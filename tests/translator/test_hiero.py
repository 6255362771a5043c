"""A hierarchical model through the interfaces that it shares with a phrase model."""

import json
import pickle

import pytest

import dragoman
from dragoman import DragomanError
from dragoman.consensus.rules import RULES
from dragoman.translator.moses_export import export_moses

NOUNS = {"chat": "cat", "chien": "dog", "livre": "book", "pain": "bread", "roi": "king"}
PAIRS = [
    *NOUNS.items(),
    *(
        (f"{thing} de {owner}", f"{NOUNS[owner]} no {NOUNS[thing]}")
        for thing in NOUNS
        for owner in NOUNS
        if thing != owner and "roi" not in (thing, owner)
    ),
    ("de", "no"),
]


@pytest.fixture(scope="module")
def toy():
    return dragoman.train(PAIRS, "fr", "en", model="hiero", tokenized=True, tune=False)


def test_a_rule_with_gaps_reorders_words_never_seen_in_it(toy):
    found = toy.with_weights({"reorders": 5, "two_gaps": 5}).explain("pain de roi")
    assert found.text == "king no bread"
    assert [(step.depth, step.source, step.target) for step in found.steps] == [
        (0, "[1] de [2]", "[2] no [1]"),
        (1, "pain", "bread"),
        (1, "roi", "king"),
    ]
    assert [step.target_span for step in found.steps] == [(0, 3), (2, 3), (0, 1)]
    assert found.links == [(0, 2), (1, 1), (2, 0)]
    assert toy.with_search(distortion_limit=0).translate("roi de roi de") == "king no king no"


def test_a_term_of_several_words_fills_a_gap(toy):
    eager = toy.with_weights({"reorders": 5, "two_gaps": 5})
    found = eager.explain("pomme verte de roi", terms={"pomme verte": "green apple"})
    assert found.text == "king no green apple"
    assert found.links == [(0, 2), (0, 3), (1, 2), (1, 3), (2, 1), (3, 0)]


def test_it_translates_about_as_well_as_the_phrase_model(hiero, translator, sample):
    sources, references = map(list, zip(*sample["test"]))
    ours, theirs = (
        dragoman.evaluate(model.translate(sources), references).chrf
        for model in (hiero, translator)
    )
    assert ours > theirs - 3


@pytest.mark.parametrize("rule", RULES)
def test_every_decision_rule_agrees_with_its_explanation(hiero, sample, rule):
    sources = ["", *(source for source, _ in sample["test"][:10])]
    model = hiero.with_decision(rule)
    lists = list(model.stream_nbest(sources, 3))
    assert [found[0].text for found in lists] == model.translate(sources)
    for found in (each for listed in lists for each in listed):
        assert sum(step.score for step in found.steps) == pytest.approx(found.score, abs=1e-2)


@pytest.mark.parametrize("method", ["mira", "mert"])
def test_tuning_repairs_bad_weights(hiero, sample, method):
    sources, references = map(list, zip(*sample["test"]))
    bad = hiero.with_weights({"words": 3})
    before, after = (
        dragoman.evaluate(model.translate(sources), references).bleu
        for model in (bad, bad.tune(sample["test"], method=method))
    )
    assert after > before


def test_it_saves_pickles_and_ignores_the_thread_count(hiero, sample, tmp_path):
    sources = [source for source, _ in sample["train"][:300]]
    hiero.save(tmp_path / "model")
    expected = hiero.translate(sources, threads=1)
    assert dragoman.load(tmp_path / "model").translate(sources, threads=3) == expected
    assert pickle.loads(pickle.dumps(hiero)).translate(sources) == expected


def test_what_needs_a_left_to_right_search_is_refused(toy, tmp_path):
    for attempt in (
        lambda: toy.complete("pain de roi", "king"),
        lambda: toy.with_search(exact=True),
        lambda: toy.search_errors(["pain"]),
        lambda: export_moses(toy, tmp_path / "moses"),
    ):
        with pytest.raises(DragomanError, match=r"a hierarchical model cannot .*; use a phrase"):
            attempt()


def test_the_commands_train_it_and_draw_its_trees(cli, tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS))
    model, options = tmp_path / "model", ["--source", "fr", "--target", "en", "--tokenized"]
    cli("train", tmp_path / "pairs.tsv", *options, "--model", "hiero", "--output", model)
    eager = ["--weight", "reorders=5", "--weight", "two_gaps=5"]
    shown = cli("translate", model, *eager, "--explain", stdin="pain de roi\n").stdout
    assert "0-3  [1] de [2]  ->  [2] no [1]" in shown
    assert "2-3  |  roi  ->  king" in shown
    listed = cli("translate", model, *eager, "--nbest", 2, stdin="pain de roi\n").stdout
    assert listed.startswith("0 ||| king no bread ||| ")
    record = json.loads(cli("translate", model, *eager, "--json", stdin="pain de roi\n").stdout)
    assert [step["depth"] for step in record["steps"]] == [0, 1, 1]

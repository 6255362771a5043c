"""What users see of the things that they hold, at a prompt and in a notebook."""

import pytest
from lxml import html

import dragoman

MARKUP = "<script>alert(1)</script> & $x$"


def test_large_things_sum_themselves_up(tmp_path):
    french, english = [["la", "maison"], ["la"]], [["the", "house"], ["the"]]
    aligner, alignments = dragoman.Aligner.train_and_align(french, english)
    with dragoman.Project.create(tmp_path, "fr", "en") as project:
        project.add_source("a.txt", b"Un chat. Un chien.")
    shown = {
        "<Aligner hmm, direction both>": aligner,
        "<Alignments of 2 pairs, 3 links>": alignments,
        "<NgramCounts of order 2, 6 n-grams>": dragoman.NgramCounts.from_text(["a"], 2),
        "<Forest of 1 nodes, 2 edges>": dragoman.Forest.from_candidates(french, [[0], [1]]),
        "<Index of 1 documents>": dragoman.Index.build({"a": "flight"}),
        "<Memory fr to en, 1 entries>": dragoman.Memory("fr", "en", [("la", "the")]),
        "<Project fr to en, 2 segments>": project,
    }
    assert list(map(repr, shown.values())) == list(shown)


@pytest.fixture
def things(translator, tmp_path):
    with dragoman.Project.create(tmp_path, "fr", "en") as project:
        project.add_source("<script>.txt", b"Un chat.")
        return [
            translator.explain(f"Le chien {MARKUP}"),
            dragoman.Memory("fr", "en", [(MARKUP, MARKUP)]).matches(MARKUP)[0],
            project.status(),
        ]


def test_users_text_stays_text_in_a_notebook(things):
    for thing in things:
        page = html.fromstring(f"<div>{thing._repr_html_()}</div>")
        assert "<script>" in page.text_content()
        assert not page.xpath("//script | //table[not(contains(@class, 'mathjax_ignore'))]")


def test_scores_show_as_tables():
    text = ["the cat sat down .", "the dog sat down ."]
    assert ">100.00<" in dragoman.evaluate(text, text)._repr_html_()
    comparison = dragoman.compare_smoothers(text, text, orders=[2], smoothers=["mle"])
    assert f">{comparison.best.result.perplexity:.2f}<" in comparison._repr_html_()

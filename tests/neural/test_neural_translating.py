import itertools
import re

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import make_project

import dragoman
from dragoman import DragomanError
from dragoman.course.report.material import Material
from dragoman.course.report.material import TestSet as Sentences
from dragoman.course.report.models import model_section
from dragoman.course.report.neural import p_values
from dragoman.editor.translation_api import translation_app
from dragoman.neural.pieces import Input
from dragoman.text.corpus import Corpus

SENTENCE, TRANSLATION = "Le chat noir voit le loup.", "The black cat sees the wolf."


def test_a_wide_beam_finds_what_enumeration_does(train, monkeypatch):
    import torch

    from dragoman.neural import search
    from dragoman.neural.pieces import COPY, END

    model = train(1, corpus=[("a b", "c")], dev=None).decoder.model
    monkeypatch.setattr(search, "_LENGTH_RATIO", 0)
    monkeypatch.setattr(search, "_LENGTH_SLACK", 3)
    allowed = range(COPY, len(model.pieces.target))
    targets = [[*each, END] for n in (1, 2, 3) for each in itertools.product(allowed, repeat=n)]
    sources = [[4, 5, 6, 4, END], [5, END]]
    with torch.no_grad():
        for source, found in zip(sources, search.beam_search(model.network, sources, 200)):
            scores = {(*t[:-1],): -float(model.network([source], [t]).sum()) for t in targets}
            assert {tuple(h.pieces): h.score for h in found} == pytest.approx(scores, abs=1e-4)
            means = [h.score / (len(h.pieces) + 1) for h in found]
            assert means == sorted(means, reverse=True)


def test_scoring_agrees_with_search(neural):
    model = neural.decoder.model
    source = Input(["monsieur", "x", "voit", "le", "chat", "gris", "."], {1: ["Van", "Gogh"]})
    (found,) = model.translate([source], 2, 1)
    assert found[0].words[:4] == ["mister", "Van", "Gogh", "sees"]
    texts = [found[0].words, found[0].words[:3], [], found[0].words[::-1]]
    scores = model.scores(source, texts)
    assert scores[0] == pytest.approx(found[0].score, abs=1e-4)
    assert scores == pytest.approx([model.scores(source, [text])[0] for text in texts], abs=1e-3)


@settings(max_examples=15)
@given(st.lists(st.text(st.characters(exclude_characters="\n"), max_size=12), max_size=4))
def test_a_line_gives_a_line(neural, lines):
    found = neural.translate(lines)
    assert len(found) == len(lines)
    assert all("\n" not in b and (a.strip() or not b) for a, b in zip(lines, found))
    assert all(neural.stream_nbest(lines, 2))


def test_threads_change_nothing(neural, task, monkeypatch):
    monkeypatch.setattr("dragoman.neural.model._SEARCH_PIECES", 200)
    sources = [source for source, _ in task.test[:30]]
    one, three = (list(neural.stream_nbest(sources, 2, threads=n)) for n in (1, 3))
    assert one == three


def test_long_lines_are_translated_in_parts(neural, monkeypatch):
    monkeypatch.setattr("dragoman.translator.neural.decoder.LONGEST_PART", 10)
    found = neural.explain(" ".join([SENTENCE] * 100))
    assert found.text == " ".join([TRANSLATION] * 100)
    assert all(source // 7 == target // 7 for source, target in found.links)
    assert "y" * 100_000 in neural.translate("le " + "y" * 100_000)
    with pytest.raises(DragomanError, match="line 2: the line is over 10,000 words"):
        neural.translate(["le", "le " * 10_001])


def test_terms_and_numbers_appear_once_each(neural):
    text = neural.translate("Le chat 12 voit 3,5 le loup 7 gris.", terms={"loup": "big bad one"})
    assert [text.count(part) for part in ("12", "3,5", "7", "big bad one")] == [1] * 4


def test_lists_decisions_and_tuning(neural, task):
    listed = neural.nbest(SENTENCE, 8)
    assert len({found.text for found in listed}) == len(listed) > 4
    assert listed[0].text == TRANSLATION == neural.with_decision("mbr").translate(SENTENCE)
    assert [found.score for found in listed] == sorted((f.score for f in listed), reverse=True)
    assert neural.tune(task.dev).translate(SENTENCE) == TRANSLATION


def test_what_needs_rules_is_refused(neural, neural_folder, translator, tmp_path):
    for ask in (
        lambda: neural.learn("a", "b"),
        lambda: neural.learn_all([("a", "b")]),
        lambda: neural.complete("a", "b"),
        lambda: neural.search_errors(["a"]),
        lambda: neural.with_search(distortion_limit=0),
        lambda: neural.nbest("a", 10**6),
        lambda: dragoman.load(neural_folder, lessons=tmp_path / "lessons"),
        lambda: dragoman.export_moses(neural, tmp_path / "moses"),
        lambda: dragoman.train_ensemble([translator, neural], None),
        lambda: dragoman.train_rescorer(neural, neural, None),
    ):
        with pytest.raises(DragomanError, match="a neural model"):
            ask()
    with pytest.raises(DragomanError, match="not neural"):
        dragoman.train_rescorer(neural, translator, None)


def test_a_project_refuses_it(neural, tmp_path):
    project = make_project(tmp_path / "project", {"source/a.txt": SENTENCE}, "fr", "en")
    with project, pytest.raises(DragomanError, match="work in a project"):
        project.pretranslate(neural)


def test_it_is_served(neural):
    client = TestClient(translation_app(neural, "token"), "http://127.0.0.1")

    def post(path, **fields):
        return client.post(path, json=fields, headers={"Authorization": "Bearer token"}).json()

    assert post("/translate", q=[SENTENCE, ""], source="fr") == {
        "translatedText": [TRANSLATION, ""]
    }
    marked = post("/translate", q="<p>Le chat <b>noir</b> voit le loup.</p>", format="html")
    assert re.sub("</?b>", "", marked["translatedText"]) == f"<p>{TRANSLATION}</p>"
    assert len(post("/align", source=SENTENCE)["links"]) == 7
    assert "neural" in post("/align", source="a", target="b")["error"]
    assert "neural" in post("/learn", source="a", correction="b")["error"]


def test_rescoring_mends_a_weak_model(neural, task, tmp_path):
    weak = dragoman.train(task.train, "fr", "en", model="word", tune=False)
    weak = weak.with_weights({"distortion": 3})
    sources, targets = zip(*task.test)
    both = dragoman.train_rescorer(weak, neural, task.dev, output=tmp_path / "both")
    loaded = dragoman.load(tmp_path / "both")
    assert loaded.weights == both.weights
    before, after = (dragoman.evaluate(m.translate(sources), targets).bleu for m in (weak, loaded))
    assert after > before + 10
    assert loaded.with_weights({"neural": 0, "words": 0}).translate(sources) == weak.translate(
        sources
    )
    found = loaded.explain(SENTENCE)
    assert (found.text, len(found.steps)) == (TRANSLATION, 7)
    assert loaded.translate(["", "chat " * 300]) == weak.translate(["", "chat " * 300])
    loaded.learn("Le chat voit le loup.", "The tomcat sees the wolf.")
    taught = loaded.with_weights({"neural": 0}).translate("Le chat voit le chien.")
    assert "tomcat" in taught
    assert loaded.translate("Le chat voit le loup.") == "The tomcat sees the wolf."


def test_the_course_report_gains_a_row_and_a_test(train, task):
    def words(pairs):
        return [[line.lower()[:-1].split() for line in side] for side in zip(*pairs)]

    french, english = map(Corpus.from_sentences, words(task.train[:100]))
    sources, targets = words(task.test[:12])
    test = Sentences(sources, [[target] for target in targets], 10)
    material = Material({"e": english}, {}, (english, french), test, test, 3, 1, 1e-6)
    models, compared = (block.rows for block in model_section(material) if hasattr(block, "rows"))
    figures = {row[0]: np.array(row[1:], float) for row in [*models, *compared]}
    difference = figures["Neural"] - figures["Model 1"]
    assert figures["Neural less Model 1"] == pytest.approx(difference, abs=0.002)
    assert figures["p"][0] < 0.01  # one step teaches nothing


def test_the_randomisation_test_is_near_the_exact_one():
    differences = np.random.default_rng(1).normal(0.3, 1, (10, 4))
    signs = np.array(list(itertools.product([1, -1], repeat=10)))
    exact = (abs(signs @ differences) >= abs(differences.sum(axis=0)) - 1e-9).mean(axis=0)
    assert p_values(differences) == pytest.approx(exact, abs=0.04)

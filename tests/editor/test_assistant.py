import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import make_project

import dragoman
from dragoman.formats.tags import TAG
from dragoman.project.assistant import Assistant
from dragoman.project.segment import Segment

PIECES = ["le chien", "dort", "l'", "école", "The", "do", "<b0>", "</b0>", "<br1/>", "%s", "😀"]
MARKS = [" ", " ", "\n", "\u00a0", ".", "«", "3,5", "ß", "İ"]
texts = st.lists(st.sampled_from(PIECES + MARKS)).map("".join)


@pytest.fixture(scope="module", params=["phrase", "word", "hiero"])
def assistant(request, sample, tmp_path_factory):
    translator = dragoman.train(sample["train"], "fr", "en", model=request.param, tune=False)
    files = {"source/a.txt": "Le chien dort."}
    with make_project(tmp_path_factory.mktemp("project"), files, "fr", "en") as project:
        project.confirm(1, "The hound sleeps.")
        yield Assistant(project, translator)


def segment(source):
    return Segment(1, "a.txt", source, None, None, "", "", "", False, 1, frozenset())


def test_it_knows_what_was_confirmed(assistant):
    assert assistant.suggest(segment("Le chien dort.")).text == "The hound sleeps."
    assert assistant.continuation(segment("Le chien dort."), "The ho") == "und sleeps."


@given(source=texts)
def test_any_text_keeps_its_tags_and_has_its_words_in_order(assistant, source):
    found = assistant.suggest(segment(f"Le {source}"))
    assert sorted(TAG.findall(found.text)) == sorted(TAG.findall(source))
    ends = [end for word in found.words for end in word.span]
    assert ends == sorted(ends)
    words = "".join(found.text[slice(*word.span)] for word in found.words)
    assert TAG.sub("", words).split() == "".join(TAG.sub("", found.text).split()).split()


@pytest.mark.parametrize("assistant", ["phrase"], indirect=True)
@given(typed=texts)
def test_any_text_can_be_continued(assistant, typed):
    rest = assistant.continuation(segment("Où est la <b0>gare</b0> ?"), typed)
    assert "station" in rest or typed.strip()
    assert not TAG.search(rest)

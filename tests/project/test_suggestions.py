import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import make_project

from dragoman import DragomanError, Project, load
from dragoman.formats.tags import TAG, without_tags
from dragoman.project.checks import tag_problems
from dragoman.project.segment import Segment
from dragoman.project.tag_placement import TaggedSource, token_spans

NOUNS = {"door": "porte", "house": "maison", "car": "voiture", "table": "table", "key": "clé"}
COLOURS = {"red": "rouge", "blue": "bleue", "green": "verte", "black": "noire"}
PAIRS = [
    (f"The {colour} {noun} is here.", f"La {nom} {couleur} est ici.")
    for noun, nom in NOUNS.items()
    for colour, couleur in COLOURS.items()
] + [*NOUNS.items(), *COLOURS.items()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    page = "<p>The <b>red</b> door is here.</p><p>The blue key is here.</p><p>The green cars</p>"
    files = {"source/a.html": page, "tm/old.tmx": PAIRS, "glossary/g.txt": "car\tauto\n"}
    path = tmp_path_factory.mktemp("project")
    make_project(path, files, "en-US", "fr-CA").close()
    cli("project", "train", path)
    return path


def test_pretranslation_places_tags_and_obeys_the_glossary(folder, cli):
    assert "1 from the memory, 2 by machine" in cli("project", "pretranslate", folder).stderr
    tagged, exact, with_term = Project(folder, read_only=True)
    assert (tagged.draft, tagged.origin) == ("La porte <b0>rouge</b0> est ici.", "machine")
    assert (exact.draft, exact.origin) == ("La clé bleue est ici.", "memory")
    assert "auto" in with_term.draft.split()
    assert not (folder / "omegat/project_save.tmx").exists()
    cli("project", "confirm", folder, 1)
    cli("project", "generate", folder)
    assert "<p>La porte <b>rouge</b> est ici.</p><p>The" in (folder / "target/a.html").read_text()


def test_concordance_marks_aligned_words(folder, cli):
    arguments = ["memory", "concordance", "RED", folder / "tm/old.tmx", "--model", folder / "model"]
    assert "The [red] key is here.\tLa clé [rouge] est ici.\n" in cli(*arguments).stdout
    project = Project(folder, read_only=True)
    [hit] = project.concordance("maison noire", load(project.model_folder), in_target=True)
    assert json.dumps(hit[1:]) == "[[[4, 15]], [[3, 15]]]"


def test_a_model_of_other_languages_is_refused(folder, tmp_path):
    with pytest.raises(DragomanError, match="the model translates en-US to fr-CA"):
        make_project(tmp_path, {"source/a.txt": "Hi."}).pretranslate(load(folder / "model"))


def placed(source, target, links, ignored=frozenset()):
    tagged = TaggedSource(source, ignored)
    here, there = (
        token_spans(text, re.findall(r"\w+|\S", text)) for text in (tagged.plain, target)
    )
    pairs = [(here[i], there[j]) for i, j in links if i < len(here) and j < len(there)]
    return tagged.place(target, pairs)


@pytest.mark.parametrize(
    ("source", "target", "order", "expected"),
    [
        ("<a0>a <i1>b</i1></a0> c", "C B A", [2, 1, 0], "C <a0><i1>B</i1> A</a0>"),
        ("a <t0/>b<t1/> c", "B C A", [2, 0, 1], "<t0/>B<t1/> C A"),
        ("a <x0/>, b", "A, B", [0, 1, 2], "A <x0/>, B"),
        ("a <x0/> b", "A B", [0, 1], "A <x0/> B"),
        ("a<br0>b c.<i1>", "A C B.", [0, 2, 1, 3], "A<br0> C B.<i1>"),
        ("a</b0> b", "A B", [0, 1], "A</b0> B"),
    ],
)
def test_tags_follow_their_words(source, target, order, expected):
    assert placed(source, target, list(enumerate(order))) == expected


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))), st.sampled_from(["", "A B C D, E"])
)
def test_any_links_give_sound_tags_and_the_same_words(links, target):
    source = "</u0>a <a1>b <i2>c</i2></a1><x3/> <b4>d</b4><b5></b5> e <x6/> f<br7>"
    text = placed(source, target, links)
    segment = Segment(1, "", source, None, None, "", "", "", False, 1, frozenset())
    assert (list(tag_problems(segment, text)), len(TAG.findall(text))) == ([], 12)
    assert without_tags(text).replace(" ", "") == target.replace(" ", "")


def test_pretranslation_repairs_matches_and_learns_from_what_is_confirmed(folder, tmp_path):
    files = {
        "source/a.txt": "The red door is here.\n\nThe green gizmo is here.\n\nBlack gizmo",
        "tm/old.tmx": [("The blue door is here.", "Voici donc la porte bleue !")],
        "tm/mt/raw.tmx": [("The red door is there.", "Ici rouge porte.")],
    }
    project, translator = make_project(tmp_path, files, "en-US", "fr-CA"), load(folder / "model")
    project.confirm(2, "La bidule verte est ici.")
    project.pretranslate(translator)
    repaired, _, taught = project
    assert repaired.draft == "Voici donc la porte rouge !"
    assert "bidule" in taught.draft.lower()
    assert translator.lessons == []

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.core.output import write_lines
from dragoman.formats.srx import Rule, RuleSet, conf_lines, srx_lines
from dragoman.project.segmenter import Segmenter

CASES = [
    ("en", "Dr. Miller came at 5 p.m. on Monday.|We met at 6 p.m.|They left."),
    ("en", 'Acme Inc. is big.|He said "Stop."|Then he left.|He works at IBM.|She does not.'),
    (
        "en",
        "<b0>Save it.</b0>|Then quit.|See No. 5, e.g. Mr. J. Doe of the U.S. Army.|I said no.|OK",
    ),
    ("en", "Wait... what?|It costs $3.50!|Really?!|Yes.<br0>|New line"),
    ("de", "Am 3. Oktober kam Dr. Müller.|Er kam.|Sie ging.|Es war im Jahr 2020.|Dann kam er."),
    ("de", "Wir haben z. B. Äpfel bzw. Birnen, d.h. Obst.|„Gut.“|Siehe Nr. 4."),
    ("fr", "M. Roy et Mme. Côté arrivent.|« Bonjour ! »|Ça va ?|« Oui ! » dit-il.|Voir p. 3."),
    ("es", "La Sra. Ruiz vive en EE. UU. desde mayo.|¿Vienes?|¡Sí!|Mira la pág. 12."),
    ("sw", "Habari yako?|Nzuri sana.|Asante."),
    ("hi", "वह आया।|वह गया।"),
]


@pytest.mark.parametrize(("language", "text"), CASES)
def test_sentences(language, text):
    assert Segmenter(language).split(text.replace("|", " ")) == text.split("|")


def test_sentences_without_spaces():
    assert Segmenter("ja").split("来た。「行く？」彼だ。") == ["来た。", "「行く？」", "彼だ。"]


def test_known_segments_keep_their_boundaries():
    text = "New one. Er kam. Sie ging. Acme Inc. is big. Last one. And more."
    spans = Segmenter("en").spans(text, {"Er kam. Sie ging.", "is big."})
    expected = "New one.|Er kam. Sie ging.|Acme Inc.|is big.|Last one.|And more."
    assert "|".join(text[start:end] for start, end in spans) == expected


@given(st.text("aA. \n!»3", max_size=30), st.sets(st.text("aA. ", min_size=1, max_size=4)))
def test_only_spaces_are_left_out(text, known):
    spans = Segmenter("fr").spans(text, known)
    assert "".join("".join(text[a:b] for a, b in spans).split()) == "".join(text.split())


@pytest.mark.parametrize("lines", [srx_lines, conf_lines])
def test_a_projects_own_rules_are_read_as_java_would(tmp_path, lines):
    rules = [Rule(False, r"\Qa.\E;", ""), Rule(True, ";", r"[\s\x{2003}]")]
    write_lines(
        tmp_path / "rules",
        lines([RuleSet("x", "EN.*", rules), RuleSet("y", "DE", [Rule(True, "b", "")])]),
    )
    assert Segmenter("en-US", tmp_path / "rules").split("a.; bb; c;\u00a0d") == [
        "a.; bb;",
        "c;\u00a0d",
    ]
    write_lines(tmp_path / "rules", lines([RuleSet("x", ".*", [Rule(True, "(", "")])]))
    with pytest.raises(DragomanError, match="rules: bad pattern"):
        Segmenter("en", tmp_path / "rules")


def test_omegats_own_rules_cut_as_they_do_there(data):
    rules = data / "omegat/samples/srx/segmentation.srx"
    assert Segmenter("en-US", rules).split("Acme Inc. is big.") == ["Acme Inc.", "is big."]
    for language in ("ca", "cs", "de", "es", "fi", "fr", "it", "ja", "nl", "pl", "ru", "sk", "sv"):
        assert len(Segmenter(language, rules).split("Xyzzy plugh? Frobnitz!")) == 2

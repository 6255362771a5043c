import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.course import preprocess
from dragoman.course.preprocessing import preprocess_lines


@pytest.mark.parametrize(
    ("language", "raw", "expected"),
    [
        ("e", "  Mr. Speaker,\tI  agree. \r\n", "mr. speaker , i agree ."),
        ("e", "Why? So; thus: no!", "why ? so ; thus : no !"),
        ("e", "It costs 3.5 million...", "it costs 3.5 million ..."),
        ("e", 'He said "no."', 'he said " no . "'),
        ("e", "``Yes'' or “no”", "`` yes '' or “ no ”"),
        ("e", "(It is closed.)", "( it is closed . )"),
        (
            "e",
            "(a-b, Lib.) well-known (c (d) e-f)",
            "( a - b , lib. ) well-known ( c ( d ) e - f )",
        ),
        ("e", "(a) b (c-d", "( a ) b ( c-d"),
        ("e", "1+2-3=0<x>-4, Bill C-20", "1 + 2 - 3 = 0 < x > - 4 , bill c-20"),
        ("english", "I'm d'Arcy's, the dogs' l'eau", "i'm d'arcy's , the dogs' l'eau"),
        ("f", "L'eau, j'ai, je t'aime, qu'on", "l' eau , j' ai , je t' aime , qu' on"),
        ("f", "puisqu'on lorsqu'il", "puisqu' on lorsqu' il"),
        ("f", "lorsqu'elle puisqu'ils jusqu'a", "lorsqu'elle puisqu'ils jusqu'a"),
        (
            "f",
            "D'abord, d'accord d'ailleurs d'habitude",
            "d'abord , d'accord d'ailleurs d'habitude",
        ),
        ("f", "d'accorder d'aujourd'hui va-t'en", "d' accorder d' aujourd'hui va-t'en"),
        ("f", "qu'd'abord (l'an)", "qu' d'abord ( l' an )"),
        ("French", "«\u00a0L’e\u0301te\u0301.\u00a0»", "« l' été . »"),
        ("e", "", ""),
    ],
)
def test_rules(language, raw, expected):
    assert preprocess(raw, language) == " ".join(["SENTSTART", *expected.split(), "SENTEND"])


@given(st.lists(st.text("aLdqu1 '’\"`().-,?<\n\u00a0\u2028")), st.sampled_from("ef"))
def test_a_corpus_is_split_as_its_sentences_are_and_loses_nothing(lines, language):
    for line, words in zip(lines, preprocess_lines(lines, language), strict=True):
        assert words == preprocess(line, language).split(" ")[1:-1]
        assert "".join(words) == "".join(line.lower().replace("’", "'").split())


def test_unknown_language():
    with pytest.raises(DragomanError, match="'english' or 'french'"):
        preprocess("a", "de")

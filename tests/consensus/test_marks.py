import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.consensus.marks import is_mark, learn_marks, restyled

CURLY = learn_marks(3 * [(["\"It's\" 'so' -- yes"], "“It’s” “so” — yes")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('("Go!", he said) "now".', "(“Go!”, he said) “now”."),
        ("He said 'don't' -- twice", "He said “don’t” — twice"),
        ("the workers' union of the '90s", "the workers’ union of the ’90s"),
        ("a well-known --option", "a well-known --option"),
        (
            '<a href="x"> `"y"` http://a--b.example "z"',
            '<a href="x"> `"y"` http://a--b.example “z”',
        ),
    ],
)
def test_marks_are_replaced_by_their_role(text, expected):
    assert restyled(text, CURLY) == expected


@pytest.mark.parametrize(
    ("references", "expected"),
    [
        (3 * ["a – b"], {"spaced dash -": "–"}),
        (2 * ["a – b"], {}),
        (3 * ["a – b"] + 2 * ["a - b"], {}),
        (3 * ["a – b"] + 3 * ["a — b"], {}),
        (3 * ["a, b"] + 3 * ["a–b"], {}),
    ],
)
def test_a_replacement_needs_three_sentences_and_a_clear_majority(references, expected):
    assert learn_marks((9 * ["a - b"], reference) for reference in references) == expected


def test_marks_whose_role_cannot_be_told_stay():
    assert learn_marks(9 * [(['他说"好"了'], "他说“好”了")]) == {}


texts = st.text("a \"'“”’-–.<>`", max_size=20)


@given(texts, texts, texts)
def test_only_marks_ever_change(candidate, reference, text):
    marks = learn_marks(3 * [([candidate], reference)])
    assert all(map(is_mark, marks.values()))
    before, after = ([c for c in each if not is_mark(c)] for each in (text, restyled(text, marks)))
    assert before == after

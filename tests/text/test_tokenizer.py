import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import Tokenizer
from dragoman.text.reading import corpus_from_lines
from dragoman.text.tokenizer import is_literal

CASES = [
    ("en", 'Well, (it\'s) "fine"...', 'Well , ( it \'s ) " fine " ...'),
    ("en", "I can't; they've O'Neil's", "I ca n't ; they 've O'Neil 's"),
    (
        "en",
        "Mr. J. Doe, the hon. member, left the U.S.",
        "Mr. J. Doe , the hon. member , left the U.S.",
    ),
    ("en", "$1,000.50 at 10:30, or 5%.", "$ 1,000.50 at 10:30 , or 5 % ."),
    ("en", "(https://a.org/b?c=1), me@a.org.", "( https://a.org/b?c=1 ) , me@a.org ."),
    ("en", "Open notes.txt.", "Open notes.txt ."),
    ("en", "<b>{0}</b>, %s: %(n)d {{x}} ${y}", "<b> {0} </b> , %s : %(n)d {{x}} ${y}"),
    ("fr-CA", "Qu'il l'aime jusqu'à aujourd'hui ?", "Qu' il l' aime jusqu' à aujourd'hui ?"),
    ("fr", "«Viendra-t-il?»", "« Viendra - t - il ? »"),
    ("it", "dell'Italia un'idea", "dell' Italia un' idea"),
    ("de", "z.B. „Straße“ bzw. Weg.", "z.B. „ Straße “ bzw. Weg ."),
    ("zh", "我有3个 iPhone。", "我 有 3 个 iPhone 。"),
    ("th", "น้ำ ดี", "น้ำ ดี"),
    ("hi", "हिन्दी क्\u200dष।", "हिन्दी क्\u200dष ।"),
    ("fa", "می\u200cروم.", "می\u200cروم ."),
    ("", "ok👨\u200d👩\u200d👧!", "ok 👨\u200d👩\u200d👧 !"),
]
TEXT = st.text(st.sampled_from("aAnt's.,-\"(){}%1 é中￭<>@:/") | st.characters(codec="utf-8"))


@pytest.mark.parametrize(("language", "text", "tokens"), CASES)
def test_tokens_and_the_way_back(language, text, tokens):
    tokenizer = Tokenizer(language)
    assert tokenizer.tokenize(text) == tokens.split()
    assert tokenizer.detokenize(tokenizer.tokenize(text, joiners=True)) == text


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000", "  \t"])
def test_typography_makes_no_difference(space):
    fancy = unicodedata.normalize("NFD", f" L’été{space}!{space}")
    assert Tokenizer("fr").tokenize(fancy, joiners=True) == ["L'￭", "été", "!"]


@given(st.sampled_from(["en", "fr", "it", "zh"]), TEXT)
def test_nothing_is_lost_but_spacing(language, text):
    tokenizer, text = Tokenizer(language), text.replace("’", "'")
    tokens = tokenizer.tokenize(text, joiners=True)
    assert tokenizer.detokenize(tokens) == " ".join(unicodedata.normalize("NFC", text).split())
    assert list(tokenizer.corpus(corpus_from_lines([text]), joiners=True)) == [tokens]


def test_literals_are_recognised():
    assert all(map(is_literal, ["{0}", "￭</b>", "%1$s", "www.a.org", "a@b.org"]))
    assert not any(map(is_literal, ["word", "%", "3,5", "U.S."]))


def test_the_commands_keep_every_line(cli):
    text = "L'été, enfin !\n\n(Oui.)\n"
    tokens = cli("tokenize", "--language", "fr", "--joiners", stdin=text).stdout
    assert tokens.startswith("L'￭ été ￭, enfin !\n\n")
    assert cli("detokenize", stdin=tokens).stdout == text

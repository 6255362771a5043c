import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.core import strings
from dragoman.core.strings import normalized


@given(
    st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]), st.text("aé각\u0301\u0323\uff9e ", max_size=60)
)
def test_long_text_is_normalised_as_usual(form, text):
    text = f"{text}x" * 1100
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0301\uff9e"])
def test_a_run_of_marks_is_normalised_in_short_pieces(monkeypatch, marks):
    sizes = []
    monkeypatch.setattr(
        strings.unicodedata, "normalize", lambda _, text: sizes.append(len(text)) or text
    )
    assert normalized("NFKC", marks * 100_000) == marks * 100_000
    assert max(sizes) <= 256

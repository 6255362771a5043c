import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm.lm_reference import corpora, ngram_counts, padded

from dragoman import DragomanError, LanguageModel, NgramCounts
from dragoman.text.corpus import Corpus
from dragoman.text.ngrams import spell


def listed(counts):
    return dict(pair for n in range(1, counts.order + 1) for pair in counts.most_common(n))


@given(corpora, st.integers(1, 9))
def test_levels_are_sorted_and_linked(corpus, order):
    levels, shorter = NgramCounts.from_text(corpus, order).levels, [()]
    for length, level in enumerate(levels, 1):
        ngrams = list(map(tuple, spell(levels[:length], np.arange(len(level.words))).tolist()))
        assert ngrams == sorted(set(ngrams))
        assert [shorter[suffix] for suffix in level.suffixes] == [each[1:] for each in ngrams]
        shorter = ngrams


@given(corpora, st.integers(1, 9))
def test_counts_can_be_inspected_and_given_back(corpus, order):
    expected = ngram_counts(padded(corpus), order)
    for counts in (NgramCounts.from_text(corpus, order), NgramCounts.from_dict(expected)):
        assert listed(counts) == expected
        for ngram in expected:
            for probe in (ngram, ngram[::-1], (*ngram[:-1], "zebra")):
                assert counts[probe] == expected[probe]


def test_every_kind_of_text_counts_alike(tmp_path):
    lines = ["a b", "", "b  a\tc "]
    (tmp_path / "first").write_bytes(b"\xef\xbb\xbfa b\r\n\r\n")
    (tmp_path / "second.gz").write_bytes(gzip.compress(b"b  a\tc "))
    (tmp_path / "whole").write_text("\n".join(lines))
    tokens = [line.split() for line in lines]
    files = [tmp_path / "first", tmp_path / "second.gz"]
    whole = tmp_path / "whole"
    for text in (
        lines,
        iter(lines),
        tokens,
        Corpus.from_sentences(tokens),
        files,
        whole,
        str(whole),
    ):
        assert listed(NgramCounts.from_text(text, 3)) == ngram_counts(padded(tokens), 3)


def test_an_empty_line_is_a_sentence():
    assert NgramCounts.from_text(["a", ""], 2)["<s>", "</s>"] == 1


def test_export(tmp_path):
    NgramCounts.from_text(["é b"] * 120 + ["b"], 2).save(tmp_path / "counts")
    assert sorted((tmp_path / "counts").read_text(encoding="utf-8").splitlines()) == sorted(
        [
            "<s>\t121",
            "</s>\t121",
            "b\t121",
            "é\t120",
            "<s> é\t120",
            "<s> b\t1",
            "é b\t120",
            "b </s>\t121",
        ]
    )


@pytest.mark.parametrize("marker", ["<s>", "</s>", "<unk>"])
def test_markers_in_training_text(tmp_path, marker):
    path = tmp_path / "text"
    path.write_text(f"a\n\n{marker} a b\n")
    with pytest.raises(DragomanError, match=f"text, line 3: {marker} is reserved.*--markers"):
        NgramCounts.from_text(path, 2)
    dropped = NgramCounts.from_text(path, 2, markers="drop")
    assert listed(dropped) == listed(NgramCounts.from_text(["a", "", "a b"], 2))
    counted = NgramCounts.from_text(path, 2, markers="unknown")
    assert (counted["<unk>", "a"], counted["<s>"], counted["</s>"]) == (1, 3, 3)


@pytest.mark.parametrize(
    ("limit", "words", "unknown"),
    [
        ({"max_words": 1}, ["a"], 3),
        ({"vocabulary": ["B"], "lowercase": True}, ["b"], 4),
        ({"min_count": 2}, ["a", "b"], 1),
        ({"vocabulary": {"c", "z", "<s>"}}, ["c", "z"], 5),
    ],
)
def test_limited_vocabulary(limit, words, unknown):
    counts = NgramCounts.from_text(["c b a", "a a b"], 2, **limit)
    assert (counts.vocabulary.words[3:], counts["<unk>"]) == (words, unknown)


def test_characters():
    counts = NgramCounts.from_text([" Ae\u0301\u00a0 b ", ""], 6, characters=True, lowercase=True)
    assert counts.most_common(6) == [(("<s>", "a", "é", "<space>", "b", "</s>"), 1)]


@pytest.mark.parametrize(
    "options",
    [
        {"order": 0},
        {"order": 21},
        {"smoothing": "best"},
        {"delta": 0.5},
        {"smoothing": "add-delta", "delta": 0},
        {"smoothing": "add-delta", "delta": float("nan")},
        {"prune": [1]},
        {"prune": [0, 2, 1]},
        {"markers": "keep"},
        {"max_words": 0},
        {"vocabulary": []},
    ],
)
def test_bad_settings(options):
    with pytest.raises(DragomanError):
        LanguageModel.train(["a b"], **options)


@pytest.mark.parametrize("text", [[], ["", " "]])
def test_no_text(text):
    with pytest.raises(DragomanError, match="no words"):
        LanguageModel.train(text)


@pytest.mark.parametrize("counts", [{}, {(): 1}, {("a",): -1}, {("a",): 0.5}, {("a",): "1"}])
def test_bad_counts(counts):
    with pytest.raises(DragomanError):
        NgramCounts.from_dict(counts)

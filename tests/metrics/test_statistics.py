from collections import Counter

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.ragged import row_of_each_value
from dragoman.metrics.ngrams import count_matches, index_ngrams
from dragoman.metrics.scores import BLEU, CHRF, SENTENCE_BLEU, score_rows
from dragoman.metrics.statistics import Bleu, Chrf
from dragoman.text.corpus import Corpus

tokens = st.lists(st.sampled_from(["a", "b", "ab", "été", "￭a", "😀"]), max_size=9)
some = st.lists(tokens, min_size=1, max_size=3)
PEERS = [
    (Bleu, BLEU, sacrebleu.BLEU(tokenize="none")),
    (Bleu, SENTENCE_BLEU, sacrebleu.BLEU(tokenize="none", effective_order=True)),
    (Chrf, CHRF, sacrebleu.CHRF()),
]


def plain(words):
    return " ".join(words).replace("￭", "")


@pytest.mark.parametrize(("kind", "formula", "peer"), PEERS)
@given(cases=st.lists(st.tuples(some, some), min_size=1, max_size=4))
def test_statistics_and_scores_equal_sacrebleus(kind, formula, peer, cases):
    references = [each for each, _ in cases]
    numbers, hypotheses = zip(*((k, words) for k, (_, each) in enumerate(cases) for words in each))
    ours = kind(references).statistics(Corpus.from_sentences(hypotheses), np.array(numbers))
    theirs = [
        peer._extract_corpus_statistics([plain(words)], [[plain(r)] for r in references[k]])[0]
        for k, words in zip(numbers, hypotheses)
    ]
    assert ours.tolist() == theirs
    expected = [peer._compute_score_from_stats(row).score for row in theirs]
    assert score_rows(formula, ours) == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "_formula", "peer"), PEERS[::2])
def test_corpus_scores_equal_sacrebleus_on_real_text(data, kind, _formula, peer):
    output, *references = (
        list(read_lines(data / f"wmt/wmt21.en-de/{name}.de.gz"))[:300]
        for name in ("hyp.UEdin", "ref.A", "ref.C", "ref.D")
    )
    metric = kind([[line.split() for line in each] for each in zip(*references)])
    rows = metric.statistics(Corpus.from_sentences(map(str.split, output)), np.arange(300))
    assert metric.corpus_score(rows) == pytest.approx(peer.corpus_score(output, references).score)


@given(some)
def test_matches_against_expected_counts(candidates):
    def ngrams(words, n):
        return Counter(zip(*(words[k:] for k in range(n))))

    text, group = Corpus.from_sentences(candidates), np.zeros(len(candidates), np.int64)
    weights = np.array([0.5, 0.3, 0.2])
    index = index_ngrams(text, group, 3)
    each_start = weights[row_of_each_value(text.offsets)].repeat(3)
    expected_counts = np.bincount(index.ids.ravel() + 1, each_start, index.size + 1)[1:]
    matches = count_matches(index, expected_counts.astype(float), text, group)
    for (row, column), found in np.ndenumerate(matches):
        bags = [ngrams(words, column + 1) for words in candidates]
        clipped = [
            min(count, sum(weight * bag[ngram] for weight, bag in zip(weights, bags)))
            for ngram, count in bags[row].items()
        ]
        assert found == pytest.approx(sum(clipped))


@given(st.lists(st.tuples(st.integers(0, 1), st.text("ab", max_size=12))), st.integers(1, 4))
def test_ngrams_are_numbered_as_they_first_occur_in_each_group(lines, order):
    numbers = {}
    expected = [
        [
            numbers.setdefault((group, line[start:end]), len(numbers)) if end <= len(line) else -1
            for end in range(start + 1, start + order + 1)
        ]
        for group, line in lines
        for start in range(len(line))
    ]
    text = Corpus.from_sentences(list(line) for _, line in lines)
    index = index_ngrams(text, np.array([group for group, _ in lines], np.int64), order)
    assert (index.ids.tolist(), index.size) == (expected, len(numbers))


def test_misshapen_references_are_refused():
    for references in ([], [[["a"]], []]):
        with pytest.raises(DragomanError, match="at least one"):
            Bleu(references)
    with pytest.raises(TypeError, match="list of tokens"):
        Bleu([["a", "cat"]])

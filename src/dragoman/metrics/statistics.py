"""The statistics of many hypotheses at once, against tokenised references.

They equal sacreBLEU's for the same tokens. Joiners are ignored.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.types import Array, Floats, Longs
from dragoman.metrics.ngrams import count_matches, highest_counts, index_ngrams, ngram_totals
from dragoman.metrics.scores import BLEU, BLEU_ORDER, CHRF, CHRF_ORDER, score_rows
from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import bare

References = Sequence[Sequence[Sequence[str]]]  # for each sentence, its lists of tokens


def characters(token: str) -> list[str]:
    """What chrF matches of a token."""
    return list("".join(bare(token).split()))


class Metric(ABC):
    """A metric bound to the references of some sentences.

    >>> bleu = Bleu([[["a", "black", "cat", "￭."]]])
    >>> bleu.statistics(Corpus.from_sentences([["a", "cat", "."]]), np.array([0])).tolist()
    [[3.0, 4.0, 3.0, 1.0, 0.0, 0.0, 3.0, 2.0, 1.0, 0.0]]
    """

    name: ClassVar[str]
    formula: ClassVar[int]  # for `metrics.scores`
    width: ClassVar[int]  # of a row of statistics

    def __init__(self, references: References) -> None:
        counts = np.array([len(each) for each in references], np.int64)
        if len(counts) == 0 or not counts.all():
            raise DragomanError("references are missing; give at least one for each sentence")
        first = offsets_from(counts)
        self._text = self._units(Corpus.from_sentences(r for each in references for r in each))
        # (sentences, most references) rows of `_text`; a repeated reference changes no score.
        self._rows = np.minimum(first[:-1, None] + np.arange(counts.max()), first[1:, None] - 1)
        self._lengths = self._text.lengths
        self._index_references(row_of_each_value(first))

    def __len__(self) -> int:
        return len(self._rows)

    def statistics(self, hypotheses: Corpus, sentences: Array) -> Floats:
        """A row for each hypothesis, given the number of the sentence that each translates."""
        if len(sentences) != len(hypotheses):
            raise ValueError("expected one sentence number for each hypothesis")
        units, vocabulary = self._units(hypotheses), self._text.vocabulary
        tokens = vocabulary.encode(units.vocabulary.words).take(units.tokens)
        encoded = Corpus(tokens, units.offsets, vocabulary)
        return self._statistics(encoded, np.ascontiguousarray(sentences, np.int64))

    def corpus_score(self, statistics: Array) -> float:
        """The score of the sum of some rows."""
        total = statistics.sum(axis=0, dtype=np.float64, keepdims=True)
        return float(score_rows(self.formula, total)[0])

    @abstractmethod
    def _units(self, text: Corpus) -> Corpus:
        """The text in the units that are matched."""

    @abstractmethod
    def _index_references(self, sentence_of_each: Longs) -> None: ...

    @abstractmethod
    def _statistics(self, hypotheses: Corpus, sentences: Longs) -> Floats: ...


class Bleu(Metric):
    """Matches any of a sentence's references, and takes the closest length, or the shorter."""

    name, formula, width = "BLEU", BLEU, 2 + 2 * BLEU_ORDER

    def _units(self, text: Corpus) -> Corpus:
        return text.map_words(bare)

    def _index_references(self, sentence_of_each: Longs) -> None:
        self._index = index_ngrams(self._text, sentence_of_each, BLEU_ORDER)
        self._counts = highest_counts(self._index, self._text)

    def _statistics(self, hypotheses: Corpus, sentences: Longs) -> Floats:
        lengths = hypotheses.lengths
        surplus = self._lengths[self._rows[sentences]] - lengths[:, None]
        closest = (2 * np.abs(surplus) + (surplus > 0)).argmin(axis=1)
        reference_lengths = lengths + surplus[np.arange(len(surplus)), closest]
        matches = count_matches(self._index, self._counts, hypotheses, sentences)
        totals = ngram_totals(lengths, BLEU_ORDER)
        return np.column_stack([lengths, reference_lengths, matches, totals])


class Chrf(Metric):
    """Matches characters, spaces aside, against whichever reference scores best."""

    name, formula, width = "chrF", CHRF, 3 * CHRF_ORDER

    def _units(self, text: Corpus) -> Corpus:
        return text.split_words(characters)

    def _index_references(self, sentence_of_each: Longs) -> None:
        self._index = index_ngrams(self._text, np.arange(len(self._text)), CHRF_ORDER)
        self._counts = highest_counts(self._index, self._text)

    def _statistics(self, hypotheses: Corpus, sentences: Longs) -> Floats:
        best, *others = (self._against(hypotheses, rows[sentences]) for rows in self._rows.T)
        for other in others:
            better = score_rows(CHRF, other) > score_rows(CHRF, best)
            best[better] = other[better]
        return best

    def _against(self, hypotheses: Corpus, references: Longs) -> Floats:
        in_reference = ngram_totals(self._lengths[references], CHRF_ORDER)
        # sacreBLEU leaves out the orders that the reference is too short for.
        in_hypothesis = ngram_totals(hypotheses.lengths, CHRF_ORDER) * (in_reference > 0)
        matches = count_matches(self._index, self._counts, hypotheses, references)
        return np.stack([in_hypothesis, in_reference, matches], axis=2).reshape(-1, self.width)


METRICS: dict[str, type[Metric]] = {"bleu": Bleu, "chrf": Chrf}

"""The expected BLEU or chrF of listed candidates: pair by pair, or against expected counts."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dragoman.consensus.evidence import Evidence
from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Floats, Ids, Longs
from dragoman.metrics.ngrams import NgramIndex, count_matches, index_ngrams, ngram_totals
from dragoman.metrics.scores import BLEU_ORDER, CHRF, CHRF_ORDER, SENTENCE_BLEU, score
from dragoman.metrics.statistics import characters
from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import bare

MAX_SCALE = 1e6


class Utility(NamedTuple):
    formula: int  # for `metrics.scores`
    order: int

    def units(self, token: str) -> list[str]:
        """What is matched of a token."""
        return characters(token) if self.formula == CHRF else [bare(token)]


UTILITIES = {"bleu": Utility(SENTENCE_BLEU, BLEU_ORDER), "chrf": Utility(CHRF, CHRF_ORDER)}


def named_utility(name: str) -> Utility:
    if name not in UTILITIES:
        raise DragomanError(f"no utility {name!r}; choose from {', '.join(UTILITIES)}")
    return UTILITIES[name]


class Ngrams(NamedTuple):
    """The n-grams of some candidates."""

    offsets: Longs  # (candidates + 1,) into the tokens
    ids: Ids  # (tokens, order) of those that start at each token; past the end, one of no n-gram
    repeats: Ids  # (tokens, order) the times that each came earlier in its candidate


class Candidates:
    """Lists of candidates, one for each sentence, already in the utility's units."""

    def __init__(self, text: Corpus, first: Longs, utility: Utility) -> None:
        self.first, self.utility = first, utility
        self.sentences = row_of_each_value(first)
        self.index = index = index_ngrams(text, self.sentences, utility.order)
        self.size = index.size + 1  # the last count stays zero, and MISSING points at it
        self.ngrams = Ngrams(text.offsets, index.ids, np.empty_like(index.ids))
        _number_repeats(self.ngrams, np.zeros(self.size, np.int64))

    @cached_property
    def totals(self) -> Floats:
        """(candidates, order) the number of n-grams in each."""
        return ngram_totals(np.diff(self.ngrams.offsets), self.utility.order).astype(np.float64)

    def matches(self, probabilities: Floats) -> Floats:
        """(candidates, order) clipped matches with the counts expected of each one's list."""
        matches = np.empty_like(self.totals)
        _match_expected(self.ngrams, probabilities, np.zeros(self.size), matches)
        return matches

    def consensus(self, probabilities: Floats) -> Floats:
        """Each one's utility against expected counts (DeNero et al. 2009), in linear time."""
        expected = np.add.reduceat(self.totals * probabilities[:, None], self.first[:-1])
        matches = self.matches(probabilities)
        return _utilities(self.utility, matches, self.totals, expected[self.sentences])

    def pairwise(self, probabilities: Floats, references: Longs | None = None) -> Floats:
        """Each one's expected utility, with every one of its list as the reference in turn.

        Given some `references`, it is their part of that sum.
        """
        gains, counts = np.zeros(len(probabilities)), np.zeros(self.size)
        rows = np.arange(len(gains)) if references is None else references
        sentences = self.sentences[rows]
        pairs = np.column_stack([rows, self.first[sentences], self.first[sentences + 1]])
        scratch = _Scratch(counts, np.empty(self.utility.order), np.empty(3 * CHRF_ORDER))
        formula = self.utility.formula
        _add_pairs(formula, self.ngrams, self.totals, pairs, probabilities, scratch, gains)
        return gains


def forest_consensus(evidence: Evidence, text: Corpus, first: Longs, utility: Utility) -> Floats:
    """The utility of candidates against the expected counts of their whole forests."""
    sentences = row_of_each_value(first)
    no_text = np.empty((0, utility.order), np.int32)
    index = NgramIndex(evidence.occurrences.table, no_text, len(evidence.counts))
    matches = count_matches(index, evidence.counts, text, sentences)
    totals = ngram_totals(text.lengths, utility.order).astype(np.float64)
    return _utilities(utility, matches, totals, evidence.totals[sentences])


def _utilities(utility: Utility, matches: Floats, totals: Floats, expected: Floats) -> Floats:
    gains = np.empty(len(matches))
    _score_each(utility.formula, matches, totals, expected, np.empty(3 * CHRF_ORDER), gains)
    return gains


class _Scratch(NamedTuple):
    counts: Floats  # of each n-gram; zero between uses
    matches: Floats
    statistics: Floats


@kernel
def _number_repeats(ngrams: Ngrams, tallies: Longs) -> None:
    """Each candidate counts on from its own offset, which no earlier tally has passed."""
    for candidate in range(len(ngrams.offsets) - 1):
        start = ngrams.offsets[candidate]
        for token in range(start, ngrams.offsets[candidate + 1]):
            for n in range(ngrams.ids.shape[1]):
                tally = max(tallies[ngrams.ids[token, n]], start)
                ngrams.repeats[token, n], tallies[ngrams.ids[token, n]] = tally - start, tally + 1


@kernel(inline=True)
def _add_counts(ngrams: Ngrams, candidate: int, weight: float, counts: Floats) -> None:
    for token in range(ngrams.offsets[candidate], ngrams.offsets[candidate + 1]):
        for n in range(ngrams.ids.shape[1]):
            counts[ngrams.ids[token, n]] += weight
    counts[-1] = 0.0


@kernel(inline=True)
def _match(ngrams: Ngrams, candidate: int, counts: Floats, matches: Floats) -> None:
    for n in range(len(matches)):
        total = 0.0
        for token in range(ngrams.offsets[candidate], ngrams.offsets[candidate + 1]):
            total += min(1.0, max(0.0, counts[ngrams.ids[token, n]] - ngrams.repeats[token, n]))
        matches[n] = total


@kernel(inner=True)
def _utility(formula: int, matches: Floats, own: Floats, other: Floats, row: Floats) -> float:
    """From the matches, and the numbers of n-grams in the candidate and in the reference."""
    row[0], row[1] = own[0], other[0]
    for n in range(len(matches)):
        if formula == CHRF:
            row[3 * n], row[3 * n + 1], row[3 * n + 2] = own[n], other[n], matches[n]
        else:
            row[2 + n], row[2 + BLEU_ORDER + n] = matches[n], own[n]
    return score(formula, row)


@kernel
def _score_each(
    formula: int, matches: Floats, totals: Floats, expected: Floats, row: Floats, gains: Floats
) -> None:
    for one in range(len(gains)):
        gains[one] = _utility(formula, matches[one], totals[one], expected[one], row)


@kernel
def _match_expected(ngrams: Ngrams, probabilities: Floats, counts: Floats, matches: Floats) -> None:
    for candidate in range(len(matches)):
        _add_counts(ngrams, candidate, probabilities[candidate], counts)
    for candidate in range(len(matches)):
        _match(ngrams, candidate, counts, matches[candidate])


@kernel
def _add_pairs(
    formula: int,
    ngrams: Ngrams,
    totals: Floats,
    pairs: Longs,  # (references, 3) a reference, and the range of its candidates
    probabilities: Floats,
    scratch: _Scratch,
    gains: Floats,
) -> None:
    counts, matches, row = scratch
    for index in range(len(pairs)):
        reference = pairs[index, 0]
        _add_counts(ngrams, reference, 1.0, counts)
        for candidate in range(pairs[index, 1], pairs[index, 2]):
            _match(ngrams, candidate, counts, matches)
            utility = _utility(formula, matches, totals[candidate], totals[reference], row)
            gains[candidate] += probabilities[reference] * utility
        _add_counts(ngrams, reference, -1.0, counts)


def check_scale(scale: float) -> None:
    if not 0 <= scale <= MAX_SCALE:
        raise DragomanError(f"the scale is {scale}; choose from 0 to {MAX_SCALE:,.0f}")


def softmax(scores: Floats, first: Longs) -> Floats:
    """Probabilities that follow exp(score) within each list. No list may be empty."""
    sizes = np.diff(first)
    weights = np.exp(scores - np.maximum.reduceat(scores, first[:-1]).repeat(sizes))
    return weights / np.add.reduceat(weights, first[:-1]).repeat(sizes)

"""From counts to back-off tables, in the terms of Chen and Goodman (1998).

A smoother says how much of its count each n-gram keeps, out of what total for its context. The
rest of the total, with the counts of pruned n-grams, is shared out by the next shorter context;
below the unigrams is the uniform distribution over every word but `<s>`.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Floats, Singles
from dragoman.lm.automaton import Table
from dragoman.lm.counts import NgramCounts
from dragoman.lm.query import BEGIN_WORD
from dragoman.lm.settings import Smoothing, choose
from dragoman.text.ngrams import Level

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)  # of the counts 0, 1, 2, and 3 or more
_KATZ_RELIABLE_COUNT = 5  # larger counts are not discounted
_NO_MASS = 1e-12  # what rounding can leave of a sum that should be one

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Smoother:
    """A way of smoothing, checked before any text is read."""

    smoothing: str = Smoothing.KNESER_NEY
    delta: float | None = None
    prune: Sequence[int] = ()
    vocabulary_size: int | None = None
    warn: bool = True

    def __post_init__(self) -> None:
        smoothing = choose(Smoothing, self.smoothing)
        if self.delta is not None and smoothing != Smoothing.ADD_DELTA:
            raise DragomanError(f"{smoothing} has no delta; add --smoothing add-delta")
        if self.delta is not None and not 1e-12 <= self.delta <= 1e12:
            raise DragomanError(f"delta is {self.delta}; choose a positive number, such as 0.1")
        if self.vocabulary_size is not None and self.vocabulary_size < 1:
            raise DragomanError("the vocabulary size must be at least 1")
        if self.prune and (self.prune[0] != 0 or list(self.prune) != sorted(self.prune)):
            raise DragomanError(
                "pruning takes a count for each order, starting with 0 and never falling, "
                "such as 0,0,1; to drop rare words, use --min-count"
            )

    def estimate(self, counts: NgramCounts, threads: int | None = None) -> list[Table]:
        """A table for each order, from the unigrams up."""
        outcomes = self.vocabulary_size or len(counts.vocabulary) - 1
        prior = (self.delta or 1.0) * outcomes
        smoothing = choose(Smoothing, self.smoothing)
        combine = _back_off if smoothing == Smoothing.GOOD_TURING else _interpolate

        def discount(length: int) -> _Shares:
            return _shares(
                _Order(counts, length, prior, self._survivors(counts, length)), smoothing
            )

        tables, fell_back = [], []
        probabilities = np.array([1 / outcomes])
        lengths = range(1, counts.order + 1)
        for length, shares in zip(lengths, parallel_map(discount, lengths, threads)):
            level = counts.levels[length - 1]
            probabilities, weights = combine(shares, level, probabilities.take(level.suffixes))
            tables.append(Table(level, logarithm(probabilities), logarithm(weights)))
            if shares.fell_back and len(level.words):
                fell_back.append(str(length))
        tables[0].logps[BEGIN_WORD] = -math.inf
        if fell_back and self.warn:
            log.warning(
                "The counts do not determine %s discounts at order %s, as is usual for small, "
                "repetitive or character text; using 0.5, 1 and 1.5.",
                smoothing.title(),
                ", ".join(fell_back),
            )
        return self._pruned(tables, counts) if any(self.prune) else tables

    def _survivors(self, counts: NgramCounts, length: int) -> Flags | None:
        """Which n-grams outlast pruning; None if all do."""
        threshold = self.prune[min(length, len(self.prune)) - 1] if self.prune else 0
        return counts.counts[length - 1] > threshold if threshold else None

    def _pruned(self, tables: list[Table], counts: NgramCounts) -> list[Table]:
        kept = [np.ones(1, np.bool_)]
        for length, table in enumerate(tables, 1):
            survivors = self._survivors(counts, length)
            kept.append(np.ones(len(table.logps), np.bool_) if survivors is None else survivors)
        for length in range(len(tables), 1, -1):  # given counts may be rarer than their extensions
            level = tables[length - 1].level
            kept[length - 1][level.contexts[kept[length]]] = True
            kept[length - 1][level.suffixes[kept[length]]] = True
        pruned = []
        for (level, logps, backoffs), shorter, ngrams in zip(tables, kept, kept[1:]):
            index = np.cumsum(shorter, dtype=np.int32) - np.int32(1)
            contexts, words, suffixes = (column[ngrams] for column in level)
            renumbered = Level(index[contexts], words, index[suffixes])
            pruned.append(Table(renumbered, logps[ngrams], backoffs[shorter]))
        return pruned


class _Order(NamedTuple):
    """The n-grams of one length, as a smoother sees them."""

    source: NgramCounts
    length: int
    prior: float  # delta times the size of the vocabulary
    survivors: Flags | None

    def counts(self) -> Array:
        return self.predictable(self.source.counts[self.length - 1])

    def predictable(self, counts: Array) -> Array:
        """Without the count of `<s>`, which follows nothing."""
        return counts if self.length > 1 else counts * (np.arange(len(counts)) != BEGIN_WORD)

    def sum_by_context(self, values: Array) -> Floats:
        contexts = len(self.source.counts[self.length - 2]) if self.length > 1 else 1
        sums = np.bincount(self.source.levels[self.length - 1].contexts, values, contexts)
        return sums.astype(np.float64, copy=False)


class _Discounted(NamedTuple):
    kept: Array  # (n-grams,)
    totals: Floats  # (contexts,)
    fell_back: bool = False


class _Shares(NamedTuple):
    own: Floats  # (n-grams,) probability that each keeps
    spare: Floats  # (contexts,) probability left for the shorter context to share out
    fell_back: bool


def _maximum_likelihood(order: _Order) -> _Discounted:
    counts = order.counts()
    return _Discounted(counts, order.sum_by_context(counts))


def _add_delta(order: _Order) -> _Discounted:
    """(c(h w) + δ) / (c(h) + δV). Shorter contexts are uniform, unless `<s>` cut them short."""
    counts = order.counts()
    if order.length < order.source.order:
        first_words = order.source.levels[0].words
        for level in order.source.levels[1 : order.length]:
            first_words = first_words.take(level.contexts)
        counts = counts * (first_words == BEGIN_WORD)
    return _Discounted(counts, order.sum_by_context(counts) + order.prior)


def _witten_bell(order: _Order) -> _Discounted:
    """A context sets aside one count for each distinct word that follows it."""
    counts = order.counts()
    return _Discounted(counts, order.sum_by_context(counts + (counts > 0)))


def _good_turing(order: _Order) -> _Discounted:
    """Katz (1987): a count r up to k becomes (r* - r A) / (1 - A), with A = (k+1) n[k+1] / n[1]."""
    counts = order.counts()
    n = _counts_of_counts(counts, _KATZ_RELIABLE_COUNT + 1)
    discounts, fell_back = np.array(FALLBACK_DISCOUNTS), True
    for k in range(_KATZ_RELIABLE_COUNT, 1, -1):
        r = np.arange(1, k + 1)
        if n[r].all() and (a := (k + 1) * n[k + 1] / n[1]) < 1:
            adjusted = ((r + 1) * n[r + 1] / n[r] - r * a) / (1 - a)
            if ((adjusted > 0) & (adjusted < r)).all():
                discounts, fell_back = np.array([0, *(r - adjusted), 0]), False
                break
    taken = discounts.take(counts, mode="clip")
    # A context with only undiscounted counts would rule out every other word: it gets one more.
    totals = order.sum_by_context(counts) + (order.sum_by_context(taken) == 0)
    return _Discounted(counts - taken, totals, fell_back)


def _kneser_ney(order: _Order) -> _Discounted:
    """Below the top order, an n-gram counts once for each distinct word before it, if any."""
    counts = order.counts()
    if order.length < order.source.order:
        longer = order.source.levels[order.length]
        continuations = order.predictable(np.bincount(longer.suffixes, minlength=len(counts)))
        counts = np.where(continuations > 0, continuations, counts)
    n, r = _counts_of_counts(counts, 4), np.arange(1, 4)
    discounts, fell_back = np.array(FALLBACK_DISCOUNTS), True
    if n[r].all():
        estimated = r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r]
        if (estimated > 0).all():
            discounts, fell_back = np.array([0, *estimated]), False
    kept = counts - discounts.take(counts, mode="clip")
    return _Discounted(kept, order.sum_by_context(counts), fell_back)


_DISCOUNTERS: dict[Smoothing, Callable[[_Order], _Discounted]] = {
    Smoothing.KNESER_NEY: _kneser_ney,
    Smoothing.WITTEN_BELL: _witten_bell,
    Smoothing.GOOD_TURING: _good_turing,
    Smoothing.ADD_DELTA: _add_delta,
    Smoothing.MAXIMUM_LIKELIHOOD: _maximum_likelihood,
}


def _counts_of_counts(counts: Array, largest: int) -> Array:
    return np.array([np.count_nonzero(counts == count) for count in range(largest + 1)])


def _shares(order: _Order, smoothing: Smoothing) -> _Shares:
    kept, totals, fell_back = _DISCOUNTERS[smoothing](order)
    if order.survivors is not None:
        kept = kept * order.survivors
    totals[totals == 0] = 1  # an unseen context leaves everything to the shorter one
    own = kept / totals.take(order.source.levels[order.length - 1].contexts)
    return _Shares(own, 1 - order.sum_by_context(kept) / totals, fell_back)


def _interpolate(shares: _Shares, level: Level, shorter: Floats) -> tuple[Floats, Floats]:
    """Every word gets some of the spare probability. Returns probabilities and back-off weights."""
    shorter *= shares.spare.take(level.contexts)
    shorter += shares.own
    return shorter, shares.spare


def _back_off(shares: _Shares, level: Level, shorter: Floats) -> tuple[Floats, Floats]:
    """Only unseen words get the spare probability; where there are none, the seen ones do."""
    seen = shares.own > 0
    unseen_mass = 1 - np.bincount(level.contexts, shorter * seen, len(shares.spare))
    has_unseen = unseen_mass > _NO_MASS
    weights = shares.spare / np.where(has_unseen, unseen_mass, 1)
    takes_spare = ~(seen & has_unseen.take(level.contexts))
    return shares.own + takes_spare * weights.take(level.contexts) * shorter, weights


def logarithm(values: Floats) -> Singles:
    with np.errstate(divide="ignore"):
        return np.log(values.astype(np.float32))

"""From counts to back-off tables, in the terms of Chen and Goodman (1998).

A smoother says how much of its count each n-gram keeps, out of what total for its context. The
rest of the total, with the counts of pruned n-grams, is shared out by the next shorter context;
below the unigrams is the uniform distribution over every word but `<s>`.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import sum_by
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Floats, Ids, Longs, Singles
from dragoman.lm.automaton import Table
from dragoman.lm.query import BEGIN_WORD
from dragoman.lm.settings import Smoothing, choose
from dragoman.text.ngrams import Level

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)  # of the counts 0, 1, 2, and 3 or more
_KATZ_RELIABLE_COUNT = 5  # larger counts are not discounted
_NO_MASS = 1e-12  # what rounding can leave of a sum that should be one

log = logging.getLogger(__name__)


class Layer(NamedTuple):
    """N-grams of one length: all of them, or all that have certain contexts."""

    length: int
    level: Level
    counts: Longs  # (n-grams,)
    context_suffixes: Ids  # (contexts,) index of all but the first word, among shorter contexts
    opening: tuple[int, int]  # the range of the n-grams that start with `<s>`
    longer_suffixes: Ids | None  # those of the next layer; None at the model's order

    def sum_by_context(self, values: Array) -> Floats:
        return sum_by(self.level.contexts, values, len(self.context_suffixes))


class Discounts(NamedTuple):
    """What smoothing one layer needs to know of all the others."""

    taken: Floats  # off each count from 0 up; the last, off any larger one
    prior: float  # delta times the size of the vocabulary
    fell_back: bool


class Shares(NamedTuple):
    own: Floats  # (n-grams,) probability that each keeps
    spare: Floats  # (contexts,) probability left for the shorter context to share out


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

    def estimate(self, layers: Sequence[Layer], threads: int | None = None) -> list[Table]:
        """A table for each layer, given whole from the unigrams up."""
        words = len(layers[0].counts)

        def share_out(layer: Layer) -> tuple[Discounts, Shares]:
            counts = self.adjusted(layer)
            discounts = self.discounts(self.counts_of_counts(counts), words)
            return discounts, self.shares(layer, counts, discounts)

        tables, all_discounts, probabilities = [], [], self.uniform(words)
        for layer, (discounts, shares) in zip(layers, parallel_map(share_out, layers, threads)):
            probabilities, table = self.combine(layer, shares, probabilities)
            tables.append(table)
            all_discounts.append(discounts)
        self.report(all_discounts)
        return self._pruned(tables, layers) if any(self.prune) else tables

    def adjusted(self, layer: Layer, continuations: Longs | None = None) -> Longs:
        """The counts to smooth, given how many words precede each n-gram if the layer cannot tell.

        Below the top order, Kneser-Ney counts an n-gram once for each distinct word before it, if
        any; and add-delta's contexts are uniform, unless `<s>` cut them short.
        """
        counts, longer = layer.counts, layer.longer_suffixes
        if longer is not None and self.smoothing == Smoothing.KNESER_NEY:
            if continuations is None:
                continuations = np.bincount(longer, minlength=len(counts))
            counts = np.where(continuations > 0, continuations, counts)
        if longer is not None and self.smoothing == Smoothing.ADD_DELTA:
            counts, opening = np.zeros_like(counts), slice(*layer.opening)
            counts[opening] = layer.counts[opening]
        if layer.length == 1:  # `<s>` follows nothing
            counts = counts * (np.arange(len(counts)) != BEGIN_WORD)
        return counts

    def counts_of_counts(self, counts: Longs) -> Longs:
        """How many n-grams there are, and then how many have each count from 1 up to a few."""
        largest = _KATZ_RELIABLE_COUNT + 1 if self.smoothing == Smoothing.GOOD_TURING else 4
        found = (np.count_nonzero(counts == count) for count in range(1, largest + 1))
        return np.array([len(counts), *found])

    def discounts(self, counts_of_counts: Longs, words: int) -> Discounts:
        taken: Floats | None = np.zeros(1)
        if self.smoothing == Smoothing.KNESER_NEY:
            taken = _kneser_ney(counts_of_counts)
        elif self.smoothing == Smoothing.GOOD_TURING:
            taken = _good_turing(counts_of_counts)
        prior = (self.delta or 1.0) * self._outcomes(words)
        if taken is None:
            return Discounts(np.array(FALLBACK_DISCOUNTS), prior, counts_of_counts[0] > 0)
        return Discounts(taken, prior, False)

    def report(self, discounts: Sequence[Discounts]) -> None:
        orders = [str(length) for length, each in enumerate(discounts, 1) if each.fell_back]
        if orders and self.warn:
            log.warning(
                "The counts do not determine %s discounts at order %s, as is usual for small, "
                "repetitive or character text; using 0.5, 1 and 1.5.",
                self.smoothing.title(),
                ", ".join(orders),
            )

    def shares(self, layer: Layer, counts: Longs, discounts: Discounts) -> Shares:
        """Of adjusted counts."""
        totals, taken = layer.sum_by_context(counts), discounts.taken.take(counts, mode="clip")
        if self.smoothing == Smoothing.ADD_DELTA:  # (c(h w) + δ) / (c(h) + δV)
            totals += discounts.prior
        elif self.smoothing == Smoothing.WITTEN_BELL:  # one more for each distinct next word
            totals += layer.sum_by_context(counts > 0)
        elif self.smoothing == Smoothing.GOOD_TURING:  # else it would rule out every other word
            totals += layer.sum_by_context(taken) == 0
        kept = np.subtract(counts, taken, out=taken)
        if threshold := self.threshold(layer.length):
            kept *= layer.counts > threshold
        totals[totals == 0] = 1  # an unseen context leaves everything to the shorter one
        spare = 1 - layer.sum_by_context(kept) / totals
        kept /= totals.take(layer.level.contexts)
        return Shares(kept, spare)

    def uniform(self, words: int) -> Floats:
        """The probability of the suffix of every unigram."""
        return np.array([1 / self._outcomes(words)])

    def combine(self, layer: Layer, shares: Shares, shorter: Floats) -> tuple[Floats, Table]:
        """The probabilities and the unpruned table of a layer, given those one layer down."""
        combine = _back_off if self.smoothing == Smoothing.GOOD_TURING else _interpolate
        probabilities, weights = combine(shares, layer.level, shorter.take(layer.level.suffixes))
        table = Table(layer.level, logarithm(probabilities), logarithm(weights))
        if layer.length == 1:
            table.logps[BEGIN_WORD] = -math.inf
        return probabilities, table

    def threshold(self, length: int) -> int:
        """The largest count at which n-grams are pruned; 0 if none is."""
        return self.prune[min(length, len(self.prune)) - 1] if self.prune else 0

    def _outcomes(self, words: int) -> int:
        return self.vocabulary_size or words - 1

    def _pruned(self, tables: list[Table], layers: Sequence[Layer]) -> list[Table]:
        kept: list[Flags] = [np.ones(1, np.bool_)]
        kept += [layer.counts > (self.threshold(layer.length) or -1) for layer in layers]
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


def _good_turing(n: Longs) -> Floats | None:
    """Katz (1987): a count r up to k becomes (r* - r A) / (1 - A), with A = (k+1) n[k+1] / n[1]."""
    for k in range(_KATZ_RELIABLE_COUNT, 1, -1):
        r = np.arange(1, k + 1)
        if n[r].all() and (a := (k + 1) * n[k + 1] / n[1]) < 1:
            adjusted = ((r + 1) * n[r + 1] / n[r] - r * a) / (1 - a)
            if ((adjusted > 0) & (adjusted < r)).all():
                return np.array([0, *(r - adjusted), 0])
    return None


def _kneser_ney(n: Longs) -> Floats | None:
    r = np.arange(1, 4)
    if not n[r].all():
        return None
    discounts = r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r]
    return np.array([0, *discounts]) if (discounts > 0).all() else None


def _interpolate(shares: Shares, level: Level, shorter: Floats) -> tuple[Floats, Floats]:
    """Every word gets some of the spare probability. Returns probabilities and back-off weights."""
    shorter *= shares.spare.take(level.contexts)
    shorter += shares.own
    return shorter, shares.spare


def _back_off(shares: Shares, level: Level, shorter: Floats) -> tuple[Floats, Floats]:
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

"""From expected counts to word translation probabilities.

The pooled estimator, for a given word e and a generated word f with prefixes E and F, is

    t(f | e) = 1/2 v(e, f) / (c(e) + a)  +  1/2 v(E, F) / (c(E) + a) p(f | F)
               + s likeness(e, f)^2 / (frequency(e) + a)  +  (b / (c(e) + a) + r) p(f)

The evidence v is a count less most of what one cell typically adds to it: c - 0.9 sum(q^2) / c
over the cells' posteriors q. So a link can hardly vote for itself, as in leave-one-out training,
and rare words stop collecting whatever is unexplained in their sentence.
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.settings import Training
from dragoman.align.spelling import MOST_ALIKE
from dragoman.align.words import Side, Words
from dragoman.core.compile import kernel
from dragoman.core.keys import pack_keys, sum_by_key, unpack_keys
from dragoman.core.types import Array, Bytes, Floats, Ids, Longs, Singles

SUM, SQUARES = 0, 1  # the columns of counts
WORD, PREFIX = 0, 1  # the rows of evidence
LEAST_PROBABILITY = 1e-12
DIRICHLET = 0.01  # the prior of variational Bayes

_NEXT_TO_NOTHING = 1e-30
_MOST_PROBABILITY = np.float32(10)  # beyond the formula's reach; keeps a damaged model finite
_LEFT_OUT = 0.9
_SEARCH_COST = 16  # finding one key takes as long as laying out this many
_SMOOTHING, _SPELLING, _UNSEEN, _RANDOM = 0.5, 1.5, 0.5, 0.003  # a, s, b and r above


def new_counts(rows: int, training: Training) -> Array:
    """Eight bytes a row: a sum and a sum of squares for the pooled estimator, or a finer sum."""
    if training.estimator == "pooled":
        return np.zeros((rows, 2), np.float32)
    return np.zeros((rows, 1))


class Totals(NamedTuple):
    """The denominators of one direction. Each has a last element, 0, for unknown words."""

    words: Singles  # (given words + 1,)
    prefixes: Singles  # (given prefixes + 1,)


class Lexicon(NamedTuple):
    """The evidence worth keeping, under sorted keys: source id << 32 | target id."""

    word_keys: Longs
    word_counts: Singles
    word_evidence: Singles
    prefix_keys: Longs
    prefix_evidence: Singles

    @classmethod
    def of(
        cls, keys: Longs, counts: Array, prefix_of: tuple[Ids, Ids], training: Training
    ) -> "Lexicon":
        """Weigh counts, which must include all those of each source prefix among them."""
        sums = counts[:, SUM].astype(np.float32)
        if training.estimator == "pooled":
            prefixes = (of_side[ids] for of_side, ids in zip(prefix_of, unpack_keys(keys)))
            prefix_keys, pooled = sum_by_key(pack_keys(*prefixes), counts)
            return cls(keys, sums, _leave_one_out(counts), prefix_keys, _leave_one_out(pooled))
        evidence = sums
        if training.estimator == "bayes":
            weights = _exp_digamma(counts[:, SUM] + DIRICHLET)
            evidence = (weights * (weights > _NEXT_TO_NOTHING)).astype(np.float32)
        return cls(keys, sums, evidence, np.empty(0, np.int64), np.empty(0, np.float32))

    def trimmed(self) -> "Lexicon":
        """Without the words that have no evidence."""
        kept = self.word_evidence != 0
        if kept.all():
            return self
        words = self.word_keys[kept], self.word_counts[kept], self.word_evidence[kept]
        return Lexicon(*words, self.prefix_keys, self.prefix_evidence)

    def totals(self, given: int, side: Side, training: Training) -> Totals:
        """For the direction that is given this side."""
        sums, entries = np.zeros((2, len(side.vocabulary)))
        _add_up(self.word_keys, 32 * (1 - given), self.word_counts, sums, entries)
        if training.estimator == "bayes":
            sums = _exp_digamma(sums + DIRICHLET * entries.clip(1))
        both = sums, np.bincount(side.prefix_of, sums)
        return Totals(*(np.append(values, 0).astype(np.float32) for values in both))

    def evidence_for(self, entries: tuple[Ids, Ids], words: tuple[Words, Words]) -> Singles:
        """The (2, entries) evidence for the words of a text."""
        source, target = words
        evidence = np.zeros((2, len(entries[0])), np.float32)
        for keys, values, ids, row in (
            (self.word_keys, self.word_evidence, (source.ids, target.ids), WORD),
            (self.prefix_keys, self.prefix_evidence, (source.prefixes, target.prefixes), PREFIX),
        ):
            if len(keys):
                spread = np.zeros(ids[1].max(initial=0) + 3, np.float32)
                _join((keys, values), entries, ids, spread, evidence[row])
        return evidence


def _leave_one_out(counts: Singles) -> Singles:
    return counts[:, SUM] - np.float32(_LEFT_OUT) * counts[:, SQUARES] / counts[:, SUM]


def _exp_digamma(values: Floats) -> Floats:
    """By the asymptotic series, after six steps of the recurrence."""
    large = values + 6
    series = np.log(large) - 1 / (2 * large) - 1 / (12 * large**2) + 1 / (120 * large**4)
    return np.exp(series - sum(1 / (values + step) for step in range(6)))


@kernel
def _add_up(keys: Longs, shift: int, counts: Singles, sums: Floats, entries: Floats) -> None:
    """A run of one word is summed in a register, so that no addition waits for a store."""
    entry = 0
    while entry < len(keys):
        first, word = entry, np.uint32(keys[entry] >> shift)
        total = sums[word]
        while entry < len(keys) and np.uint32(keys[np.uint64(entry)] >> shift) == word:
            total += counts[np.uint64(entry)]
            entry += 1
        sums[word] = total
        entries[word] += entry - first


@kernel(inner=True)
def _gallop(keys: Longs, key: int, start: int) -> int:
    """The first slot whose key is no less than this one. It is quick if just after `start`."""
    low, step = start - 1 if start and keys[start - 1] < key else -1, 1
    while low + step < len(keys) and keys[np.uint64(low + step)] < key:
        low, step = low + step, 2 * step
    high = min(low + step, len(keys))
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if keys[np.uint64(middle)] < key else (low, middle)
    return high


@kernel
def _join(
    known: tuple[Longs, Singles],
    entries: tuple[Ids, Ids],
    ids: tuple[Ids, Ids],
    spread: Singles,
    found: Singles,
) -> None:
    """Find the value of each entry whose two ids make a known key, a source word at a time.

    The word's values are laid out by target id in `spread`, unless they far outnumber its entries.
    Its last two elements stand for the ids beyond any in use, and for the unknown word.
    """
    (keys, values), (sources, targets), beyond = known, entries, len(spread) - 2
    first = stop = low = 0
    while stop < len(found):
        first, row = stop, int(ids[0][sources[stop]]) << 32
        while stop < len(found) and sources[np.uint64(stop)] == sources[first]:
            stop += 1
        slot = low = _gallop(keys, row, low)
        high = _gallop(keys, row + (1 << 32), low)
        if high - low > _SEARCH_COST * (stop - first):
            for entry in range(first, stop):
                key = row | ids[1][targets[entry]]
                slot = min(_gallop(keys, key, slot), high - 1)
                found[entry] = values[slot] * (keys[slot] == key)
        elif high > low:
            for slot in range(low, high):
                spread[min(keys[slot] & 0xFFFFFFFF, beyond)] = values[slot]
            for entry in range(first, stop):
                found[np.uint64(entry)] = spread[ids[1][np.uint32(targets[np.uint64(entry)])]]
            for slot in range(low, high):
                spread[min(keys[slot] & 0xFFFFFFFF, beyond)] = 0


class Factors(NamedTuple):
    """What each term of the formula is multiplied by."""

    word: Singles  # (given words,)
    prefix: Singles  # (given words,)
    spelling: Singles  # (given words,)
    unseen: Singles  # (given words,)
    share: Singles  # (generated words,)
    unigram: Singles  # (generated words,)

    @classmethod
    def of(cls, given: Words, generated: Words, totals: Totals, training: Training) -> "Factors":
        terms: list[Array]
        if training.estimator == "pooled":
            per_count = 1 / (totals.words[given.ids] + _SMOOTHING)
            terms = [
                0.5 * per_count,
                0.5 / (totals.prefixes[given.prefixes] + _SMOOTHING),
                _SPELLING / MOST_ALIKE**2 / (given.frequency + _SMOOTHING),
                _UNSEEN * per_count + _RANDOM,
            ]
        else:
            terms = [1 / totals.words[given.ids].clip(_NEXT_TO_NOTHING)] + [given.frequency * 0] * 3
        return cls(terms[0], terms[1], terms[2], terms[3], generated.share, generated.unigram)


@kernel
def fill_probabilities(
    given: Ids,
    generated: Ids,
    evidence: Singles,
    likeness: Bytes,
    factors: Factors,
    table: Singles,
    column: int,
) -> None:
    """Evaluate the formula for each entry."""
    for entry in range(len(table)):
        e, f = np.uint32(given[entry]), np.uint32(generated[entry])
        alike = np.float32(likeness[entry])
        probability = (
            evidence[WORD, entry] * factors.word[e]
            + evidence[PREFIX, entry] * factors.prefix[e] * factors.share[f]
            + alike * alike * factors.spelling[e]
            + factors.unseen[e] * factors.unigram[f]
        )
        table[entry, column] = min(
            max(probability, np.float32(LEAST_PROBABILITY)), _MOST_PROBABILITY
        )

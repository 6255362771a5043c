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

from dragoman.align.cells import CellIndex
from dragoman.align.settings import Training
from dragoman.align.spelling import MOST_ALIKE
from dragoman.align.words import Side, Words
from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Bytes, Floats, Ids, Longs, Singles

SUM, SQUARES = 0, 1  # the columns of counts
WORD, PREFIX = 0, 1  # the columns of evidence
LEAST_PROBABILITY = 1e-12
DIRICHLET = 0.01  # the prior of variational Bayes

_NEXT_TO_NOTHING = 1e-30
_MOST_PROBABILITY = 10  # beyond the formula's reach; keeps a damaged model finite
_LEFT_OUT = 0.9
_SMOOTHING, _SPELLING, _UNSEEN, _RANDOM = 0.5, 1.5, 0.5, 0.003  # a, s, b and r above
_ENTRIES_PER_TASK = 1 << 17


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
        cls,
        index: CellIndex,
        sides: tuple[Side, Side],
        counts: Array,
        evidence: Singles,
        threads: int | None,
    ) -> "Lexicon":
        def collect(starts: Longs) -> Lexicon:
            part = slice(starts[0], starts[-1])
            sources, targets = index.words[0][part], index.words[1][part]
            of_words, of_prefixes = evidence[part].T.copy()
            kept = np.flatnonzero(of_words != 0)
            keys = pack_words(sources[kept], targets[kept])
            order = np.argsort(keys)
            kept, word_counts = kept[order], counts[part, SUM].astype(np.float32)
            pooled = np.flatnonzero(of_prefixes != 0)
            prefixes = sides[0].prefix_of[sources[pooled]], sides[1].prefix_of[targets[pooled]]
            prefix_keys, first = np.unique(pack_words(*prefixes), return_index=True)
            words = keys[order], word_counts[kept], of_words[kept]
            return cls(*words, prefix_keys, of_prefixes[pooled[first]])

        parts = parallel_map(collect, _tasks(index, sides), threads)
        return cls(*map(np.concatenate, zip(*parts)))

    def evidence_for(self, entries: tuple[Ids, Ids], words: tuple[Words, Words]) -> Singles:
        """The (entries, 2) evidence for the words of a new text."""
        source, target = words
        word_keys = pack_words(source.ids[entries[0]], target.ids[entries[1]])
        prefix_keys = pack_words(source.prefixes[entries[0]], target.prefixes[entries[1]])
        evidence = np.empty((len(word_keys), 2), np.float32)
        evidence[:, WORD] = look_up(self.word_keys, self.word_evidence, word_keys)
        evidence[:, PREFIX] = look_up(self.prefix_keys, self.prefix_evidence, prefix_keys)
        return evidence


def look_up(known: Longs, values: Singles, keys: Longs) -> Singles:
    """Each key's value, or 0."""
    if not len(known):
        return np.zeros(len(keys), np.float32)
    slots = known[:-1].searchsorted(keys)
    return values[slots] * (known[slots] == keys)


def pack_words(sources: Ids, targets: Ids) -> Longs:
    """Negative if either word is unknown."""
    return sources.astype(np.int64) << 32 | targets


class Estimate(NamedTuple):
    evidence: Singles  # (entries, 2)
    totals: tuple[Totals, Totals]  # by given side


def estimate(
    index: CellIndex,
    sides: tuple[Side, Side],
    counts: Array,
    training: Training,
    least_count: float,
    threads: int | None,
) -> Estimate:
    """Weigh the counts of the training corpus. Pooled ones up to `least_count` are dropped."""
    sources, targets = index.words
    evidence = np.zeros((len(index), 2), np.float32)
    sums = [np.zeros(len(side.vocabulary)) for side in sides]

    def weigh(starts: Longs) -> list[Floats]:
        part = slice(starts[0], starts[-1])
        if training.estimator == "pooled":
            pool = new_counts(len(sides[1].prefixes), training)
            _pool(starts, targets, sides[1].prefix_of, counts, pool, least_count, evidence)
        elif training.estimator == "bayes":
            weights = _exp_digamma(counts[part, SUM] + DIRICHLET)
            evidence[part, WORD] = weights * (weights > _NEXT_TO_NOTHING)
        else:
            evidence[part, WORD] = counts[part, SUM]
        partial = [np.zeros_like(total) for total in sums]
        _add_up(sources[part], targets[part], counts[part], *partial)
        return partial

    for partial in parallel_map(weigh, _tasks(index, sides), threads):
        sums = [total + more for total, more in zip(sums, partial)]
    totals = []
    for side, words, total in zip(sides, index.words, sums):
        if training.estimator == "bayes":
            total = _exp_digamma(total + DIRICHLET * np.bincount(words, None, len(total)).clip(1))
        both = total, np.bincount(side.prefix_of, total)
        totals.append(Totals(*(np.append(values, 0).astype(np.float32) for values in both)))
    return Estimate(evidence, (totals[0], totals[1]))


def _tasks(index: CellIndex, sides: tuple[Side, Side]) -> list[Longs]:
    """Runs of source prefixes, each as the offsets of its prefixes' entries."""
    starts = index.first_entry[offsets_from(np.bincount(sides[0].prefix_of))]
    # A task has sums for every word, which must not outweigh its entries.
    size = max(_ENTRIES_PER_TASK, 4 * sum(len(side.vocabulary) for side in sides))
    return [starts[first : last + 1] for first, last in shards(starts, size)]


def _exp_digamma(values: Floats) -> Floats:
    """By the asymptotic series, after six steps of the recurrence."""
    large = values + 6
    series = np.log(large) - 1 / (2 * large) - 1 / (12 * large**2) + 1 / (120 * large**4)
    return np.exp(series - sum(1 / (values + step) for step in range(6)))


@kernel
def _add_up(
    sources: Ids, targets: Ids, counts: Array, of_source: Floats, of_target: Floats
) -> None:
    for entry in range(len(counts)):
        of_source[sources[entry]] += counts[entry, SUM]
        of_target[targets[entry]] += counts[entry, SUM]


@kernel(inline=True)
def _leave_one_out(counts: Array, row: int, least_count: float) -> float:
    count = counts[row, SUM]
    return count - _LEFT_OUT * counts[row, SQUARES] / count if count > least_count else 0.0


@kernel
def _pool(
    starts: Longs,
    targets: Ids,
    prefix_of: Ids,
    counts: Array,
    pool: Array,
    least_count: float,
    evidence: Singles,
) -> None:
    """Fill in the evidence of each source prefix's entries, which begin at `starts`."""
    for prefix in range(len(starts) - 1):
        for entry in range(starts[prefix], starts[prefix + 1]):
            row = prefix_of[targets[entry]]
            pool[row, SUM] += counts[entry, SUM]
            pool[row, SQUARES] += counts[entry, SQUARES]
        for entry in range(starts[prefix], starts[prefix + 1]):
            evidence[entry, WORD] = _leave_one_out(counts, entry, least_count)
            evidence[entry, PREFIX] = _leave_one_out(pool, prefix_of[targets[entry]], least_count)
        for entry in range(starts[prefix], starts[prefix + 1]):
            row = prefix_of[targets[entry]]
            pool[row, SUM] = pool[row, SQUARES] = 0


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
        e, f, alike = given[entry], generated[entry], np.float32(likeness[entry])
        probability = (
            evidence[entry, WORD] * factors.word[e]
            + evidence[entry, PREFIX] * factors.prefix[e] * factors.share[f]
            + alike * alike * factors.spelling[e]
            + factors.unseen[e] * factors.unigram[f]
        )
        table[entry, column] = min(max(probability, LEAST_PROBABILITY), _MOST_PROBABILITY)

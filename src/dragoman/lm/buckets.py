"""The shard functions of estimation: count a shard, lay out a bucket, and write its records.

A bucket's contexts end in its own words, so their records are one stretch of the automaton. An arc
leads to a context in the bucket of its word. Both buckets list those n-grams in the same order,
so the one sends the other a bare state for each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.parcels import Parcel, deal
from dragoman.core.types import Array, Floats, Ids, Longs, Singles
from dragoman.lm.automaton import Arcs, Records, place, write
from dragoman.lm.encoding import mark
from dragoman.lm.merging import Bucket, merge_windows
from dragoman.lm.query import END_WORD
from dragoman.lm.smoothing import Discounts, Layer, Smoother
from dragoman.lm.windows import Packing, count_windows


class Plan(NamedTuple):
    packing: Packing
    smoother: Smoother
    homes: Array  # (words,) uint16: the bucket of each word; for `</s>`, the number of buckets

    @property
    def buckets(self) -> int:
        return int(self.homes[END_WORD])


class Placed(NamedTuple):
    """A bucket whose states are numbered from 1 up, as if the empty context had one field."""

    bucket: Bucket
    states: list[Ids]  # for each length, those of the contexts that have a record


class Summary(NamedTuple):
    """What a bucket adds to the whole."""

    fields: int  # of its records
    widest: int  # the most n-grams of one length
    counts_of_counts: Longs  # (order - 1, a few) from the bigrams up
    last_words: Ids
    continuations: Longs  # (last words,) how many bigrams end in each
    context_words: Ids  # its contexts of one word
    context_states: Ids


class Whole(NamedTuple):
    """What every bucket needs to know of the whole."""

    discounts: Sequence[Discounts]  # from the unigrams up
    unigrams: Floats  # (words,) probabilities
    word_states: Ids  # (words,) the state after each, from the empty context
    shifts: Ids  # (buckets,) from each one's states to the model's


class Stretch(NamedTuple):
    """A bucket's part of the model."""

    fields: Ids
    last_words: Ids
    best_logps: Singles  # (order - 1, last words) the largest of each length
    largest_backoffs: Singles  # (order - 1,)


def count_shard(plan: Plan, new_ids: Ids, shard: tuple[Ids, Longs]) -> tuple[list[Parcel], Longs]:
    """The shard's windows, and how many are for each bucket."""
    parcel = count_windows(mark(new_ids, *shard), plan.packing, plan.homes)
    return [parcel], np.diff(parcel.offsets)


def lay_out(plan: Plan, received: list[Parcel]) -> tuple[Placed, list[Parcel], Summary]:
    """Merge a bucket's windows and place its records. A parcel has the states of one length."""
    smoother = plan.smoother
    bucket, first_words = merge_windows(received.pop().rows, plan.packing, len(plan.homes))
    sizes, suffixes = [np.ones(1, np.int32)], [np.zeros(1, np.int32)]
    counts_of_counts, asked = [], []
    for layer in bucket.layers():
        counts_of_counts.append(smoother.counts_of_counts(smoother.adjusted(layer)))
        no_backoffs = np.zeros(len(layer.context_suffixes), np.float32)  # none without an arc
        contexts = layer.level.contexts[_survivors(smoother, layer)]
        sizes.append(Records.unplaced(layer.length - 1, contexts, no_backoffs).sizes())
        suffixes.append(layer.context_suffixes)
        threshold = smoother.threshold(layer.length - 1)
        asked.append(layer.sum_by_context(layer.counts) > threshold if threshold else slice(None))
    has_record = [each > 0 for each in sizes[1:]]
    states, size = place(sizes, suffixes)
    parcels, homes = [], plan.homes.take(first_words[-1])
    for length in range(2, len(states)):
        if length > 2:  # the second-to-last word is the suffix's
            homes = homes.take(suffixes[length])
        wanted = asked[length - 1]
        parcels.append(deal(states[length][wanted], homes[wanted], plan.buckets))
    summary = Summary(
        size - 1,
        max(len(tally.suffixes) for tally in bucket.tallies),
        np.array(counts_of_counts),
        bucket.last_words,
        np.bincount(bucket.tallies[0].suffixes),
        first_words[0],
        states[1],
    )
    return Placed(bucket, list(map(np.compress, has_record, states[1:]))), parcels, summary


def write_bucket(
    plan: Plan, whole: Whole, placed: Placed, received: list[Parcel], number: int, size: int
) -> Stretch:
    """Smooth a bucket's n-grams into their records, one length at a time."""
    smoother, last_words = plan.smoother, placed.bucket.last_words
    fields = np.empty(1 + size, np.int32)
    probabilities, targets = whole.unigrams.take(last_words), whole.word_states.take(last_words)
    shorter_states, best_logps, largest_backoffs = np.zeros(1, np.int32), [], []
    for layer, states in zip(placed.bucket.layers(), placed.states):
        shares = smoother.shares(layer, smoother.adjusted(layer), whole.discounts[layer.length - 1])
        probabilities, (level, logps, backoffs) = smoother.combine(layer, shares, probabilities)
        del shares
        kept = _survivors(smoother, layer)
        words, logps = level.words[kept], logps[kept]
        if layer.length == plan.packing.order:
            targets = targets.take(level.suffixes)
        else:
            targets = np.zeros(len(level.words), np.int32)
            targets[kept] = _targets(received[layer.length - 2], plan.homes.take(words), whole)
        records = Records.unplaced(layer.length - 1, level.contexts[kept], backoffs)
        records.states[records.sizes() > 0] = states
        shorter_states.take(layer.context_suffixes, out=records.suffix_states)
        write(fields, records, Arcs(words, logps.view(np.int32), targets[kept]))
        shorter_states = records.states + whole.shifts[number]

        best = np.full(len(plan.homes), -np.inf, np.float32)
        np.maximum.at(best, words, logps)
        best_logps.append(best.take(last_words))
        largest_backoffs.append(backoffs.max(initial=0))
    return Stretch(fields[1:], last_words, np.array(best_logps), np.array(largest_backoffs))


def shifted(states: Ids, shifts: Array) -> Ids:
    """Buckets' states as the model's. The empty context is 0 in both."""
    return states + shifts * (states > 0)


def _survivors(smoother: Smoother, layer: Layer) -> Array | slice:
    threshold = smoother.threshold(layer.length)
    return np.flatnonzero(layer.counts > threshold) if threshold else slice(None)


def _targets(parcel: Parcel, homes: Array, whole: Whole) -> Ids:
    """Where arcs lead, given the home of each one's word. Those of `</s>` come last, and get 0."""
    targets = np.zeros(len(homes), np.int32)
    states = shifted(parcel.rows, whole.shifts.repeat(np.diff(parcel.offsets)))
    targets[homes.argsort(kind="stable")[: len(states)]] = states
    return targets

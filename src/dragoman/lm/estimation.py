"""From text of any size to an automaton, in shards and buckets that each fit in memory.

1. Each shard of the text sends its partial counts to the buckets.
2. Each bucket merges them and lays out its records. The unigrams and discounts follow.
3. Each bucket is smoothed into its stretch of the automaton.

Only whole numbers are added across shards or buckets, so their sizes cannot change the model.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Ids, Longs, Singles
from dragoman.core.workers import Held, Needs, Workers
from dragoman.lm.automaton import Arcs, Records, Table, check_size, raise_bounds, write
from dragoman.lm.buckets import (
    Placed,
    Plan,
    Stretch,
    Summary,
    Whole,
    count_shard,
    lay_out,
    shifted,
    write_bucket,
)
from dragoman.lm.query import ARC_SIZE, BEGIN_WORD, END_WORD, HEADER_SIZE, SPECIAL_WORDS
from dragoman.lm.smoothing import Layer, Smoother
from dragoman.lm.training_text import MarkedText
from dragoman.lm.windows import Packing
from dragoman.text.ngrams import unigram_level

SMALLEST_SHARD = 1 << 18  # tokens
SMALLEST_BUCKET = 1 << 17
_JOB = "the language model"


class _Layout(NamedTuple):
    """For each bucket."""

    placed: list[Held[Placed]]
    received: list[Held[Any]]  # the states that its arcs lead to
    summaries: list[Summary]


def estimation_needs(
    word_counts: Longs, order: int, *, pruned: bool = False, distinct: float = 0.75
) -> Needs:
    """About what a model takes. The finished one is part of `disk`.

    `distinct` is the share of a shard's longest n-grams that are not repeats; by default, of prose.
    """
    tokens, words = int(word_counts.sum()), len(word_counts) + len(SPECIAL_WORDS)
    packing, share = Packing.of(order, words), distinct * (order > 1)
    largest = max(int(word_counts.max(initial=0)), min(tokens, _bucket_size(tokens, words)))
    # Each window brings about half an n-gram of each length that no other has.
    by_window = max(4 * packing.lanes, (order - 1) * (4 if pruned else 11)) + (order - 1) * 4
    task = _merging_bytes(int(share * largest), packing, words)
    return Needs(task, words * (64 + 4 * order), int(share * tokens * by_window))


def estimate(
    text: MarkedText, order: int, smoother: Smoother, workers: Workers
) -> tuple[Ids, Singles]:
    """The automaton, and for each word a log probability that no context exceeds."""
    words = len(text.counts)
    check_size(0, words)
    plan = Plan(Packing.of(order, words), smoother, assign_homes(text.counts, workers.grain))
    _require(text, plan, workers)
    with stage("Counting n-grams"):
        layout = _count(text, plan, workers) if order > 1 else _Layout([], [], [])
    with stage("Smoothing"):
        whole, unigrams = _gather(text.counts, plan, layout.summaries)
        smoother.report(whole.discounts)
        best = np.full((order - 1, words), -np.inf, np.float32)
        largest_backoffs = np.zeros(order - 1, np.float32)

        def parts() -> Iterator[Ids]:
            yield _first_record(unigrams, whole.word_states)
            for stretch in _write(plan, whole, layout, workers):
                some = stretch.last_words
                best[:, some] = np.maximum(best[:, some], stretch.best_logps)
                np.maximum(largest_backoffs, stretch.largest_backoffs, out=largest_backoffs)
                yield stretch.fields

        size = HEADER_SIZE + ARC_SIZE * words + sum(each.fields for each in layout.summaries)
        automaton, bounds = workers.scratch.concatenate(parts(), size), unigrams.logps.copy()
        for backoff, logps in zip(largest_backoffs.tolist(), best):
            raise_bounds(bounds, backoff, unigrams.level.words, logps)
    return automaton, bounds


def assign_homes(counts: Longs, grain: int = 1) -> Array:
    """Buckets of words with about as many tokens each. A very common word has one to itself."""
    followed = counts * (np.arange(len(counts)) != END_WORD)
    size = grain * _bucket_size(int(followed.sum()), len(counts))
    before = offsets_from(followed)[:-1]
    opens = (np.diff(before // size, prepend=0) > 0) | (followed > size)
    homes = np.cumsum(opens & (before > 0) & (followed > 0), dtype=np.uint16)
    homes[END_WORD] = homes[-1] + 1
    return homes


def _bucket_size(tokens: int, words: int) -> int:
    """Tokens: few enough for the cache, but worth a few passes over the vocabulary."""
    return max(SMALLEST_BUCKET, _scaled(SMALLEST_BUCKET, tokens), min(words, 8 * SMALLEST_BUCKET))


def _shard_size(text: MarkedText) -> int:
    return max(SMALLEST_SHARD, _scaled(SMALLEST_SHARD, int(text.counts.sum())))


def _scaled(smallest: int, tokens: int) -> int:
    """Shards and buckets grow as the root of the text, so the pieces between them stay large."""
    return math.isqrt(smallest * tokens // 16)


def _require(text: MarkedText, plan: Plan, workers: Workers) -> None:
    """Refuse at once what the start of the text shows to be too much. Later steps know exactly."""
    size = min(_shard_size(text), len(text.corpus.tokens) // 16 + 1)
    tokens, offsets = sample = next(text.shards(size))
    distinct = count_shard(plan, text.new_ids, sample)[1].sum() / (len(tokens) + len(offsets))
    counts, pruned = text.counts[len(SPECIAL_WORDS) :], any(plan.smoother.prune)
    needs = estimation_needs(counts, plan.packing.order, pruned=pruned, distinct=distinct)
    workers.require(_JOB, needs.task_memory, own=needs.own, disk=needs.disk)


def _count(text: MarkedText, plan: Plan, workers: Workers) -> _Layout:
    buckets, words = plan.buckets, len(plan.homes)
    size = workers.grain * _shard_size(text)
    memory = size * (24 + 8 * plan.packing.lanes)
    sent, sizes = workers.hold_each(
        count_shard, 2, text.shards(size), shared=[plan, text.new_ids], memory=memory
    )
    windows = reduce(np.add, workers.fetch(sizes)).tolist()
    memories = [_merging_bytes(each, plan.packing, words) for each in windows]
    workers.require(_JOB, max(memories))
    placed, parcels, summaries = workers.hold_each(
        lay_out, 3, workers.exchange(sent, buckets), shared=[plan], memory=memories
    )
    return _Layout(placed, workers.exchange(parcels, buckets), list(workers.fetch(summaries)))


def _gather(counts: Longs, plan: Plan, summaries: Sequence[Summary]) -> tuple[Whole, Table]:
    """What the buckets need of one another, and the table of the unigrams."""
    smoother, words = plan.smoother, len(counts)
    starts = offsets_from([HEADER_SIZE + ARC_SIZE * words, *(each.fields for each in summaries)])
    check_size(int(starts[-1]))
    shifts = (starts[1:-1] - 1).astype(np.int32)
    continuations, word_states = np.zeros(words, np.int64), np.zeros(words, np.int32)
    for summary, shift in zip(summaries, shifts):
        continuations[summary.last_words] += summary.continuations
        word_states[summary.context_words] = shifted(summary.context_states, shift)
    root = np.zeros(1, np.int32)
    opening, longer = (BEGIN_WORD, BEGIN_WORD + 1), root[:0] if summaries else None
    layer = Layer(1, unigram_level(words), counts, root, opening, longer)
    adjusted = smoother.adjusted(layer, continuations)
    longer_counts = map(sum, zip(*(summary.counts_of_counts for summary in summaries)))
    counts_of_counts: list[Any] = [smoother.counts_of_counts(adjusted), *longer_counts]
    discounts = [smoother.discounts(each, words) for each in counts_of_counts]
    shares = smoother.shares(layer, adjusted, discounts[0])
    probabilities, table = smoother.combine(layer, shares, smoother.uniform(words))
    return Whole(discounts, probabilities, word_states, shifts), table


def _first_record(unigrams: Table, word_states: Ids) -> Ids:
    records = Records.unplaced(0, unigrams.level.contexts, unigrams.backoffs)
    fields = np.empty(records.sizes()[0], np.int32)
    write(fields, records, Arcs(unigrams.level.words, unigrams.logps.view(np.int32), word_states))
    return fields


def _write(plan: Plan, whole: Whole, layout: _Layout, workers: Workers) -> Iterator[Stretch]:
    sizes = [summary.fields for summary in layout.summaries]
    memories = [4 * summary.fields + 100 * summary.widest for summary in layout.summaries]
    workers.require(_JOB, max(memories, default=0), disk=4 * sum(sizes))
    columns = layout.placed, layout.received, range(len(sizes)), sizes
    return workers.map(write_bucket, *columns, shared=[plan, whole], memory=memories)


def _merging_bytes(windows: int, packing: Packing, words: int) -> int:
    return windows * (50 + 4 * packing.lanes + 5 * packing.order) + 8 * words

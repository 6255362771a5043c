"""The shard functions of EM.

Counts merge in a tree that the data fixes. A block adds up its shards in order. It sends the sums,
by range of source words, to tasks that add up the blocks in order and weigh the result.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.align.blocks import Block
from dragoman.align.cells import CellIndex, Grid, Shard
from dragoman.align.lexicon import SQUARES, SUM, Lexicon, new_counts
from dragoman.align.positions import Counts, Positions, merge_counts
from dragoman.align.scorer import Scorer, Tables
from dragoman.align.settings import Training
from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.keys import sum_by_key
from dragoman.core.parcels import Parcel
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids, Longs, Singles

KEEP_ALL = -1.0  # as a least count

_NEGLIGIBLE = 0.2  # the pooled estimator skips posteriors under this, divided by the pair's area
_PARTIALS_PER_MERGE = 16
_LOOK_AHEAD = 32


class Tally:
    """One direction's counts, other than those of links."""

    def __init__(self, words: int) -> None:
        self.nulls = np.zeros((words, 1))  # by generated word
        self.log_likelihood = 0.0
        self.partials: list[Counts] = []

    def add(self, positions: Positions, part: "Summary") -> None:
        _add_counts(part.words, part.nulls, self.nulls)
        self.log_likelihood += part.log_likelihood
        self.partials.append(part.positions)
        if len(self.partials) == _PARTIALS_PER_MERGE:
            self.partials = [merge_counts(positions, self.partials)]


class Summary(NamedTuple):
    """What a shard or a block adds to a `Tally`."""

    words: Ids  # generated ones
    nulls: Singles  # how often each came from the null word
    positions: Counts
    log_likelihood: float


def count_block(
    tables: Tables, ranges: Longs, least_count: float, threads: int, block: Block
) -> tuple[list[Parcel], dict[int, Summary]]:
    """The E-step: the links' counts above `least_count`, and a summary by given side."""
    training, index, scorer = tables.training, block.cells, block.scorer(tables, threads)
    counts = {side: new_counts(len(index.partners), training) for side in training.owners}
    tallies = {side: Tally(len(block.words[1 - side].ids)) for side in tables.directions}
    for links, summaries in parallel_map(
        lambda span: _count_shard(index.shard(span), scorer, training), index.spans(), threads
    ):
        for side, sums in counts.items():
            _add_counts(*links[side], sums)
        for side, tally in tallies.items():
            tally.add(tables.directions[side].positions, summaries[side])
    return _parcels(block, counts.values(), least_count, ranges), {
        side: Summary(
            block.words[1 - side].ids,
            tally.nulls[:, SUM].astype(np.float32),
            merge_counts(tables.directions[side].positions, tally.partials),
            tally.log_likelihood,
        )
        for side, tally in tallies.items()
    }


def list_entries(training: Training, ranges: Longs, block: Block) -> list[Parcel]:
    """Like `count_block`, but every entry, with no counts."""
    counts = new_counts(len(block.cells.partners), training)
    return _parcels(block, [counts] * len(training.owners), KEEP_ALL, ranges)


def weigh_range(
    training: Training,
    prefix_of: tuple[Ids, Ids],
    added: float,
    prior: tuple[Longs, Array],
    received: Sequence[Parcel],
) -> list[Lexicon]:
    """The M-step for a range of source words. Each count received is raised by `added`."""
    lexicons = []
    for (keys, senders), (counts, _) in zip(received[::2], received[1::2]):
        if len(senders) > 2:
            keys, counts = sum_by_key(keys, counts)
        if added:
            counts = counts + added
        if len(prior[0]):
            keys, counts = sum_by_key(*map(np.concatenate, zip((keys, counts), prior)))
        lexicons.append(Lexicon.of(keys, counts, prefix_of, training))
    return lexicons


def _parcels(
    block: Block, counts: Iterable[Array], least_count: float, ranges: Longs
) -> list[Parcel]:
    """For each of the counts, a parcel of keys and one of their rows."""
    parcels = []
    for sums in counts:
        keys = np.empty(len(sums), np.int64)
        ids = block.words[0].ids, block.words[1].ids
        kept = _keep_counted(block.cells, ids, least_count, keys, sums)
        if kept < len(keys):
            keys, sums = keys[:kept].copy(), sums[:kept].copy()
        offsets = keys.searchsorted(ranges)
        parcels += [Parcel(keys, offsets), Parcel(sums, offsets)]
    return parcels


def _count_shard(
    shard: Shard, scorer: Scorer, training: Training
) -> tuple[dict[int, tuple[Ids, Singles]], dict[int, Summary]]:
    """Entries and their posteriors, by owner; and a summary by given side."""
    beliefs, positions = scorer.infer(shard, counting=True)
    posteriors = {side: belief.links for side, belief in beliefs.items()}
    if training.by_agreement:  # Liang, Taskar and Klein (2006)
        posteriors = {0: np.multiply(posteriors[0], posteriors[1], out=posteriors[0])}
        if training.estimator == "bayes":  # which would take small products for no counts at all
            np.sqrt(posteriors[0], out=posteriors[0])
    links = {}
    for side, values in posteriors.items():
        entries, kept = shard.entries, len(values)
        if training.estimator == "pooled":
            entries = np.empty_like(entries)
            kept = _keep_likely(shard.grid, shard.entries, values, entries)
        links[side] = entries[:kept], values[:kept]
    return links, {
        side: Summary(
            shard.words[1 - side],
            belief.nulls,
            positions[side],
            float(belief.log_likelihoods.sum()),
        )
        for side, belief in beliefs.items()
    }


@kernel
def _keep_likely(grid: Grid, entries: Ids, posteriors: Singles, kept_entries: Ids) -> int:
    """Move the posteriors that matter to the front; return how many there are."""
    kept = 0
    for pair in range(len(grid.cells) - 1):
        least = np.float32(_NEGLIGIBLE / (grid.cells[pair + 1] - grid.cells[pair]))
        for cell in range(np.uint64(grid.cells[pair]), np.uint64(grid.cells[pair + 1])):
            posterior = posteriors[cell]
            kept_entries[np.uint64(kept)], posteriors[np.uint64(kept)] = entries[cell], posterior
            kept += posterior > least
    return kept


@kernel
def _add_counts(rows: Ids, posteriors: Singles, counts: Array) -> None:
    for cell in range(len(rows)):
        prefetch(counts, counts.shape[1] * rows[min(cell + _LOOK_AHEAD, len(rows) - 1)])
        row, posterior = np.uint32(rows[cell]), posteriors[cell]
        counts[row, SUM] += posterior
        if counts.shape[1] > SQUARES:
            counts[row, SQUARES] += posterior * posterior


@kernel
def _keep_counted(
    index: CellIndex, ids: tuple[Ids, Ids], least: float, keys: Longs, counts: Array
) -> int:
    """Move the counts above the least to the front, with their keys; return how many there are."""
    kept, starts, last = 0, index.first_entry, np.uint64(counts.shape[1] - 1)  # SQUARES, if any
    for word, source in enumerate(ids[0]):
        for entry in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
            if counts[entry, SUM] > least:
                slot = np.uint64(kept)
                keys[slot] = np.int64(source) << 32 | ids[1][np.uint32(index.partners[entry])]
                counts[slot, SUM], counts[slot, last] = counts[entry, SUM], counts[entry, last]
                kept += 1
    return kept

"""The cell index. A cell is a source token beside a target token of the same pair.

Each cell is resolved once to its entry, the number of its two words among all that co-occur in its
block. Every model and both directions then read and count through that number, without hashing.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.types import Array, Floats, Ids, Longs, Singles

_CELLS_PER_SHARD = 1 << 18
_LOOK_AHEAD = 8
_SHORT_RANKS = 1 << 16


class Grid(NamedTuple):
    """The layout of some pairs' cells, as one direction sees it.

    A direction explains each generated word by one given word. Within a pair, cells are stored
    a source token at a time, whichever side is given.
    """

    given: Longs  # (pairs + 1,) offsets of the given side's tokens
    generated: Longs  # (pairs + 1,)
    cells: Longs  # (pairs + 1,)
    reverse: bool  # the target is given

    @classmethod
    def of(cls, source_offsets: Longs, target_offsets: Longs) -> "Grid":
        sizes = np.diff(source_offsets) * np.diff(target_offsets)
        return cls(source_offsets, target_offsets, offsets_from(sizes), False)

    def seen_from(self, given_side: int) -> "Grid":
        """This forward grid, for the direction that is given the source (0) or the target (1)."""
        return Grid(self.generated, self.given, self.cells, True) if given_side else self

    def lengths(self) -> tuple[Longs, Longs]:
        return self.given[1:] - self.given[:-1], self.generated[1:] - self.generated[:-1]

    def places(self, cells: Longs) -> tuple[Longs, Longs, Longs]:
        """The pair, given position and generated position of each of these cells."""
        pairs = self.cells.searchsorted(cells, "right") - 1
        targets = self.given if self.reverse else self.generated
        rows, columns = np.divmod(cells - self.cells[pairs], targets[pairs + 1] - targets[pairs])
        return (pairs, columns, rows) if self.reverse else (pairs, rows, columns)


@kernel(inline=True)
def shape_of(grid: Grid, pair: int) -> tuple[int, int, int, int]:
    """The given and generated lengths, then the step between cells along each."""
    given = grid.given[pair + 1] - grid.given[pair]
    generated = grid.generated[pair + 1] - grid.generated[pair]
    return given, generated, 1 if grid.reverse else generated, given if grid.reverse else 1


class Beliefs(NamedTuple):
    """One direction's view of a shard: weights going into inference, posteriors coming out."""

    links: Singles  # (cells,)
    nulls: Singles  # (generated tokens,)
    log_likelihoods: Floats  # (pairs,)


class Shard(NamedTuple):
    """Consecutive pairs, with offsets that start from zero."""

    grid: Grid
    words: tuple[Ids, Ids]  # source and target tokens
    entries: Ids  # (cells,)


class CellIndex(NamedTuple):
    """Entries are sorted by source word, then by target word."""

    grid: Grid
    tokens: tuple[Ids, Ids]  # by side
    ranks: Array  # (cells,) among the entries of the cell's source word; two bytes if that will do
    first_entry: Longs  # (source words + 1,)
    partners: Ids  # (entries,) target words

    def entry_words(self) -> tuple[Ids, Ids]:
        """The source and target word of each entry."""
        sources = np.arange(len(self.first_entry) - 1, dtype=np.int32)
        return sources.repeat(np.diff(self.first_entry)), self.partners

    def spans(self) -> list[tuple[int, int]]:
        """Ranges of pairs that fit in the processor's cache."""
        return shards(self.grid.cells, _CELLS_PER_SHARD)

    def shard(self, span: tuple[int, int]) -> Shard:
        rows, columns, cells = (offsets[span[0] : span[1] + 1] for offsets in self.grid[:3])
        grid = Grid(rows - rows[0], columns - columns[0], cells - cells[0], False)
        source = self.tokens[0][rows[0] : rows[-1]]
        entries = np.empty(grid.cells[-1], np.int32)
        _add_first_entries(grid, source, self.first_entry, self.ranks[cells[0] :], entries)
        return Shard(grid, (source, self.tokens[1][columns[0] : columns[-1]]), entries)


class _Occurrences(NamedTuple):
    """The target tokens, grouped by word."""

    offsets: Longs  # (target words + 1,)
    columns: Ids  # (target tokens, 4) first cell, step, first source token, source tokens


class _Meetings(NamedTuple):
    """The entries in the order that they are found, which is by target word."""

    sources: Ids  # (entries + 1,) or longer
    ends: Longs  # (target words,) into `sources`
    latest: Ids  # (source words, 2) the last target word that each met, and that word's rank


def index_cells(grid: Grid, source: Ids, target: Ids) -> CellIndex:
    """Number the co-occurring words by walking each target word's occurrences.

    There must be under 2^31 cells, as there are in any block.
    """
    occurrences = _Occurrences(
        offsets_from(np.bincount(target)), np.empty((len(target), 4), np.int32)
    )
    _group_by_word(grid, target, occurrences.offsets.copy(), occurrences.columns)
    target_words = len(occurrences.offsets) - 1
    ranks = np.empty(grid.cells[-1], np.uint16 if target_words <= _SHORT_RANKS else np.int32)
    meetings = _Meetings(
        np.empty(len(ranks) + 1, np.int32),
        np.empty(target_words, np.int64),
        np.full((source.max(initial=-1) + 1, 2), -1, np.int32),
    )
    _rank_partners(occurrences, source, meetings, ranks)
    first_entry = offsets_from(meetings.latest[:, 1] + 1)
    partners = np.empty(first_entry[-1], np.int32)
    _list_partners(meetings, first_entry.copy(), partners)
    return CellIndex(grid, (source, target), ranks, first_entry, partners)


@kernel
def _group_by_word(grid: Grid, target: Ids, next_slot: Longs, columns: Ids) -> None:
    for pair in range(len(grid.cells) - 1):
        height, width, _, _ = shape_of(grid, pair)
        for j in range(width):
            word = target[grid.generated[pair] + j]
            slot = next_slot[word]
            columns[slot, 0], columns[slot, 1] = grid.cells[pair] + j, width
            columns[slot, 2], columns[slot, 3] = grid.given[pair], height
            next_slot[word] += 1


@kernel
def _rank_partners(
    occurrences: _Occurrences, source: Ids, meetings: _Meetings, ranks: Array
) -> None:
    """Give each cell the rank of its target word among those that its source word meets."""
    columns, latest = occurrences.columns, meetings.latest
    found = 0
    for partner in range(len(meetings.ends)):
        for slot in range(occurrences.offsets[partner], occurrences.offsets[partner + 1]):
            ahead = min(slot + _LOOK_AHEAD, len(columns) - 1)
            prefetch(source, columns[ahead, 2])
            for cell in range(0, 160, 32):
                prefetch(ranks, columns[ahead, 0] + cell)
            cell, step, token = columns[slot, 0], columns[slot, 1], columns[slot, 2]
            for i in range(columns[slot, 3]):
                word = np.uint32(source[np.uint64(token + i)])
                is_new = latest[word, 0] != partner
                rank = latest[word, 1] + is_new
                latest[word, 0], latest[word, 1] = partner, rank
                meetings.sources[np.uint64(found)] = word  # kept if new; a branch would mispredict
                found += is_new
                ranks[np.uint64(cell + i * step)] = rank
        meetings.ends[partner] = found


@kernel
def _list_partners(meetings: _Meetings, next_entry: Longs, partners: Ids) -> None:
    first = 0
    for partner, end in enumerate(meetings.ends):
        for word in meetings.sources[first:end]:
            partners[next_entry[word]] = partner
            next_entry[word] += 1
        first = end


@kernel
def _add_first_entries(
    grid: Grid, source: Ids, first_entry: Longs, ranks: Array, entries: Ids
) -> None:
    for pair in range(len(grid.cells) - 1):
        height, width, _, _ = shape_of(grid, pair)
        for i in range(height):
            first = first_entry[np.uint32(source[np.uint64(grid.given[pair] + i)])]
            start = grid.cells[pair] + i * width
            for cell in range(np.uint64(start), np.uint64(start + width)):
                entries[cell] = first + ranks[cell]

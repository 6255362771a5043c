"""The cell index. A cell is a source token beside a target token of the same pair.

Each cell is resolved once to its entry, the number of its two words among all that co-occur.
Every model and both directions then read and count through that number, without hashing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.threads import parallel_map, parallel_run
from dragoman.core.types import Floats, Ids, Longs, Singles
from dragoman.text.corpus import Corpus

_CELLS_PER_TASK = 1 << 20
_CELLS_PER_SHARD = 1 << 18
_LOOK_AHEAD = 8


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


@dataclass(frozen=True, eq=False)
class CellIndex:
    whole: Shard
    words: tuple[Ids, Ids]  # (entries,) source and target word of each, in order of source word
    first_entry: Longs  # (source words + 1,)

    def __len__(self) -> int:
        return len(self.words[0])

    def shards(self, pairs: slice) -> list[Shard]:
        """Some consecutive pairs, in parts that fit in the processor's cache."""
        grid, (source, target), entries = self.whole
        bounds = [offsets[pairs.start : pairs.stop + 1] for offsets in grid[:3]]
        parts = []
        for first, last in shards(bounds[2], _CELLS_PER_SHARD):
            rows, columns, spans = (offsets[first : last + 1] for offsets in bounds)
            parts.append(
                Shard(
                    Grid(rows - rows[0], columns - columns[0], spans - spans[0], False),
                    (source[rows[0] : rows[-1]], target[columns[0] : columns[-1]]),
                    entries[spans[0] : spans[-1]],
                )
            )
        return parts


class _Occurrences(NamedTuple):
    """The source tokens, grouped by word."""

    offsets: Longs  # (source words + 1,)
    rows: Longs  # (source tokens, 3) first cell, first target token, number of target tokens


def index_cells(source_text: Corpus, target_text: Corpus, threads: int | None) -> CellIndex:
    """Number the co-occurring words by walking each source word's occurrences."""
    grid = Grid.of(source_text.offsets, target_text.offsets)
    source, target = source_text.tokens, target_text.tokens
    occurrences = _Occurrences(
        offsets_from(source_text.word_counts()), np.empty((len(source), 3), np.int64)
    )
    cells_of_word = np.zeros(len(occurrences.offsets) - 1, np.int64)
    _group_by_word(grid, source, occurrences.offsets.copy(), occurrences.rows, cells_of_word)
    entries = np.empty(grid.cells[-1], np.int32)
    partner_counts = np.zeros(len(cells_of_word), np.int64)

    def walk(words: tuple[int, int]) -> Ids:
        first, last = words
        part = _Occurrences(occurrences.offsets[first : last + 1], occurrences.rows)
        partners = np.empty(cells_of_word[first:last].sum() + 1, np.int32)
        seen = np.full(len(target_text.vocabulary), -1, np.int32)
        found = _rank_partners(part, target, seen, entries, partners, partner_counts[first:last])
        return partners[:found].copy()

    tasks = shards(offsets_from(cells_of_word), _CELLS_PER_TASK)
    targets = np.concatenate([np.empty(0, np.int32), *parallel_map(walk, tasks, threads)])
    sources = np.repeat(np.arange(len(partner_counts), dtype=np.int32), partner_counts)
    first_entry = offsets_from(partner_counts)
    parallel_run(
        lambda pairs: _add_first_entries(grid, *pairs, source, first_entry, entries),
        shards(grid.cells, _CELLS_PER_TASK),
        threads,
    )
    return CellIndex(Shard(grid, (source, target), entries), (sources, targets), first_entry)


@kernel
def _group_by_word(grid: Grid, source: Ids, next_slot: Longs, rows: Longs, cells: Longs) -> None:
    for pair in range(len(grid.cells) - 1):
        height, width, _, _ = shape_of(grid, pair)
        for i in range(height):
            word = source[grid.given[pair] + i]
            slot = next_slot[word]
            rows[slot, 0] = grid.cells[pair] + i * width
            rows[slot, 1] = grid.generated[pair]
            rows[slot, 2] = width
            next_slot[word] += 1
            cells[word] += width


@kernel
def _rank_partners(
    occurrences: _Occurrences, target: Ids, seen: Ids, ranks: Ids, partners: Ids, counts: Longs
) -> int:
    """List each word's distinct partners, and give each cell its partner's rank in that list."""
    rows = occurrences.rows
    found = 0
    for word in range(len(counts)):
        first = found
        for slot in range(occurrences.offsets[word], occurrences.offsets[word + 1]):
            ahead = min(slot + _LOOK_AHEAD, len(rows) - 1)
            prefetch(ranks, rows[ahead, 0])
            prefetch(ranks, rows[ahead, 0] + rows[ahead, 2])
            prefetch(target, rows[ahead, 1])
            cell, token = rows[slot, 0], rows[slot, 1]
            for j in range(rows[slot, 2]):
                partner = target[token + j]
                is_new = seen[partner] < first
                number = found if is_new else seen[partner]
                seen[partner] = number
                partners[found] = partner  # kept only if new; a branch here would mispredict
                found += is_new
                ranks[cell + j] = number - first
        counts[word] = found - first
    return found


@kernel
def _add_first_entries(
    grid: Grid, first: int, last: int, source: Ids, first_entry: Longs, ranks: Ids
) -> None:
    for pair in range(first, last):
        height, width, _, _ = shape_of(grid, pair)
        for i in range(height):
            entry = first_entry[source[grid.given[pair] + i]]
            for j in range(width):
                ranks[grid.cells[pair] + i * width + j] += entry

"""A model made ready for the words of one text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.align.cells import Beliefs, Shard
from dragoman.align.lexicon import Factors, Lexicon, Totals, fill_probabilities
from dragoman.align.positions import Counts, Positions
from dragoman.align.settings import Training
from dragoman.align.words import Words
from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.threads import parallel_run
from dragoman.core.types import Array, Bytes, Flags, Ids, Singles

_ENTRIES_PER_TASK = 1 << 17
_LOOK_AHEAD = 96


class Parameters(NamedTuple):
    """One direction, but for its lexicon."""

    totals: Totals
    nulls: Singles  # (generated words + 1,) t(word | null); the last is for unknown words
    positions: Positions


class Tables(NamedTuple):
    """A model without its vocabularies: all that a task needs. Keys are given sides."""

    training: Training
    lexicons: dict[int, Lexicon]  # under agreement, side 0's serves both
    directions: dict[int, Parameters]


class Entries(NamedTuple):
    """The words that co-occur in a text."""

    ids: tuple[Ids, Ids]  # (entries,) into `words`, by side
    words: tuple[Words, Words]
    likeness: Bytes  # (entries,)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Its dictionaries and results are keyed by each direction's given side."""

    words: tuple[Words, Words]
    directions: dict[int, Parameters]
    nulls: dict[int, Singles]  # (generated words,)
    table: Singles  # (entries, directions) word probabilities, side by side to share a cache line

    @classmethod
    def of(cls, entries: Entries, tables: Tables, threads: int | None) -> "Scorer":
        (ids, words, likeness), (training, lexicons, directions) = entries, tables
        table = np.empty((len(likeness), len(directions)), np.float32)
        factors = {
            side: Factors.of(words[side], words[1 - side], direction.totals, training)
            for side, direction in directions.items()
        }

        def fill(first: int) -> None:
            part = slice(first, first + _ENTRIES_PER_TASK)
            own = ids[0][part], ids[1][part]
            found = {side: lexicon.evidence_for(own, words) for side, lexicon in lexicons.items()}
            for column, side in enumerate(directions):
                facts = own[side], own[1 - side], found[training.owner(side)], likeness[part]
                fill_probabilities(*facts, factors[side], table[part], column)

        parallel_run(fill, range(0, len(table), _ENTRIES_PER_TASK), threads)
        nulls = {side: known.nulls[words[1 - side].ids] for side, known in directions.items()}
        return cls(words, directions, nulls, table)

    def infer(self, shard: Shard, counting: bool) -> tuple[dict[int, Beliefs], dict[int, Counts]]:
        """The posteriors of a shard, and its partial position counts if `counting`."""
        beliefs, counts = self._weights(shard), {}
        for side, direction in self.directions.items():
            grid, classes = shard.grid.seen_from(side), self._classes(shard, side)
            counts[side] = direction.positions.infer(grid, classes, beliefs[side], counting)
        return beliefs, counts

    def best_links(self, shard: Shard) -> dict[int, Flags]:
        """The cells of the Viterbi alignments."""
        return {
            side: self.directions[side].positions.best_links(
                shard.grid.seen_from(side), self._classes(shard, side), weights
            )
            for side, weights in self._weights(shard).items()
        }

    def _classes(self, shard: Shard, side: int) -> Ids:
        return _of_tokens(self.words[side].jump_class, shard.words[side])

    def _weights(self, shard: Shard) -> dict[int, Beliefs]:
        links = np.empty((len(self.directions), len(shard.entries)), np.float32)
        _gather(self.table, shard.entries, links[0], links[-1])
        weights = {}
        for row, side in zip(links, self.directions):
            nulls = _of_tokens(self.nulls[side], shard.words[1 - side])
            weights[side] = Beliefs(row, nulls, np.empty(len(shard.grid.cells) - 1))
        return weights


def _of_tokens(values: Array, tokens: Ids) -> Array:
    """`values.take(tokens)` for four-byte values, in a third of the time."""
    taken = np.empty(len(tokens), np.int32)
    _take(values.view(np.int32), tokens, taken)
    return taken.view(values.dtype)


@kernel
def _take(values: Ids, tokens: Ids, taken: Ids) -> None:
    for position, word in enumerate(tokens):
        taken[position] = values[np.uint32(word)]


@kernel
def _gather(table: Singles, entries: Ids, first: Singles, last: Singles) -> None:
    columns = table.shape[1]
    for cell in range(len(entries)):
        prefetch(table, entries[min(cell + _LOOK_AHEAD, len(entries) - 1)] * columns)
        entry = np.uint32(entries[cell])
        first[cell], last[cell] = table[entry, 0], table[entry, np.uint32(columns - 1)]

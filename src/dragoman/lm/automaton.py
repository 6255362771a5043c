"""From back-off tables, which smoothers and ARPA files give, to the automaton of `query`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.threads import parallel_run
from dragoman.core.types import Array, Ids, Longs, Singles
from dragoman.lm.query import (
    ARC_SIZE,
    BACKOFF,
    EMPTY_SLOT,
    HEADER_SIZE,
    LENGTH_BITS,
    LOGP,
    MAX_LISTED_ARCS,
    MAX_STATE,
    NEXT,
    SHAPE,
    SUFFIX,
    WORD,
    first_slot,
)
from dragoman.text.ngrams import Level

MAX_WORDS = 40_000_000  # their slots must fit in a record's first field
MAX_LOGARITHM = 1e10  # in size, unless it is that of zero
_LOOK_AHEAD = 16
_ARCS_PER_TASK = 1 << 18


class Table(NamedTuple):
    """The n-grams of one length, with natural logarithms."""

    level: Level
    logps: Singles  # (n-grams,) of the last word after its context
    backoffs: Singles  # (contexts,) the weight of each n-gram one level down, as a context


class Records(NamedTuple):
    """The contexts of one length."""

    length: int
    states: Ids  # (contexts,) the state of each one's longest suffix that has a record
    suffix_states: Ids  # (contexts,) the same, not counting the context itself
    backoffs: Ids  # (contexts,) bits of a float32
    first_arcs: Longs  # (contexts + 1,) into `Arcs`

    @classmethod
    def unplaced(cls, length: int, context_of_arc: Ids, backoffs: Singles) -> "Records":
        first_arcs = offsets_from(np.bincount(context_of_arc, minlength=len(backoffs)))
        states, suffix_states = np.zeros((2, len(backoffs)), np.int32)
        return cls(length, states, suffix_states, backoffs.view(np.int32), first_arcs)

    def sizes(self) -> Ids:
        sizes = np.empty(len(self.states), np.int32)
        _find_sizes(self, sizes)
        return sizes


class Arcs(NamedTuple):
    words: Ids
    logps: Ids  # bits of a float32
    next_states: Ids


def pack(tables: Sequence[Table], threads: int | None = None) -> Ids:
    """The automaton of a back-off model, given its tables from the unigrams up."""
    check_size(0, len(tables[0].logps))
    records = [
        Records.unplaced(length, table.level.contexts, table.backoffs)
        for length, table in enumerate(tables)
    ]
    suffixes = [np.zeros(1, np.int32), *(table.level.suffixes for table in tables[:-1])]
    states, size = place([contexts.sizes() for contexts in records], suffixes)
    for length, contexts in enumerate(records[1:], 1):
        contexts.states[:] = states[length]
        states[length - 1].take(suffixes[length], out=contexts.suffix_states)
    model = np.empty(size, np.int32)
    next_states = [*states[1:], states[-1].take(tables[-1].level.suffixes)]
    for contexts, table, targets in zip(records, tables, next_states):
        write(
            model, contexts, Arcs(table.level.words, table.logps.view(np.int32), targets), threads
        )
    return model


def place(sizes: list[Ids], suffixes: Sequence[Ids]) -> tuple[list[Ids], int]:
    """Replace the sizes of each length's records by their states; and return the size of all.

    A context's record is followed by those of the contexts that end in it, so backing off from a
    rare context tends to stay within a cache line or a page.
    """
    size = sum(int(each.sum(dtype=np.int64)) for each in sizes)
    check_size(size)
    spans = [np.zeros(1, np.int32), *(each.copy() for each in sizes)]
    for length in reversed(range(1, len(sizes))):
        _add_spans(suffixes[length], spans[length + 1], spans[length])
    for length, states in enumerate(sizes):
        shorter = sizes[length - 1] if length else spans[0]
        _place(states, suffixes[length], shorter, spans[length + 1], spans[length])
    return sizes, size


def write(model: Ids, records: Records, arcs: Arcs, threads: int | None = 1) -> None:
    parts = shards(records.first_arcs, _ARCS_PER_TASK)
    parallel_run(lambda part: _write(model, records, arcs, *part), parts, threads)


class TooLargeError(DragomanError):
    """A model whose states would not fit in 32 bits."""


def check_size(fields: int, words: int = 0) -> None:
    if words > MAX_WORDS:
        raise DragomanError(f"a model holds at most {MAX_WORDS:,} words; use --max-words")
    if fields > MAX_STATE:
        raise TooLargeError(
            f"the model would take {4 * fields / 2**30:.1f} GB, and the limit is 8 GB; "
            "prune it, or lower its order"
        )


def best_logps(tables: Sequence[Table]) -> Singles:
    """For each word, a log probability that no context exceeds."""
    best = tables[0].logps.copy()
    for table in tables[1:]:
        raise_bounds(best, table.backoffs.max(initial=0), table.level.words, table.logps)
    return best


def raise_bounds(best: Singles, largest_backoff: float, words: Array, logps: Singles) -> None:
    """Make `best_logps` allow for the n-grams of the next length."""
    if largest_backoff > 0:
        best += largest_backoff + 1e-4  # a query rounds its sum differently
    np.maximum.at(best, words, logps)


@kernel(inline=True)
def _record_size(records: Records, context: int) -> int:
    """Zero for a context that cannot change a score."""
    arcs = records.first_arcs[context + 1] - records.first_arcs[context]
    slots = arcs if arcs <= MAX_LISTED_ARCS or records.length == 0 else arcs + arcs // 2
    has_backoff = (records.backoffs[context] & MAX_STATE) != 0  # either sign of zero is none
    return HEADER_SIZE + ARC_SIZE * slots if arcs > 0 or has_backoff else 0


@kernel
def _find_sizes(records: Records, sizes: Ids) -> None:
    for context in range(len(sizes)):
        sizes[context] = _record_size(records, context)


@kernel
def _add_spans(suffixes: Ids, spans: Ids, shorter_spans: Ids) -> None:
    """A context's span is the size of its record and of the spans of those that end in it."""
    for context in range(len(suffixes)):
        shorter_spans[suffixes[context]] += spans[context]


@kernel
def _place(sizes: Ids, suffixes: Ids, shorter_states: Ids, spans: Ids, shorter_free: Ids) -> None:
    """Replace each size by a state, and each span by the offset of its first free field."""
    for context, suffix in enumerate(suffixes):
        state, size = shorter_free[suffix], sizes[context]
        shorter_free[suffix] += spans[context]
        sizes[context] = state if size else shorter_states[suffix]
        spans[context] = state + size


@kernel
def _write(model: Ids, records: Records, arcs: Arcs, start: int, stop: int) -> None:
    for context in range(start, stop):
        prefetch(model, records.states[min(context + _LOOK_AHEAD, stop - 1)])
        size = _record_size(records, context)
        if size == 0:
            continue
        state = records.states[context]
        first, last = records.first_arcs[context], records.first_arcs[context + 1]
        slots = (size - HEADER_SIZE) // ARC_SIZE
        model[state + SHAPE] = slots << LENGTH_BITS | records.length
        model[state + BACKOFF] = records.backoffs[context]
        model[state + SUFFIX] = records.suffix_states[context]
        base, is_hashed = state + HEADER_SIZE, slots > last - first
        if is_hashed:
            for field in range(base, base + ARC_SIZE * slots):
                model[field] = EMPTY_SLOT
        for arc in range(first, last):
            slot = first_slot(arcs.words[arc], slots) if is_hashed else arc - first
            while is_hashed and model[base + ARC_SIZE * slot + WORD] != EMPTY_SLOT:
                slot = slot + 1 if slot + 1 < slots else 0
            model[base + ARC_SIZE * slot + WORD] = arcs.words[arc]
            model[base + ARC_SIZE * slot + LOGP] = arcs.logps[arc]
            model[base + ARC_SIZE * slot + NEXT] = arcs.next_states[arc]

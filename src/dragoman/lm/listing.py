"""An automaton's n-grams as the lines of an ARPA file, without reading it at random.

An n-gram's back-off weight and its extensions are in the record that its arc leads to. So the
n-grams of each length are dealt out by the stretch of the automaton that holds that record.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from dragoman.core.mappings import release
from dragoman.core.parcels import Parcel, deal
from dragoman.core.types import Array, Floats, Ids, Singles
from dragoman.core.workers import Workers
from dragoman.lm.arpa_entries import LN_10, LOG10_OF_ZERO
from dragoman.lm.printing import Printer
from dragoman.lm.query import ARC_SIZE, BEGIN_WORD, MAX_STATE
from dragoman.lm.unpacking import count_arcs, damaged_model, read_backoffs, read_table

FIELDS_PER_STRETCH = 1 << 20
_TASK_BYTES = 64 * FIELDS_PER_STRETCH
_STATE, _LOGP, _WORDS = range(3)  # the columns of a row of int32 for an n-gram


class Listing:
    def __init__(self, model: Ids, order: int, printer: Printer, workers: Workers) -> None:
        self._model, self._order, self._printer, self._workers = model, order, printer, workers
        self._stretches = len(model) // FIELDS_PER_STRETCH + 1
        self.sizes = count_arcs(model, order)  # how many n-grams each length has

    def sections(self) -> Iterator[Iterator[memoryview]]:
        """For each length, blocks of lines. Use up one section before taking the next."""
        workers = self._workers
        shorter: Sequence[object] = [[Parcel(np.zeros((1, _WORDS), np.int32), np.arange(2))]]
        for size in self.sizes[:-1]:
            senders = workers.hold(self._send, shorter, memory=_TASK_BYTES)
            shorter = workers.exchange(senders, self._stretches)
            yield _exactly(
                size, workers.map(self._print_with_backoffs, shorter, memory=_TASK_BYTES)
            )
        yield _exactly(self.sizes[-1], workers.map(self._print_longer, shorter, memory=_TASK_BYTES))

    def _longer(self, received: list[Parcel]) -> Ids:
        """The n-grams that go on from these."""
        rows, words = received[0].rows, self._printer.words
        length = rows.shape[1] - _WORDS
        room = FIELDS_PER_STRETCH // ARC_SIZE + 2 * words
        table, next_states = read_table(self._model, rows[:, _STATE].copy(), length, words, room)
        release(self._model)
        longer = np.pad(rows, [(0, 0), (0, 1)]).take(table.level.contexts, axis=0)
        longer[:, _STATE], longer[:, _LOGP] = next_states & MAX_STATE, table.logps.view(np.int32)
        longer[:, -1] = table.level.words
        if not length:
            longer[BEGIN_WORD, _LOGP] = 0  # as KenLM writes it; no reader uses it
        return longer

    def _send(self, received: list[Parcel]) -> list[Parcel]:
        rows = self._longer(received)
        homes = np.minimum(rows[:, _STATE] // FIELDS_PER_STRETCH, self._stretches - 1)
        if rows.shape[1] == _WORDS + 1:  # words stay in order, whether they have a record or not
            homes = np.maximum.accumulate(homes)
        else:  # there is nothing to read for state 0, so it need not crowd the first stretch
            homes[rows[:, _STATE] == 0] = received[0].rows[:1, _STATE] // FIELDS_PER_STRETCH
        return [deal(rows, homes, self._stretches)]

    def _print_with_backoffs(self, received: list[Parcel]) -> tuple[int, list[memoryview]]:
        rows = received[0].rows
        backoffs, _ = read_backoffs(self._model, rows[:, _STATE].copy(), rows.shape[1] - _WORDS)
        release(self._model)
        return self._print(rows, _to_log10(backoffs))

    def _print_longer(self, received: list[Parcel]) -> tuple[int, list[memoryview]]:
        return self._print(self._longer(received), np.empty(0))

    def _print(self, rows: Array, backoffs: Floats) -> tuple[int, list[memoryview]]:
        logps = _to_log10(rows[:, _LOGP].view(np.float32))
        return len(rows), self._printer.blocks(rows[:, _WORDS:], logps, backoffs)


def _exactly(size: int, printed: Iterator[tuple[int, list[memoryview]]]) -> Iterator[memoryview]:
    for lines, blocks in printed:
        size -= lines
        yield from blocks
    if size:
        raise damaged_model()


def _to_log10(logarithms: Singles) -> Floats:
    log10s = logarithms.astype(np.float64)
    log10s /= LN_10
    log10s[log10s == -np.inf] = LOG10_OF_ZERO
    return log10s

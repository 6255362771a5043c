"""Sorted levels from n-grams that are listed in any order, as in an ARPA file."""

from collections.abc import Sequence

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, home_slot, new_table, pack, set_default
from dragoman.core.intrinsics import prefetch
from dragoman.core.threads import parallel_run
from dragoman.core.types import Ids, Longs
from dragoman.text.ngrams import Level, unigram_level

_ROWS_PER_TASK = 1 << 16
_LOOK_AHEAD = 16


def index_ngrams(
    rows: Sequence[Ids], words: int, threads: int | None = None
) -> tuple[list[Level], list[Ids]]:
    """The levels that hold the given n-grams, and the index of each row in its level.

    `rows[n - 1]` has a row of n word ids for each n-gram; rows may repeat. A context or suffix
    that is not listed is added.
    """
    listed = list(rows)
    levels, places = [unigram_level(words)], [rows[0][:, 0]]
    tables: list[Longs] = []  # for the bigrams and up, from (context, word) to index
    while len(levels) < len(rows):
        ngrams = listed[len(levels)]
        contexts, suffixes = _find_parts(ngrams, levels[-1], tables, threads)
        if min(contexts.min(initial=0), suffixes.min(initial=0)) == MISSING:
            lacking = [ngrams[contexts == MISSING, :-1], ngrams[suffixes == MISSING, 1:]]
            del levels[-1], places[-1], tables[-1]
            listed[len(levels)] = np.concatenate([listed[len(levels)], *lacking])
            continue
        level, table, place = _sorted(ngrams, contexts, suffixes, threads)
        tables.append(table)
        places.append(place[: len(rows[len(levels)])])
        levels.append(level)
    return levels, places


def _find_parts(
    ngrams: Ids, shorter: Level, tables: list[Longs], threads: int | None
) -> tuple[Ids, Ids]:
    """The index of each n-gram's context and suffix in the shorter level, or MISSING."""
    contexts, suffixes = np.empty((2, len(ngrams)), np.int32)

    def find_some(some: slice) -> None:
        contexts[some], suffixes[some] = ngrams[some, 0], ngrams[some, 1]
        for column, table in enumerate(tables, 1):
            _extend(table, contexts[some], ngrams[some], column)
        if tables and (contexts[some] != MISSING).all():  # a short cut, by the context's suffix
            suffixes[some] = shorter.suffixes.take(contexts[some])
            _extend(tables[-1], suffixes[some], ngrams[some], len(tables) + 1)
        else:
            for column, table in enumerate(tables, 2):
                _extend(table, suffixes[some], ngrams[some], column)

    parallel_run(find_some, _tasks(ngrams), threads)
    return contexts, suffixes


def _sorted(
    ngrams: Ids, contexts: Ids, suffixes: Ids, threads: int | None
) -> tuple[Level, Longs, Ids]:
    """The level of the distinct n-grams, its table, and the place of each row in it."""
    keys = contexts.astype(np.int64) << 32 | ngrams[:, -1]
    keys.sort()
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    level = Level(
        (keys >> 32).astype(np.int32), keys.astype(np.int32), np.empty_like(keys, np.int32)
    )
    table, places = new_table(len(keys)), contexts.copy()
    for start in range(0, len(keys), _ROWS_PER_TASK):
        _insert(table, level, start, min(start + _ROWS_PER_TASK, len(keys)))

    def place(some: slice) -> None:
        _extend(table, places[some], ngrams[some], ngrams.shape[1] - 1)
        level.suffixes[places[some]] = suffixes[some]

    parallel_run(place, _tasks(ngrams), threads)
    return level, table, places


def _tasks(ngrams: Ids) -> list[slice]:
    return [slice(start, start + _ROWS_PER_TASK) for start in range(0, len(ngrams), _ROWS_PER_TASK)]


@kernel
def _insert(table: Longs, level: Level, start: int, stop: int) -> None:
    for ngram in range(start, stop):
        later = min(ngram + _LOOK_AHEAD, stop - 1)
        prefetch(table, 2 * home_slot(table, pack(level.contexts[later], level.words[later])))
        set_default(table, pack(level.contexts[ngram], level.words[ngram]), ngram)


@kernel
def _extend(table: Longs, found: Ids, rows: Ids, column: int) -> None:
    """Replace each n-gram found so far by its extension with the word in a column of its row."""
    for row in range(len(found)):
        later = min(row + _LOOK_AHEAD, len(found) - 1)
        prefetch(table, 2 * home_slot(table, pack(found[later], rows[later, column])))
        found[row] = find(table, pack(found[row], rows[row, column]))

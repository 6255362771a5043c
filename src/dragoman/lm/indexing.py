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
        if len(levels) > 1:
            tables[len(levels) - 2 :] = [_table_of(levels[-1])]
        contexts, suffixes = _find_parts(ngrams, levels[-1], tables, threads)
        if min(contexts.min(initial=0), suffixes.min(initial=0)) == MISSING:
            lacking = [ngrams[contexts == MISSING, :-1], ngrams[suffixes == MISSING, 1:]]
            del levels[-1], places[-1], tables[-1]
            listed[len(levels)] = np.concatenate([listed[len(levels)], *lacking])
            continue
        level, place = _sorted(Level(contexts, ngrams[:, -1].copy(), suffixes))
        places.append(place[: len(rows[len(levels)])])
        levels.append(level)
    return levels, places


def _table_of(level: Level) -> Longs:
    table = new_table(len(level.words))
    for start in range(0, len(level.words), _ROWS_PER_TASK):
        _insert(table, level, start, min(start + _ROWS_PER_TASK, len(level.words)))
    return table


def _find_parts(
    ngrams: Ids, shorter: Level, tables: list[Longs], threads: int | None
) -> tuple[Ids, Ids]:
    """The index of each n-gram's context and suffix in the shorter level, or MISSING."""
    contexts, suffixes = np.empty((2, len(ngrams)), np.int32)

    def find_some(start: int) -> None:
        some = slice(start, start + _ROWS_PER_TASK)
        contexts[some], suffixes[some] = ngrams[some, 0], ngrams[some, 1]
        for column, table in enumerate(tables, 1):
            _extend(table, contexts[some], ngrams[some], column)
        if tables and (contexts[some] != MISSING).all():  # a short cut, by the context's suffix
            suffixes[some] = shorter.suffixes.take(contexts[some])
            _extend(tables[-1], suffixes[some], ngrams[some], len(tables) + 1)
        else:
            for column, table in enumerate(tables, 2):
                _extend(table, suffixes[some], ngrams[some], column)

    parallel_run(find_some, range(0, len(ngrams), _ROWS_PER_TASK), threads)
    return contexts, suffixes


def _sorted(listed: Level) -> tuple[Level, Ids]:
    """A level's distinct n-grams in order, and the place of each listed one."""
    keys = listed.contexts.astype(np.int64) << 32 | listed.words
    order = np.argsort(keys)
    level = Level(*np.empty((3, len(order)), np.int32))
    places = np.empty(len(order), np.int32)
    size = _gather_distinct(listed, order, level, places)
    return Level(*(column[:size] for column in level)), places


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


@kernel
def _gather_distinct(listed: Level, order: Longs, level: Level, places: Ids) -> int:
    ngram, previous = -1, -1
    for row in order:
        key = pack(listed.contexts[row], listed.words[row])
        ngram += key != previous
        level.contexts[ngram], level.words[ngram] = listed.contexts[row], listed.words[row]
        level.suffixes[ngram], places[row], previous = listed.suffixes[row], ngram, key
    return ngram + 1

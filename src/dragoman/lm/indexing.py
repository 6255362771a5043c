"""Sorted levels from n-grams that are listed in any order, as in an ARPA file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.keys import pack_keys
from dragoman.core.threads import parallel_run
from dragoman.core.types import Ids, Longs
from dragoman.text.ngrams import Level, unigram_level

_ABSENT = -1
_ROWS_PER_TASK = 1 << 15


class _Branches(NamedTuple):
    """How the n-grams of one level go on."""

    first: Ids  # (n-grams + 1,) into `words`
    words: Ids  # those of the next level


def index_ngrams(
    rows: Sequence[Ids], words: int, threads: int | None = None
) -> tuple[list[Level], list[Ids]]:
    """The levels that hold the given n-grams, and the index of each row in its level.

    `rows[n - 1]` has a row of n word ids for each n-gram; rows may repeat. A context or suffix
    that is not listed is added.
    """
    listed = list(rows)
    levels, places = [unigram_level(words)], [rows[0][:, 0]]
    trie: list[_Branches] = []
    while len(levels) < len(rows):
        ngrams = listed[len(levels)]
        contexts = _look_up(trie, ngrams[:, 0], ngrams[:, 1:], threads)
        if (contexts == _ABSENT).any():
            lacking = ngrams[contexts == _ABSENT, :-1]
        else:
            level, branches, place = _next_level(levels[-1], trie, ngrams, contexts, threads)
            if not (level.suffixes == _ABSENT).any():
                places.append(place[: len(rows[len(levels)])])
                levels.append(level)
                trie.append(branches)
                continue
            lacking = ngrams[level.suffixes[place] == _ABSENT, 1:]
        del levels[-1], places[-1], trie[-1]  # build the shorter level again, with what it lacked
        listed[len(levels)] = np.concatenate([listed[len(levels)], lacking])
    return levels, places


def _next_level(
    shorter: Level, trie: list[_Branches], ngrams: Ids, contexts: Ids, threads: int | None
) -> tuple[Level, _Branches, Ids]:
    """The distinct n-grams in order, the way to them, and the place of each row among them."""
    keys = pack_keys(contexts, ngrams[:, -1])
    keys.sort()
    level = Level(*np.empty((3, len(keys)), np.int32))
    first = np.zeros(len(shorter.words) + 1, np.int32)
    size = _split_keys(keys, level, first)
    level = Level._make(column[:size] for column in level)
    if trie:  # the suffix of `a b c` goes on from the suffix of `a b`
        starts = shorter.suffixes.take(level.contexts)
        level.suffixes[:] = _look_up(trie[-1:], starts, level.words.reshape(-1, 1), threads)
    else:
        level.suffixes[:] = level.words
    branches = _Branches(first.cumsum(dtype=np.int32), level.words)
    return level, branches, _look_up([branches], contexts, ngrams[:, -1:], threads)


def _look_up(trie: list[_Branches], starts: Ids, columns: Ids, threads: int | None) -> Ids:
    """Where the words in each row lead from its start, a column for each step, or _ABSENT."""
    found = starts.copy()

    def follow(start: int) -> None:
        some = slice(start, start + _ROWS_PER_TASK)
        sizes, unfinished = np.empty((2, len(found[some])), np.int32)
        for branches, words in zip(trie, columns[some].T):
            _extend(branches, found[some], words.copy(), sizes, unfinished)

    parallel_run(follow, range(0, len(found), _ROWS_PER_TASK), threads)
    return found


@kernel
def _split_keys(keys: Longs, level: Level, counts: Ids) -> int:
    """Fill a level from the distinct sorted keys, counting each context's in the next place."""
    size, previous = 0, -1
    for key in keys:
        if key != previous:
            level.contexts[size], level.words[size] = key >> 32, key & 0xFFFFFFFF
            counts[(key >> 32) + 1] += 1
            size, previous = size + 1, key
    return size


@kernel
def _extend(branches: _Branches, found: Ids, words: Ids, sizes: Ids, unfinished: Ids) -> None:
    """Replace each n-gram found so far by its extension with a word. The rest is scratch.

    The binary searches take their steps together and never branch, so their cache misses overlap.
    """
    count = 0
    for row in range(len(found)):
        start = branches.first[found[row]]  # for _ABSENT, the last: the size is not positive
        found[row], sizes[row] = start, branches.first[found[row] + 1] - start
        unfinished[count] = row
        count += sizes[row] > 1
    while count:
        searches, count = count, 0
        for search in range(searches):
            at = np.uint32(unfinished[search])
            half = sizes[at] >> 1
            found[at] += half & (
                (branches.words[np.uint32(found[at] + half)] - words[at] - 1) >> 63
            )
            sizes[at] -= half
            unfinished[np.uint32(count)] = at
            count += sizes[at] > 1
    for row in range(len(found)):
        if sizes[row] != 1 or branches.words[found[row]] != words[row]:
            found[row] = _ABSENT

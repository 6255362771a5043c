"""Numbering the distinct phrases of a text, one length at a time, in the order of a trie."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Flags, Ids, Longs
from dragoman.rules.table import NO_NODE, Trie
from dragoman.text.corpus import Corpus

BOUNDARY = -1  # stands between sentences; no phrase holds it
_LOOKAHEAD = 16


class Level(NamedTuple):
    """The distinct phrases of one length, sorted by their prefix and then by their last word."""

    length: int
    starts: Ids  # (occurrences,) positions in the text, phrase by phrase
    first_start: Longs  # (phrases + 1,) offsets into `starts`
    parents: Ids  # (phrases,) numbers in the level before
    last_words: Ids  # (phrases,)
    phrase_at: Ids  # (positions,) the number of the phrase that starts there, or NO_NODE


def phrase_levels(text: Ids, longest: int) -> Iterator[Level]:
    """Yield lengths 1 to `longest`, each by one stable counting sort: linear in the text."""
    by_word = np.empty(np.count_nonzero(text != BOUNDARY), np.int32)
    everywhere = np.arange(len(text), dtype=np.int32)
    _sort_by_prefix(text, everywhere, 0, text, np.zeros(text.max(initial=0) + 2, np.int64), by_word)
    prefix_at, prefixes = np.zeros(len(text), np.int32), 1
    for length in range(1, longest + 1):
        starts = np.empty_like(by_word)
        cursors = np.zeros(prefixes + 1, np.int64)
        starts = starts[: _sort_by_prefix(text, by_word, length - 1, prefix_at, cursors, starts)]
        parents, last_words = prefix_at[starts], text[starts + (length - 1)]
        is_first = np.ones(len(starts) + 1, np.bool_)
        is_first[1:-1] = (parents[1:] != parents[:-1]) | (last_words[1:] != last_words[:-1])
        first_start = np.flatnonzero(is_first)
        firsts = first_start[:-1]
        prefix_at, prefixes = np.full(len(text), NO_NODE, np.int32), len(firsts)
        prefix_at[starts] = np.cumsum(is_first[:-1], dtype=np.int32) - 1
        yield Level(length, starts, first_start, parents[firsts], last_words[firsts], prefix_at)


def build_trie(
    parents: list[Ids], last_words: list[Ids], rule_counts: list[Array]
) -> tuple[Trie, Longs]:
    """The trie of the phrases that have rules, and each node's rule offsets.

    The lists have one array for each level, shortest phrases first.
    """
    kept: list[Flags] = [counts > 0 for counts in rule_counts]
    for level in range(len(kept) - 1, 0, -1):
        kept[level - 1][parents[level][kept[level]]] = True
    kept_parents = [np.ones(1, np.bool_), *kept]
    children = [
        np.bincount(parent[keep], minlength=len(keep_parent))[keep_parent]
        for parent, keep, keep_parent in zip(parents, kept, kept_parents)
    ]
    children.append(np.zeros(np.count_nonzero(kept[-1]), np.int64))
    words = [np.full(1, BOUNDARY, np.int32), *map(np.compress, kept, last_words)]
    counts = [np.zeros(1, np.int64), *map(np.compress, kept, rule_counts)]
    trie = Trie(offsets_from(np.concatenate(children)) + 1, np.concatenate(words))
    return trie, offsets_from(np.concatenate(counts))


def index_sources(sources: Corpus) -> tuple[Trie, Longs, Longs]:
    """From each rule's source side: the trie, its rule offsets, and the rules in its order."""
    parents, last_words, counts, order = [], [], [], []
    entries, lengths = np.arange(len(sources)), sources.lengths
    prefixes: Array = np.zeros(len(sources), np.int64)
    for length in range(1, lengths.max(initial=1) + 1):
        words = sources.tokens[sources.offsets[entries] + length - 1]
        keys, prefixes = np.unique(prefixes << 32 | words, return_inverse=True)
        ends = lengths[entries] == length
        parents.append((keys >> 32).astype(np.int32))
        last_words.append(keys.astype(np.int32))
        counts.append(np.bincount(prefixes[ends], minlength=len(keys)))
        order.append(entries[ends][np.argsort(prefixes[ends], kind="stable")])
        entries, prefixes = entries[~ends], prefixes[~ends]
    return *build_trie(parents, last_words, counts), np.concatenate(order)


@kernel
def _sort_by_prefix(
    text: Ids, ends: Ids, distance: int, prefix_at: Ids, cursors: Longs, starts: Ids
) -> int:
    """Stably sort the positions `distance` before `ends` by their prefix; drop those with none."""
    for start in range(len(text) - distance):
        if prefix_at[start] >= 0 and text[start + distance] != BOUNDARY:
            cursors[prefix_at[start] + 1] += 1
    for prefix in range(1, len(cursors)):
        cursors[prefix] += cursors[prefix - 1]
    for index, end in enumerate(ends):
        prefetch(prefix_at, ends[min(index + _LOOKAHEAD, len(ends) - 1)] - distance)
        if end >= distance and prefix_at[end - distance] >= 0:
            prefix = prefix_at[end - distance]
            starts[cursors[prefix]] = end - distance
            cursors[prefix] += 1
    return cursors[-1]

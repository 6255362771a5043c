"""Sorting source phrases into the order of a trie, one length at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import offsets_from
from dragoman.core.storage import Pieces
from dragoman.core.types import Array, Flags, Ids, Longs
from dragoman.rules.table import NO_NODE, Trie
from dragoman.text.corpus import Corpus


class Level(NamedTuple):
    """The distinct prefixes of one length, sorted by their own prefix and then by the last word."""

    length: int
    rows: Longs  # those with at least `length` words, prefix by prefix, each prefix's in order
    first_row: Longs  # (prefixes + 1,) offsets into `rows`
    parents: Ids  # (prefixes,) numbers in the level before
    last_words: Ids  # (prefixes,)


class Nodes(NamedTuple):
    """Consecutive nodes of a trie."""

    words: Ids
    children: Ids  # how many each has
    rules: Ids  # how many each has


def prefix_levels(words: Ids, offsets: Longs, longest: int) -> Iterator[Level]:
    """Yield lengths 1 to `longest`. Each level is nearly sorted by the one before."""
    lengths = np.diff(offsets)
    rows, prefixes = np.arange(len(lengths)), np.zeros(len(lengths), np.int64)
    for length in range(1, longest + 1):
        go_on = np.flatnonzero(lengths.take(rows) >= length)
        rows = rows.take(go_on)
        keys = prefixes.take(go_on) << 32 | words.take(offsets.take(rows) + (length - 1))
        order = keys.argsort(kind="stable")
        rows, keys = rows.take(order), keys.take(order)
        is_first = np.ones(len(rows) + 1, np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
        first_row, prefixes = np.flatnonzero(is_first), is_first[:-1].cumsum() - 1
        keys = keys.take(first_row[:-1])
        del go_on, order
        yield Level(length, rows, first_row, (keys >> 32).astype(np.int32), keys.astype(np.int32))


def used_nodes(parents: list[Ids], last_words: list[Ids], rule_counts: list[Array]) -> list[Nodes]:
    """Level by level, shortest first: the prefixes that have rules, or lead to some."""
    levels: list[Nodes] = []
    parents_of_used = np.empty(0, np.int32)
    for parent, words, rules in zip(parents[::-1], last_words[::-1], rule_counts[::-1]):
        children = np.bincount(parents_of_used, minlength=len(words))
        used: Flags = (rules > 0) | (children > 0)
        levels.append(Nodes(*(each[used].astype(np.int32) for each in (words, children, rules))))
        parents_of_used = parent[used]
    return levels[::-1]


def build_trie(levels: Sequence[Nodes]) -> tuple[Trie, Longs]:
    """The trie, and each node's rule offsets."""
    first_child, words, first_rule = (
        np.concatenate([*each.pieces]) for each in trie_pieces(levels)
    )
    return Trie(first_child, words), first_rule


def trie_pieces(parts: Sequence[Nodes]) -> list[Pieces]:
    """The three arrays of `build_trie`. The first part is the whole level of single words."""
    root = Nodes(*np.array([[NO_NODE], [len(parts[0].words)], [0]], np.int32))
    words, children, rules = zip(root, *parts)
    nodes = sum(map(len, words))
    return [
        Pieces(nodes + 1, running_offsets(children, 1)),
        Pieces(nodes, words),
        Pieces(nodes + 1, running_offsets(rules)),
    ]


def running_offsets(lengths: Iterable[Array], start: int = 0) -> Iterator[Longs]:
    """In parts, the offsets of rows whose lengths come in parts.

    >>> [part.tolist() for part in running_offsets([np.array([2, 1]), np.array([4])])]
    [[0], [2, 3], [7]]
    """
    for part in chain([np.zeros(1, np.int64)], lengths):
        offsets = offsets_from(part) + start
        start = offsets[-1]
        yield offsets[1:]


def index_sources(sources: Corpus) -> tuple[Trie, Longs, Longs]:
    """From each rule's source side: the trie, its rule offsets, and the rules in its order."""
    parents, last_words, counts, order = [], [], [], []
    lengths = sources.lengths
    for level in prefix_levels(sources.tokens, sources.offsets, lengths.max(initial=1)):
        ends = lengths.take(level.rows) == level.length
        parents.append(level.parents)
        last_words.append(level.last_words)
        counts.append(np.diff(offsets_from(ends).take(level.first_row)))
        order.append(level.rows[ends])
    return *build_trie(used_nodes(parents, last_words, counts)), np.concatenate(order)

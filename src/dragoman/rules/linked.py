"""A shard, laid out for extraction: each side is one run of tokens that know their links.

A boundary token stands before, between and after the sentences, linked to its twin on the other
side. No phrase can grow over one, so extraction needs no other test for a sentence's end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.keys import pack_keys
from dragoman.core.parcels import Parcel
from dragoman.core.totals import ask, number_keys, tasks_for, totals
from dragoman.core.types import Array, Ids, Longs
from dragoman.core.workers import Held, Workers
from dragoman.rules.shards import Shard

MAX_TOKENS = 2**31 - 2  # in one shard
MASK_BITS = 32
BOUNDARY, _ANY_WORD = -1, -2

TOKEN = np.dtype(
    [
        ("low", np.int32),  # the first position that it is linked to; above `high` if none
        ("high", np.int32),  # the last one
        ("mask", np.uint32),  # bit i: linked to `low + i`
        ("lexical", np.float32),  # log of the mean w(this word | a linked word, or null)
    ],
    align=True,
)


class Side(NamedTuple):
    words: Ids  # (positions,)
    tokens: Array  # (positions,) of TOKEN


class LinkCounts(NamedTuple):
    """For each shard, how often its links' words are linked in the whole text."""

    answers: list[Held[list[Parcel]]]
    places: list[Held[Ids]]


class _Links(NamedTuple):
    """A shard's links, and then one to the null word, at position 0, for each token without any."""

    words: list[Ids]  # by side, (positions,)
    ends: list[Longs]  # by side, (links,)
    kinds: Ids  # (links,) a number for each two words
    real: int  # how many come before those to the null word


def count_links(
    workers: Workers, shards: Sequence[Held[Shard]], tokens: int, memory: int
) -> LinkCounts:
    tasks = tasks_for(tokens)
    asked, places = workers.hold_each(_ask_counts, 2, shards, shared=[tasks], memory=memory)
    return LinkCounts(totals(workers, asked, tasks), places)


def link_sides(shard: Shard, answers: list[Parcel], places: Ids) -> tuple[Side, Side]:
    """The source and target sides, with the lexical weights of Koehn, Och and Marcu (2003)."""
    words, ends, kinds, real = _links_of(shard)
    together, *alone = answers[0].rows.take(places).reshape(3, -1).astype(np.float64)
    boundaries = [offsets + np.arange(len(offsets)) for offsets in shard.offsets]

    def build(side: int, other: int) -> Side:
        tokens = np.zeros(len(words[side]), TOKEN)
        tokens["low"], tokens["high"] = MAX_TOKENS + 1, -1
        _add_links(tokens, ends[side][:real], ends[other][:real])
        _add_links(tokens, boundaries[side], boundaries[other])
        sums = np.bincount(ends[side], (together / alone[other]).take(kinds), len(tokens))
        means = sums / np.bincount(ends[side], None, len(tokens)).clip(1)
        tokens["lexical"] = np.log(np.where(words[side] == BOUNDARY, 1, means))
        return Side(words[side], tokens)

    return build(0, 1), build(1, 0)


def _links_of(shard: Shard) -> _Links:
    words = [np.insert(*side, BOUNDARY) for side in zip(shard.words, shard.offsets)]
    ends, unlinked = shard.link_ends(gap=1), []
    for side in (0, 1):
        is_unlinked = words[side] != BOUNDARY
        is_unlinked[ends[side]] = False
        unlinked.append(np.flatnonzero(is_unlinked))
    ends = [
        np.concatenate([ends[side], unlinked[0] * (side == 0), unlinked[1] * (side == 1)])
        for side in (0, 1)
    ]
    kinds, _ = number_keys(pack_keys(words[0].take(ends[0]), words[1].take(ends[1])))
    return _Links(words, ends, kinds, len(shard.links))


def _ask_counts(tasks: int, shard: Shard) -> tuple[list[Parcel], Ids]:
    """For each kind of link: the count of its two words together, and of each with any word."""
    links = _links_of(shard)
    counts = np.bincount(links.kinds)
    source, target = np.empty((2, len(counts)), np.int32)
    for words, side in ((source, 0), (target, 1)):
        words[links.kinds] = links.words[side].take(links.ends[side])
    anything = np.full_like(source, _ANY_WORD)
    keys = pack_keys(np.r_[source, source, anything], np.r_[target, anything, target])
    return ask(keys, np.tile(counts, 3), tasks)


@kernel
def _add_links(tokens: Array, here: Longs, there: Longs) -> None:
    """Each token's links must come in rising order."""
    for link in range(len(here)):
        token = tokens[here[link]]
        token.low = min(token.low, there[link])
        token.high = there[link]
        if there[link] - token.low < MASK_BITS:
            token.mask |= 1 << (there[link] - token.low)


@kernel(inline=True)
def is_unlinked(tokens: Array, position: int) -> bool:
    return tokens[position].high < 0


@kernel(inline=True)
def are_linked(tokens: Array, position: int, other: int) -> bool:
    token = tokens[position]
    bit = other - token.low
    return other == token.high or (0 <= bit < MASK_BITS and (token.mask >> bit) & 1 == 1)


@kernel(inline=True)
def links_from(tokens: Array, position: int, origin: int) -> int:
    """A token's links as bits, counted from the start of a phrase that holds them all."""
    token = tokens[position]
    return 0 if token.high < 0 else int(np.int64(token.mask) << (token.low - origin))


@kernel(inline=True)
def links_within(tokens: Array, first: int, last: int, low: int, high: int) -> bool:
    """Whether all the links of tokens `first` to `last` end in `low` to `high`, inclusive."""
    for position in range(first, last + 1):
        if tokens[position].low < low or tokens[position].high > high:
            return False
    return True

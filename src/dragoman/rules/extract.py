"""Finding the phrase pairs that are consistent with a word alignment (Och and Ney 2004).

The pairs that start at one source position make a fan, and share one copy of their words. A fan
is sent to the bucket that counts every source phrase with the same first two words.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.parcels import Parcel
from dragoman.core.types import Array, Ids, Longs
from dragoman.rules.linked import (
    BOUNDARY,
    MAX_TOKENS,
    Side,
    are_linked,
    is_unlinked,
    links_from,
    links_within,
)
from dragoman.rules.table import DISCONTINUOUS, MAX_SOURCE_LENGTH, MONOTONE, ORIENTATIONS, SWAP

# How many of each of the next three belong to it.
FAN = np.dtype([("source", np.uint8), ("target", np.uint8), ("occurrences", np.uint16)])
# A target word is a symbol, and bit i of its links is the fan's i-th source word.
# A source word's links say only whether it has any.
WORD = np.dtype([("word", np.int32), ("lexical", np.float32), ("links", np.uint16)])
OCCURRENCE = np.dtype(
    [
        ("source_length", np.uint8),
        ("target_start", np.uint8),  # among the fan's target words
        ("target_length", np.uint8),
        ("orientations", np.uint8),  # to the previous phrase, times ORIENTATIONS, plus to the next
    ]
)
_FOUND = np.dtype(
    [
        ("start", np.int32),
        ("target_start", np.int32),
        ("source_length", np.uint8),
        ("target_length", np.uint8),
        ("orientations", np.uint8),
    ],
    align=True,
)
_FOUND_PER_CALL = 1 << 18
_MOST_PER_START = MAX_SOURCE_LENGTH**3


class Routes(NamedTuple):
    """A phrase's key is its first word << 32, plus one more than its second word if it has one."""

    limits: Longs  # (buckets,) each bucket's keys lie below its limit
    first_bucket: Ids  # (source words,) the bucket of each word alone


class _Text(NamedTuple):
    source: Side
    target: Side
    symbols: Ids  # the target side, position by position


class _Post(NamedTuple):
    """The rows of four parcels."""

    fans: Array  # of FAN
    source: Array  # of WORD
    target: Array  # of WORD
    occurrences: Array  # of OCCURRENCE


def pack_fans(
    source: Side, target: Side, symbols: Ids, longest: int, routes: Routes
) -> list[Parcel]:
    """Parcels of FAN, source WORD, target WORD and OCCURRENCE, for the buckets."""
    text, start, batches = _Text(source, target, symbols), 0, []
    while start < len(source.words):
        found = np.empty(_FOUND_PER_CALL, _FOUND)
        start, size = _find_pairs(source, target, longest, start, found)
        batches.append(found[:size])
    kinds = FAN, WORD, WORD, OCCURRENCE
    offsets = np.zeros((len(routes.limits) + 1, len(kinds)), np.int64)
    for batch in batches:
        _pack(text, batch, routes, offsets[1:], _Post(*(np.empty(0, kind) for kind in kinds)))
    offsets = offsets.cumsum(axis=0)
    post, free = _Post(*map(np.empty, offsets[-1], kinds)), offsets.copy()
    for batch in batches:
        _pack(text, batch, routes, free, post)
    return list(map(Parcel, post, offsets.T.copy()))


@kernel
def _find_pairs(
    source: Side, target: Side, longest: int, start: int, found: Array
) -> tuple[int, int]:
    """List pairs from `start` on, while there is room. Returns the next start, and their number."""
    size = 0
    while start < len(source.words) and size + _MOST_PER_START <= len(found):
        low, high = MAX_TOKENS, -1
        for last in range(start, start + longest):
            low, high = min(low, source.tokens[last].low), max(high, source.tokens[last].high)
            if source.words[last] == BOUNDARY or high - low >= longest:
                break
            if high >= 0 and links_within(target.tokens, low, high, start, last):
                size = _widen(target, longest, (start, last + 1), (low, high + 1), found, size)
        start += 1
    return start, size


@kernel(inline=True)
def _widen(
    target: Side,
    longest: int,
    phrase: tuple[int, int],
    core: tuple[int, int],
    found: Array,
    size: int,
) -> int:
    """List a phrase's tightest translation with every choice of its unlinked neighbours."""
    left, right = phrase[0] - 1, phrase[1]
    first_start, last_end = core
    while is_unlinked(target.tokens, first_start - 1) and core[1] - first_start < longest:
        first_start -= 1
    while is_unlinked(target.tokens, last_end) and last_end - core[0] < longest:
        last_end += 1
    for start in range(first_start, core[0] + 1):
        before = _orientation(target, start - 1, left, right)
        for end in range(core[1], min(last_end, start + longest) + 1):
            pair = found[size]
            pair.start, pair.source_length = phrase[0], phrase[1] - phrase[0]
            pair.target_start, pair.target_length = start, end - start
            pair.orientations = before * ORIENTATIONS + _orientation(target, end, right, left)
            size += 1
    return size


@kernel(inline=True)
def _orientation(target: Side, neighbour: int, inline: int, crossed: int) -> int:
    """From the links at the phrase's corners, as in Moses's `wbe-msd`.

    `neighbour` is the target position beside the phrase; `inline` is the source position on the
    same side of the phrase, and `crossed` the one on the other side.
    """
    is_inline = are_linked(target.tokens, neighbour, inline)
    if is_inline == are_linked(target.tokens, neighbour, crossed):
        return DISCONTINUOUS
    return MONOTONE if is_inline else SWAP


@kernel
def _pack(text: _Text, found: Array, routes: Routes, free: Longs, post: _Post) -> None:
    """Move each bucket's row of `free` past its fans, and write them there if `post` has room."""
    first = 0
    while first < len(found):
        start = found[first].start
        alone = longer = routes.first_bucket[text.source.words[start]]
        key = (np.int64(text.source.words[start]) << 32) + text.source.words[start + 1] + 1
        while routes.limits[longer] <= key:
            longer += 1
        # A word that has a bucket to itself goes there in a fan of its own.
        is_alone = found[first].source_length == 1 and alone != longer
        stop, low, high = first, MAX_TOKENS, 0
        while stop < len(found) and found[stop].start == start:
            if is_alone and found[stop].source_length > 1:
                break
            low = min(low, found[stop].target_start)
            high = max(high, found[stop].target_start + found[stop].target_length)
            stop += 1
        slots = free[alone if is_alone else longer]
        if len(post.fans):
            _write_fan(text, found[first:stop], (low, high), slots, post)
        for kind, size in enumerate(
            (1, found[stop - 1].source_length + 0, high - low, stop - first)
        ):
            slots[kind] += size
        first = stop


@kernel(inline=True)
def _write_fan(text: _Text, found: Array, span: tuple[int, int], slots: Longs, post: _Post) -> None:
    start, fan = found[0].start, post.fans[slots[0]]
    fan.source, fan.target, fan.occurrences = found[-1].source_length, span[1] - span[0], len(found)
    for offset in range(fan.source):
        word, position = post.source[slots[1] + offset], start + offset
        word.word, word.lexical = text.source.words[position], text.source.tokens[position].lexical
        word.links = not is_unlinked(text.source.tokens, position)
    for offset in range(fan.target):
        word, position = post.target[slots[2] + offset], span[0] + offset
        word.word, word.lexical = text.symbols[position], text.target.tokens[position].lexical
        word.links = links_from(text.target.tokens, position, start)
    for offset in range(len(found)):
        copy, pair = post.occurrences[slots[3] + offset], found[offset]
        copy.source_length, copy.orientations = pair.source_length, pair.orientations
        copy.target_start, copy.target_length = pair.target_start - span[0], pair.target_length

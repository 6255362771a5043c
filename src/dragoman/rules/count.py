"""Counting the phrase pairs of one bucket of fans."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import clear, mix, new_table, set_default
from dragoman.core.intrinsics import prefetch
from dragoman.core.parcels import Parcel
from dragoman.core.types import Array, Ids, Longs
from dragoman.rules.extract import FAN
from dragoman.rules.phrases import Level
from dragoman.rules.table import ORIENTATIONS

SOURCE, TARGET, _OCCURRENCES = range(3)
_PAIRS, _VARIANTS = range(2)
_FIRST_ROOM = 1 << 18
_LOOK_AHEAD = 6

# An occurrence with the pair's commonest links, and what was counted over all of them.
PAIR = np.dtype(
    [
        ("target", np.int64),  # a hash of its words
        ("source_start", np.int64),
        ("target_start", np.int64),
        ("inverse_start", np.int64),  # the target start, with ties broken from the source's side
        ("source", np.int32),  # the phrase's number in its level
        ("target_length", np.int32),
        ("count", np.uint32),
        ("orientations", np.uint32, (2 * ORIENTATIONS,)),
        ("votes", np.uint32),  # how many occurrences have those links
        ("lexical_inverse", np.float32),
    ],
    align=True,
)


class Bitext(NamedTuple):
    """The words that pairs are spelt with."""

    source: Array  # of WORD
    target: Array  # of WORD
    target_words: Ids  # the word of each symbol in `target`


class Fans(NamedTuple):
    bitext: Bitext
    occurrences: Array  # of OCCURRENCE
    starts: Longs  # (fans + 1, 3) by SOURCE, TARGET and _OCCURRENCES
    sizes: Longs  # (lengths,) how many occurrences have each source length

    @classmethod
    def of(cls, parcels: list[Parcel], word_of_symbol: Ids, longest: int) -> "Fans":
        fans, source, target, occurrences = (parcel.rows for parcel in parcels)
        starts = np.zeros((len(fans) + 1, 3), np.int64)
        for column, name in enumerate(FAN.names or ()):
            np.cumsum(fans[name], dtype=np.int64, out=starts[1:, column])
        sizes = np.bincount(occurrences["source_length"], minlength=longest + 1)
        return cls(
            Bitext(source, target, word_of_symbol[target["word"]]), occurrences, starts, sizes
        )


class _Counts(NamedTuple):
    """A variant is a pair with one pattern of links."""

    pairs: Array  # of PAIR
    pair_numbers: Longs  # hash table
    variant_numbers: Longs  # hash table
    variant_counts: Longs
    sizes: Longs  # by _PAIRS and _VARIANTS


def count_pairs(fans: Fans, level: Level) -> Array:
    """The distinct pairs of a level's source phrases, in the phrases' order."""
    room = min(fans.sizes[level.length], _FIRST_ROOM) + 1
    while True:
        tables = new_table(int(room)), new_table(int(room))
        sizes = np.zeros(2, np.int64)
        counts = _Counts(np.zeros(room, PAIR), *tables, np.zeros(room, np.int64), sizes)
        if _count(fans, level, counts):
            return counts.pairs[: sizes[_PAIRS]]
        room *= 2


@kernel
def _count(fans: Fans, level: Level, whole: _Counts) -> bool:
    """False if out of room."""
    rows, starts, last = level.rows, fans.starts, len(level.rows) - 1
    for source in range(len(level.parents)):
        first, stop = level.first_row[source], level.first_row[source + 1]
        counts = _emptied(whole, starts, rows[first:stop])
        for row in range(first, stop):
            prefetch(starts, 3 * rows[min(row + 2 * _LOOK_AHEAD, last)])
            soon = starts[rows[min(row + _LOOK_AHEAD, last)]]
            prefetch(fans.occurrences, soon[_OCCURRENCES])
            prefetch(fans.bitext.source, soon[SOURCE])
            prefetch(fans.bitext.target, soon[TARGET])
            prefetch(fans.bitext.target_words, soon[TARGET])
            fan = rows[row]
            for index in range(starts[fan, _OCCURRENCES], starts[fan + 1, _OCCURRENCES]):
                if fans.occurrences[index].source_length == level.length:
                    if counts.sizes[_VARIANTS] == len(counts.pairs):
                        return False
                    _add(fans, counts, source, fan, index)
    return True


@kernel(inline=True)
def _emptied(counts: _Counts, starts: Longs, fans: Longs) -> _Counts:
    """With hash tables just large enough for one source phrase, so that they stay in the cache."""
    most, size = 0, 2
    for fan in fans:
        most += starts[fan + 1, _OCCURRENCES] - starts[fan, _OCCURRENCES]
    while size <= most + most // 4 and size < len(counts.pair_numbers):
        size *= 2
    pair_numbers, variant_numbers = counts.pair_numbers[:size], counts.variant_numbers[:size]
    clear(pair_numbers)
    clear(variant_numbers)
    return _Counts(counts.pairs, pair_numbers, variant_numbers, counts.variant_counts, counts.sizes)


@kernel(inline=True)
def _add(fans: Fans, counts: _Counts, source: int, fan: int, index: int) -> None:
    found = fans.occurrences[index]
    target_start = fans.starts[fan, TARGET] + found.target_start
    target, links = mix(0, found.target_length), 0
    for position in range(target_start, target_start + found.target_length):
        target = mix(target, fans.bitext.target_words[position])
        links = mix(links, fans.bitext.target[position].links)
    number = set_default(counts.pair_numbers, target, counts.sizes[_PAIRS])
    counts.sizes[_PAIRS] += number == counts.sizes[_PAIRS]
    pair = counts.pairs[number]
    pair.source, pair.target, pair.target_length = source, target, found.target_length
    pair.count += 1
    pair.orientations[found.orientations // ORIENTATIONS] += 1
    pair.orientations[ORIENTATIONS + found.orientations % ORIENTATIONS] += 1
    variant = set_default(counts.variant_numbers, mix(links, number), counts.sizes[_VARIANTS])
    counts.sizes[_VARIANTS] += variant == counts.sizes[_VARIANTS]
    counts.variant_counts[variant] += 1
    if counts.variant_counts[variant] >= pair.votes:
        place = fans.starts[fan, SOURCE], found.source_length + 0, target_start
        _elect(fans.bitext, counts.pairs, number, counts.variant_counts[variant], place)


@kernel(inline=True)
def _elect(
    bitext: Bitext, pairs: Array, number: int, votes: int, place: tuple[int, int, int]
) -> None:
    """Let an occurrence, whose links are now among the commonest, stand for its pair.

    Ties go to the links that sort last, in each direction separately, as in Moses.
    """
    pair, (start, length, target_start) = pairs[number], place
    leads, pair.votes = votes > pair.votes, votes
    shape = length, pair.target_length + 0
    if leads or _sorts_after(bitext.target, shape, target_start, pair.target_start, TARGET):
        pair.source_start, pair.target_start = start, target_start
    if leads or _sorts_after(bitext.target, shape, target_start, pair.inverse_start, SOURCE):
        pair.inverse_start, pair.lexical_inverse = target_start, 0.0
        for position in range(start, start + length):
            pair.lexical_inverse += bitext.source[position].lexical


@kernel(inner=True)
def _sorts_after(target: Array, shape: tuple[int, int], one: int, other: int, side: int) -> bool:
    """Compare two occurrences, given by their target starts, by the links of one side's words.

    Each word's links are read as a sorted list of positions.
    """
    for word in range(shape[side]):
        mine = theirs = 0
        if side == TARGET:
            mine, theirs = target[one + word].links + 0, target[other + word].links + 0
        else:
            for bit in range(shape[TARGET]):
                mine |= (target[one + bit].links + 0 >> word & 1) << bit
                theirs |= (target[other + bit].links + 0 >> word & 1) << bit
        if mine != theirs:
            first_difference = (mine ^ theirs) & -(mine ^ theirs)
            return theirs < first_difference if mine & first_difference else mine > first_difference
    return False

"""Counting the phrase pairs that are consistent with a word alignment (Och and Ney 2004).

Source phrases come grouped from `phrase_levels`, so a shard of them yields finished counts and
nothing is written out or merged.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix, new_table, pack, set_default
from dragoman.core.intrinsics import prefetch
from dragoman.core.types import Array, Flags, Ids, Longs
from dragoman.rules.linked import (
    MAX_TOKENS,
    Side,
    are_linked,
    is_unlinked,
    links_from,
    links_within,
)
from dragoman.rules.phrases import Level
from dragoman.rules.table import DISCONTINUOUS, MONOTONE, ORIENTATIONS, SWAP

_LOOKAHEAD = 8

# A source phrase's tightest translation, and the unlinked words that it may take in at each end.
CORE = np.dtype([(name, np.int32) for name in ("start", "end", "first_start", "last_end")])

OCCURRENCE = np.dtype(
    [
        ("source", np.int32),  # the phrase's number in its level
        ("target", np.int32),  # the phrase's number among all target phrases
        ("source_start", np.int32),
        ("target_start", np.int32),
        ("target_length", np.int32),
    ]
)

# An occurrence with the pair's commonest links, and what was counted over all of them.
PAIR = np.dtype(
    [
        *OCCURRENCE.descr,
        ("count", np.int32),
        ("orientations", np.int32, (2 * ORIENTATIONS,)),
        ("votes", np.int32),  # how many occurrences have those links
        ("lexical_inverse", np.float32),
    ]
)


class Bitext(NamedTuple):
    source: Side
    target: Side
    target_phrases: Ids  # (target positions, longest) by start and length - 1


class _Counts(NamedTuple):
    """A variant is a pair with one pattern of links."""

    pairs: Array  # of PAIR
    pair_numbers: Longs  # hash table
    variant_numbers: Longs  # hash table
    variant_counts: Ids
    inverse_starts: Ids  # (pairs, 2) an occurrence with the commonest links, seen from the source
    sizes: Longs  # pairs and variants so far


def count_pairs(
    bitext: Bitext, level: Level, wanted: Flags, first: int, stop: int
) -> tuple[Array, Ids]:
    """For a range of a level's phrases: the distinct pairs of those wanted, in the phrases' order,
    and the target phrase of every occurrence of a pair, wanted or not.
    """
    starts = level.starts[level.first_start[first] : level.first_start[stop]]
    cores = np.zeros(len(starts), CORE)
    _find_cores(bitext, starts, level.length, cores)
    choices = (cores["start"] - cores["first_start"] + 1) * (cores["last_end"] - cores["end"] + 1)
    occurrences = np.empty(choices[cores["end"] > 0].sum(), OCCURRENCE)
    phrases = np.arange(first, stop, dtype=np.int32)
    phrases = np.repeat(phrases, np.diff(level.first_start[first : stop + 1]))
    occurrences = occurrences[: _widen(bitext.target_phrases, phrases, starts, cores, occurrences)]
    counted = occurrences.compress(wanted[occurrences["source"]])
    counts = _Counts(
        np.zeros(len(counted), PAIR),
        new_table(len(counted)),
        new_table(len(counted)),
        np.zeros(len(counted), np.int32),
        np.zeros((len(counted), 2), np.int32),
        np.zeros(2, np.int64),
    )
    _count(bitext, counted, level.length, counts)
    return counts.pairs[: counts.sizes[0]], occurrences["target"]


@kernel(inline=True)
def prefetch_ahead(bitext: Bitext, pairs: Array, index: int) -> None:
    """Start loading the text of a later pair or occurrence; they lie all over the corpus."""
    pair = pairs[min(index + _LOOKAHEAD, len(pairs) - 1)]
    for side, start in ((bitext.source, pair.source_start), (bitext.target, pair.target_start)):
        prefetch(side.words, start)
        prefetch(side.tokens, start - 1)
        prefetch(side.tokens, start + 3)
        prefetch(side.tokens, start + 6)


@kernel
def _find_cores(bitext: Bitext, starts: Ids, length: int, cores: Array) -> None:
    """Fill in the occurrences that have a translation; the others end at zero."""
    source, target, longest = bitext.source, bitext.target, bitext.target_phrases.shape[1]
    for index, start in enumerate(starts):
        ahead = starts[min(index + 2 * _LOOKAHEAD, len(starts) - 1)]
        prefetch(source.tokens, ahead)
        prefetch(source.tokens, ahead + length - 1)
        low, high = MAX_TOKENS, -1
        for position in range(start, start + length):
            low = min(low, source.tokens[position].low)
            high = max(high, source.tokens[position].high)
        if 0 <= high < low + longest:
            cores[index].start, cores[index].end = low, high + 1
    for index, start in enumerate(starts):
        core, later = cores[index], cores[min(index + 2 * _LOOKAHEAD, len(starts) - 1)]
        prefetch(target.tokens, later.start - 1)
        prefetch(target.tokens, later.end)
        if not links_within(target.tokens, core.start, core.end - 1, start, start + length - 1):
            core.end = 0
        if core.end == 0:
            continue
        core.first_start, core.last_end = core.start, core.end
        while is_unlinked(target.tokens, core.first_start - 1):
            if core.end - core.first_start == longest:
                break
            core.first_start -= 1
        while is_unlinked(target.tokens, core.last_end) and core.last_end - core.start < longest:
            core.last_end += 1


@kernel
def _widen(target_phrases: Ids, phrases: Ids, starts: Ids, cores: Array, occurrences: Array) -> int:
    """List each core with every choice of its unlinked neighbours; return how many there are."""
    size, longest = 0, target_phrases.shape[1]
    for index in range(len(cores)):
        core = cores[index]
        prefetch(target_phrases, cores[min(index + 2 * _LOOKAHEAD, len(cores) - 1)].start * longest)
        if core.end == 0:
            continue
        for start in range(core.first_start, core.start + 1):
            for end in range(core.end, min(core.last_end, start + longest) + 1):
                found = occurrences[size]
                found.source, found.target = phrases[index], target_phrases[start, end - start - 1]
                found.source_start, found.target_start = starts[index], start
                found.target_length = end - start
                size += 1
    return size


@kernel
def _count(bitext: Bitext, occurrences: Array, length: int, counts: _Counts) -> None:
    for index in range(len(occurrences)):
        prefetch_ahead(bitext, occurrences, index)
        found = occurrences[index]
        number = set_default(counts.pair_numbers, pack(found.source, found.target), counts.sizes[0])
        counts.sizes[0] += number == counts.sizes[0]
        pair = counts.pairs[number]
        pair.source, pair.target = found.source, found.target
        pair.target_length = found.target_length
        pair.count += 1
        left, right = found.source_start - 1, found.source_start + length
        before = _orientation(bitext.target, found.target_start - 1, left, right)
        after = _orientation(bitext.target, found.target_start + found.target_length, right, left)
        pair.orientations[before] += 1
        pair.orientations[ORIENTATIONS + after] += 1
        _vote(bitext, counts, number, found.source_start, length, found.target_start)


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


@kernel(inline=True)
def _vote(
    bitext: Bitext, counts: _Counts, number: int, start: int, length: int, target_start: int
) -> None:
    """Count an occurrence's links, and let it stand for the pair if they are now the commonest.

    Ties go to the links that sort last, in each direction separately, as in Moses.
    """
    source, target, pair = bitext.source.tokens, bitext.target.tokens, counts.pairs[number]
    key = mix(0, number)
    for position in range(target_start, target_start + pair.target_length):
        key = mix(key, links_from(target, position, start))
    variant = set_default(counts.variant_numbers, key, counts.sizes[1])
    counts.sizes[1] += variant == counts.sizes[1]
    counts.variant_counts[variant] += 1
    lead = counts.variant_counts[variant] - pair.votes
    if lead < 0:
        return
    pair.votes += lead
    rival = (pair.target_start, pair.source_start)
    if lead or _sorts_after(target, pair.target_length, (target_start, start), rival):
        pair.source_start, pair.target_start = start, target_start
    rival = (counts.inverse_starts[number, 0], counts.inverse_starts[number, 1])
    if lead or _sorts_after(source, length, (start, target_start), rival):
        counts.inverse_starts[number, 0], counts.inverse_starts[number, 1] = start, target_start
        pair.lexical_inverse = 0.0
        for position in range(start, start + length):
            pair.lexical_inverse += source[position].lexical


@kernel(inner=True)
def _sorts_after(tokens: Array, length: int, one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Compare two occurrences, given as (start on this side, start on the other), by their links.

    Each word's links are read as a sorted list of positions.
    """
    for offset in range(length):
        mine = links_from(tokens, one[0] + offset, one[1])
        theirs = links_from(tokens, other[0] + offset, other[1])
        if mine != theirs:
            first_difference = (mine ^ theirs) & -(mine ^ theirs)
            return theirs < first_difference if mine & first_difference else mine > first_difference
    return False

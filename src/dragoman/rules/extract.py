"""Counting the phrase pairs that are consistent with a word alignment (Och and Ney 2004).

Source phrases come grouped from `phrase_levels`, so a shard of them yields finished counts and
nothing is written out or merged.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix, new_table, pack, set_default
from dragoman.core.intrinsics import prefetch
from dragoman.core.types import Array, Ids, Longs
from dragoman.rules.linked import MAX_TOKENS, Side, is_unlinked, links_from
from dragoman.rules.orientation import block_orientation, links_within, word_orientation
from dragoman.rules.phrases import Level
from dragoman.rules.table import ORIENTATIONS

_LOOKAHEAD = 8

# A source phrase's tightest translation, and the unlinked words that it may take in at each end.
CORE = np.dtype([(name, np.int32) for name in ("start", "end", "first_start", "last_end")])

PAIR = np.dtype(
    [
        ("source", np.int32),  # the phrase's number in its level
        ("target", np.int32),  # the phrase's number among all target phrases
        ("count", np.int32),
        ("orientations", np.int32, (2 * ORIENTATIONS,)),
        ("source_start", np.int32),  # an occurrence with the commonest links
        ("target_start", np.int32),
        ("target_length", np.int32),
        ("votes", np.int32),  # how many occurrences have those links
        ("lexical_inverse", np.float32),
    ],
    align=True,
)


class Bitext(NamedTuple):
    source: Side
    target: Side
    target_phrases: Ids  # (target positions, longest) by start and length - 1
    hierarchical: bool  # take orientations from blocks rather than from words


class _Counts(NamedTuple):
    """A variant is a pair with one pattern of links."""

    pairs: Array  # of PAIR
    pair_numbers: Longs  # hash table
    variant_numbers: Longs  # hash table
    variant_counts: Ids
    inverse_starts: Ids  # (pairs, 2) an occurrence with the commonest links, seen from the source
    sizes: Longs  # pairs and variants so far


def count_pairs(bitext: Bitext, level: Level, first: int, stop: int) -> Array:
    """The distinct pairs of a range of a level's phrases, in the order of those phrases."""
    starts = level.starts[level.first_start[first] : level.first_start[stop]]
    cores = np.zeros(len(starts), CORE)
    most = _find_cores(bitext, starts, level.length, cores)
    counts = _Counts(
        np.zeros(most, PAIR),
        new_table(most),
        new_table(most),
        np.zeros(most, np.int32),
        np.zeros((most, 2), np.int32),
        np.zeros(2, np.int64),
    )
    occurrences = np.diff(level.first_start[first : stop + 1])
    phrases = np.repeat(np.arange(first, stop, dtype=np.int32), occurrences)
    _count(bitext, phrases, starts, level.length, cores, counts)
    return counts.pairs[: counts.sizes[0]]


@kernel
def _find_cores(bitext: Bitext, starts: Ids, length: int, cores: Array) -> int:
    """Fill in the occurrences that have a translation; return a bound on the number of pairs."""
    source, target, longest = bitext.source, bitext.target, bitext.target_phrases.shape[1]
    most = 0
    for index, start in enumerate(starts):
        prefetch(source.tokens, starts[min(index + _LOOKAHEAD, len(starts) - 1)])
        core, low, high = cores[index], MAX_TOKENS, -1
        for position in range(start, start + length):
            low = min(low, source.tokens[position].low)
            high = max(high, source.tokens[position].high)
        if 0 <= high < low + longest:
            core.start, core.end = low, high + 1
    for index, start in enumerate(starts):
        prefetch(target.tokens, cores[min(index + _LOOKAHEAD, len(starts) - 1)].start)
        core = cores[index]
        core.first_start, core.last_end = core.start, core.end
        if core.end == 0:
            continue
        if not links_within(target.tokens, core.start, core.end - 1, start, start + length - 1):
            core.last_end = 0
            continue
        while is_unlinked(target.tokens, core.first_start - 1):
            if core.end - core.first_start == longest:
                break
            core.first_start -= 1
        while is_unlinked(target.tokens, core.last_end) and core.last_end - core.start < longest:
            core.last_end += 1
        most += (core.start - core.first_start + 1) * (core.last_end - core.end + 1)
    return most


@kernel
def _count(
    bitext: Bitext, phrases: Ids, starts: Ids, length: int, cores: Array, counts: _Counts
) -> None:
    source, target, longest = bitext.source, bitext.target, bitext.target_phrases.shape[1]
    for index, start in enumerate(starts):
        ahead = min(index + _LOOKAHEAD, len(starts) - 1)
        prefetch(bitext.target_phrases, cores[ahead].start * longest)
        prefetch(target.words, cores[ahead].start)
        core, end = cores[index], start + length
        if core.last_end == 0:
            continue
        for target_start in range(core.first_start, core.start + 1):
            before = _orientation(bitext, target_start - 1, start - 1, end)
            for target_end in range(core.end, min(core.last_end, target_start + longest) + 1):
                target_length = target_end - target_start
                phrase = bitext.target_phrases[target_start, target_length - 1]
                key = pack(phrases[index], phrase)
                number = set_default(counts.pair_numbers, key, counts.sizes[0])
                counts.sizes[0] += number == counts.sizes[0]
                pair = counts.pairs[number]
                pair.source, pair.target, pair.target_length = phrases[index], phrase, target_length
                pair.count += 1
                pair.orientations[before] += 1
                after = _orientation(bitext, target_end, end, start - 1)
                pair.orientations[ORIENTATIONS + after] += 1
                _vote(bitext, counts, number, start, length, target_start)
    for number in range(counts.sizes[0]):
        start = counts.inverse_starts[number, 0]
        for position in range(start, start + length):
            counts.pairs[number].lexical_inverse += source.tokens[position].lexical


@kernel(inline=True)
def _orientation(bitext: Bitext, neighbour: int, inline: int, crossed: int) -> int:
    if bitext.hierarchical:
        return block_orientation(bitext.source, bitext.target, neighbour, inline, crossed)
    return word_orientation(bitext.target, neighbour, inline, crossed)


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

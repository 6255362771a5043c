"""The best fuzzy matches, exactly as a full scan would rank them.

Two token lists that share c tokens score at most c over the longer one's length. Postings count c
for every entry at once, and only the entries whose bound can still win are compared.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.heap import pop, push
from dragoman.core.types import Array, Bytes, Ids, Longs
from dragoman.memory.words import MAX_TOKENS

STEMS, WORDS, VERBATIM = 0, 1, 2
REMOVED = 255  # as a penalty
RANK_BASE = 256  # a rank's digits are three scores, each plus SCORE_SHIFT; then comes the entry
SCORE_SHIFT = 100
ENTRY_BITS = 32

_BLOCK = 62  # query tokens in one word of bits, with room for a carry


class Level(NamedTuple):
    """The entries in one kind of token. Entries after the first `indexed` have no postings."""

    tokens: Ids
    starts: Longs  # (entries,) into `tokens`
    lengths: Array  # (entries,) int16
    postings: Ids  # an entry for each occurrence of each word, latest first
    first_posting: Longs  # (words at the time of indexing + 1,)
    indexed: int
    words: int


class Pattern(NamedTuple):
    """A query at one level."""

    length: int
    row_of_word: Array  # (words,) int16; 0 for those that the query lacks
    places: Longs  # (blocks, rows) bits for the places of each row's word
    carries: Longs  # scratch: the difference across each column of the block above


@kernel(allocates=True)
def best_matches(
    levels: tuple[Level, Level, Level],
    queries: tuple[Ids, Ids, Ids],
    penalties: Bytes,
    minimum: int,
    limit: int,
) -> Longs:
    """The ranks of up to `limit` entries whose stem or word score reaches `minimum`, unordered."""
    stems, words, verbatim = (
        _pattern(levels[STEMS], queries[STEMS]),
        _pattern(levels[WORDS], queries[WORDS]),
        _pattern(levels[VERBATIM], queries[VERBATIM]),
    )
    shared = np.zeros((2, len(penalties)), np.int16)
    candidates = np.empty(len(penalties) + 1, np.int32)
    worst_first, ranks = np.zeros(limit + 2, np.int64), np.zeros(limit + 2, np.int64)
    size, to_beat = 0, -SCORE_SHIFT  # the stem score of the worst match, once there are enough
    for level in (STEMS, WORDS):
        if to_beat >= minimum:
            break
        count = _count_shared(levels[level], queries[level], minimum, shared[level], candidates)
        for entry in candidates[:count]:
            penalty = penalties[entry]
            if not _may_reach(
                levels[level], queries[level], shared[level], entry, minimum + penalty
            ):
                continue
            if not _may_reach(
                levels[STEMS], queries[STEMS], shared[STEMS], entry, to_beat + penalty
            ):
                continue
            if level == WORDS and _score(words, levels[WORDS], entry) - penalty < minimum:
                continue
            score = _score(stems, levels[STEMS], entry) - penalty
            if score < to_beat or (score >= minimum) != (level == STEMS):
                continue
            rank = score + SCORE_SHIFT
            rank = rank * RANK_BASE + _score(words, levels[WORDS], entry) - penalty + SCORE_SHIFT
            rank = (
                rank * RANK_BASE + _score(verbatim, levels[VERBATIM], entry) - penalty + SCORE_SHIFT
            )
            rank = rank << ENTRY_BITS | entry
            size = push(worst_first, ranks, size, -rank, rank)
            if size > limit:
                size = pop(worst_first, ranks, size)
            if size == limit:
                to_beat = (ranks[0] >> ENTRY_BITS) // RANK_BASE**2 - SCORE_SHIFT
    return ranks[:size]


@kernel
def fill_postings(level: Level) -> None:
    """A counting sort of the entries by their words. `first_posting` starts as zeros."""
    for entry, start in enumerate(level.starts):
        for word in level.tokens[start : start + level.lengths[entry]]:
            level.first_posting[word] += 1
    for word in range(level.words):
        level.first_posting[word + 1] += level.first_posting[word]
    for entry, start in enumerate(level.starts):
        for word in level.tokens[start : start + level.lengths[entry]]:
            level.first_posting[word] -= 1
            level.postings[level.first_posting[word]] = entry


@kernel(inner=True)
def _count_shared(level: Level, query: Ids, minimum: int, shared: Array, candidates: Ids) -> int:
    """Bound the tokens that each entry shares with the query; list those that share enough."""
    needed, count = (minimum * len(query) + 99) // 100, 0
    for place, word in enumerate(query):
        if not 0 <= word < len(level.first_posting) - 1 or _is_repeated(query, place):
            continue
        for entry in level.postings[level.first_posting[word] : level.first_posting[word + 1]]:
            slot = np.uint32(entry)
            shared[slot] += 1
            candidates[np.uint32(count)] = entry
            count += shared[slot] == needed
    for entry in range(level.indexed, len(shared)):
        shared[entry] = len(query)
        candidates[count] = entry
        count += 1
    return count


@kernel(inline=True)
def _is_repeated(query: Ids, place: int) -> bool:
    """Numba's own `in` would load SciPy at every start."""
    for earlier in range(place):  # noqa: SIM110
        if query[earlier] == query[place]:
            return True
    return False


@kernel(inline=True)
def _may_reach(level: Level, query: Ids, shared: Array, entry: int, score: int) -> bool:
    return 100 * min(shared[entry], len(query)) >= score * max(level.lengths[entry], len(query), 1)


@kernel(inner=True, allocates=True)
def _pattern(level: Level, query: Ids) -> Pattern:
    row_of_word = np.zeros(level.words, np.int16)
    places = np.zeros((len(query) // _BLOCK + 1, len(query) + 1), np.int64)
    for place, word in enumerate(query):
        if word >= 0:
            row_of_word[word] = row_of_word[word] or place + 1
            places[place // _BLOCK, row_of_word[word]] |= 1 << (place % _BLOCK)
    return Pattern(len(query), row_of_word, places, np.empty(MAX_TOKENS, np.int64))


@kernel(inner=True)
def _score(pattern: Pattern, level: Level, entry: int) -> int:
    """Levenshtein's distance by blocks of bits (Myers, 1999), as a percentage of agreement."""
    start, length = level.starts[entry], level.lengths[entry]
    distance = length
    for block in range((pattern.length + _BLOCK - 1) // _BLOCK):
        height = min(_BLOCK, pattern.length - block * _BLOCK)
        up, down = -1, 0
        distance = block * _BLOCK + height
        for column in range(length):
            carry = pattern.carries[column] if block else 1
            equal = pattern.places[block, pattern.row_of_word[level.tokens[start + column]]]
            vertical = equal | down
            equal |= carry < 0
            horizontal = (((equal & up) + (up & (1 << _BLOCK) - 1)) ^ up) | equal
            right, left = down | ~(horizontal | up), up & horizontal
            pattern.carries[column] = (right >> height - 1 & 1) - (left >> height - 1 & 1)
            distance += pattern.carries[column]
            right, left = right << 1 | (carry > 0), left << 1 | (carry < 0)
            up, down = left | ~(vertical | right), right & vertical
    longest = max(length, pattern.length, 1)
    return 100 * (max(length, pattern.length) - distance) // longest

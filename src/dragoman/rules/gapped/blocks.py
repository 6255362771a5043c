"""Blocks, the phrase pairs with a link at each of their four ends, and rules cut out of them."""

from typing import NamedTuple, TypeAlias

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Array, Ids
from dragoman.rules.count import SOURCE, TARGET
from dragoman.rules.linked import BOUNDARY, MAX_TOKENS, Side, is_unlinked, links_within
from dragoman.rules.table import FIRST_GAP, SECOND_GAP

LONGEST_BLOCK = 10  # source words
_LONGEST_TARGET = 20

# A block's target words, counted from the first link of its first source word. No block: length 0.
_BLOCK = np.dtype([("offset", np.int8), ("length", np.int8)])

# The source positions of a block's start, its two gaps' starts and ends, and its own end.
# With one gap, the second is empty and stands at the end.
Cut: TypeAlias = tuple[int, int, int, int, int, int]


class Blocks(NamedTuple):
    source: Side
    target: Side
    spans: Array  # (source positions, LONGEST_BLOCK) of _BLOCK, by start and length - 1


def find_blocks(source: Side, target: Side) -> Blocks:
    blocks = Blocks(source, target, np.zeros((len(source.words), LONGEST_BLOCK), _BLOCK))
    for first in range(0, len(source.words), 1 << 20):
        _fill_spans(blocks, first, min(first + (1 << 20), len(source.words)))
    return blocks


def new_spelling() -> Ids:
    """Room for what `spell` writes."""
    return np.empty((2, _LONGEST_TARGET), np.int32)


@kernel
def _fill_spans(blocks: Blocks, first: int, stop: int) -> None:
    source, target = blocks.source, blocks.target
    for start in range(first, stop):
        if is_unlinked(source.tokens, start):
            continue
        low, high = MAX_TOKENS, -1
        for last in range(start, start + LONGEST_BLOCK):
            low, high = min(low, source.tokens[last].low), max(high, source.tokens[last].high)
            if source.words[last] == BOUNDARY or high - low >= _LONGEST_TARGET:
                break
            if is_unlinked(source.tokens, last):
                continue
            if links_within(target.tokens, low, high, start, last):
                block = blocks.spans[start, last - start]
                block.offset, block.length = low - source.tokens[start].low, high + 1 - low


@kernel(inline=True)
def is_block(blocks: Blocks, start: int, end: int) -> bool:
    return blocks.spans[start, end - start - 1].length > 0


@kernel(inline=True)
def _target_span(blocks: Blocks, start: int, end: int) -> tuple[int, int]:
    if start == end:
        return -1, -1
    block = blocks.spans[start, end - start - 1]
    first = blocks.source.tokens[start].low + block.offset
    return first, first + block.length


@kernel(inner=True)
def spell(blocks: Blocks, cut: Cut, positions: Ids) -> tuple[int, int]:
    """Write each side's symbols as positions in the text, or as gaps; return the two lengths."""
    start, first_start, first_end, second_start, second_end, end = cut
    first, second = (first_start, first_end), (second_start, second_end)
    source_length = _spell_side((start, end), first, second, positions[SOURCE])
    return source_length, _spell_side(
        _target_span(blocks, start, end),
        _target_span(blocks, first_start, first_end),
        _target_span(blocks, second_start, second_end),
        positions[TARGET],
    )


@kernel(inline=True)
def _spell_side(
    whole: tuple[int, int], first: tuple[int, int], second: tuple[int, int], positions: Ids
) -> int:
    position, size = whole[0], 0
    while position < whole[1]:
        if position == first[0]:
            positions[size], position = FIRST_GAP, first[1]
        elif position == second[0]:
            positions[size], position = SECOND_GAP, second[1]
        else:
            positions[size], position = position, position + 1
        size += 1
    return size

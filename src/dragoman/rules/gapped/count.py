"""Counting the rules that remain when one or two blocks are cut out of a larger one.

A rule's anchor is its first source word. All the rules of one source side have the same anchor, so
a shard of the vocabulary yields finished counts. A rule counts once at each place where its anchor
occurs, however many ways there are to fill its gaps there.
"""

from typing import Any, NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix, new_table, set_default
from dragoman.core.types import Array, Ids, Longs
from dragoman.rules.count import SOURCE, TARGET
from dragoman.rules.gapped.blocks import LONGEST_BLOCK, Blocks, Cut, is_block, new_spelling, spell
from dragoman.rules.linked import is_unlinked
from dragoman.rules.table import FIRST_GAP

MOST_SOURCE_SYMBOLS, MOST_TARGET_SYMBOLS = 5, 8
_USUAL_RULES_PER_ANCHOR, _MOST_RULES_PER_ANCHOR = 24, 400
_ANCHORS_PER_CALL = 32_768
_RULES, _SOURCES = range(2)

COUNTED = np.dtype(
    [
        ("target", np.int64),  # a hash of the target side
        ("source", np.int32),  # the source side's number in the shard
        ("count", np.int32),
        ("anchor", np.int32),  # where it was last counted
        ("start", np.int32),  # of the occurrence that stands for the rule
        ("cut", np.int8, (5,)),  # the rest of its `Cut`, counted from `start`
        ("length", np.int8),  # of the source side
        ("lead", np.int16),  # of that occurrence's links, in a majority vote
        ("lexical", np.float32),  # their lexical weight, which tells one set of links from another
    ],
    align=True,
)
_GREATEST_LEAD = 10_000


class _Counts(NamedTuple):
    rules: Array  # of COUNTED
    rule_numbers: Longs  # hash table
    source_numbers: Longs  # hash table
    sizes: Longs  # by _RULES and _SOURCES
    positions: Ids  # for `spell`


def count_rules(blocks: Blocks, anchors: Ids) -> Array:
    """The distinct rules that are anchored at these source positions."""
    room = _USUAL_RULES_PER_ANCHOR * len(anchors) + _MOST_RULES_PER_ANCHOR
    while True:
        sizes = np.zeros(2, np.int64)
        counts = _Counts(
            np.zeros(room, COUNTED), new_table(room), new_table(room), sizes, new_spelling()
        )
        firsts = range(0, len(anchors), _ANCHORS_PER_CALL)
        if all(_count(blocks, anchors[n : n + _ANCHORS_PER_CALL], counts) for n in firsts):
            return counts.rules[: sizes[_RULES]]
        room *= 2


@kernel(inline=True)
def cut_of(rule: Any) -> Cut:
    """Of the occurrence that stands for a COUNTED rule."""
    at, cut = rule.start + 0, rule.cut  # the sum is as wide as the others
    return at, at + cut[0], at + cut[1], at + cut[2], at + cut[3], at + cut[4]


@kernel
def _count(blocks: Blocks, anchors: Ids, counts: _Counts) -> bool:
    """False if out of room."""
    for index in range(len(anchors)):
        anchor: int = np.int64(anchors[index])  # type: ignore[assignment]
        if counts.sizes[_RULES] + _MOST_RULES_PER_ANCHOR > len(counts.rules):
            return False
        for start in range(anchor, max(anchor - LONGEST_BLOCK, 0), -1):
            if start < anchor and not is_block(blocks, start, anchor):
                continue
            for end in range(anchor + 1, start + LONGEST_BLOCK + 1):
                if not is_block(blocks, start, end):
                    continue
                if start < anchor:
                    _cut_second(blocks, counts, anchor, (start, start, anchor, end))
                    continue
                for gap_start in range(start + 1, min(start + MOST_SOURCE_SYMBOLS, end)):
                    for gap_end in range(gap_start + 1, end + 1):
                        if is_block(blocks, gap_start, gap_end):
                            _cut_second(blocks, counts, anchor, (start, gap_start, gap_end, end))
    return True


@kernel(inner=True)
def _cut_second(
    blocks: Blocks, counts: _Counts, anchor: int, first_cut: tuple[int, int, int, int]
) -> None:
    """Count a block with one gap, and with each second gap that a word parts from the first."""
    start, first_start, first_end, end = first_cut
    spare = MOST_SOURCE_SYMBOLS - (first_start - start + 1)
    if end - first_end <= spare:
        _tally(blocks, counts, anchor, (start, first_start, first_end, end, end, end))
    for second_start in range(first_end + 1, min(first_end + spare, end)):
        words_after = spare - (second_start - first_end + 1)
        for second_end in range(max(end - words_after, second_start + 1), end + 1):
            if is_block(blocks, second_start, second_end):
                cut = (start, first_start, first_end, second_start, second_end, end)
                _tally(blocks, counts, anchor, cut)


@kernel(inner=True)
def _tally(blocks: Blocks, counts: _Counts, anchor: int, cut: Cut) -> None:
    length, target_length = spell(blocks, cut, counts.positions)
    if target_length > MOST_TARGET_SYMBOLS:
        return
    source_key, target_key = length << 32, target_length << 32  # a gap would leave a seed of 0 at 0
    lexical, is_linked = 0.0, False
    for position in counts.positions[SOURCE, :length]:
        source_key = mix(source_key, blocks.source.words[position] if position >= 0 else FIRST_GAP)
        if position >= 0:
            lexical += blocks.source.tokens[position].lexical
            is_linked |= not is_unlinked(blocks.source.tokens, position)
    if not is_linked:
        return
    for position in counts.positions[TARGET, :target_length]:
        target_key = mix(target_key, blocks.target.words[position] if position >= 0 else position)
    sizes = counts.sizes
    number = set_default(counts.rule_numbers, mix(mix(source_key, 0), target_key), sizes[_RULES])
    rule = counts.rules[number]
    if number == sizes[_RULES]:
        sizes[_RULES] += 1
        rule.source = set_default(counts.source_numbers, source_key, sizes[_SOURCES])
        sizes[_SOURCES] += rule.source == sizes[_SOURCES]
        rule.target, rule.length = target_key, length
    elif rule.anchor == anchor:
        return
    rule.anchor = anchor
    rule.count += 1
    if rule.lead == 0:  # Boyer and Moore's vote
        rule.start, rule.lexical = cut[0], lexical
        for index in range(len(rule.cut)):
            rule.cut[index] = cut[index + 1] - cut[0]
    agrees = rule.lexical == np.float32(lexical)
    rule.lead = min(rule.lead + 1, _GREATEST_LEAD) if agrees else rule.lead - 1

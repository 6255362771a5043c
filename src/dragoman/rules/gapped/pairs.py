"""Written out with a gap as one word, rules can be scored and pruned as phrase pairs are."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Array, Ids
from dragoman.rules.count import PAIR, SOURCE, TARGET, Bitext
from dragoman.rules.extract import WORD
from dragoman.rules.gapped.blocks import Blocks, new_spelling, spell
from dragoman.rules.gapped.count import MOST_TARGET_SYMBOLS, cut_of
from dragoman.rules.linked import are_linked, is_unlinked


class Text(NamedTuple):
    blocks: Blocks
    symbols: Ids  # the target side, position by position
    gap_words: tuple[int, int]  # an id past each vocabulary


def as_pairs(text: Text, counted: Array, length: int) -> tuple[Array, Bitext]:
    """A PAIR for each COUNTED rule, all of one source length, and the words that spell them."""
    pairs, width = np.zeros(len(counted), PAIR), len(counted) * MOST_TARGET_SYMBOLS
    source = np.zeros(len(counted) * length, WORD)
    bitext = Bitext(source, np.zeros(width, WORD), np.empty(width, np.int32))
    _copy_out(text, counted, new_spelling(), pairs, bitext)
    return pairs, bitext


@kernel
def _copy_out(text: Text, counted: Array, positions: Ids, pairs: Array, copies: Bitext) -> None:
    """A gap is linked to its twin, and has no lexical weight."""
    blocks, symbols, gap_words = text
    for number in range(len(counted)):
        rule, pair = counted[number], pairs[number]
        length, pair.target_length = spell(blocks, cut_of(rule), positions)
        pair.source, pair.count, pair.lexical_inverse = rule.source, rule.count, rule.lexical
        pair.source_start, pair.target_start = number * length, number * MOST_TARGET_SYMBOLS
        for offset in range(length):
            copy, position = copies.source[pair.source_start + offset], positions[SOURCE, offset]
            copy.word = blocks.source.words[position] if position >= 0 else gap_words[SOURCE]
            copy.links = position < 0 or not is_unlinked(blocks.source.tokens, position)
        for offset in range(pair.target_length):
            slot, position = pair.target_start + offset, positions[TARGET, offset]
            copy = copies.target[slot]
            copy.word, copies.target_words[slot] = position, gap_words[TARGET]
            if position >= 0:
                copy.word, copy.lexical = symbols[position], blocks.target.tokens[position].lexical
                copies.target_words[slot] = blocks.target.words[position]
            for bit, other in enumerate(positions[SOURCE, :length]):
                if min(position, other) < 0:
                    copy.links |= (position == other) << bit
                else:
                    copy.links |= are_linked(blocks.target.tokens, position, other) << bit

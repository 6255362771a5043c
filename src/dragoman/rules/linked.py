"""An aligned bitext, laid out for extraction: each side is one run of tokens that know their links.

A boundary token stands before, between and after the sentences, linked to its twin on the other
side. No phrase can grow over one, so extraction needs no other test for a sentence's end.
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import row_of_each_value
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.rules.phrases import BOUNDARY
from dragoman.text.corpus import Corpus

MAX_TOKENS = 2**31 - 2
MASK_BITS = 32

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


def link_sides(
    source: Corpus, target: Corpus, alignments: Alignments, threads: int | None
) -> tuple[Side, Side]:
    """The source and target sides, with the lexical weights of Koehn, Och and Marcu (2003)."""
    if max(len(source.tokens), len(target.tokens)) + len(source) > MAX_TOKENS:
        raise DragomanError(f"a side has over {MAX_TOKENS:,} tokens; train on part of the text")
    pairs = row_of_each_value(alignments.offsets)
    corpora = (source, target)
    boundaries = [corpus.offsets + np.arange(len(corpus) + 1) for corpus in corpora]
    words = [np.insert(corpus.tokens, corpus.offsets, BOUNDARY) for corpus in corpora]
    ends: list[Array] = [boundaries[side][pairs] + 1 + alignments.links[:, side] for side in (0, 1)]
    linked_words = [words[side][ends[side]] for side in (0, 1)]
    _, link_type, type_counts = np.unique(
        linked_words[0].astype(np.int64) << 32 | linked_words[1],
        return_inverse=True,
        return_counts=True,
    )
    link_counts = type_counts[link_type]
    degrees = [np.bincount(ends[side], minlength=len(words[side])) for side in (0, 1)]
    # A token is counted once for each of its links, or once with the null word.
    totals = [np.bincount(words[side] + 1, np.maximum(degrees[side], 1))[1:] for side in (0, 1)]

    def build(side: int) -> Side:
        other = 1 - side
        tokens = np.zeros(len(words[side]), TOKEN)
        tokens["low"], tokens["high"] = MAX_TOKENS + 1, -1
        _add_links(tokens, ends[side], ends[other])
        _add_links(tokens, boundaries[side], boundaries[other])
        link_weights = link_counts / totals[other][linked_words[other]]
        tokens["lexical"] = _lexical_weights(words[side], degrees[side], ends[side], link_weights)
        return Side(words[side], tokens)

    source_side, target_side = parallel_map(build, (0, 1), threads)
    return source_side, target_side


def _lexical_weights(words: Ids, degrees: Longs, ends: Longs, link_weights: Floats) -> Floats:
    weights = np.bincount(ends, link_weights, len(words)) / np.maximum(degrees, 1)
    unlinked = np.flatnonzero((degrees == 0) & (words != BOUNDARY))
    weights[unlinked] = np.bincount(words[unlinked])[words[unlinked]] / len(unlinked)
    weights[words == BOUNDARY] = 1
    return np.log(weights)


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

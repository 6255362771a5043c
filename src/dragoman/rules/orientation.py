"""How a phrase pair in the training text lies relative to what precedes and follows it."""

from dragoman.core.compile import kernel
from dragoman.core.types import Array
from dragoman.rules.linked import MAX_TOKENS, Side, are_linked, is_unlinked
from dragoman.rules.phrases import BOUNDARY
from dragoman.rules.table import DISCONTINUOUS, MONOTONE, SWAP

_LONGEST_BLOCK = 32


@kernel(inline=True)
def word_orientation(target: Side, neighbour: int, inline: int, crossed: int) -> int:
    """From the links at the phrase's corners, as in Moses's `wbe-msd`.

    `neighbour` is the target position beside the phrase; `inline` is the source position on the
    same side of the phrase, and `crossed` the one on the other side.
    """
    is_inline = are_linked(target.tokens, neighbour, inline)
    if is_inline == are_linked(target.tokens, neighbour, crossed):
        return DISCONTINUOUS
    return MONOTONE if is_inline else SWAP


@kernel(inner=True)
def block_orientation(source: Side, target: Side, neighbour: int, inline: int, crossed: int) -> int:
    """From the consistent blocks, of any size, that touch the phrase (Galley and Manning 2008)."""
    step = 1 if inline > crossed else -1
    while is_unlinked(source.tokens, inline):
        inline += step
    while is_unlinked(source.tokens, crossed):
        crossed -= step
    low, high = MAX_TOKENS, -1
    for far in range(neighbour, neighbour + step * _LONGEST_BLOCK, step):
        if target.words[far] == BOUNDARY:
            return MONOTONE if high < 0 and source.words[inline] == BOUNDARY else DISCONTINUOUS
        if is_unlinked(target.tokens, far):
            continue
        low, high = min(low, target.tokens[far].low), max(high, target.tokens[far].high)
        if low <= min(inline, crossed) and high >= max(inline, crossed):
            break  # the block surrounds the phrase
        touches = low <= inline <= high or low <= crossed <= high
        if touches and links_within(
            source.tokens, low, high, min(neighbour, far), max(neighbour, far)
        ):
            return MONOTONE if low <= inline <= high else SWAP
    return DISCONTINUOUS


@kernel(inline=True)
def links_within(tokens: Array, first: int, last: int, low: int, high: int) -> bool:
    """Whether all the links of tokens `first` to `last` end in `low` to `high`, inclusive."""
    for position in range(first, last + 1):
        if tokens[position].low < low or tokens[position].high > high:
            return False
    return True

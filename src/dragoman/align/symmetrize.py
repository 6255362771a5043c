"""Merging the links of two directions (Och and Ney, 2003; Koehn and others, 2005)."""

from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.link_files import POSITION_BITS, POSITIONS, pack_links, unpack_links
from dragoman.align.settings import Heuristic, require_choice
from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import are_within, offsets_from, row_of_each_value, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Flags, Longs

_LINKS_PER_SHARD = 1 << 18
_FREE_ENDS_NEEDED = {"grow-diag": 3, "grow-diag-final": 1, "grow-diag-final-and": 2}  # 3 is never


def symmetrize(
    forward: Alignments,
    reverse: Alignments,
    heuristic: Heuristic = "grow-diag-final-and",
    *,
    threads: int | None = None,
) -> Alignments:
    """Merge two sets of links, both with the source position first.

    >>> forward = Alignments.from_lists([[(0, 0), (1, 1), (3, 3)]])
    >>> reverse = Alignments.from_lists([[(0, 0), (3, 0)]])
    >>> symmetrize(forward, reverse, "grow-diag")[0]
    [(0, 0), (1, 1)]
    """
    require_choice("heuristic", heuristic, Heuristic)
    if len(forward) != len(reverse):
        raise DragomanError(
            f"the forward links have {len(forward):,} lines and the reverse links "
            f"{len(reverse):,}; give both a line for each pair"
        )
    if not (are_within(forward.links, POSITIONS) and are_within(reverse.links, POSITIONS)):
        raise DragomanError(f"a link is out of range; positions run from 0 to {POSITIONS - 1:,}")

    def merge(pairs: tuple[int, int]) -> Alignments:
        marked = []
        for mark, side in enumerate((forward, reverse)):
            offsets = side.offsets[pairs[0] : pairs[1] + 1]
            links = side.links[offsets[0] : offsets[-1]]
            marked.append(pack_links(row_of_each_value(offsets), links) << 1 | mark)
        both = np.sort(np.concatenate(marked))
        changes = np.diff(both >> 1, prepend=-1, append=-1) != 0
        firsts, lasts = both[changes[:-1]], both[changes[1:]]
        rows, links = unpack_links(firsts >> 1)
        union = Alignments(links, offsets_from(np.bincount(rows, minlength=pairs[1] - pairs[0])))
        return union.keep(choose_links(union, firsts & 1 == 0, lasts & 1 == 1, heuristic))

    sizes = forward.offsets + reverse.offsets + np.arange(len(forward) + 1)
    return Alignments.concatenate(parallel_map(merge, shards(sizes, _LINKS_PER_SHARD), threads))


class _Union(NamedTuple):
    keys: Longs  # (links,) packed, sorted
    offsets: Longs  # (pairs + 1,)
    above: Longs  # (links,) the first link from (i - 1, j - 1) on
    below: Longs  # (links,) the first link from (i + 1, j - 1) on
    directions: tuple[Flags, Flags]  # (links,) which ones each direction holds


def choose_links(union: Alignments, forward: Flags, reverse: Flags, heuristic: str) -> Flags:
    """Which links of the union to keep, given which ones each direction holds."""
    if heuristic == "union":
        return forward | reverse
    chosen = forward & reverse
    if heuristic != "intersect":
        keys = pack_links(row_of_each_value(union.offsets), union.links)
        above, below = np.empty((2, len(keys)), np.int64)
        _seek_shifted(keys, -(1 << POSITION_BITS) - 1, above)
        _seek_shifted(keys, (1 << POSITION_BITS) - 1, below)
        linked_in = np.full((2, union.links.max(initial=0) + 1), -1)
        candidates = _Union(keys, union.offsets, above, below, (forward, reverse))
        _grow(candidates, _FREE_ENDS_NEEDED[heuristic], linked_in, chosen)
    return chosen


@kernel
def _seek_shifted(keys: Longs, shift: int, slots: Longs) -> None:
    """`keys.searchsorted(keys + shift)`, in one pass."""
    slot = 0
    for link, key in enumerate(keys):
        while slot < len(keys) and keys[np.uint64(slot)] < key + shift:
            slot += 1
        slots[link] = slot


@kernel(inline=True)
def _ends(key: int) -> tuple[int, int]:
    return key >> POSITION_BITS & POSITIONS, key & POSITIONS


@kernel(inline=True)
def _has_chosen_neighbour(union: _Union, chosen: Flags, link: int, first: int, last: int) -> bool:
    for rows, start in ((-1, union.above[link]), (0, link - 1), (1, union.below[link])):
        for other in range(max(start, first), min(start + 3, last)):
            gap = union.keys[other] - union.keys[link] - (rows << POSITION_BITS)
            if chosen[other] and -1 <= gap <= 1:
                return True
    return False


@kernel
def _grow(union: _Union, free_ends_needed: int, linked_in: Longs, chosen: Flags) -> None:
    """`linked_in` holds, for each side and position, the last pair in which it got a link."""
    for pair in range(len(union.offsets) - 1):
        first, last = union.offsets[pair], union.offsets[pair + 1]
        for link in range(first, last):
            if chosen[link]:
                i, j = _ends(union.keys[link])
                linked_in[0, i] = linked_in[1, j] = pair
        growing = True
        while growing:
            growing = False
            for link in range(first, last):
                i, j = _ends(union.keys[link])
                is_free = linked_in[0, i] != pair or linked_in[1, j] != pair
                if is_free and _has_chosen_neighbour(union, chosen, link, first, last):
                    linked_in[0, i] = linked_in[1, j] = pair
                    chosen[link] = growing = True
        for direction in union.directions:
            for link in range(first, last):
                i, j = _ends(union.keys[link])
                free_ends = (linked_in[0, i] != pair) + (linked_in[1, j] != pair)
                if direction[link] and free_ends >= free_ends_needed:
                    linked_in[0, i] = linked_in[1, j] = pair
                    chosen[link] = True

"""Checking a forest's layout, which the other kernels take on trust."""

from dragoman.core.compile import kernel
from dragoman.core.types import Ids
from dragoman.forest.arrays import ForestArrays


@kernel(inner=True)
def _divides(offsets: Ids, rows: int, values: int) -> bool:
    if len(offsets) != rows + 1 or offsets[0] != 0 or offsets[-1] != values:
        return False
    falls = 0
    for row in range(rows):
        falls += offsets[row + 1] < offsets[row]
    return falls == 0


@kernel(inner=True)
def _is_sound_edge(forest: ForestArrays, head: int, edge: int, words: int) -> bool:
    """Its tails come before its head, and its symbols are words, and each tail once."""
    start, end = forest.first_symbol[edge], forest.first_symbol[edge + 1]
    arity = forest.first_tail[edge + 1] - forest.first_tail[edge]
    for slot in range(start, end):
        if not -arity <= forest.symbols[slot] < words:
            return False
    for tail in range(arity):
        uses = 0
        for slot in range(start, end):
            uses += forest.symbols[slot] == -1 - tail
        if uses != 1 or not 0 <= forest.tails[forest.first_tail[edge] + tail] < head:
            return False
    return True


@kernel
def is_well_formed(forest: ForestArrays, words: int) -> bool:
    """Whether the arrays follow the layout, with word ids below `words`."""
    nodes, edges = len(forest.first_edge) - 1, len(forest.features)
    if not (
        nodes > 0
        and _divides(forest.first_edge, nodes, edges)
        and _divides(forest.first_tail, edges, len(forest.tails))
        and _divides(forest.first_symbol, edges, len(forest.symbols))
    ):
        return False
    for node in range(nodes):
        if forest.first_edge[node] == forest.first_edge[node + 1]:
            return False
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            if not _is_sound_edge(forest, node, edge, words):
                return False
    return True

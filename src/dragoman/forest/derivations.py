"""Derivations while they are being found, and their words, edges and features afterwards.

An item is a derivation of one node: an edge, and an item for each of its tails.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.forest.arrays import ForestArrays

_HASH_BASE = 0x2545F4914F6CDD1D

ITEM = np.dtype(
    [
        ("score", np.float64),
        ("hash", np.uint64),  # of the yield: a polynomial in _HASH_BASE, so that yields concatenate
        ("shift", np.uint64),  # _HASH_BASE to the power of `words`
        ("words", np.int64),
        ("edges", np.int64),
        ("edge", np.int64),
        ("first_child", np.int64),  # offset of its tails' items in an array of children
        ("pivot", np.int64),  # this and `next` serve the k-best search
        ("next", np.int64),
    ]
)


class DerivationArrays(NamedTuple):
    """Several derivations of a forest's goal."""

    words: Ids  # ids in the forest's vocabulary
    first_word: Longs  # (derivations + 1,) offsets into `words`
    edges: Ids  # each edge after its tails' edges, the tails taken in the order of the yield
    first_edge: Longs  # (derivations + 1,) offsets into `edges`
    features: Floats  # (derivations, features)
    scores: Floats  # (derivations,)


def read_out(forest: ForestArrays, items: Array, children: Ids, roots: Longs) -> DerivationArrays:
    """The derivations of some measured items."""
    count = len(roots)
    found = DerivationArrays(
        np.empty(items["words"][roots].sum(), np.int32),
        np.zeros(count + 1, np.int64),
        np.empty(items["edges"][roots].sum(), np.int32),
        np.zeros(count + 1, np.int64),
        np.zeros((count, forest.features.shape[1])),
        np.empty(count),
    )
    stack = np.empty((len(forest.first_edge), 2), np.int32)
    _read_out(forest, items, children, roots, stack, found)
    return found


@kernel(inner=True)
def measure_yield(forest: ForestArrays, items: Array, children: Ids, index: int) -> None:
    """Fill in an item's hash and sizes from those of its children."""
    item = items[index]
    item["hash"], item["shift"], item["words"], item["edges"] = 0, 1, 0, 1
    for slot in range(forest.first_symbol[item["edge"]], forest.first_symbol[item["edge"] + 1]):
        symbol = forest.symbols[slot]
        if symbol >= 0:
            item["hash"] = item["hash"] * np.uint64(_HASH_BASE) + np.uint64(mix(1, symbol))
            item["shift"] *= np.uint64(_HASH_BASE)
            item["words"] += 1
        else:
            child = items[children[item["first_child"] - 1 - symbol]]
            item["hash"] = item["hash"] * child["shift"] + child["hash"]
            item["shift"] *= child["shift"]
            item["words"] += child["words"]
            item["edges"] += child["edges"]


@kernel(reorder_sums=True)
def _read_out(
    forest: ForestArrays,
    items: Array,
    children: Ids,
    roots: Longs,
    stack: Ids,
    found: DerivationArrays,
) -> None:
    """Walk each derivation depth first. The stack holds an item and its next symbol's slot."""
    words = edges = 0
    for rank in range(len(roots)):
        root = roots[rank]
        stack[0, 0], stack[0, 1], depth = root, forest.first_symbol[items[root]["edge"]], 0
        while depth >= 0:
            item, slot = items[stack[depth, 0]], stack[depth, 1]
            edge = item["edge"]
            stack[depth, 1] += 1
            if slot == forest.first_symbol[edge + 1]:
                found.edges[edges] = edge
                edges += 1
                depth -= 1
                totals, values = found.features[rank], forest.features[edge]
                for feature in range(len(totals)):
                    totals[feature] += values[feature]
            elif forest.symbols[slot] >= 0:
                found.words[words] = forest.symbols[slot]
                words += 1
            else:
                child = children[item["first_child"] - 1 - forest.symbols[slot]]
                depth += 1
                stack[depth, 0], stack[depth, 1] = child, forest.first_symbol[items[child]["edge"]]
        found.first_word[rank + 1], found.first_edge[rank + 1] = words, edges
        found.scores[rank] = items[root]["score"]

"""The posterior of each edge, and pruning by it."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, row_of_each_value, take_rows
from dragoman.core.types import Array, Flags, Floats, Ids, Longs
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.inside_outside import edge_inside


class Posteriors(NamedTuple):
    edges: Floats  # the expected uses of each, under probabilities that follow exp(score)
    best_edges: Ids  # (nodes,) the last edge of each node's best derivation


def edge_posteriors(forest: ForestArrays, edge_scores: Floats, goals: Longs) -> Posteriors:
    """By inside-outside, with the outside pass in probabilities, which cannot overflow."""
    nodes = len(forest.first_edge) - 1
    found = Posteriors(np.empty(len(edge_scores)), np.empty(nodes, np.int32))
    _share_nodes(forest, edge_scores, np.empty(nodes), np.empty(nodes), found)
    uses = np.zeros(nodes)
    uses[goals] = 1
    _spread_uses(forest, uses, found.edges)
    return found


def likely_edges(forest: ForestArrays, posteriors: Posteriors, goals: Longs, floor: float) -> Flags:
    """Those that reach `floor` or are their node's best, and lead to a goal by such edges."""
    kept = posteriors.edges >= floor
    kept[posteriors.best_edges] = True
    is_used = np.zeros(len(posteriors.best_edges), np.bool_)
    is_used[goals] = True
    _drop_unused(forest, is_used, kept)
    return kept


def keep_edges(forest: ForestArrays, kept: Flags) -> ForestArrays:
    """A forest of these edges and their heads, among which their tails must be."""
    edges = np.flatnonzero(kept)
    heads = row_of_each_value(forest.first_edge.astype(np.int64))[edges]
    nodes, heads = np.unique(heads, return_inverse=True)
    tails, _ = take_rows(forest.tails, forest.first_tail.astype(np.int64), edges)
    return copy_edges(forest, edges, heads, np.searchsorted(nodes, tails))


def copy_edges(forest: ForestArrays, edges: Array, heads: Array, tails: Array) -> ForestArrays:
    """A forest of copies of some edges, with new heads, in rising order, and new tails."""
    symbols, first_symbol = take_rows(forest.symbols, forest.first_symbol.astype(np.int64), edges)
    return ForestArrays(
        offsets_from(np.bincount(heads)).astype(np.int32),
        offsets_from(np.diff(forest.first_tail)[edges]).astype(np.int32),
        tails.astype(np.int32),
        first_symbol.astype(np.int32),
        symbols,
        forest.features.take(edges, axis=0),
        forest.labels[edges],
    )


@kernel
def _share_nodes(
    forest: ForestArrays, edge_scores: Floats, inside: Floats, best: Floats, found: Posteriors
) -> None:
    """Find each edge's share of its head's inside weight, and each node's best edge."""
    shares = found.edges
    for node in range(len(inside)):
        first, stop = forest.first_edge[node], forest.first_edge[node + 1]
        highest = best[node] = -math.inf
        found.best_edges[node] = first
        for edge in range(first, stop):
            shares[edge] = edge_inside(forest, edge_scores, inside, edge)
            highest = max(highest, shares[edge])
            score = edge_inside(forest, edge_scores, best, edge)
            if score > best[node]:
                best[node], found.best_edges[node] = score, edge
        total = 0.0
        for edge in range(first, stop):
            shares[edge] = math.exp(shares[edge] - highest)
            total += shares[edge]
        for edge in range(first, stop):
            shares[edge] /= total
        inside[node] = highest + math.log(total)


@kernel
def _spread_uses(forest: ForestArrays, uses: Floats, shares: Floats) -> None:
    """Turn shares into posteriors, from the goals down."""
    for node in range(len(uses) - 1, -1, -1):
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            shares[edge] *= uses[node]
            for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
                uses[forest.tails[slot]] += shares[edge]


@kernel
def _drop_unused(forest: ForestArrays, is_used: Flags, kept: Flags) -> None:
    for node in range(len(is_used) - 1, -1, -1):
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            kept[edge] &= is_used[node]
            for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
                is_used[forest.tails[slot]] |= kept[edge]

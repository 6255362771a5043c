"""The layout of a forest, which decoders write and every forest algorithm reads."""

from typing import NamedTuple

from dragoman.core.types import Ids, Singles


class ForestArrays(NamedTuple):
    """Nodes are numbered tails first, goal last; every node has an incoming edge.

    An edge yields its symbols in order. A symbol is a word id, or `-1 - k` for the yield of the
    edge's k-th tail, and each tail appears exactly once. A lattice has at most one tail an edge,
    ahead of the words; an n-best list is one node whose edges have no tails.
    """

    first_edge: Ids  # (nodes + 1,) offsets of each node's incoming edges
    first_tail: Ids  # (edges + 1,) offsets into `tails`
    tails: Ids  # node ids
    first_symbol: Ids  # (edges + 1,) offsets into `symbols`
    symbols: Ids
    features: Singles  # (edges, features)
    labels: Ids  # (edges,) the maker's own name for each edge, such as the rule it applies

"""Putting the buckets' pieces together into the arrays of one table."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.core.storage import Pieces
from dragoman.core.types import Singles
from dragoman.rules.phrases import Nodes, running_offsets, trie_pieces
from dragoman.rules.scores import INVERSE_PHRASE
from dragoman.rules.table import Rules


class Piece(NamedTuple):
    """One bucket's part of one level of the table."""

    nodes: Nodes
    rules: Rules  # INVERSE_PHRASE still lacks the count of the target


def table_pieces(
    buckets: Sequence[Sequence[Piece]], target_logs: Sequence[Sequence[Singles]]
) -> list[Pieces]:
    """The trie, the rule offsets and the rules. Both arguments are by bucket, and then by level."""
    first_level, *deeper = zip(*buckets)
    nodes = [_merged([piece.nodes for piece in first_level])]
    nodes += [piece.nodes for piece in chain(*deeper)]
    parts = [piece.rules for piece in chain(first_level, *deeper)]
    rules = sum(len(part.features) for part in parts)
    symbols = sum(len(part.symbols) for part in parts)
    return [
        *trie_pieces(nodes),
        Pieces(rules + 1, running_offsets(np.diff(part.first_symbol) for part in parts)),
        Pieces(symbols, (part.symbols for part in parts)),
        Pieces(symbols, (part.links for part in parts)),
        Pieces(rules, map(_finished_features, parts, chain(*zip(*target_logs)))),
        Pieces(rules, (part.reordering for part in parts)),
    ]


def _merged(parts: list[Nodes]) -> Nodes:
    """The level of single words. A common word's phrases lie in several buckets."""
    words, children, rules = map(np.concatenate, zip(*parts))
    firsts = np.flatnonzero(np.diff(words, prepend=-1))
    return Nodes(words[firsts], np.add.reduceat(children, firsts), np.add.reduceat(rules, firsts))


def _finished_features(part: Rules, target_logs: Singles) -> Singles:
    features = part.features.copy()
    features[:, INVERSE_PHRASE] -= target_logs
    return features

"""Small random forests, and all their derivations by brute force."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from dragoman import Forest
from dragoman.core.ragged import offsets_from
from dragoman.forest.arrays import ForestArrays
from dragoman.text.vocabulary import Vocabulary


class Tree(NamedTuple):
    words: tuple
    edges: tuple  # in the order of `Derivation.edges`
    features: np.ndarray


def build_forest(nodes, words):
    """From a list of nodes, each a list of edges: (tails, symbols, features)."""
    tails, symbols, features = zip(*(edge for node in nodes for edge in node))

    def offsets(rows):
        return offsets_from([len(row) for row in rows]).astype(np.int32)

    def flat(rows):
        return np.array([value for row in rows for value in row], np.int32)

    arrays = ForestArrays(
        offsets(nodes),
        offsets(tails),
        flat(tails),
        offsets(symbols),
        flat(symbols),
        np.array(features, np.float32),
        np.arange(len(tails), dtype=np.int32),
    )
    return Forest(arrays, Vocabulary(list(words)))


def random_forest(seed, *, nodes=6, max_tails=3, words="abc", features=3, max_derivations=400):
    """With empty yields, repeated tails, unreachable nodes and many ways to the same words.

    With `max_tails=1` it is a lattice: the tail comes ahead of the words.
    """
    random = np.random.default_rng(seed)
    made, counts = [], []
    for node in range(nodes):
        edges, count = [], 0
        for _ in range(random.integers(1, 5)):
            arity = max(random.integers(max_tails + 1, size=2)) if node else 0
            tails = [max(random.integers(node, size=2)) for _ in range(arity)]
            while tails and count + np.prod([counts[tail] for tail in tails]) > max_derivations:
                tails.pop()
            count += int(np.prod([counts[tail] for tail in tails]))
            symbols = [
                *range(-len(tails), 0),
                *random.integers(len(words), size=random.integers(3)),
            ]
            if max_tails > 1:
                random.shuffle(symbols)
            edges.append((tails, symbols, random.normal(size=features)))
        made.append(edges)
        counts.append(count)
    return build_forest(made, words)


def enumerate_derivations(forest, node=None):
    """Every `Tree` of a node; by default, of the goal."""
    arrays = forest.arrays

    @cache
    def trees(node):
        found = []
        for edge in range(arrays.first_edge[node], arrays.first_edge[node + 1]):
            tails = arrays.tails[arrays.first_tail[edge] : arrays.first_tail[edge + 1]]
            symbols = arrays.symbols[arrays.first_symbol[edge] : arrays.first_symbol[edge + 1]]
            for children in product(*map(trees, tails.tolist())):
                words, edges, features = (), (), arrays.features[edge].astype(float)
                for symbol in symbols:
                    if symbol >= 0:
                        words += (forest.vocabulary.words[symbol],)
                    else:
                        child = children[-1 - symbol]
                        words, edges = words + child.words, edges + child.edges
                        features = features + child.features
                found.append(Tree(words, (*edges, edge), features))
        return found

    return trees(len(arrays.first_edge) - 2 if node is None else node)

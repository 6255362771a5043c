"""Edge scores, and sums over all derivations in linear time. Everything is a natural logarithm."""

import numpy as np
from numpy.typing import ArrayLike

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.types import Floats, Singles
from dragoman.core.weights import Weights
from dragoman.forest.arrays import ForestArrays


def weighted_sums(features: Singles, weights: Weights | ArrayLike) -> Floats:
    """The score of each row of features."""
    vector = weights.vector if isinstance(weights, Weights) else np.array(weights, np.float64)
    if vector.shape != features.shape[1:] or not np.isfinite(vector).all():
        raise DragomanError(f"give {features.shape[1]} finite weights, one for each feature")
    scores = np.empty(len(features))
    score_edges(features, vector, scores)
    return scores


@kernel(reorder_sums=True)
def score_edges(features: Singles, weights: Floats, scores: Floats) -> None:
    for edge in range(len(scores)):
        score = 0.0
        for feature in range(len(weights)):
            score += features[edge, feature] * weights[feature]
        scores[edge] = score


@kernel(inline=True)
def edge_inside(forest: ForestArrays, edge_scores: Floats, inside: Floats, edge: int) -> float:
    """The summed weight of the derivations of an edge's head that end in that edge."""
    score = edge_scores[edge]
    for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
        score += inside[forest.tails[slot]]
    return score


@kernel
def fill_inside(forest: ForestArrays, edge_scores: Floats, inside: Floats) -> None:
    """The summed weight of each node's derivations."""
    for node in range(len(inside)):
        total = -np.inf
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            total = np.logaddexp(total, edge_inside(forest, edge_scores, inside, edge))
        inside[node] = total


@kernel
def fill_outside(
    forest: ForestArrays, edge_scores: Floats, inside: Floats, outside: Floats
) -> None:
    """The summed weight of the ways to complete each node to a derivation of the goal."""
    for node in range(len(outside)):
        outside[node] = -np.inf
    outside[-1] = 0.0
    for node in range(len(outside) - 1, -1, -1):
        for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
            through = outside[node] + edge_inside(forest, edge_scores, inside, edge)
            for slot in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
                tail = forest.tails[slot]
                outside[tail] = np.logaddexp(outside[tail], through - inside[tail])

"""Inference for Models 1 and 2, in which each word chooses its link by itself."""

import numpy as np

from dragoman.align.cells import Beliefs, Grid, shape_of
from dragoman.core.compile import kernel
from dragoman.core.types import Flags


@kernel
def infer_independent(grid: Grid, beliefs: Beliefs) -> None:
    """Turn weights into posteriors, in place, where each word chooses its link by itself."""
    links = beliefs.links
    for pair in range(len(grid.cells) - 1):
        given, generated, given_step, generated_step = shape_of(grid, pair)
        log_likelihood, likelihood = 0.0, 1.0
        for j in range(generated):
            first, token = grid.cells[pair] + j * generated_step, grid.generated[pair] + j
            mass = beliefs.nulls[token]
            for i in range(given):
                mass += links[np.uint64(first + i * given_step)]
            scale = np.float32(1) / mass
            for i in range(given):
                links[np.uint64(first + i * given_step)] *= scale
            beliefs.nulls[token] *= scale
            likelihood *= mass
            if likelihood < 1e-250 or j == generated - 1:
                log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
        beliefs.log_likelihoods[pair] = log_likelihood


@kernel
def choose_best_links(grid: Grid, weights: Beliefs, chosen: Flags) -> None:
    """Mark each generated word's heaviest cell, unless the null word weighs more."""
    for pair in range(len(grid.cells) - 1):
        given, generated, given_step, generated_step = shape_of(grid, pair)
        for j in range(generated):
            best = first = grid.cells[pair] + j * generated_step
            for cell in range(first, first + given * given_step, given_step):
                if weights.links[cell] > weights.links[best]:
                    best = cell
            chosen[best] = weights.links[best] >= weights.nulls[grid.generated[pair] + j]

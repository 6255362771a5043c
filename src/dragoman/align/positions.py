"""The four models differ only in where they expect a word's link to point.

Each takes one direction's word probabilities, cell by cell, and returns posteriors.
"""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from dragoman.align.cells import Beliefs, Grid
from dragoman.align.hmm import FAR, REACH, Jumps, best_hmm_links, infer_hmm
from dragoman.align.independent import choose_best_links, infer_independent
from dragoman.align.lanes import LANES
from dragoman.align.settings import LONGEST_SIDE
from dragoman.align.words import WORD_CLASSES
from dragoman.core.ragged import are_within, offsets_from, take_rows
from dragoman.core.storage import Stored
from dragoman.core.types import Array, Flags, Floats, Ids, Longs, Singles

Counts: TypeAlias = tuple[Array, ...]

_DIAGONAL_NULL, _HMM_NULL = 0.08, 0.03  # the chance of choosing the null word
_JUMP_SMOOTHING = 10  # a class's counts are mixed with this many jumps of an average word
_LEAST_PRIOR = 1e-7


@dataclass(frozen=True, eq=False)
class Uniform:
    """IBM Model 1: every position is alike, the null word's included."""

    null_word: bool

    def infer(self, grid: Grid, classes: Ids, beliefs: Beliefs, counting: bool) -> Counts:
        """Turn word probabilities into posteriors, in place; return partial counts if asked."""
        infer_independent(grid, beliefs)
        given, generated = grid.lengths()
        beliefs.log_likelihoods[:] -= generated * np.log(given + self.null_word)
        return ()

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        """The cells of each pair's most probable alignment. The weights are used up."""
        return _best_links(grid, weights)

    def updated(self, partial_counts: list[Counts]) -> "Uniform":
        return self

    def arrays(self) -> list[Array]:
        """What there is to save."""
        return []


@dataclass(frozen=True, eq=False)
class Diagonal:
    """Model 2 with a(i | j) falling as exp(-tension |i/I - j/J|) (Dyer and others, 2013)."""

    null_word: bool
    tension: float = 4.0

    def infer(self, grid: Grid, classes: Ids, beliefs: Beliefs, counting: bool) -> Counts:
        prior, distance, token = self._prior(grid)
        infer_independent(grid, self._weigh(beliefs, prior))
        if not counting:
            return ()
        linked = 1 - beliefs.nulls
        mean, mean_square = (np.bincount(token, prior * distance**power) for power in (1, 2))
        slope = (linked * mean).sum() - (beliefs.links * distance).sum()
        return (np.array([slope, (linked * (mean_square - mean**2)).sum()]),)

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        return _best_links(grid, self._weigh(weights, self._prior(grid)[0]))

    def updated(self, partial_counts: list[Counts]) -> "Diagonal":
        """One step of Newton's method on the expected log-likelihood."""
        slope, curvature = np.sum([counts[0] for counts in partial_counts], axis=0)
        step = np.clip(slope / max(curvature, 1e-9), -self.tension / 2, self.tension)
        return Diagonal(self.null_word, float(np.clip(self.tension + step, 0.1, 14)))

    def arrays(self) -> list[Array]:
        return [np.array([self.tension])]

    def _prior(self, grid: Grid) -> tuple[Floats, Floats, Longs]:
        """For each cell: a(i | j) for a linked word, its distance, and its generated token."""
        pair, i, j = grid.places(np.arange(grid.cells[-1]))
        given, generated = grid.lengths()
        distance = np.abs((i + 1) / given[pair] - (j + 1) / generated[pair])
        prior, token = np.exp(-self.tension * distance), grid.generated[pair] + j
        return prior / np.bincount(token, prior)[token], distance, token

    def _weigh(self, beliefs: Beliefs, prior: Floats) -> Beliefs:
        null = _DIAGONAL_NULL * self.null_word
        beliefs.links[:] *= prior * (1 - null)
        beliefs.nulls[:] *= null
        return beliefs


@dataclass(frozen=True, eq=False)
class Table:
    """IBM Model 2: a(i | j, I, J) is learnt for every shape of pair. New shapes are uniform."""

    null_word: bool
    reverse: bool
    shapes: Longs = field(default_factory=lambda: np.empty(0, np.int64))  # sorted I << 32 | J
    links: Singles = field(default_factory=lambda: np.empty(0, np.float32))  # each shape's cells
    nulls: Singles = field(default_factory=lambda: np.empty(0, np.float32))  # and its J tokens

    def infer(self, grid: Grid, classes: Ids, beliefs: Beliefs, counting: bool) -> Counts:
        infer_independent(grid, self._weigh(grid, beliefs))
        return _sum_by_shape(_shapes(grid), beliefs.links, beliefs.nulls) if counting else ()

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        return _best_links(grid, self._weigh(grid, weights))

    def updated(self, partial_counts: list[Counts]) -> "Table":
        shapes, links, nulls = _sum_by_shape(*map(np.concatenate, zip(*partial_counts)))
        prior = Beliefs(links, nulls, np.empty(len(shapes)))
        infer_independent(_grid_of(shapes, self.reverse), prior)
        return Table(self.null_word, self.reverse, shapes, links.clip(_LEAST_PRIOR), nulls)

    def arrays(self) -> list[Array]:
        return [self.shapes, self.links, self.nulls]

    def _weigh(self, grid: Grid, beliefs: Beliefs) -> Beliefs:
        shapes, (given, _), own = _shapes(grid), grid.lengths(), _grid_of(self.shapes, grid.reverse)
        known = np.isin(shapes, self.shapes)
        rows = self.shapes.searchsorted(shapes[known])
        for weights, table, offsets, own_offsets in (
            (beliefs.links, self.links, grid.cells, own.cells),
            (beliefs.nulls, self.nulls, grid.generated, own.generated),
        ):
            sizes = np.diff(offsets)
            prior = np.repeat(1 / (given + self.null_word), sizes)
            prior[np.repeat(known, sizes)] = take_rows(table, own_offsets, rows)[0]
            weights *= prior
        return beliefs


@dataclass(frozen=True, eq=False)
class Markov:
    """The HMM: a link's position depends on the previous link's."""

    null_word: bool
    weights: Singles = field(default_factory=lambda: _first_jump_weights())  # see `Jumps`

    def infer(self, grid: Grid, classes: Ids, beliefs: Beliefs, counting: bool) -> Counts:
        counts = np.zeros((WORD_CLASSES if counting else 0, LANES), np.float32)
        # The null word takes its odds here, which leaves a factor (1 - null) out of every step.
        beliefs.nulls[:] *= _HMM_NULL / (1 - _HMM_NULL)
        infer_hmm(grid, Jumps(classes, self.weights, counts), beliefs)
        beliefs.log_likelihoods[:] += (grid.lengths()[1] + 1) * np.log1p(
            -_HMM_NULL * self.null_word
        )
        return (counts,)

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        weights.nulls[:] *= _HMM_NULL / (1 - _HMM_NULL)
        return best_hmm_links(grid, Jumps(classes, self.weights, self.weights[:0]), weights)

    def updated(self, partial_counts: list[Counts]) -> "Markov":
        counts = sum(partial[0].astype(np.float64) for partial in partial_counts)
        overall = np.sum(counts, axis=0) + 0.01
        weights = counts + _JUMP_SMOOTHING * overall / overall.sum()
        weights /= weights.sum(axis=1, keepdims=True)
        return Markov(self.null_word, weights.clip(_LEAST_PRIOR).astype(np.float32))

    def arrays(self) -> list[Array]:
        return [self.weights]


Positions: TypeAlias = Uniform | Diagonal | Table | Markov


def first_positions(model: str, null_word: bool, given_side: int) -> Positions:
    """The model before it is trained."""
    if model == "model2":
        return Table(null_word, bool(given_side))
    if model == "diagonal":
        return Diagonal(null_word)
    return Markov(null_word) if model == "hmm" else Uniform(null_word)


def load_positions(stored: Stored, name: str, untrained: Positions) -> Positions:
    """The trained model whose `arrays` were saved as name0, name1 and so on."""
    arrays = [
        stored.array(f"{name}{number}", like.dtype, like.ndim)
        for number, like in enumerate(untrained.arrays())
    ]
    if isinstance(untrained, Diagonal):
        stored.require(len(arrays[0]) == 1 and 0 <= arrays[0][0] <= 14, name)
        return Diagonal(untrained.null_word, float(arrays[0][0]))
    if isinstance(untrained, Table):
        shapes, links, nulls = arrays
        sides = np.append(shapes >> 32, shapes & 0xFFFFFFFF)
        stored.require(are_within(sides, LONGEST_SIDE + 1, 1) and (np.diff(shapes) > 0).all(), name)
        grid = _grid_of(shapes, untrained.reverse)
        stored.require((len(links), len(nulls)) == (grid.cells[-1], grid.generated[-1]), name)
        stored.require(_are_priors(links) and are_within(nulls, 2), name)
        return Table(untrained.null_word, untrained.reverse, shapes, links, nulls)
    if isinstance(untrained, Markov):
        stored.require(arrays[0].shape == untrained.weights.shape and _are_priors(arrays[0]), name)
        return Markov(untrained.null_word, arrays[0])
    return untrained


def _are_priors(values: Singles) -> bool:
    return bool(((values > _LEAST_PRIOR / 2) & (values < 2)).all())


def _first_jump_weights() -> Singles:
    weights = 0.5 ** np.abs(np.arange(LANES) - REACH - 1)
    weights[FAR] = 0.5
    return np.tile(weights / weights.sum(), (WORD_CLASSES, 1)).astype(np.float32)


def _best_links(grid: Grid, weights: Beliefs) -> Flags:
    chosen = np.zeros(len(weights.links), np.bool_)
    choose_best_links(grid, weights, chosen)
    return chosen


def _shapes(grid: Grid) -> Longs:
    given, generated = grid.lengths()
    return given << 32 | generated


def _grid_of(shapes: Longs, reverse: bool = False) -> Grid:
    grid = Grid.of(offsets_from(shapes >> 32), offsets_from(shapes & 0xFFFFFFFF))
    return grid._replace(reverse=reverse)


def _sum_by_shape(shapes: Longs, links: Singles, nulls: Singles) -> tuple[Longs, Singles, Singles]:
    """Add up the cells, and the null counts, of the pairs that have one shape."""
    distinct, rows = np.unique(shapes, return_inverse=True)
    grid = _grid_of(distinct)
    sums = []
    for values, offsets in ((links, grid.cells), (nulls, grid.generated)):
        slots = take_rows(np.arange(offsets[-1]), offsets, rows)[0]
        sums.append(np.bincount(slots, values).astype(np.float32))
    return distinct, sums[0], sums[1]

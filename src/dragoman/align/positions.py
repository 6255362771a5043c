"""The four models differ only in where they expect a word's link to point.

Each takes one direction's word probabilities, cell by cell, and returns posteriors.
"""

import math
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from dragoman.align.cells import Beliefs, Grid
from dragoman.align.hmm import FAR, REACH, Chain, Habits, best_hmm_links, infer_hmm
from dragoman.align.independent import choose_best_links, infer_independent
from dragoman.align.lanes import LANES
from dragoman.align.settings import LONGEST_SIDE, ModelName, Training
from dragoman.align.words import WORD_CLASSES
from dragoman.core.ragged import are_within, offsets_from, take_rows, value_positions
from dragoman.core.storage import Stored
from dragoman.core.types import Array, Flags, Floats, Ids, Longs, Singles

Counts: TypeAlias = tuple[Array, ...]

_DIAGONAL_NULL, _HMM_NULL = 0.08, 0.03  # the chance of choosing the null word
_POOLED_NULL = 0.2  # in Model 1, since only the real words' counts are discounted
_CLASS_SMOOTHING = 10  # a class's counts are mixed with this many of an average word
_CROWDING = 1.5  # divided by how often the class's words have more than one link
_FIRST_CROWDING, _MOST_CROWDING = 15, 300
_LEAST_PRIOR = 1e-7


@dataclass(frozen=True, eq=False)
class Uniform:
    """IBM Model 1: every position is alike."""

    null_weight: float  # the null word counts as this many positions

    def infer(self, grid: Grid, classes: Ids, beliefs: Beliefs, counting: bool) -> Counts:
        """Turn word probabilities into posteriors, in place; return partial counts if asked."""
        beliefs.nulls[:] *= self.null_weight
        infer_independent(grid, beliefs)
        given, generated = grid.lengths()
        beliefs.log_likelihoods[:] -= generated * np.log(given + self.null_weight)
        return ()

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        """The cells of each pair's most probable alignment. The weights are used up."""
        weights.nulls[:] *= self.null_weight
        return _best_links(grid, weights)

    def updated(self, counts: Counts) -> "Uniform":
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
        table = self._table(grid)
        counts = table.infer(grid, classes, beliefs, counting)
        if not counting:
            return ()
        links, (distance, token) = counts[1], _distances(_grid_of(table.shapes, grid.reverse))
        prior = table.links / np.bincount(token, table.links)[token]
        mean, mean_square = (np.bincount(token, prior * distance**power) for power in (1, 2))
        slope, curvature = mean[token] - distance, (mean_square - mean**2)[token]
        return (np.array([(links * slope).sum(), (links * curvature).sum()]),)

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        return self._table(grid).best_links(grid, classes, weights)

    def updated(self, counts: Counts) -> "Diagonal":
        """One step of Newton's method on the expected log-likelihood."""
        slope, curvature = counts[0]
        step = np.clip(slope / max(curvature, 1e-9), -self.tension / 2, self.tension)
        return Diagonal(self.null_word, float(np.clip(self.tension + step, 0.1, 14)))

    def arrays(self) -> list[Array]:
        return [np.array([self.tension])]

    def _table(self, grid: Grid) -> "Table":
        """The same model, spelt out for the shapes of these pairs."""
        shapes, null = np.unique(_shapes(grid)), _DIAGONAL_NULL * self.null_word
        distance, token = _distances(_grid_of(shapes, grid.reverse))
        weights = np.exp(-self.tension * distance)
        sums = np.bincount(token, weights)
        links = (weights * ((1 - null) / sums)[token]).astype(np.float32)
        nulls = np.full(len(sums), null, np.float32)
        return Table(self.null_word, grid.reverse, shapes, links, nulls)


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

    def updated(self, counts: Counts) -> "Table":
        shapes, links, nulls = counts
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
            prior = np.repeat(1 / (given + self.null_word).astype(np.float32), sizes)
            prior[np.repeat(known, sizes)] = take_rows(table, own_offsets, rows)[0]
            weights *= prior
        return beliefs


@dataclass(frozen=True, eq=False)
class Markov:
    """The HMM: a link's position depends on the previous link's."""

    null_word: bool
    habits: Habits

    def infer(self, grid: Grid, classes: Ids, beliefs: Beliefs, counting: bool) -> Counts:
        chain = self._chain(classes, beliefs, counting)
        infer_hmm(grid, chain, beliefs)
        steps = grid.lengths()[1] + 1
        beliefs.log_likelihoods[:] += steps * math.log1p(-_HMM_NULL * self.null_word)
        return chain.counts

    def best_links(self, grid: Grid, classes: Ids, weights: Beliefs) -> Flags:
        return best_hmm_links(grid, self._chain(classes, weights, False), weights)

    def updated(self, counts: Counts) -> "Markov":
        jumps, fertility = counts
        jumps = _smoothed_shares(jumps).clip(_LEAST_PRIOR)
        tokens, crowded = np.transpose(fertility)
        rate = _smoothed_shares(np.stack([crowded, tokens - crowded], axis=1))[:, :1]
        crowding = (_CROWDING / rate).clip(max=_MOST_CROWDING)[: len(self.habits.fertility)]
        return Markov(self.null_word, Habits(jumps.astype(np.float32), crowding.astype(np.float32)))

    def arrays(self) -> list[Array]:
        return list(self.habits)

    def _chain(self, classes: Ids, weights: Beliefs, counting: bool) -> Chain:
        # The null word takes its odds, which leaves a factor (1 - null) out of every step.
        weights.nulls[:] *= _HMM_NULL / (1 - _HMM_NULL)
        counts = (np.zeros((WORD_CLASSES * counting, size), np.float32) for size in (LANES, 2))
        return Chain(classes, self.habits, Habits(*counts))


Positions: TypeAlias = Uniform | Diagonal | Table | Markov


def first_positions(model: ModelName, training: Training, given_side: int) -> Positions:
    """The model before it is trained."""
    if model == "model1":
        return Uniform(training.null_word * (_POOLED_NULL if training.estimator == "pooled" else 1))
    if model == "model2":
        return Table(training.null_word, bool(given_side))
    if model == "diagonal":
        return Diagonal(training.null_word)
    jumps = 0.5 ** np.abs(np.arange(LANES, dtype=np.float32) - REACH - 1)
    jumps[FAR] = 0.5
    crowding = np.full((WORD_CLASSES * training.fertility, 1), _FIRST_CROWDING, np.float32)
    return Markov(training.null_word, Habits(np.tile(jumps, (WORD_CLASSES, 1)), crowding))


def merge_counts(model: Positions, partials: list[Counts]) -> Counts:
    if isinstance(model, Table):
        return _sum_by_shape(*map(np.concatenate, zip(*partials)))
    return tuple(sum(kind, np.zeros(1)) for kind in zip(*partials))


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
        habits = Habits(*arrays)
        stored.require([a.shape for a in habits] == [a.shape for a in untrained.habits], name)
        stored.require(_are_priors(habits.jumps), name)
        stored.require(are_within(habits.fertility, _MOST_CROWDING + 1), name)
        return Markov(untrained.null_word, habits)
    return untrained


def _are_priors(values: Singles) -> bool:
    return bool(((values > _LEAST_PRIOR / 2) & (values < 2)).all())


def _smoothed_shares(counts: Array) -> Floats:
    """Each class's distribution, drawn towards that of all classes."""
    overall = counts.sum(axis=0) + 0.01
    smoothed = counts + _CLASS_SMOOTHING * overall / overall.sum()
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _best_links(grid: Grid, weights: Beliefs) -> Flags:
    chosen = np.zeros(len(weights.links), np.bool_)
    choose_best_links(grid, weights, chosen)
    return chosen


def _distances(grid: Grid) -> tuple[Floats, Longs]:
    """Each cell's distance from the diagonal, and its generated token."""
    pair, i, j = grid.places(np.arange(grid.cells[-1]))
    given, generated = grid.lengths()
    return np.abs((i + 1) / given[pair] - (j + 1) / generated[pair]), grid.generated[pair] + j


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
        slots = value_positions(offsets, rows)[0]
        sums.append(np.bincount(slots, values).astype(np.float32))
    return distinct, sums[0], sums[1]

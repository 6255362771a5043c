"""Forward-backward for the alignment HMM (Vogel, Ney and Tillmann, 1996).

Position 0 is the start, 1 to I are the given words, and I + 1 is the end, which one last step
must reach. The null word keeps the previous position (Och and Ney, 2003). A jump is either near,
with a weight for each distance, or far, to any position alike; both depend on the class of the
word jumped from (He, 2007). That makes the transition matrix a band plus one column, and the
time linear in the number of cells.
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.cells import Grid, shape_of
from dragoman.align.lanes import LANES, Lanes, load, splat, store, total
from dragoman.core.compile import kernel
from dragoman.core.types import Floats, Ids, Singles

REACH = 7  # a row of jump weights holds the distances -REACH to REACH, then the far jump
FAR = 2 * REACH + 1
START = 0  # the class of position 0
_BAND = 2 * LANES  # zeros between the rows of a band let a load start outside its row
_TINY = 1e-20  # keeps products clear of subnormal numbers, which are slow


class Beliefs(NamedTuple):
    """One direction's view of a shard: weights going into inference, posteriors coming out."""

    links: Singles  # (cells,)
    nulls: Singles  # (generated tokens,)
    log_likelihoods: Floats  # (pairs,)


class Jumps(NamedTuple):
    classes: Ids  # (given tokens,)
    weights: Singles  # (classes, LANES)
    counts: Singles  # (classes, LANES) expected uses are added here; empty if not wanted


class _Trellis(NamedTuple):
    """Working space for one pair. The first four are (steps, width), flattened."""

    emit: Singles  # the chance of step j's word from position i
    at: Singles  # the chance of being at i after step j, given the words so far
    reach: Singles  # the chance of jumping to i at step j, given the words before
    arrive: Singles  # the chance of the words from step j on, after jumping to i; scaled
    later: Singles  # (width,) the chance of the words still to come, from i; scaled
    null: Singles  # (steps,) the chance of each step's word from the null word
    scale: Singles  # (steps,) 1 / the chance of each step's word, given those before
    arrivals: Singles  # (steps,) sums of `arrive`
    out_of: Singles  # (1 + positions, _BAND) near jumps from each position
    into: Singles  # (1 + positions, _BAND) near jumps to each position
    far: Singles  # (width,) the far jump from each position to any one other
    inside: Singles  # 1 at REACH + each position that a jump can land on


def infer_hmm(grid: Grid, jumps: Jumps, beliefs: Beliefs) -> None:
    """Turn emission weights into posteriors, in place."""
    given, generated = np.diff(grid.given), np.diff(grid.generated)
    width, steps = int(given.max()) + 2 + 2 * LANES, int(generated.max()) + 3
    area = int(((given + 2 + LANES) * (generated + 3)).max())
    sizes = [area] * 4 + [width] + [steps] * 3 + [width * _BAND] * 2 + [width] * 2
    _infer(grid, jumps, beliefs, _Trellis(*(np.zeros(size, np.float32) for size in sizes)))


@kernel
def _infer(grid: Grid, jumps: Jumps, beliefs: Beliefs, trellis: _Trellis) -> None:
    for pair in range(len(grid.cells) - 1):
        given, generated, given_step, generated_step = shape_of(grid, pair)
        end, steps, width = given + 1, generated + 1, (given + 1 + LANES) // LANES * LANES
        first_cell, first_token = grid.cells[pair], grid.generated[pair]
        for block in range(0, (steps + 1) * width, LANES):
            store(trellis.emit, block, splat(0))
        for j in range(generated):
            trellis.null[j + 1] = beliefs.nulls[first_token + j]
            for i in range(given):
                cell = first_cell + i * given_step + j * generated_step
                trellis.emit[np.uint64((j + 1) * width + i + 1)] = beliefs.links[np.uint64(cell)]
        trellis.null[steps], trellis.emit[steps * width + end] = 0, 1

        _lay_out_jumps(trellis, jumps, grid.given[pair], end)
        beliefs.log_likelihoods[pair] = _forward(trellis, end, steps, width)
        _backward(trellis, end, steps, width)
        if len(jumps.counts):
            _count_jumps(trellis, jumps, grid.given[pair], end, steps, width)

        for j in range(generated):
            beliefs.nulls[first_token + j] = trellis.null[j + 1]
            for i in range(given):
                cell = first_cell + i * given_step + j * generated_step
                beliefs.links[np.uint64(cell)] = trellis.emit[np.uint64((j + 1) * width + i + 1)]


@kernel(inline=True)
def _lay_out_jumps(trellis: _Trellis, jumps: Jumps, first_token: int, end: int) -> None:
    """Fill both bands and `far` with the transition probabilities of one sentence."""
    for position in range(end + LANES):
        trellis.inside[REACH + position] = 1 <= position <= end
        trellis.far[position] = 0
    for position in range(end + 1):
        store(trellis.into, (position + 1) * _BAND, splat(0))
    for origin in range(end):
        word_class = jumps.classes[first_token + origin - 1] if origin else START
        row = (origin + 1) * _BAND
        far = jumps.weights[word_class, FAR]
        near = load(jumps.weights, word_class * LANES) * load(trellis.inside, origin)
        share = np.float32(1) / (total(near) + far * (np.float32(1) - trellis.inside[origin + FAR]))
        store(trellis.out_of, row, near * splat(share))
        trellis.out_of[row + FAR] = 0
        trellis.far[origin] = far * share / np.float32(end)
        for landing in range(max(1, origin - REACH), min(end, origin + REACH) + 1):
            chance = trellis.out_of[np.uint64(row + REACH + landing - origin)]
            trellis.into[np.uint64((landing + 1) * _BAND + REACH + origin - landing)] = chance


@kernel(inline=True)
def _spread(band: Singles, values: Singles, row: int, block: int, positions: int) -> Lanes:
    """One block of the product of a row of values with a band matrix."""
    result = splat(0)
    for position in range(max(0, block - REACH), min(positions, block + LANES + REACH)):
        weights = load(band, (position + 1) * _BAND + REACH + block - position)
        result += splat(values[np.uint64(row + position)]) * weights
    return result


@kernel(inline=True)
def _forward(trellis: _Trellis, end: int, steps: int, width: int) -> float:
    """Fill `at`, `reach` and `scale`; return the log-likelihood."""
    at = trellis.at
    for block in range(0, width, LANES):
        store(at, block, splat(0))
    at[0] = 1
    log_likelihood, likelihood, far = 0.0, 1.0, trellis.far[0]
    for step in range(1, steps + 1):
        row, before = step * width, (step - 1) * width
        mass, leaving = splat(0), splat(0)
        for block in range(0, width, LANES):
            reach = _spread(trellis.out_of, at, before, block, end) + splat(far)
            stay = load(at, before + block) * splat(trellis.null[step])
            here = reach * load(trellis.emit, row + block) + stay
            store(trellis.reach, row + block, reach)
            store(at, row + block, here)
            mass += here
            leaving += here * load(trellis.far, block)
        trellis.scale[step] = scale = np.float32(1) / total(mass)
        far = total(leaving) * scale
        for block in range(row, row + width, LANES):
            store(at, block, load(at, block) * splat(scale) + splat(_TINY))
        likelihood *= total(mass)
        if likelihood < 1e-250 or step == steps:
            log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
    return log_likelihood


@kernel(inline=True)
def _backward(trellis: _Trellis, end: int, steps: int, width: int) -> None:
    """Fill `arrive` and `arrivals`, and replace `emit` and `null` by posteriors."""
    for block in range(0, width, LANES):
        store(trellis.later, block, splat(1))
    for step in range(steps, 0, -1):
        row = step * width
        arrivals, stays = splat(0), splat(0)
        for block in range(0, width, LANES):
            later = load(trellis.later, block) * splat(trellis.scale[step])
            arrive = load(trellis.emit, row + block) * later
            stay = splat(trellis.null[step]) * later
            store(trellis.arrive, row + block, arrive)
            store(trellis.emit, row + block, arrive * load(trellis.reach, row + block))
            store(trellis.later, block, stay)
            arrivals += arrive
            stays += stay * load(trellis.at, row - width + block)
        trellis.arrivals[step], trellis.null[step] = total(arrivals), total(stays)
        for block in range(0, width, LANES):
            near = _spread(trellis.into, trellis.arrive, row, block, end + 1)
            far = load(trellis.far, block) * splat(total(arrivals))
            store(trellis.later, block, load(trellis.later, block) + near + far)


@kernel(inline=True)
def _count_jumps(
    trellis: _Trellis, jumps: Jumps, first_token: int, end: int, steps: int, width: int
) -> None:
    for origin in range(end):
        near, far = splat(0), np.float32(0)
        for step in range(1, steps + 1):
            here = trellis.at[np.uint64((step - 1) * width + origin)]
            near += splat(here) * load(trellis.arrive, step * width + origin - REACH)
            far += here * trellis.arrivals[step]
        word_class = jumps.classes[first_token + origin - 1] if origin else START
        near = near * load(trellis.out_of, (origin + 1) * _BAND)
        store(jumps.counts, word_class * LANES, load(jumps.counts, word_class * LANES) + near)
        jumps.counts[word_class, FAR] += far * trellis.far[origin]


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

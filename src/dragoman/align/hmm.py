"""Forward-backward for the alignment HMM (Vogel, Ney and Tillmann, 1996).

Position 0 is the start, 1 to I are the given words, and I + 1 is the end, which one last step
must reach. The null word keeps the previous position (Och and Ney, 2003). A jump is either near,
with a weight for each distance, or far, to any position alike; both depend on the class of the
word jumped from (He, 2007). That makes the transition matrix a band plus one column, and the
time linear in the number of cells.

Fertility is a mean-field step. After one pass, each cell's weight is divided by
1 + crowding * (the expected number of other words linked to its given word), and a second pass
gives the posteriors.
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.cells import Beliefs, Grid, shape_of
from dragoman.align.lanes import LANES, Lanes, load, splat, store, total
from dragoman.core.compile import kernel
from dragoman.core.types import Flags, Ids, Singles

REACH = 7  # a row of jump weights holds the distances -REACH to REACH, then the far jump
FAR = 2 * REACH + 1
START = 0  # the class of position 0
_BAND = 2 * LANES  # zeros between the rows of a band let a load start outside its row
_STAYED = -1  # in place of a jump's origin: the null word was chosen
_TINY = 1e-20  # keeps products clear of subnormal numbers, which are slow


class Habits(NamedTuple):
    """How the words of each class behave: as parameters, or as the counts that estimate them."""

    jumps: Singles  # (classes, LANES)
    # As parameters (classes, 1): crowding, or empty to leave fertility out.
    # As counts (classes, 2): tokens, and those of them with more than one link.
    fertility: Singles


class Chain(NamedTuple):
    """The HMM of one direction, for one shard."""

    classes: Ids  # (given tokens,)
    parameters: Habits
    counts: Habits  # added to; empty if not wanted


class _Trellis(NamedTuple):
    """Working space for one pair. The first five are (steps, width), flattened."""

    emit: Singles  # the chance of step j's word from position i
    at: Singles  # the chance of being at i after step j, given the words so far
    reach: Singles  # the chance of jumping to i at step j, given the words before
    arrive: Singles  # the chance of the words from step j on, after jumping to i; scaled
    linked: Singles  # the posterior of i at step j
    later: Singles  # (width,) the chance of the words still to come, from i; scaled
    null: Singles  # (steps,) the chance of each step's word from the null word
    unlinked: Singles  # (steps,) its posterior
    scale: Singles  # (steps,) 1 / the chance of each step's word, given those before
    arrivals: Singles  # (steps,) sums of `arrive`
    out_of: Singles  # (1 + positions, _BAND) near jumps from each position
    into: Singles  # (1 + positions, _BAND) near jumps to each position
    far: Singles  # (width,) the far jump from each position to any one other
    crowding: Singles  # (width,) that of each position's word
    fertility: Singles  # (width,) the expected number of links to each position
    inside: Singles  # 1 at REACH + each position that a jump can land on


def infer_hmm(grid: Grid, chain: Chain, beliefs: Beliefs) -> None:
    """Turn emission weights into posteriors, in place."""
    _infer(grid, chain, beliefs, _trellis_for(grid))


def best_hmm_links(grid: Grid, chain: Chain, weights: Beliefs) -> Flags:
    """The cells on each pair's most probable path."""
    trellis = _trellis_for(grid)
    chosen = np.zeros(len(weights.links), np.bool_)
    _viterbi(grid, chain, weights, trellis, np.empty(len(trellis.at), np.int32), chosen)
    return chosen


def _trellis_for(grid: Grid) -> _Trellis:
    given, generated = grid.lengths()
    width, steps = int(given.max()) + 2 + 2 * LANES, int(generated.max()) + 3
    area = int(((given + 2 + LANES) * (generated + 3)).max())
    sizes = [area] * 5 + [width] + [steps] * 4 + [width * _BAND] * 2 + [width] * 4
    return _Trellis(*[np.zeros(size, np.float32) for size in sizes])


@kernel(inline=True)
def _lay_out_words(trellis: _Trellis, grid: Grid, pair: int, weights: Beliefs) -> int:
    """Fill `emit` and `null` for one pair; return the width of its trellis."""
    given, generated, given_step, generated_step = shape_of(grid, pair)
    width = (given + 1 + LANES) // LANES * LANES
    for block in range(0, (generated + 2) * width, LANES):
        store(trellis.emit, block, splat(0))
    for j in range(generated):
        trellis.null[j + 1] = weights.nulls[grid.generated[pair] + j]
        first, row = grid.cells[pair] + j * generated_step, (j + 1) * width + 1
        for i in range(given):
            trellis.emit[np.uint64(row + i)] = weights.links[np.uint64(first + i * given_step)]
    trellis.null[generated + 1], trellis.emit[(generated + 1) * width + given + 1] = 0, 1
    return width


@kernel
def _infer(grid: Grid, chain: Chain, beliefs: Beliefs, trellis: _Trellis) -> None:
    for pair in range(len(grid.cells) - 1):
        given, generated, given_step, generated_step = shape_of(grid, pair)
        end, steps, width = given + 1, generated + 1, _lay_out_words(trellis, grid, pair, beliefs)
        _lay_out_jumps(trellis, chain, grid.given[pair], end)
        beliefs.log_likelihoods[pair] = _forward(trellis, end, steps, width)
        _backward(trellis, end, steps, width)
        if len(chain.parameters.fertility):
            _discourage_crowds(trellis, chain, grid.given[pair], end, steps, width)
            _forward(trellis, end, steps, width)
            _backward(trellis, end, steps, width)
        if len(chain.counts.jumps):
            _count_jumps(trellis, chain, grid.given[pair], end, steps, width)
        for j in range(generated):
            beliefs.nulls[grid.generated[pair] + j] = trellis.unlinked[j + 1]
            first, row = grid.cells[pair] + j * generated_step, (j + 1) * width + 1
            for i in range(given):
                beliefs.links[np.uint64(first + i * given_step)] = trellis.linked[
                    np.uint64(row + i)
                ]


@kernel(inline=True)
def _lay_out_jumps(trellis: _Trellis, chain: Chain, first_token: int, end: int) -> None:
    """Fill both bands and `far` with the transition probabilities of one sentence."""
    for position in range(end + LANES):
        trellis.inside[REACH + position] = 1 <= position <= end
        trellis.far[position] = 0
    for position in range(end + 1):
        store(trellis.into, (position + 1) * _BAND, splat(0))
    for origin in range(end):
        word_class = chain.classes[first_token + origin - 1] if origin else START
        row = (origin + 1) * _BAND
        far = chain.parameters.jumps[word_class, FAR]
        near = load(chain.parameters.jumps, word_class * LANES) * load(trellis.inside, origin)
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
    first, last = max(0, block - REACH), min(positions, block + LANES + REACH)
    start, stride = _BAND + REACH + block, _BAND - 1
    even, odd = splat(0), splat(0)  # two sums, so that neither waits for the other
    for position in range(first, last - 1, 2):
        weights = start + position * stride
        even += splat(values[np.uint64(row + position)]) * load(band, weights)
        odd += splat(values[np.uint64(row + position + 1)]) * load(band, weights + stride)
    if (last - first) & 1:
        even += splat(values[np.uint64(row + last - 1)]) * load(band, start + (last - 1) * stride)
    return even + odd


@kernel(inner=True)
def _forward(trellis: _Trellis, end: int, steps: int, width: int) -> float:
    """Fill `at`, `reach` and `scale`; return the log-likelihood."""
    # Jumping from the unscaled values lets a step begin before the last one's sum is known.
    at, unscaled = trellis.at, trellis.linked
    for block in range(0, width, LANES):
        store(at, block, splat(0))
        store(unscaled, block, splat(0))
    at[0] = unscaled[0] = scale = np.float32(1)
    log_likelihood, likelihood, far = 0.0, 1.0, trellis.far[0]
    for step in range(1, steps + 1):
        row, before = step * width, (step - 1) * width
        mass, leaving = splat(0), splat(0)
        for block in range(0, width, LANES):
            near = _spread(trellis.out_of, unscaled, before, block, end)
            reach = (near + splat(far)) * splat(scale)
            stay = load(at, before + block) * splat(trellis.null[step])
            here = reach * load(trellis.emit, row + block) + stay
            store(trellis.reach, row + block, reach)
            store(unscaled, row + block, here)
            mass += here
            leaving += here * load(trellis.far, block)
        trellis.scale[step] = scale = np.float32(1) / total(mass)
        far = total(leaving)
        for block in range(row, row + width, LANES):
            store(at, block, load(unscaled, block) * splat(scale) + splat(_TINY))
        likelihood *= total(mass)
        if likelihood < 1e-250 or step == steps:
            log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
    return log_likelihood


@kernel(inner=True)
def _backward(trellis: _Trellis, end: int, steps: int, width: int) -> None:
    """Fill `arrive`, `arrivals`, `linked` and `unlinked`."""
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
            store(trellis.linked, row + block, arrive * load(trellis.reach, row + block))
            store(trellis.later, block, stay)
            arrivals += arrive
            stays += stay * load(trellis.at, row - width + block)
        trellis.arrivals[step], trellis.unlinked[step] = total(arrivals), total(stays)
        for block in range(0, width, LANES):
            near = _spread(trellis.into, trellis.arrive, row, block, end + 1)
            far = load(trellis.far, block) * splat(total(arrivals))
            store(trellis.later, block, load(trellis.later, block) + near + far)


@kernel(inline=True)
def _discourage_crowds(
    trellis: _Trellis, chain: Chain, first_token: int, end: int, steps: int, width: int
) -> None:
    """Lower `emit` where other words have taken the position; count the fertilities."""
    for position in range(1, end):
        word_class = chain.classes[first_token + position - 1]
        trellis.crowding[position] = chain.parameters.fertility[word_class, 0]
    for block in range(0, width, LANES):
        fertility = splat(0)
        for step in range(1, steps):
            fertility += load(trellis.linked, step * width + block)
        store(trellis.fertility, block, fertility)
        for cell in range(width + block, steps * width, width):
            crowd = load(trellis.crowding, block) * (fertility - load(trellis.linked, cell))
            store(trellis.emit, cell, load(trellis.emit, cell) / (splat(1) + crowd))
    for position in range(1, end if len(chain.counts.fertility) else 0):
        word_class = chain.classes[first_token + position - 1]
        chain.counts.fertility[word_class, 0] += 1
        chain.counts.fertility[word_class, 1] += min(max(trellis.fertility[position] - 1, 0), 1)


@kernel(inline=True)
def _count_jumps(
    trellis: _Trellis, chain: Chain, first_token: int, end: int, steps: int, width: int
) -> None:
    for origin in range(end):
        near, far = splat(0), np.float32(0)
        for step in range(1, steps + 1):
            here = trellis.at[np.uint64((step - 1) * width + origin)]
            near += splat(here) * load(trellis.arrive, step * width + origin - REACH)
            far += here * trellis.arrivals[step]
        word_class = chain.classes[first_token + origin - 1] if origin else START
        near = near * load(trellis.out_of, (origin + 1) * _BAND)
        store(
            chain.counts.jumps,
            word_class * LANES,
            load(chain.counts.jumps, word_class * LANES) + near,
        )
        chain.counts.jumps[word_class, FAR] += far * trellis.far[origin]


@kernel
def _viterbi(
    grid: Grid, chain: Chain, weights: Beliefs, trellis: _Trellis, origins: Ids, chosen: Flags
) -> None:
    for pair in range(len(grid.cells) - 1):
        given, generated, given_step, generated_step = shape_of(grid, pair)
        end, steps, width = given + 1, generated + 1, _lay_out_words(trellis, grid, pair, weights)
        _lay_out_jumps(trellis, chain, grid.given[pair], end)
        if len(chain.parameters.fertility):
            _forward(trellis, end, steps, width)
            _backward(trellis, end, steps, width)
            _discourage_crowds(trellis, chain, grid.given[pair], end, steps, width)
        for start in range(end + 1):
            trellis.at[start] = start == 0
        for step in range(1, steps + 1):
            _extend_best_paths(trellis, end, step, width, origins)
        position = origins[steps * width + end]
        for j in range(generated - 1, -1, -1):
            if position > 0 and origins[(j + 1) * width + position] != _STAYED:
                chosen[grid.cells[pair] + (position - 1) * given_step + j * generated_step] = True
                position = origins[(j + 1) * width + position]


@kernel(inner=True)
def _extend_best_paths(trellis: _Trellis, end: int, step: int, width: int, origins: Ids) -> None:
    """Here `at` holds the best path's chance, and `origins` where its last jump came from."""
    at, far, row, before = trellis.at, trellis.far, step * width, (step - 1) * width
    afar, top = 0, 0.0
    for origin in range(end):
        if at[before + origin] * far[origin] > at[before + afar] * far[afar]:
            afar = origin
    for landing in range(end + 1):
        best, best_origin = at[before + afar] * far[afar], afar
        for origin in range(max(0, landing - REACH), min(end, landing + REACH + 1)):
            near = trellis.out_of[(origin + 1) * _BAND + REACH + landing - origin]
            if at[before + origin] * (near + far[origin]) > best:
                best, best_origin = at[before + origin] * (near + far[origin]), origin
        jump, stay = best * trellis.emit[row + landing], at[before + landing] * trellis.null[step]
        at[row + landing] = max(jump, stay)
        origins[row + landing] = best_origin if jump > stay else _STAYED
        top = max(top, jump, stay)
    for landing in range(end + 1):
        at[row + landing] /= top

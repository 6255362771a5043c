"""Linking the words of one new pair, with no aligner at hand.

The aligner's HMM runs in both directions, untrained. Its evidence is the rule table's own links,
how alike two words look, and which words go together in the lessons. Words that are new on both
sides are placed by their neighbours.
"""

from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from dragoman.align.cells import Beliefs, Grid
from dragoman.align.positions import Positions, first_positions
from dragoman.align.settings import DEFAULT_TRAINING
from dragoman.align.words import RARE
from dragoman.core.types import Flags, Floats
from dragoman.translator.learning.clues import FUNCTION_WORD, UNATTESTED, Clues

_COMPANY = 0.3
_LEAST_UNIGRAM = 1e-4
_OF_NULL = 5.0  # the odds of no link, as against a word's frequency alone
_THRESHOLD = 0.3
_ATTESTED = 0.02
_WEAKEST = 0.005


def link(clues: Clues, company: Floats | float = 0.0) -> Floats:
    """(source, target) how well attested each link is, up to 1, and zero where there is none.

    `company` is how far the words go together elsewhere.
    """
    chances, unigrams, floors, is_word, is_content = clues
    chances = chances + _COMPANY * company
    if not chances.size:
        return chances
    odds = chances / unigrams.clip(_LEAST_UNIGRAM) + floors
    odds[np.not_equal.outer(*is_word)] *= UNATTESTED**2
    forward, reverse = (_posteriors(odds, side) for side in (0, 1))
    links = np.sqrt(forward * reverse) > _THRESHOLD
    links = _fill_gaps(_grow(links, np.maximum(forward, reverse) > 0.5), *is_word)
    _find_partners(links, chances, is_content, is_word[1] & (unigrams < FUNCTION_WORD))
    return links * chances.clip(_WEAKEST, 1)


def _posteriors(odds: Floats, given: int) -> Floats:
    grid = _grid(odds.shape, given)
    nulls = np.full(odds.shape[1 - given], _OF_NULL, np.float32)
    beliefs = Beliefs(odds.astype(np.float32).ravel(), nulls, np.empty(1))
    _untrained_hmm().infer(grid, np.full(odds.shape[given], RARE, np.int32), beliefs, False)
    return beliefs.links.reshape(odds.shape).astype(np.float64)


@lru_cache(4096)
def _grid(shape: tuple[int, int], given: int) -> Grid:
    return Grid.of(*(np.array([0, size]) for size in shape)).seen_from(given)


@cache
def _untrained_hmm() -> Positions:
    return first_positions("hmm", DEFAULT_TRAINING, 0)


def _grow(links: Flags, likely: Flags) -> Flags:
    """Let an unlinked word join its neighbour's partner, if one direction thinks so."""
    for view, wanted in ((links, likely), (links.T, likely.T)):
        beside = np.zeros_like(view)
        beside[1:] |= view[:-1]
        beside[:-1] |= view[1:]
        view |= beside & wanted & ~view.any(axis=1, keepdims=True)
    return links


def _fill_gaps(links: Flags, is_source_word: Flags, is_target_word: Flags) -> Flags:
    """Link a run of unlinked words to the run that has the same neighbours on the other side."""
    framed = np.zeros(np.add(links.shape, 2), np.bool_)
    framed[1:-1, 1:-1] = links
    framed[0, 0] = framed[-1, -1] = True
    for top, bottom in runs(~links.any(axis=1) & is_source_word):
        for left, right in runs(~links.any(axis=0) & is_target_word):
            if framed[top, left] and framed[bottom + 1, right + 1]:
                links[top:bottom, left:right] = _block(bottom - top, right - left)
    return links


def _block(height: int, width: int) -> Flags:
    """Two words often change places, so they go together. Longer runs are linked in order."""
    if min(height, width) <= 2:
        return np.ones((height, width), np.bool_)
    block, steps = np.zeros((height, width), np.bool_), np.arange(max(height, width)) + 0.5
    block[*((steps * size / len(steps)).astype(int) for size in block.shape)] = True
    return block


def _find_partners(links: Flags, chances: Floats, is_content: Flags, is_rare: Flags) -> None:
    """Give each unlinked content word a spare one from beside its neighbours' translations."""
    is_unexplained = is_rare & (chances.max(axis=0) < _ATTESTED)
    for word in np.flatnonzero(is_content & ~links.any(axis=1)).tolist():
        is_spare = ~links[links.sum(axis=1) == 1].any(axis=0)
        neighbours = slice(max(word - 1, 0), word + 2)
        anchors = np.zeros(links.shape[1] + 2)
        anchors[1:-1] = (links[neighbours] * (chances[neighbours] + _WEAKEST)).max(axis=0)
        nearness = np.maximum(anchors[:-2], anchors[2:]) * (is_unexplained & is_spare)
        if nearness.any():
            links[:, nearness.argmax()] = np.arange(len(links)) == word


def runs(flags: Flags) -> list[tuple[int, int]]:
    """
    >>> runs(np.array([True, True, False, True]))
    [(0, 2), (3, 4)]
    """
    padded = [False, *flags.tolist(), False]
    edges = [place for place, (left, right) in enumerate(pairwise(padded)) if left != right]
    return list(zip(edges[::2], edges[1::2]))

"""Linking the words of one new pair, with no aligner at hand.

The aligner's HMM runs in both directions, untrained. Its evidence is the rule table's own links,
how alike two words look, and which words go together in the lessons. Words that are new on both
sides are placed by their neighbours.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.align.cells import Beliefs, Grid
from dragoman.align.positions import Positions, first_positions
from dragoman.align.settings import DEFAULT_TRAINING
from dragoman.align.spelling import MOST_ALIKE, Spellings, likeness
from dragoman.align.words import PREFIX_LETTERS, RARE
from dragoman.core.ragged import row_of_each_value, sum_by
from dragoman.core.types import Flags, Floats
from dragoman.decode.decoder import Decoder
from dragoman.rules.table import NO_NODE
from dragoman.text.tokenizer import bare
from dragoman.translator.learning.candidates import Candidates

_OTHER_FORM = 0.2  # what a translation says of another word with the same first letters
_SPELLING = 0.3
_COMPANY = 0.3
_LEAST_UNIGRAM = 1e-4
# Odds, as against a word's frequency alone.
_UNATTESTED, _OF_UNKNOWN_WORD, _OF_NULL = 0.3, 1.0, 5.0
_THRESHOLD = 0.3
_FUNCTION_WORD = 0.005  # the least share of the text that one makes up
_ATTESTED = 0.02
_WEAKEST = 0.005


class Clues(NamedTuple):
    """What the model says of a pair, which later lessons do not change."""

    chances: Floats  # (source, target)
    unigrams: Floats  # (target,)
    floors: Floats  # (source, 1) the odds of a link that nothing attests
    is_word: list[Flags]  # for each side, as against punctuation
    is_content: Flags  # (source,)

    @classmethod
    def of(cls, decoder: Decoder, source: Sequence[str], target: Sequence[str]) -> "Clues":
        chances, usual = np.zeros((len(source), len(target))), [""] * len(source)
        if chances.size:
            folded = [bare(word).lower() for word in target]
            cells = np.divmod(np.arange(chances.size, dtype=np.int32), len(target))
            spellings = Spellings.of(list(map(bare, source))), Spellings.of(folded)
            alike = likeness(*spellings, cells) / MOST_ALIKE
            chances, usual = _lexicon(decoder, source, folded)
            chances += _SPELLING * alike.reshape(chances.shape) ** 3
        known = decoder.table.source_vocabulary
        floors = np.array([[_UNATTESTED if word in known else _OF_UNKNOWN_WORD] for word in source])
        is_word = [
            np.array([any(map(str.isalnum, word)) for word in side], np.bool_)
            for side in (source, target)
        ]
        is_content = is_word[0] & (_unigrams(decoder, usual) < _FUNCTION_WORD)
        return cls(chances, _unigrams(decoder, target), floors, is_word, is_content)


def link(clues: Clues, company: Floats | float = 0.0) -> Floats:
    """(source, target) how well attested each link is, up to 1, and zero where there is none.

    `company` is how far the words go together elsewhere.
    """
    chances, unigrams, floors, is_word, is_content = clues
    chances = chances + _COMPANY * company
    if not chances.size:
        return chances
    odds = chances / unigrams.clip(_LEAST_UNIGRAM) + floors
    odds[np.not_equal.outer(*is_word)] *= _UNATTESTED**2
    forward, reverse = (_posteriors(odds, side) for side in (0, 1))
    links = np.sqrt(forward * reverse) > _THRESHOLD
    links = _fill_gaps(_grow(links, np.maximum(forward, reverse) > 0.5), *is_word)
    _find_partners(links, chances, is_content, is_word[1] & (unigrams < _FUNCTION_WORD))
    return links * chances.clip(_WEAKEST, 1)


def _unigrams(decoder: Decoder, words: Sequence[str]) -> Floats:
    model = decoder.word_model
    return np.exp(
        [model.advance(model.empty_state, w)[0] if w in model else -np.inf for w in words]
    )


def _lexicon(
    decoder: Decoder, source: Sequence[str], folded: list[str]
) -> tuple[Floats, list[str]]:
    """(source, target) how often the rules that fit here link the one word to the other.

    Also gives each source word's usual translation, or "".
    """
    table = decoder.table
    nodes = table.match(table.source_vocabulary.encode(source))
    starts, lasts = np.nonzero(nodes != NO_NODE)
    found = Candidates.of(decoder, nodes[starts, lasts])
    rule_of_symbol = row_of_each_value(found.rules.first_symbol)
    symbols, offsets = np.nonzero(found.rules.links[:, None] >> np.arange(nodes.shape[1]) & 1)
    rules = rule_of_symbol[symbols]
    spans = found.node_of_rule[rules]
    ids, columns = np.unique(found.words[symbols], return_inverse=True)
    cells = np.minimum(starts[spans] + offsets, len(source) - 1) * len(ids) + columns
    shares = found.probabilities[rules] / (1 + lasts[spans]) ** 2
    votes = sum_by(cells, shares, len(source) * len(ids)).reshape(len(source), len(ids))
    votes /= votes.sum(axis=1, keepdims=True).clip(1)
    spelled = table.target_vocabulary.decode(ids)
    usual = [spelled[row.argmax()] if row.any() else "" for row in votes]
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, word in enumerate(folded):
        places[word[:PREFIX_LETTERS]].append(place)
    chances = np.zeros((len(source), len(folded)))
    for column, word in enumerate(map(str.lower, map(bare, spelled))):
        for place in places.get(word[:PREFIX_LETTERS], ()):
            chances[:, place] += votes[:, column] * (1 if word == folded[place] else _OTHER_FORM)
    return chances, usual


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

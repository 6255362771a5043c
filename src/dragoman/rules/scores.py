"""Turning counted phrase pairs into rules: their scores, and which of them are worth keeping."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Flags, Longs, Singles
from dragoman.rules.count import Bitext
from dragoman.rules.table import ORIENTATIONS, Rules

# The logarithms of p(source | target), its lexical weight, and the same the other way.
PHRASE_SCORES = ("inverse_phrase", "inverse_lexical", "direct_phrase", "direct_lexical")
# One over the pair's count, and the words on each side that have no link.
RELIABILITY_SCORES = ("rarity", "unlinked_source", "unlinked_target")
INVERSE_PHRASE, INVERSE_LEXICAL, DIRECT_PHRASE, DIRECT_LEXICAL = range(4)
RARITY, UNLINKED_SOURCE, UNLINKED_TARGET = range(4, 7)

_TRANSLATIONS_KEPT = 20
_RANKING_WEIGHTS = np.array([0, 0.15, 0.6, 0.1, 0, 0, 0], np.float32)
_LONGEST_LOOSE_SINGLETON = 2
_COUNT_TO_CHANGE_DIGITS = 3  # 14 h is 2 p.m., but a pair seen once or twice is misaligned
_ORIENTATION_SMOOTHING = 0.5
_LOOK_AHEAD = 8
LITERALS, DIGITS = range(2)


class Marks(NamedTuple):
    """For each word, hashes of what a translation should preserve. They add up over a phrase."""

    source: Longs  # (words, 2) by LITERALS and DIGITS
    target: Longs


def score_pairs(bitext: Bitext, pairs: Array, length: int) -> Singles:
    """All the scores. INVERSE_PHRASE holds log count(pair): the target's count comes later."""
    scores = np.zeros((len(pairs), len(PHRASE_SCORES + RELIABILITY_SCORES)), np.float32)
    counts, sources = pairs["count"].astype(np.float32), pairs["source"] - pairs["source"][:1]
    scores[:, INVERSE_PHRASE] = np.log(counts)
    scores[:, DIRECT_PHRASE] = np.log(counts / np.bincount(sources, counts)[sources])
    scores[:, RARITY] = 1 / counts
    _score_words(bitext, pairs, length, scores)
    return scores


def worth_keeping(
    bitext: Bitext, pairs: Array, length: int, marks: Marks, scores: Singles
) -> Longs:
    """The indexes of each source phrase's best credible pairs, in the order of the phrases."""
    is_credible = np.empty(len(pairs), np.bool_)
    _find_credible(bitext, pairs, length, marks, is_credible)
    kept = np.flatnonzero(is_credible)
    sources = pairs["source"][kept] - pairs["source"][:1]
    sizes = np.bincount(sources)
    crowded = np.flatnonzero(sizes[sources] > _TRANSLATIONS_KEPT)
    ranks = (scores[kept[crowded]] * _RANKING_WEIGHTS).sum(axis=1)
    kept[crowded] = kept[crowded[np.lexsort((-ranks, sources[crowded]))]]
    return kept[np.arange(len(kept)) - offsets_from(sizes)[sources] < _TRANSLATIONS_KEPT]


def make_rules(bitext: Bitext, pairs: Array, scores: Singles) -> Rules:
    offsets = offsets_from(pairs["target_length"])
    totals = pairs["count"].astype(np.float32) + ORIENTATIONS * _ORIENTATION_SMOOTHING
    smoothed = pairs["orientations"].astype(np.float32) + _ORIENTATION_SMOOTHING
    rules = Rules(
        offsets,
        np.empty(offsets[-1], np.int32),
        np.empty(offsets[-1], np.uint16),
        np.ascontiguousarray(scores),
        np.log(smoothed / totals[:, np.newaxis]),
    )
    _copy_targets(bitext, pairs, rules)
    return rules


@kernel(inline=True)
def _prefetch_ahead(bitext: Bitext, pairs: Array, index: int) -> None:
    pair = pairs[min(index + _LOOK_AHEAD, len(pairs) - 1)]
    prefetch(bitext.source, pair.source_start)
    prefetch(bitext.target, pair.target_start)
    prefetch(bitext.target_words, pair.target_start)


@kernel
def _score_words(bitext: Bitext, pairs: Array, length: int, scores: Singles) -> None:
    source, target = bitext.source, bitext.target
    for index in range(len(pairs)):
        _prefetch_ahead(bitext, pairs, index)
        pair = pairs[index]
        scores[index, INVERSE_LEXICAL] = pair.lexical_inverse
        for position in range(pair.source_start, pair.source_start + length):
            scores[index, UNLINKED_SOURCE] += source[position].links == 0
        for position in range(pair.target_start, pair.target_start + pair.target_length):
            scores[index, UNLINKED_TARGET] += target[position].links == 0
            scores[index, DIRECT_LEXICAL] += target[position].lexical


@kernel
def _find_credible(
    bitext: Bitext, pairs: Array, length: int, marks: Marks, credible: Flags
) -> None:
    """A pair is not, if it alters a literal or a number, or is long, seen once and loose."""
    source, target = bitext.source, bitext.target
    for index in range(len(pairs)):
        _prefetch_ahead(bitext, pairs, index)
        pair = pairs[index]
        source_end, target_end = pair.source_start + length, pair.target_start + pair.target_length
        literals = digits = 0
        for position in range(pair.source_start, source_end):
            literals += marks.source[source[position].word, LITERALS]
            digits += marks.source[source[position].word, DIGITS]
        for word in bitext.target_words[pair.target_start : target_end]:
            literals -= marks.target[word, LITERALS]
            digits -= marks.target[word, DIGITS]
        is_loose = (
            (source[pair.source_start].links == 0)
            | (source[source_end - 1].links == 0)
            | (target[pair.target_start].links == 0)
            | (target[target_end - 1].links == 0)
        )
        credible[index] = (
            (literals == 0)
            & ((digits == 0) | (pair.count >= _COUNT_TO_CHANGE_DIGITS))
            & ((pair.count > 1) | (length <= _LONGEST_LOOSE_SINGLETON) | (not is_loose))
        )


@kernel
def _copy_targets(bitext: Bitext, pairs: Array, rules: Rules) -> None:
    for index in range(len(pairs)):
        _prefetch_ahead(bitext, pairs, index)
        for offset in range(pairs[index].target_length):
            slot, word = rules.first_symbol[index] + offset, pairs[index].target_start + offset
            rules.symbols[slot] = bitext.target[word].word
            rules.links[slot] = bitext.target[word].links

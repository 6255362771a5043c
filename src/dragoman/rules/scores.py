"""Turning counted phrase pairs into rules with scores."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Singles
from dragoman.rules.count import Bitext
from dragoman.rules.table import ORIENTATIONS, Rules

# The logarithms of p(source | target), its lexical weight, and the same the other way.
PHRASE_SCORES = ("inverse_phrase", "inverse_lexical", "direct_phrase", "direct_lexical")
# One over the pair's count, and the words on each side that have no link.
RELIABILITY_SCORES = ("rarity", "unlinked_source", "unlinked_target")
INVERSE_PHRASE, INVERSE_LEXICAL, DIRECT_PHRASE, DIRECT_LEXICAL = range(4)
RARITY, UNLINKED_SOURCE, UNLINKED_TARGET = range(4, 7)

_ORIENTATION_SMOOTHING = 0.5
_LOOK_AHEAD = 8


def score_pairs(bitext: Bitext, pairs: Array, length: int) -> Singles:
    """All the scores. INVERSE_PHRASE holds log count(pair): the target's count comes later."""
    scores = np.zeros((len(pairs), len(PHRASE_SCORES + RELIABILITY_SCORES)), np.float32)
    counts, sources = pairs["count"].astype(np.float32), pairs["source"] - pairs["source"][:1]
    scores[:, INVERSE_PHRASE] = np.log(counts)
    scores[:, DIRECT_PHRASE] = np.log(counts / np.bincount(sources, counts)[sources])
    scores[:, RARITY] = 1 / counts
    _score_words(bitext, pairs, length, scores)
    return scores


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
def prefetch_ahead(bitext: Bitext, pairs: Array, index: int) -> None:
    pair = pairs[min(index + _LOOK_AHEAD, len(pairs) - 1)]
    prefetch(bitext.source, pair.source_start)
    prefetch(bitext.target, pair.target_start)
    prefetch(bitext.target_words, pair.target_start)


@kernel
def _score_words(bitext: Bitext, pairs: Array, length: int, scores: Singles) -> None:
    source, target = bitext.source, bitext.target
    for index in range(len(pairs)):
        prefetch_ahead(bitext, pairs, index)
        pair = pairs[index]
        scores[index, INVERSE_LEXICAL] = pair.lexical_inverse
        for position in range(pair.source_start, pair.source_start + length):
            scores[index, UNLINKED_SOURCE] += source[position].links == 0
        for position in range(pair.target_start, pair.target_start + pair.target_length):
            scores[index, UNLINKED_TARGET] += target[position].links == 0
            scores[index, DIRECT_LEXICAL] += target[position].lexical


@kernel
def _copy_targets(bitext: Bitext, pairs: Array, rules: Rules) -> None:
    for index in range(len(pairs)):
        prefetch_ahead(bitext, pairs, index)
        for offset in range(pairs[index].target_length):
            slot, word = rules.first_symbol[index] + offset, pairs[index].target_start + offset
            rules.symbols[slot] = bitext.target[word].word
            rules.links[slot] = bitext.target[word].links

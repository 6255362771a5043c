"""How often words were linked, in every pair but the one that is being judged.

A mined pair that kept its own links would vouch for itself. So the links of the pairs that a
candidate's two sentences belong to are taken out of each count as it is looked up.
"""

from typing import NamedTuple

import numpy as np

from dragoman.bitext.cognates import Cognates
from dragoman.bitext.lexicon import Lexicon
from dragoman.bitext.links import Links
from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, new_table, pack, set_default
from dragoman.core.keys import pack_keys, unpack_keys
from dragoman.core.ragged import offsets_from, sum_by
from dragoman.core.types import Floats, Ids, Longs, Singles
from dragoman.text.corpus import Corpus

_ROUNDING = 1e-3


class Tokens(NamedTuple):
    """For each token to mine, what other pairs say of its word."""

    words: Ids
    seen: Singles  # how often it occurs in them
    linked: Singles  # how often with a link
    peaks: Singles  # the root of its summed squared counts: about that of its best translation
    frequencies: Singles  # in all the text


class LinkCounts(NamedTuple):
    table: Longs  # from a source and a target word to their entry
    counts: Floats  # (entries,)
    pair_of: Longs  # (2, sentences) a last pair, without links, stands for none
    offsets: Longs  # (pairs + 2,) each pair's links
    entries: Longs  # (links,)
    weights: Floats  # (links,)
    tokens: tuple[Tokens, Tokens]


class Tally:
    """The links between two sides' words. A pair of cognates counts as a part of one."""

    def __init__(self, sides: tuple[Corpus, Corpus], links: Links, cognates: Cognates) -> None:
        self._sides, self._links = sides, links
        self._weights = links.confidences * links.trust.repeat(links.sizes)
        keys = np.append(links.keys(sides), pack_keys(*cognates.words))
        self._keys, self._entries = np.unique(keys, return_inverse=True)
        weights = np.append(self._weights, cognates.weights)
        self._counts = sum_by(self._entries, weights, len(self._keys))
        self._trust = [links.token_trust(text, side) for side, text in enumerate(sides)]
        self._seen = [
            sum_by(text.tokens, trust, size) + sum_by(words, cognates.weights, size)
            for text, trust, words in zip(sides, self._trust, cognates.words)
            for size in [len(text.vocabulary)]
        ]

    def lexicon(self) -> Lexicon:
        """With nothing left out."""
        return Lexicon.of(self._sides, unpack_keys(self._keys), self._counts, self._seen)

    def leaving_one_out(self, sentences: tuple[int, int]) -> LinkCounts:
        """For judging pairs among the first so many sentences of each side."""
        pairs = self._links.pairs
        table = new_table(len(self._keys))
        _number(self._keys, table)
        pair_of = np.full((2, max(map(len, self._sides))), len(pairs))
        pair_of[[0, 1], pairs] = np.arange(len(pairs))[:, None]
        offsets = offsets_from(np.append(self._links.sizes, 0))
        tokens = self._tokens(0, sentences[0]), self._tokens(1, sentences[1])
        return LinkCounts(
            table, self._counts, pair_of, offsets, self._entries, self._weights, tokens
        )

    def _tokens(self, side: int, sentences: int) -> Tokens:
        text, linked_words = self._sides[side], unpack_keys(self._keys)[side]
        words, size = text.part(0, sentences).tokens, len(text.vocabulary)
        own = sum_by(self._links.ends[:, side], self._weights, len(text.tokens))[: len(words)]
        linked = (sum_by(linked_words, self._counts, size)[words] - own).clip(0)
        peaks = (np.sqrt(sum_by(linked_words, self._counts**2, size))[words] - own).clip(0)
        seen = np.maximum(self._seen[side][words] - self._trust[side][: len(words)], linked)
        shares = np.bincount(words) / len(words), text.word_counts() / len(text.tokens)
        columns = seen, linked, peaks, (shares[0][words] + shares[1][words]) / 2
        return Tokens._make([words, *(column.astype(np.float32) for column in columns)])


@kernel
def _number(keys: Longs, table: Longs) -> None:
    for entry, key in enumerate(keys):
        set_default(table, key, entry)


@kernel(inline=True)
def count_elsewhere(counts: LinkCounts, sentences: Longs, source: int, target: int) -> float:
    """The links between the words of two tokens, outside the pairs of their two sentences."""
    entry = find(counts.table, pack(counts.tokens[0].words[source], counts.tokens[1].words[target]))
    if entry == MISSING:
        return 0.0
    first, second = counts.pair_of[0, sentences[0]], counts.pair_of[1, sentences[1]]
    count = counts.counts[entry] - _count_in(counts, first, entry)
    count -= _count_in(counts, second, entry) if second != first else 0.0
    return count if count > _ROUNDING else 0.0


@kernel(inline=True)
def _count_in(counts: LinkCounts, pair: int, entry: int) -> float:
    total = 0.0
    for link in range(counts.offsets[pair], counts.offsets[pair + 1]):
        if counts.entries[link] == entry:
            total += counts.weights[link]
    return total

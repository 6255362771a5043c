"""Bilingual tokens: a target word together with the source words it translates.

An n-gram model over them sees source context across phrase boundaries (Niehues et al. 2011).
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.keys import pack_keys
from dragoman.core.tallies import tally
from dragoman.core.types import Ids, Longs
from dragoman.core.workers import Workers
from dragoman.rules.shards import Shard, cut_shards
from dragoman.text.corpus import Corpus


class Symbols(NamedTuple):
    """The first symbols are the plain words."""

    tokens: Ids  # a symbol for each token of the target corpus
    word_of_symbol: Ids

    @classmethod
    def plain(cls, target: Corpus) -> "Symbols":
        return cls(target.tokens, np.arange(len(target.vocabulary), dtype=np.int32))

    @classmethod
    def bilingual(
        cls, source: Corpus, target: Corpus, alignments: Alignments, workers: Workers
    ) -> "Symbols":
        """A combination that occurs only once stays a plain word."""
        hashes = np.random.default_rng(0).integers(1 << 32, size=len(source.vocabulary))
        shards, memory = cut_shards(source, target, alignments, workers)
        counted = tally(workers, _combinations, shards, target.word_counts(), [hashes])
        recurring = np.concatenate([keys[counts > 1] for keys, counts in counted])
        plain = cls.plain(target).word_of_symbol
        tokens = workers.map(_spell, shards, shared=(hashes, recurring, len(plain)), memory=memory)
        word_of_symbol = np.append(plain, (recurring >> 32).astype(np.int32))
        return cls(workers.scratch.concatenate(tokens), word_of_symbol)


def _combinations(hashes: Longs, shard: Shard) -> Longs:
    """Each target word, with the sum of the hashes of its source words."""
    sources, targets = shard.link_ends()
    sums = np.zeros(len(shard.words[1]), np.int64)
    np.add.at(sums, targets, hashes.take(shard.words[0].take(sources)))
    return pack_keys(shard.words[1], sums)


def _spell(hashes: Longs, recurring: Longs, words: int, shard: Shard) -> Ids:
    keys, kinds = np.unique(_combinations(hashes, shard), return_inverse=True)
    slots = recurring.searchsorted(keys)
    recurs = slots < recurring.searchsorted(keys, "right")
    return np.where(recurs, words + slots, keys >> 32).astype(np.int32).take(kinds)

"""Bilingual tokens: a target word together with the source words it translates.

An n-gram model over them sees source context across phrase boundaries (Niehues et al. 2011).
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Ids
from dragoman.text.corpus import Corpus


class Symbols(NamedTuple):
    """The first symbols are the plain words."""

    tokens: Ids  # a symbol for each token of the target corpus
    word_of_symbol: Ids

    @classmethod
    def plain(cls, target: Corpus) -> "Symbols":
        return cls(target.tokens, np.arange(len(target.vocabulary), dtype=np.int32))

    @classmethod
    def bilingual(cls, source: Corpus, target: Corpus, alignments: Alignments) -> "Symbols":
        """A combination that occurs only once stays a plain word."""
        words = len(target.vocabulary)
        hashes = np.random.default_rng(0).integers(1 << 62, size=words + len(source.vocabulary))
        pairs = row_of_each_value(alignments.offsets)
        linked_words = source.tokens[source.offsets[pairs] + alignments.links[:, 0]]
        keys = hashes[target.tokens]
        np.add.at(
            keys, target.offsets[pairs] + alignments.links[:, 1], hashes[words + linked_words]
        )
        _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
        word_of_kind = np.empty(len(counts), np.int32)
        word_of_kind[kinds] = target.tokens
        recurs = counts > 1
        symbol_of_kind = np.where(recurs, words + np.cumsum(recurs) - 1, word_of_kind)
        word_of_symbol = np.append(cls.plain(target).word_of_symbol, word_of_kind[recurs])
        return cls(symbol_of_kind.astype(np.int32)[kinds], word_of_symbol)

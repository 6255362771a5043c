"""Many sentences' forests as one, so that a kernel call serves them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.core.weights import Weights
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.derivations import DerivationArrays
from dragoman.forest.envelope import best_along
from dragoman.forest.forest import Forest, flat_arrays
from dragoman.forest.inside_outside import weighted_sums
from dragoman.forest.kbest import kbest
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Numbering, Vocabulary

_LOG_OF_ZERO = -1e6
_LARGEST_SCORE = 1e20


def finite_scores(scores: Floats) -> Floats:
    """With impossible edges made merely unlikely, so that a forest of them has posteriors."""
    return np.where(np.abs(scores) < _LARGEST_SCORE, scores, _LOG_OF_ZERO)


class Listed(NamedTuple):
    """Some derivations of each forest of a batch."""

    derivations: DerivationArrays
    first: Longs  # (forests + 1,) offsets of each forest's derivations
    text: Corpus  # their words


@dataclass(frozen=True, eq=False)
class ForestBatch:
    """The nodes of one forest follow those of the one before, and so do the edges."""

    arrays: ForestArrays
    goals: Longs  # each forest's last node
    vocabulary: Vocabulary

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> "ForestBatch":
        first_edge, first_tail, tails, first_symbol, symbols, features, labels = zip(
            *(forest.arrays for forest in forests)
        )
        first_node = offsets_from([len(offsets) - 1 for offsets in first_edge])
        first_word = offsets_from([len(forest.vocabulary) for forest in forests])
        numbering = Numbering()
        words = numbering.encode(word for forest in forests for word in forest.vocabulary.words)
        joined = np.concatenate(symbols)
        is_word = joined >= 0
        joined[is_word] = words[_shifted(symbols, first_word)[is_word]]
        arrays = ForestArrays(
            _chained(first_edge),
            _chained(first_tail),
            _shifted(tails, first_node),
            _chained(first_symbol),
            joined,
            np.concatenate(features),
            np.concatenate(labels),
        )
        return cls(arrays, first_node[1:] - 1, numbering.vocabulary())

    @classmethod
    def from_lists(cls, text: Corpus, first: Longs, features: Array) -> "ForestBatch":
        """Flat forests, each of the candidates between two of the offsets."""
        return cls(flat_arrays(text, first, features), np.arange(len(first) - 1), text.vocabulary)

    def __len__(self) -> int:
        return len(self.goals)

    @property
    def first_edges(self) -> Ids:
        """(forests + 1,) offsets of each forest's edges."""
        return self.arrays.first_edge[np.append(0, self.goals + 1)]

    def with_features(self, features: Array) -> "ForestBatch":
        rows = np.ascontiguousarray(features, np.float32)
        return replace(self, arrays=self.arrays._replace(features=rows))

    def split_words(self, function: Callable[[str], Sequence[str]]) -> "ForestBatch":
        """Replace every word by any number of words, calling `function` once for each."""
        pieces = Corpus.from_sentences(map(function, self.vocabulary.words))
        # Tails stand for themselves, as further rows ahead of the words'.
        arity = -self.arrays.symbols.min(initial=0)
        symbols, offsets = take_rows(
            np.append(np.arange(-arity, 0, dtype=np.int32), pieces.tokens),
            np.append(np.arange(arity), arity + pieces.offsets),
            self.arrays.symbols + arity,
        )
        first_symbol = offsets[self.arrays.first_symbol].astype(np.int32)
        arrays = self.arrays._replace(first_symbol=first_symbol, symbols=symbols)
        return ForestBatch(arrays, self.goals, pieces.vocabulary)

    def edge_scores(self, weights: Weights | ArrayLike) -> Floats:
        return weighted_sums(self.arrays.features, weights)

    def kbest(self, weights: Weights | ArrayLike, k: int, distinct: bool = True) -> Listed:
        """What `Forest.kbest` gives for each forest."""
        scores = self.edge_scores(weights)
        return self._listed(*kbest(self.arrays, scores, self.goals, k, distinct))

    def envelopes(self, weights: Floats, direction: Floats) -> tuple[Floats, Listed]:
        """What `Forest.envelope` gives for each forest."""
        intercepts, slopes = self.edge_scores(weights), self.edge_scores(direction)
        starts, derivations, first = best_along(self.arrays, intercepts, slopes, self.goals)
        return starts, self._listed(derivations, first)

    def _listed(self, derivations: DerivationArrays, first: Longs) -> Listed:
        text = Corpus(derivations.words, derivations.first_word, self.vocabulary)
        return Listed(derivations, first, text)


def _shifted(parts: Sequence[Ids], shifts: Longs) -> Ids:
    """The parts end to end, each with its own number added."""
    return np.concatenate(parts) + shifts[:-1].astype(np.int32).repeat(list(map(len, parts)))


def _chained(offsets: Sequence[Ids]) -> Ids:
    """The offsets of the rows of several ragged arrays, end to end."""
    shifts = offsets_from([each[-1] for each in offsets])
    return np.append(np.int32(0), _shifted([each[1:] for each in offsets], shifts))

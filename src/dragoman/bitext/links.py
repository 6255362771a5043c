"""The word aligner's links in sentence pairs that are taken for translations."""

from typing import NamedTuple

import numpy as np

from dragoman.align.aligner import Aligner
from dragoman.align.bitext import alignable
from dragoman.align.settings import Training
from dragoman.core.keys import pack_keys
from dragoman.core.ragged import row_of_each_value, sum_by
from dragoman.core.types import Array, Floats, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys

MAX_LEARNED_WORDS = 250  # on a side; the aligner's time grows faster than the square of that
_TRAINING = Training(max_length=MAX_LEARNED_WORDS)
NO_PAIRS = np.empty((0, 2), np.int64)


class Links(NamedTuple):
    pairs: Longs  # (pairs, 2) a source and a target sentence
    trust: Floats  # (pairs,) how much each counts
    sizes: Longs  # (pairs,) how many links each has
    ends: Longs  # (links, 2) into each side's tokens
    confidences: Floats  # (links,)

    @classmethod
    def find(
        cls,
        sides: tuple[Corpus, Corpus],
        pairs: Longs,
        threads: int | None,
        trust: Floats | float = 1.0,
        company: Longs = NO_PAIRS,
    ) -> "Links":
        """In each distinct pair that is not too long. The aligner also learns from `company`."""
        source, target = _select(sides, pairs)
        firsts = first_of_each(sentence_keys(source, target))
        kept = firsts[alignable(source, target, _TRAINING)[firsts]]
        pairs, trusts = pairs[kept], np.broadcast_to(trust, len(pairs))[kept]
        if not len(pairs):
            return cls(pairs, trusts, kept, NO_PAIRS, np.empty(0))
        texts = _select(sides, np.concatenate([pairs, company]))
        _, found = Aligner.train_and_align(*texts, threads=threads)
        assert found.confidences is not None
        offsets = found.offsets[: len(pairs) + 1]
        starts = np.stack([side.offsets[column] for side, column in zip(sides, pairs.T)], 1)
        ends = starts[row_of_each_value(offsets)] + found.links[: offsets[-1]]
        confidences = found.confidences[: offsets[-1]].astype(np.float64)
        return cls(pairs, trusts, np.diff(offsets), ends, confidences)

    def join(self, other: "Links") -> "Links":
        return Links._make(map(np.concatenate, zip(self, other)))

    def keys(self, sides: tuple[Corpus, Corpus]) -> Longs:
        """The two words of each link."""
        return pack_keys(sides[0].tokens[self.ends[:, 0]], sides[1].tokens[self.ends[:, 1]])

    def token_trust(self, text: Corpus, side: int) -> Floats:
        """How much each token of one side counts."""
        return np.repeat(sum_by(self.pairs[:, side], self.trust, len(text)), text.lengths)


def first_of_each(keys: Array) -> Longs:
    """
    >>> first_of_each(np.array([7, 3, 7, 1])).tolist()
    [0, 1, 3]
    """
    return np.sort(np.unique(keys, return_index=True)[1])


def _select(sides: tuple[Corpus, Corpus], pairs: Longs) -> tuple[Corpus, Corpus]:
    return sides[0].select(pairs[:, 0]), sides[1].select(pairs[:, 1])

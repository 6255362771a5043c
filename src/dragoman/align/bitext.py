"""Choosing the pairs to work on."""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from dragoman.align.settings import Training
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Flags, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.text.vocabulary import Vocabulary

Text = Corpus | Iterable[Sequence[str]]

log = logging.getLogger(__name__)


def as_bitext(source: Text, target: Text) -> tuple[Corpus, Corpus]:
    """Two corpora of one length."""
    first, second = (
        side if isinstance(side, Corpus) else Corpus.from_sentences(side)
        for side in (source, target)
    )
    if len(first) != len(second):
        raise DragomanError(
            f"the source has {len(first):,} sentences and the target has {len(second):,}; "
            "give each sentence one translation"
        )
    return first, second


def alignable(source: Corpus, target: Corpus, training: Training) -> Flags:
    """Which pairs have words on both sides, but not too many."""
    shorter = np.minimum(source.lengths, target.lengths)
    return (shorter > 0) & (np.maximum(source.lengths, target.lengths) <= training.max_length)


class SkippedPairs:
    """A tally of the pairs that get no links, to be reported once."""

    def __init__(self, max_length: int) -> None:
        self._max_length = max_length
        self._seen = 0
        self._found: dict[str, list[int]] = {}  # by reason: the first one's number, and how many

    def add(self, source: Corpus, target: Corpus) -> None:
        empty = np.minimum(source.lengths, target.lengths) == 0
        long = (np.maximum(source.lengths, target.lengths) > self._max_length) & ~empty
        too_long = f"over {self._max_length:,} tokens on a side; split them, or raise --max-length"
        for reason, flags in (("an empty side", empty), (too_long, long)):
            if flags.any():
                first = self._seen + int(flags.argmax()) + 1
                self._found.setdefault(reason, [first, 0])[1] += int(flags.sum())
        self._seen += len(source)

    def report(self) -> None:
        for reason, (first, count) in self._found.items():
            pairs = "1 pair" if count == 1 else f"{count:,} pairs"
            log.warning("No links for %s (the first is line %d) with %s.", pairs, first, reason)


def with_sorted_words(*parts: Corpus) -> Corpus:
    """One corpus after another, over just the words that they use, in sorted order."""
    used = [np.flatnonzero(part.word_counts()).astype(np.int32) for part in parts]
    words = [part.vocabulary.decode(ids) for part, ids in zip(parts, used)]
    vocabulary = Vocabulary(sorted(dict.fromkeys(chain.from_iterable(words))))
    tokens = []
    for part, ids, spellings in zip(parts, used, words):
        new_ids = np.empty(len(part.vocabulary), np.int32)
        new_ids[ids] = vocabulary.encode(spellings)
        tokens.append(new_ids.take(part.tokens))
    offsets = offsets_from(np.concatenate([part.lengths for part in parts]))
    return Corpus(np.concatenate(tokens), offsets, vocabulary)


def first_copies(source: Corpus, target: Corpus) -> Longs:
    """For each pair, the first one with the same words."""
    _, first, copy_of = np.unique(
        sentence_keys(source, target), return_index=True, return_inverse=True
    )
    return first[copy_of]

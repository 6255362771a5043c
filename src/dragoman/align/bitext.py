"""Choosing the pairs to work on."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.align.settings import Training
from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Flags, Ids, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN, Vocabulary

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


class Respelt(NamedTuple):
    """A corpus under other words. Its tokens are translated only as they are read."""

    text: Corpus
    new_ids: Ids  # (words of the text,) in `vocabulary`
    vocabulary: Vocabulary  # sorted

    @classmethod
    def of(cls, text: Corpus, *spellings: Callable[[str], str] | None) -> "Respelt":
        """The words that the text uses, put through each of the spellings."""
        used = np.flatnonzero(text.word_counts()).astype(np.int32)
        words = text.vocabulary.decode(used)
        for spelling in filter(None, spellings):
            words = list(map(spelling, words))
        vocabulary = Vocabulary(sorted(dict.fromkeys(words)))
        new_ids = np.full(len(text.vocabulary), UNKNOWN, np.int32)
        new_ids[used] = vocabulary.encode(words)
        return cls(text, new_ids, vocabulary)

    def under(self, vocabulary: Vocabulary) -> "Respelt":
        """The same words, by their ids in another sorted vocabulary."""
        if vocabulary is self.vocabulary:
            return self
        ids = np.append(vocabulary.encode(self.vocabulary.words), np.int32(UNKNOWN))
        return Respelt(self.text, ids[self.new_ids], vocabulary)

    def select(self, sentences: Longs) -> Corpus:
        starts = self.text.offsets[sentences]
        offsets = offsets_from(self.text.offsets[sentences + 1] - starts)
        tokens = np.empty(offsets[-1], np.int32)
        _translate(self.text.tokens, starts, self.new_ids, offsets, tokens)
        return Corpus(tokens, offsets, self.vocabulary)


@kernel
def _translate(old: Ids, starts: Longs, new_ids: Ids, offsets: Longs, tokens: Ids) -> None:
    for sentence, start in enumerate(starts):
        for position in range(offsets[sentence + 1] - offsets[sentence]):
            tokens[offsets[sentence] + position] = new_ids[old[start + position]]

"""Sentences as arrays of word ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Ids, Longs
from dragoman.text.vocabulary import Numbering, Vocabulary


@dataclass(frozen=True, eq=False)
class Corpus:
    """A sequence of tokenised sentences.

    >>> corpus = Corpus.from_sentences([["The", "cat"], [], ["the", "end"]])
    >>> corpus.map_words(str.lower).tokens.tolist(), corpus[2]
    ([0, 1, 0, 2], ['the', 'end'])
    """

    tokens: Ids  # (tokens,) ids in `vocabulary`
    offsets: Longs  # (sentences + 1,) into `tokens`
    vocabulary: Vocabulary

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "Corpus":
        """From lists of tokens, read once."""
        lengths = []

        def measured(sentence: Sequence[str]) -> Sequence[str]:
            if isinstance(sentence, str | bytes):
                raise TypeError("expected each sentence as a list of tokens, not as one string")
            lengths.append(len(sentence))
            return sentence

        numbering = Numbering()
        tokens = numbering.encode(chain.from_iterable(map(measured, sentences)))
        return cls(tokens, offsets_from(lengths), numbering.vocabulary())

    @classmethod
    def concatenate(cls, parts: Iterable["Corpus"]) -> "Corpus":
        """One corpus after another. The first one's words keep their ids."""
        numbering = Numbering()
        tokens, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
        for part in parts:
            tokens.append(numbering.encode(part.vocabulary.words).take(part.tokens))
            lengths.append(part.lengths)
        offsets = offsets_from(np.concatenate(lengths))
        return cls(np.concatenate(tokens), offsets, numbering.vocabulary())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, sentence: int) -> list[str]:
        return self.vocabulary.decode(self.ids(range(len(self))[sentence]))

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.__getitem__, range(len(self)))

    @property
    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def ids(self, sentence: int) -> Ids:
        return self.tokens[self.offsets[sentence] : self.offsets[sentence + 1]]

    def word_counts(self) -> Longs:
        return np.bincount(self.tokens, minlength=len(self.vocabulary))

    def select(self, sentences: Array) -> "Corpus":
        """The sentences at these indexes, or under this mask, with the same vocabulary."""
        return Corpus(*take_rows(self.tokens, self.offsets, sentences), self.vocabulary)

    def compact(self) -> "Corpus":
        """The same sentences, with a vocabulary of only their words, the commonest first."""
        counts = self.word_counts()
        old_ids = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.int32)
        new_ids = np.empty(len(counts), np.int32)
        new_ids[old_ids] = np.arange(len(old_ids))
        words = self.vocabulary.decode(old_ids)
        return Corpus(new_ids.take(self.tokens), self.offsets, Vocabulary(words))

    def map_words(self, function: Callable[[str], str]) -> "Corpus":
        """Replace every word, calling `function` once for each distinct one."""
        numbering = Numbering()
        new_ids = numbering.encode(map(function, self.vocabulary.words))
        return Corpus(new_ids.take(self.tokens), self.offsets, numbering.vocabulary())

    def split_words(self, function: Callable[[str], Sequence[str]]) -> "Corpus":
        """Replace every word by any number of words, calling `function` once for each."""
        pieces = Corpus.from_sentences(map(function, self.vocabulary.words))
        tokens, offsets = take_rows(pieces.tokens, pieces.offsets, self.tokens)
        return Corpus(tokens, offsets[self.offsets], pieces.vocabulary)

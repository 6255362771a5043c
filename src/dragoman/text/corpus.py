"""Sentences as arrays of word ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dragoman.core.ragged import offsets_from, shards, take_rows
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.strings import not_a_string
from dragoman.core.types import Array, Ids, Longs
from dragoman.text.vocabulary import Numbering, Vocabulary

TOKENS_PER_PART = 1 << 20
Rows = tuple[Ids, Longs]  # sentences without their vocabulary: tokens and offsets


@dataclass(frozen=True, eq=False)
class Corpus:
    """A sequence of tokenised sentences.

    Methods work a part at a time. Given a `scratch`, the tokens of their result may be mapped.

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
            not_a_string(sentence, "each sentence as a list of tokens")
            lengths.append(len(sentence))
            return sentence

        numbering = Numbering()
        tokens = numbering.encode(chain.from_iterable(map(measured, sentences)))
        return cls(tokens, offsets_from(lengths), numbering.vocabulary())

    @classmethod
    def concatenate(cls, parts: Iterable["Corpus"], scratch: Scratch = IN_MEMORY) -> "Corpus":
        """One corpus after another. The first one's words keep their ids."""
        numbering = Numbering()

        def renumbered() -> Iterator[Rows]:
            for corpus in parts:
                new_ids = numbering.encode(corpus.vocabulary.words)
                yield from ((new_ids.take(part.tokens), part.offsets) for part in corpus.parts())

        return cls(*join_rows(renumbered(), scratch), numbering.vocabulary())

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

    def part(self, first: int, stop: int) -> "Corpus":
        """Consecutive sentences, sharing their tokens with this corpus."""
        offsets = self.offsets[first : stop + 1]
        return Corpus(self.tokens[offsets[0] : offsets[-1]], offsets - offsets[0], self.vocabulary)

    def parts(self) -> Iterator["Corpus"]:
        return (self.part(*span) for span in shards(self.offsets, TOKENS_PER_PART))

    def word_counts(self) -> Longs:
        counts = np.zeros(len(self.vocabulary), np.int64)
        for start in range(0, len(self.tokens), TOKENS_PER_PART):
            np.add.at(counts, self.tokens[start : start + TOKENS_PER_PART], 1)
        return counts

    def select(self, sentences: Array, scratch: Scratch = IN_MEMORY) -> "Corpus":
        """The sentences at these indexes, or under this mask, with the same vocabulary."""
        chosen = np.flatnonzero(sentences) if sentences.dtype == np.bool_ else sentences
        lengths = self.offsets[1:][chosen] - self.offsets[:-1][chosen]
        parts = (
            take_rows(self.tokens, self.offsets, chosen[first:stop])
            for first, stop in shards(offsets_from(lengths), TOKENS_PER_PART)
        )
        return Corpus(*join_rows(parts, scratch), self.vocabulary)

    def renumber(
        self, new_ids: Ids, vocabulary: Vocabulary, scratch: Scratch = IN_MEMORY
    ) -> "Corpus":
        """Replace each word by the one with its id in `new_ids`."""
        parts = (new_ids.take(part.tokens) for part in self.parts())
        return Corpus(join_tokens(parts, scratch), self.offsets, vocabulary)

    def compact(self, scratch: Scratch = IN_MEMORY) -> "Corpus":
        """The same sentences, with a vocabulary of only their words, the commonest first."""
        counts = self.word_counts()
        old_ids = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.int32)
        new_ids = np.empty(len(counts), np.int32)
        new_ids[old_ids] = np.arange(len(old_ids))
        return self.renumber(new_ids, Vocabulary(self.vocabulary.decode(old_ids)), scratch)

    def map_words(self, function: Callable[[str], str], scratch: Scratch = IN_MEMORY) -> "Corpus":
        """Replace every word, calling `function` once for each distinct one."""
        numbering = Numbering()
        new_ids = numbering.encode(map(function, self.vocabulary.words))
        return self.renumber(new_ids, numbering.vocabulary(), scratch)

    def split_words(
        self, function: Callable[[str], Sequence[str]], scratch: Scratch = IN_MEMORY
    ) -> "Corpus":
        """Replace every word by any number of words, calling `function` once for each."""
        pieces = Corpus.from_sentences(map(function, self.vocabulary.words))

        def split(part: Corpus) -> Rows:
            tokens, offsets = take_rows(pieces.tokens, pieces.offsets, part.tokens)
            return tokens, offsets[part.offsets]

        return Corpus(*join_rows(map(split, self.parts()), scratch), pieces.vocabulary)


def join_tokens(parts: Iterable[Ids], scratch: Scratch) -> Ids:
    return scratch.concatenate(chain([np.empty(0, np.int32)], parts))


def join_rows(parts: Iterable[Rows], scratch: Scratch) -> Rows:
    lengths = [np.empty(0, np.int32)]

    def tokens_of(part: Rows) -> Ids:
        lengths.append(np.diff(part[1]).astype(np.int32))
        return part[0]

    return join_tokens(map(tokens_of, parts), scratch), offsets_from(np.concatenate(lengths))

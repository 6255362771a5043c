"""From the forms in which text arrives to a model's tokens."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dragoman.core.ragged import offsets_from
from dragoman.core.types import StrPath
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines, read_corpus

if TYPE_CHECKING:
    from dragoman.text.tokenizer import Tokenizer

# A string by itself is a path, and a string in a list is a sentence.
Text: TypeAlias = (
    Corpus | StrPath | Iterable[PathLike[str]] | Iterable[str] | Iterable[Sequence[str]]
)

SPACE = "<space>"


@dataclass(frozen=True)
class Splitter:
    """How lines become tokens. Lists of tokens and corpora are always taken as they are."""

    tokenized: bool = False  # words are already separated by ASCII whitespace
    language: str = ""  # for the tokeniser
    lowercase: bool = False
    characters: bool = False  # a token for each character, and SPACE between words

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from dragoman.text.tokenizer import Tokenizer  # slow to import, and often not needed

        return Tokenizer(self.language)

    def read(
        self, text: Text, encoding: str = "utf-8", threads: int | None = None
    ) -> Iterator[tuple[Corpus, StrPath | None]]:
        """Yield the sentences of each file with its path, or of anything else with None."""
        if isinstance(text, Corpus):
            yield text, None
            return
        if isinstance(text, str | PathLike):
            yield self.split(read_corpus(text, encoding, threads)), text
            return
        items: Iterator[Any] = iter(text)
        first = next(items, None)
        items = chain([] if first is None else [first], items)
        if isinstance(first, PathLike):
            for path in items:
                yield from self.read(path, encoding, threads)
        elif isinstance(first, str):
            yield self.split(corpus_from_lines(items, threads)), None
        else:
            yield Corpus.from_sentences(items), None

    def split(self, chunks: Corpus) -> Corpus:
        """The tokens of sentences that have been split on ASCII whitespace."""
        if self.characters:
            return _without_first_tokens(chunks.split_words(self._spell))
        tokens = chunks if self.tokenized else self._tokenizer.corpus(chunks)
        return tokens.map_words(str.lower) if self.lowercase else tokens

    def _spell(self, chunk: str) -> list[str]:
        chunk = chunk.lower() if self.lowercase else chunk
        words = [chunk] if self.tokenized else unicodedata.normalize("NFC", chunk).split()
        return [character for word in words for character in (SPACE, *word)]


def _without_first_tokens(corpus: Corpus) -> Corpus:
    has_tokens = corpus.lengths > 0
    tokens = np.delete(corpus.tokens, corpus.offsets[:-1][has_tokens])
    return Corpus(tokens, offsets_from(corpus.lengths - has_tokens), corpus.vocabulary)

"""From the forms in which text arrives to a model's tokens."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from dragoman.core.input import read_blocks
from dragoman.core.paths import StrPath
from dragoman.core.ragged import offsets_from
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.strings import normalized
from dragoman.core.threads import parallel_map
from dragoman.text.corpus import Corpus, Rows, join_rows
from dragoman.text.reading import join_parts, line_blocks, split_block, split_tokens

if TYPE_CHECKING:
    from dragoman.text.tokenizer import Tokenizer

# A string by itself is a path, and a string in a list is a sentence.
Text: TypeAlias = (
    Corpus | StrPath | Iterable[PathLike[str]] | Iterable[str] | Iterable[Sequence[str]]
)
Sentence: TypeAlias = str | Sequence[str]
Batch: TypeAlias = str | Corpus  # a string is a block of lines, each ended by LF

SPACE = "<space>"


@dataclass(frozen=True)
class Splitter:
    """How lines become tokens. Lists of tokens and corpora are always taken as they are."""

    tokenized: bool = False  # words are already separated by ASCII whitespace
    language: str = ""  # for the tokeniser
    lowercase: bool = False
    characters: bool = False  # a token for each character, and SPACE between words

    @classmethod
    def from_fields(cls, fields: object) -> "Splitter | None":
        """From what `dataclasses.asdict` gave; None for anything else."""
        kinds = {name: type(default) for name, default in asdict(cls()).items()}
        if isinstance(fields, dict) and {name: type(fields.get(name)) for name in kinds} == kinds:
            return cls(**{name: fields[name] for name in kinds})
        return None

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from dragoman.text.tokenizer import Tokenizer  # slow to import, and often not needed

        return Tokenizer(self.language)

    @cached_property
    def only_splits(self) -> bool:
        """Whether a line's tokens are just what lies between its ASCII whitespace."""
        return self.tokenized and not (self.lowercase or self.characters)

    def read(self, text: Text, encoding: str = "utf-8", threads: int | None = None) -> Corpus:
        """The tokens of a whole text."""
        parts = (self.corpus(batches, threads) for batches, _ in sources(text, encoding))
        return Corpus.concatenate(parts)

    def corpus(
        self, batches: Iterable[Batch], threads: int | None = None, scratch: Scratch = IN_MEMORY
    ) -> Corpus:
        """The tokens of one source, which holds either blocks of lines or one corpus."""
        batches = iter(batches)
        first = next(batches, "")
        if isinstance(first, Corpus):
            return first
        blocks = cast(Iterable[str], chain([first], batches))
        chunks = join_parts(parallel_map(split_block, blocks, threads), scratch)
        if self.characters:
            spelled = chunks.split_words(self._spell, scratch)
            rows = join_rows(map(_without_first_tokens, spelled.parts()), scratch)
            return Corpus(*rows, spelled.vocabulary)
        tokens = chunks if self.tokenized else self._tokenizer.corpus(chunks, scratch=scratch)
        return tokens.map_words(str.lower, scratch) if self.lowercase else tokens

    def tokens(self, sentence: Sentence) -> list[str]:
        """The tokens of one sentence."""
        if not isinstance(sentence, str):
            return list(sentence)
        if self.characters:
            return [token for chunk in split_tokens(sentence) for token in self._spell(chunk)][1:]
        tokens = split_tokens(sentence) if self.tokenized else self._tokenizer.tokenize(sentence)
        return list(map(str.lower, tokens)) if self.lowercase else tokens

    def join(self, tokens: Iterable[str]) -> str:
        """Tokens as a line of text."""
        if self.characters:
            return "".join(" " if token == SPACE else token for token in tokens)
        return " ".join(tokens)

    def _spell(self, chunk: str) -> list[str]:
        chunk = chunk.lower() if self.lowercase else chunk
        words = [chunk] if self.tokenized else normalized("NFC", chunk).split()
        return [character for word in words for character in (SPACE, *word)]


def sources(
    text: Text, encoding: str = "utf-8"
) -> Iterator[tuple[Iterable[Batch], StrPath | None]]:
    """The batches of each file with its path, or those of anything else with None."""
    if isinstance(text, Corpus):
        yield [text], None
        return
    if isinstance(text, str | PathLike):
        yield read_blocks(text, encoding), text
        return
    items: Iterator[Any] = iter(text)
    first = next(items, None)
    items = chain([] if first is None else [first], items)
    if isinstance(first, PathLike):
        yield from ((read_blocks(path, encoding), path) for path in items)
    elif isinstance(first, str):
        yield line_blocks(items), None
    else:
        yield [Corpus.from_sentences(items)], None


def small_batches(text: Text, encoding: str = "utf-8") -> Iterator[Batch]:
    """The batches of every source in turn, with a large corpus cut up."""
    for batches, _ in sources(text, encoding):
        for batch in batches:
            yield from [batch] if isinstance(batch, str) else batch.parts()


def _without_first_tokens(corpus: Corpus) -> Rows:
    has_tokens = corpus.lengths > 0
    tokens = np.delete(corpus.tokens, corpus.offsets[:-1][has_tokens])
    return tokens, offsets_from(corpus.lengths - has_tokens)

"""From lines of text to a corpus, splitting on ASCII whitespace."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks
from dragoman.core.paths import StrPath
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.strings import not_a_string
from dragoman.core.threads import parallel_map
from dragoman.core.types import Bytes
from dragoman.text.corpus import Corpus, Rows, join_rows
from dragoman.text.spellings import Speller, SpeltVocabulary

_TOKEN = re.compile(r"\S+", re.ASCII)
_LINES_PER_BLOCK = 16_384


def read_corpus(
    path: StrPath,
    encoding: str = "utf-8",
    threads: int | None = None,
    scratch: Scratch = IN_MEMORY,
) -> Corpus:
    """A file's lines, split on ASCII whitespace. `Tokenizer.corpus` takes raw text further."""
    parts = parallel_map(split_block, read_blocks(path, encoding), threads)
    return join_parts(parts, scratch)


def corpus_from_lines(
    lines: Iterable[str], threads: int | None = None, scratch: Scratch = IN_MEMORY
) -> Corpus:
    """Strings, one sentence each, split on ASCII whitespace. A line break in one is a space."""
    not_a_string(lines, "an iterable of lines")
    return join_parts(parallel_map(split_block, line_blocks(lines), threads), scratch)


def split_tokens(line: str) -> list[str]:
    """One line, split as a corpus is."""
    return _TOKEN.findall(line)


def split_block(block: str) -> Corpus:
    """The corpus in a block of lines, each ended by LF."""
    speller = Speller()
    return Corpus(*speller.number(_utf8(block)), speller.vocabulary())


def join_parts(parts: Iterable[Corpus], scratch: Scratch = IN_MEMORY) -> Corpus:
    """A quicker `Corpus.concatenate`, for text that was split on whitespace."""
    builder = CorpusBuilder(scratch)
    for part in parts:
        builder.add(part)
    return builder.finish()


class CorpusBuilder:
    """`join_parts`, for parts that arrive one by one."""

    def __init__(self, scratch: Scratch = IN_MEMORY) -> None:
        self._scratch, self._speller = scratch, Speller()
        self._parts: list[Rows] = []

    def add(self, part: Corpus) -> None:
        if isinstance(part.vocabulary, SpeltVocabulary):
            lines = part.vocabulary.lines
        else:
            lines = _utf8("\n".join([*part.vocabulary.words, ""]))
        new_ids, _ = self._speller.number(lines)
        self._parts.append(self._scratch.keep((new_ids.take(part.tokens), part.offsets)))

    def finish(self) -> Corpus:
        """Empties the builder."""
        vocabulary, self._speller = self._speller.vocabulary(), Speller()
        parts, self._parts = self._parts, []
        return Corpus(*join_rows(parts, self._scratch), vocabulary)


def line_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Strings joined into blocks like those of `read_blocks`. A line break in one is a space."""
    lines = iter(lines)
    while batch := list(islice(lines, _LINES_PER_BLOCK)):
        block = "\n".join(batch)
        if block.count("\n") >= len(batch):
            block = "\n".join(line.replace("\n", " ") for line in batch)
        yield block + "\n"


def _utf8(text: str) -> Bytes:
    try:
        return np.frombuffer(bytearray(text, "utf-8"), np.uint8)
    except UnicodeEncodeError as error:
        raise DragomanError(
            f"the text holds half a surrogate pair, {text[error.start]!r}; decode it strictly"
        ) from None

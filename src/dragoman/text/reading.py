"""From lines of text to a corpus, splitting on ASCII whitespace in a kernel."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.hashtable import mix, new_table, set_default
from dragoman.core.input import read_blocks
from dragoman.core.paths import StrPath
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.strings import not_a_string
from dragoman.core.threads import parallel_map
from dragoman.core.types import Bytes, Ids, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

NEWLINE = ord("\n")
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
    return Corpus.concatenate(parts, scratch)


def corpus_from_lines(
    lines: Iterable[str], threads: int | None = None, scratch: Scratch = IN_MEMORY
) -> Corpus:
    """Strings, one sentence each, split on ASCII whitespace. A line break in one is a space."""
    not_a_string(lines, "an iterable of lines")
    return Corpus.concatenate(parallel_map(split_block, line_blocks(lines), threads), scratch)


def split_tokens(line: str) -> list[str]:
    """One line, split as a corpus is."""
    return _TOKEN.findall(line)


def split_block(block: str) -> Corpus:
    """The corpus in a block of lines, each ended by LF."""
    try:
        text = np.frombuffer(bytearray(block, "utf-8"), np.uint8)
    except UnicodeEncodeError as error:
        raise DragomanError(
            f"the text holds half a surrogate pair, {block[error.start]!r}; decode it strictly"
        ) from None
    token_count, line_count = _count_tokens_and_lines(text)
    tokens = np.empty(token_count, np.int32)
    offsets = np.zeros(line_count + 1, np.int64)
    spellings = np.empty(len(text), np.uint8)
    starts = np.zeros(token_count + 1, np.int64)
    size = _number_words(text, new_table(token_count), tokens, offsets, spellings, starts)
    words = spellings[:size].tobytes().decode().split("\n")[:-1]
    return Corpus(tokens, offsets, Vocabulary(words))


def line_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Strings joined into blocks like those of `read_blocks`. A line break in one is a space."""
    lines = iter(lines)
    while batch := list(islice(lines, _LINES_PER_BLOCK)):
        block = "\n".join(batch)
        if block.count("\n") >= len(batch):
            block = "\n".join(line.replace("\n", " ") for line in batch)
        yield block + "\n"


@kernel(inline=True)
def is_space(byte: int) -> bool:
    """Space, tab, LF, VT, FF or CR."""
    return (byte == 32) | ((byte >= 9) & (byte <= 13))


@kernel
def _count_tokens_and_lines(text: Bytes) -> tuple[int, int]:
    tokens, lines = 0, 0
    for position in range(len(text) - 1):
        tokens += is_space(text[position + 1]) > is_space(text[position])
        lines += text[position] == NEWLINE
    return tokens, lines + (len(text) > 0)


@kernel
def _number_words(
    text: Bytes, table: Longs, tokens: Ids, offsets: Longs, spellings: Bytes, starts: Longs
) -> int:
    """Fill `tokens` and `offsets`, and `spellings` with a line for each distinct word.

    Returns the size of `spellings`. The text ends in LF.
    """
    token = line = words = position = 0
    while position < len(text):
        if is_space(text[position]):
            if text[position] == NEWLINE:
                line += 1
                offsets[line] = token
            position += 1
            continue
        # Spell the word out after the known ones, where it stays if it proves to be new.
        start = end = starts[words]
        key = 0
        while not is_space(text[position]):
            spellings[end] = text[position]
            key = mix(key, text[position])
            end += 1
            position += 1
        spellings[end] = NEWLINE
        word = set_default(table, key, words)
        while word != words and not _same_spelling(spellings, starts[word], start):
            key += 1  # two words share a hash
            word = set_default(table, key, words)
        if word == words:
            words += 1
            starts[words] = end + 1
        tokens[token] = word
        token += 1
    return starts[words]


@kernel(inline=True)
def _same_spelling(spellings: Bytes, first: int, second: int) -> bool:
    while spellings[first] == spellings[second]:
        if spellings[first] == NEWLINE:
            return True
        first += 1
        second += 1
    return False

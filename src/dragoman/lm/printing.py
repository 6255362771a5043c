"""Printing n-grams with their numbers, for ARPA and count files."""

import re
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.types import Bytes, Floats, Ids, Longs
from dragoman.lm.encoding import spell_out
from dragoman.text.vocabulary import Vocabulary

_DECIMALS = 7
_SCALE = 10**_DECIMALS
_NUMBER_BYTES = 24  # a sign, eleven digits, a point, the decimals and a separator, with some spare
LINES_PER_BLOCK = 1 << 15
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_SEPARATOR = re.compile(r"[ \t\r\n]")


class _Spellings(NamedTuple):
    text: bytes  # each word, and one byte after it
    offsets: Longs  # (words + 1,)


class Printer:
    """Prints the n-grams of one vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        if "" in vocabulary or _SEPARATOR.search("".join(vocabulary.words)):
            word = next(word for word in vocabulary.words if not word or _SEPARATOR.search(word))
            raise DragomanError(
                f"the token {word!r} cannot stand between spaces in a text file; "
                "replace it, or save a binary model"
            )
        self._spellings = _Spellings(*spell_out(vocabulary.words))
        self._sizes = np.diff(self._spellings.offsets)
        self.words = len(vocabulary)

    def blocks(self, ngrams: Ids, before: Floats, after: Floats) -> list[memoryview]:
        """Lines of `before TAB words TAB after` for rows of words. Either column may be empty."""
        blocks = []
        for start in range(0, len(ngrams), LINES_PER_BLOCK):
            some = slice(start, start + LINES_PER_BLOCK)
            rows = np.ascontiguousarray(ngrams[some])
            text = np.empty(self._sizes.take(rows).sum() + 2 * _NUMBER_BYTES * len(rows), np.uint8)
            size = _print_lines(rows, before[some], after[some], self._spellings, text)
            blocks.append(text[:size].data)
        return blocks


@kernel
def _print_lines(rows: Ids, before: Floats, after: Floats, words: _Spellings, text: Bytes) -> int:
    size = 0
    for row in range(len(rows)):
        if len(before):
            size = _print_number(before[row], text, size) + 1
            text[size - 1] = _TAB
        for column in range(rows.shape[1]):
            word = rows[row, column]
            for position in range(words.offsets[word], words.offsets[word + 1]):
                text[np.uint64(size)] = words.text[np.uint64(position)]
                size += 1
            text[size - 1] = _SPACE
        if len(after):
            text[size - 1] = _TAB
            size = _print_number(after[row], text, size) + 1
        text[size - 1] = _NEWLINE
    return size


@kernel(inline=True)
def _print_number(number: float, text: Bytes, size: int) -> int:
    """Append a number below 10^11, without trailing zeros; return the new size."""
    scaled = int(abs(number) * _SCALE + 0.5)
    text[size] = _MINUS
    size += number < 0 and scaled > 0
    whole, digits = scaled // _SCALE, 1
    while whole >= 10:
        whole, digits = whole // 10, digits + 1
    size = _print_digits(scaled // _SCALE, digits, text, size)
    if scaled % _SCALE:
        text[size] = _POINT
        size = _print_digits(scaled % _SCALE, _DECIMALS, text, size + 1)
        while text[size - 1] == _ZERO:
            size -= 1
    return size


@kernel(inline=True)
def _print_digits(number: int, digits: int, text: Bytes, size: int) -> int:
    rest, ten = np.uint64(number), np.uint64(10)
    for place in range(digits):
        text[np.uint64(size + digits - 1 - place)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return size + digits

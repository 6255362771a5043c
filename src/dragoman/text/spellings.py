"""Numbering the words of UTF-8 text in a kernel, with no Python string for any of them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import KEY, MISSING, VALUE, mix, new_table, set_default
from dragoman.core.types import Array, Bytes, Longs
from dragoman.text.corpus import Rows
from dragoman.text.vocabulary import Vocabulary

NEWLINE = ord("\n")
_FIRST_ROOM = 20_000  # words; a table for so many stays in the processor's cache


class SpeltVocabulary(Vocabulary):
    """Words without whitespace, kept as a line each, and decoded only if they are asked for."""

    def __init__(self, lines: Bytes, count: int) -> None:
        self.lines, self._count = lines, count

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        return str(self.lines.data, "utf-8").split("\n")[:-1]

    def __len__(self) -> int:
        return self._count


class _Known(NamedTuple):
    table: Longs  # from the hash of a spelling to its word
    spellings: Bytes  # a line for each word
    starts: Longs  # (the words that there is room for + 1,) into `spellings`


class _Cursor(NamedTuple):
    position: int
    token: int
    line: int
    words: int


class Speller:
    """A vocabulary in the making: each new word gets the next id.

    >>> speller = Speller()
    >>> [speller.number(np.array([*text], np.uint8))[0].tolist() for text in (b"a b\\n", b"c a\\n")]
    [[0, 1], [2, 0]]
    """

    def __init__(self) -> None:
        self._known = _Known(new_table(0), np.empty(0, np.uint8), np.zeros(1, np.int64))
        self._words = 0

    def number(self, text: Bytes) -> Rows:
        """The sentences of lines that each end in LF, split on ASCII whitespace."""
        tokens, lines = _count_tokens_and_lines(text)
        rows = np.empty(tokens, np.int32), np.zeros(lines + 1, np.int64)
        cursor = _Cursor(0, 0, 0, self._words)
        while cursor.position < len(text):
            self._make_room(tokens - cursor.token, len(text) - cursor.position)
            cursor = _Cursor(*_number_words(text, self._known, rows, cursor))
            self._words = cursor.words
        return rows

    def vocabulary(self) -> SpeltVocabulary:
        _, spellings, starts = self._known
        return SpeltVocabulary(spellings[: starts[self._words]].copy(), self._words)

    def _make_room(self, tokens: int, characters: int) -> None:
        table, spellings, starts = self._known
        if self._words == len(starts) - 1:
            room = max(2 * self._words, min(tokens, _FIRST_ROOM), 1)
            table, starts = new_table(room), _lengthened(starts, room + 1)
            _copy_entries(self._known.table, table)
        if (used := starts[self._words]) + characters > len(spellings):
            spellings = _lengthened(spellings[:used], 2 * used + characters)
        self._known = _Known(table, spellings, starts)


def _lengthened(array: Array, length: int) -> Array:
    longer = np.empty(length, array.dtype)
    longer[: len(array)] = array
    return longer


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
def _copy_entries(table: Longs, larger: Longs) -> None:
    for slot in range(len(table)):
        if table[slot, VALUE] != MISSING:
            set_default(larger, table[slot, KEY], table[slot, VALUE])


@kernel
def _number_words(
    text: Bytes, known: _Known, rows: Rows, cursor: _Cursor
) -> tuple[int, int, int, int]:
    """Go on from the cursor, until the text ends or there is no room for a word; say where."""
    (table, spellings, starts), (tokens, offsets) = known, rows
    position, token, line, words = cursor
    while position < len(text):
        if is_space(text[position]):
            if text[position] == NEWLINE:
                line += 1
                offsets[line] = token
            position += 1
            continue
        if words == len(starts) - 1:
            break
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
    return position, token, line, words


@kernel(inline=True)
def _same_spelling(spellings: Bytes, first: int, second: int) -> bool:
    while spellings[first] == spellings[second]:
        if spellings[first] == NEWLINE:
            return True
        first += 1
        second += 1
    return False

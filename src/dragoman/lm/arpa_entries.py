"""Parsing the lines of an ARPA section: `log10 probability, words, optional log10 back-off`."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING
from dragoman.core.types import Ids, Singles
from dragoman.lm.encoding import ARPA_SEPARATORS, Lexicon, find_word, is_separator, to_bytes

LOG10_OF_ZERO = -99.0  # the format's convention
LN_10 = math.log(10)
FINE, BAD_NUMBER, TOO_FEW_WORDS, UNLISTED_WORD, EXTRA_FIELD = range(5)

_LARGEST_LOG10 = 1e9
_POWERS_OF_TEN = 10.0 ** np.arange(-300, 301)
_NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\n+-.09e"
_BLANKS = ARPA_SEPARATORS & ~(1 << _NEWLINE)
_LOWER_CASE = 0x20
_INFINITY = np.frombuffer(b"infinity", np.uint8)


class Entries(NamedTuple):
    rows: Ids  # (entries, n) word ids
    logps: Singles  # (entries,) natural logarithms
    backoffs: Singles  # (entries,) natural logarithms; 0 where none is given


class Parsed(NamedTuple):
    entries: Entries
    lines: int  # how many were read: all, or those before the problem
    problem: int


def parse_entries(block: str, length: int, is_top: bool, lexicon: Lexicon) -> Parsed:
    """The n-grams in lines that each end in LF. Those of the top order have no back-off."""
    text = to_bytes(block)
    room = len(text) // (2 * length + 2) + 1
    entries = Entries(np.empty((room, length), np.int32), *np.empty((2, room), np.float32))
    size, lines, problem = _parse_lines(text, lexicon, is_top, entries)
    return Parsed(Entries._make(column[:size].copy() for column in entries), lines, problem)


@kernel
def _parse_lines(
    text: bytes, lexicon: Lexicon, is_top: bool, entries: Entries
) -> tuple[int, int, int]:
    size = lines = position = 0
    while position < len(text):
        position = _skip_blanks(text, position)
        if text[position] != _NEWLINE:
            logp, position = _read_logarithm(text, position)
            if math.isnan(logp):
                return size, lines, BAD_NUMBER
            for column in range(entries.rows.shape[1]):
                if text[position] == _NEWLINE:
                    return size, lines, TOO_FEW_WORDS
                word, stop = find_word(lexicon, text, position, ARPA_SEPARATORS)
                if word == MISSING:
                    return size, lines, UNLISTED_WORD
                entries.rows[size, column], position = word, _skip_blanks(text, stop)
            backoff = 0.0
            if text[position] != _NEWLINE:
                backoff, position = _read_logarithm(text, position)
                if math.isnan(backoff):
                    return size, lines, BAD_NUMBER
                if text[position] != _NEWLINE or (is_top and backoff != 0):
                    return size, lines, EXTRA_FIELD
            entries.logps[size], entries.backoffs[size] = logp, backoff
            size += 1
        lines, position = lines + 1, position + 1
    return size, lines, FINE


@kernel(inline=True)
def _byte(text: bytes, position: int) -> int:
    return np.int64(text[np.uint64(position)])  # type: ignore[return-value]


@kernel(inline=True)
def _skip_blanks(text: bytes, position: int) -> int:
    while is_separator(_byte(text, position), _BLANKS):
        position += 1
    return position


@kernel(inline=True)
def _read_logarithm(text: bytes, position: int) -> tuple[float, int]:
    """A base-10 logarithm as a natural one or NaN, and the position of the next field."""
    sign, start = _read_sign(text, position)
    value, position = _read_digits(text, start, 0.0)
    digits, exponent = position - start, 0
    if _byte(text, position) == _POINT:
        point = position + 1
        value, position = _read_digits(text, point, value)
        digits, exponent = digits + position - point, point - position
    if _byte(text, position) | _LOWER_CASE == _E:
        direction, first = _read_sign(text, position + 1)
        power, position = _read_digits(text, first, 0.0)
        digits, exponent = digits * (position > first), exponent + direction * int(min(power, 999))
    if position == start:
        while digits < len(_INFINITY) and _byte(text, position) | _LOWER_CASE == _INFINITY[digits]:
            digits, position = digits + 1, position + 1
        value = math.inf if digits in (3, 8) else math.nan
    value *= sign * _POWERS_OF_TEN[min(max(exponent, -300), 300) + 300]
    if (
        digits == 0
        or value > _LARGEST_LOG10
        or not is_separator(_byte(text, position), ARPA_SEPARATORS)
    ):
        value = math.nan
    if value < -_LARGEST_LOG10 or abs(value - LOG10_OF_ZERO) < 1e-9:
        value = -math.inf
    return value * LN_10, _skip_blanks(text, position)


@kernel(inline=True)
def _read_sign(text: bytes, position: int) -> tuple[int, int]:
    byte = _byte(text, position)
    return -1 if byte == _MINUS else 1, position + ((byte == _MINUS) | (byte == _PLUS))


@kernel(inline=True)
def _read_digits(text: bytes, position: int, value: float) -> tuple[float, int]:
    while (_byte(text, position) >= _ZERO) & (_byte(text, position) <= _NINE):
        value, position = value * 10 + (_byte(text, position) - _ZERO), position + 1
    return value, position

"""The text of link files: a line of `i-j` for each pair, source position first."""

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks
from dragoman.core.paths import StrPath
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Bytes, Flags, Ids, Longs, Singles
from dragoman.text.spellings import NEWLINE, is_space

POSITION_BITS = 20
POSITIONS = (1 << POSITION_BITS) - 1  # positions stay below this

_ZERO, _NINE, _SPACE, _DASH, _COLON, _POINT, _QUERY, _SMALL_P, _CAPITAL_P = b"09 -:.?pP"
_BYTES_PER_LINK = 28


def read_links(path: StrPath, one_based: bool, encoding: str) -> tuple[Ids, Longs, Flags]:
    """The links, sorted and distinct within each line; the lines' offsets; which links are sure."""
    links, sizes, sure = [], [], []
    lines_read = 0
    for block in read_blocks(path, encoding):
        text = np.frombuffer(bytearray(block, "utf-8", "replace"), np.uint8)
        keys = np.empty(len(text) // 4, np.int64)
        count, stop = _parse(text, int(one_based), keys)
        if stop < len(text):
            word = text[stop : stop + 40].tobytes().split()[0].decode(errors="replace")
            raise DragomanError(
                f"{word!r} is not a link; write i-j, or i?j if unsure, "
                f"with positions from {int(one_based)} to {POSITIONS - 1:,}",
                path,
                lines_read + text[:stop].tobytes().count(NEWLINE) + 1,
            )
        keys = np.sort(keys[:count])
        keys = keys[np.diff(keys >> 1, prepend=-1) != 0]  # a sure copy sorts before a possible one
        lines, positions = unpack_links(keys >> 1)
        links.append(positions)
        sizes.append(np.bincount(lines, minlength=block.count("\n")))
        sure.append(keys & 1 == 0)
        lines_read += len(sizes[-1])
    if not lines_read:
        raise DragomanError("the file is empty; give a line of links for each pair", path)
    return np.concatenate(links), offsets_from(np.concatenate(sizes)), np.concatenate(sure)


def pack_links(pairs: Longs, links: Ids) -> Longs:
    """One number for each link, in the order of pair, source position and target position."""
    return (pairs << POSITION_BITS | links[:, 0]) << POSITION_BITS | links[:, 1]


def unpack_links(keys: Longs) -> tuple[Longs, Ids]:
    links = np.empty((len(keys), 2), np.int32)
    links[:, 0], links[:, 1] = keys >> POSITION_BITS & POSITIONS, keys & POSITIONS
    return keys >> 2 * POSITION_BITS, links


@kernel(inline=True)
def _read_position(text: Bytes, start: int, base: int) -> tuple[int, int]:
    """The position written here, or a negative number; and where it ends."""
    value, end = 0, start
    while _ZERO <= text[end] <= _NINE:
        value = min(10 * value + text[end] - _ZERO, POSITIONS)
        end += 1
    return value - base if end > start and value < POSITIONS else -1, end


@kernel
def _parse(text: Bytes, base: int, keys: Longs) -> tuple[int, int]:
    """Fill `keys` with packed links, each followed by a bit that says it is only possible.

    Returns their number, and where the first bad one starts. The text ends in LF.
    """
    count = line = start = 0
    while start < len(text):
        if is_space(text[start]):
            line += text[start] == NEWLINE
            start += 1
            continue
        i, end = _read_position(text, start, base)
        mark = text[end]
        possible = mark in (_QUERY, _SMALL_P, _CAPITAL_P)
        if i < 0 or not (possible or mark == _DASH):
            break
        j, end = _read_position(text, end + 1, base)
        if text[end] == _COLON:  # a confidence
            end += 1
            while _ZERO <= text[end] <= _NINE or text[end] == _POINT:
                end += 1
        if j < 0 or not is_space(text[end]):
            break
        keys[count] = ((line << POSITION_BITS | i) << POSITION_BITS | j) << 1 | possible
        count += 1
        start = end
    return count, start


def format_links(links: Ids, offsets: Longs, confidences: Singles | None) -> bytes:
    """The lines of the pairs at `offsets`."""
    text = np.empty((offsets[-1] - offsets[0]) * _BYTES_PER_LINK + len(offsets), np.uint8)
    shown = np.empty(0, np.float32) if confidences is None else confidences
    return text[: _format(links, offsets, shown, text)].tobytes()


@kernel(inline=True)
def _write_number(text: Bytes, start: int, number: int, least_digits: int) -> int:
    digits, limit = 1, 10
    while number >= limit or digits < least_digits:
        digits, limit = digits + 1, limit * 10
    rest = np.uint32(number)
    for place in range(start + digits - 1, start - 1, -1):
        text[place] = _ZERO + rest % np.uint32(10)
        rest = np.uint32(rest // np.uint32(10))
    return start + digits


@kernel
def _format(links: Ids, offsets: Longs, confidences: Singles, text: Bytes) -> int:
    size = 0
    for pair in range(len(offsets) - 1):
        for link in range(offsets[pair], offsets[pair + 1]):
            size = _write_number(text, size, links[link, 0], 1)
            text[size] = _DASH
            size = _write_number(text, size + 1, links[link, 1], 1)
            if len(confidences):
                thousandths = int(confidences[link] * 1000 + 0.5)
                text[size], text[size + 2] = _COLON, _POINT
                text[size + 1] = _ZERO + thousandths // 1000
                size = _write_number(text, size + 3, thousandths % 1000, 3)
            text[size] = _SPACE
            size += 1
        size += offsets[pair] == offsets[pair + 1]
        text[size - 1] = NEWLINE
    return size

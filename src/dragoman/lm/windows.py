"""Partial counts: the windows of a shard of text, dealt out by their second-to-last word.

A window is a token and the `order - 1` before it, with `</s>` for any before `<s>`. It is stored
as a row of 32-bit lanes: from the lowest bit up, its count and then its words, the last first.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.parcels import Parcel
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Ids, Longs
from dragoman.lm.query import BEGIN_WORD, END_WORD

_LANE_BITS = 32
_LEAST_COUNT_BITS = 6
_RECENT_ROWS = 1 << 16


class Packing(NamedTuple):
    order: int
    word_bits: int
    count_bits: int  # a larger count takes several rows
    lanes: int

    @classmethod
    def of(cls, order: int, words: int) -> "Packing":
        word_bits = (words - 1).bit_length()
        lanes = -(-(order * word_bits + _LEAST_COUNT_BITS) // _LANE_BITS)
        return cls(order, word_bits, min(lanes * _LANE_BITS - order * word_bits, 31), lanes)

    def read_counts(self, rows: Array, counts: Ids) -> None:
        _read_field(rows, 0, self.count_bits, counts)

    def read_words(self, rows: Array, back: int, words: Ids) -> None:
        """The word so far back from each window's last."""
        _read_field(rows, self.count_bits + back * self.word_bits, self.word_bits, words)


def count_windows(tokens: Ids, packing: Packing, homes: Array) -> Parcel:
    """The windows of sentences between markers, for the bucket `homes[second-to-last word]`.

    `</s>` has the home after the last bucket. Most equal windows are merged, but not all.
    """
    buckets = int(homes[END_WORD])
    offsets = offsets_from(np.bincount(homes.take(tokens), minlength=buckets + 1)[:buckets])
    rows = np.empty((offsets[-1], packing.lanes), np.uint32)
    _deal_windows(tokens, packing, homes, offsets.copy(), rows)
    recent = np.zeros(min(1 << len(rows).bit_length(), _RECENT_ROWS), np.int64)
    _merge_repeats(rows, offsets, (1 << packing.count_bits) - 1, recent)
    return Parcel(rows[: offsets[-1]].copy(), offsets)


@kernel
def _deal_windows(tokens: Ids, packing: Packing, homes: Array, free: Longs, rows: Array) -> None:
    begin = 0
    for position in range(len(tokens)):
        if tokens[position] == BEGIN_WORD:
            begin = position
            continue
        home = homes[tokens[position - 1]]
        row = free[home]
        free[home] += 1
        bits, filled, lane = 1, packing.count_bits, 0
        for place in range(position, position - packing.order, -1):
            bits |= (tokens[place] if place >= begin else END_WORD) << filled
            filled += packing.word_bits
            if filled >= _LANE_BITS:
                rows[row, lane] = bits & 0xFFFFFFFF
                bits, filled, lane = bits >> _LANE_BITS, filled - _LANE_BITS, lane + 1
        if lane < packing.lanes:
            rows[row, lane] = bits


@kernel
def _merge_repeats(rows: Array, offsets: Longs, largest_count: int, recent: Longs) -> None:
    """Count a row with the latest one of its hash if they are equal, and close up the gaps."""
    size, start = 0, 0
    for bucket in range(1, len(offsets)):
        for row in range(start, offsets[bucket]):
            key = 0
            for lane in range(rows.shape[1]):
                key = mix(key, rows[row, lane])
            slot = key & (len(recent) - 1)
            earlier = recent[slot]
            differs = (rows[earlier, 0] ^ rows[row, 0]) & ~largest_count
            for lane in range(1, rows.shape[1]):
                differs |= rows[earlier, lane] ^ rows[row, lane]
            if size and not differs and rows[earlier, 0] & largest_count < largest_count:
                rows[earlier, 0] += 1
            else:
                for lane in range(rows.shape[1]):
                    rows[size, lane] = rows[row, lane]
                recent[slot], size = size, size + 1
        start, offsets[bucket] = offsets[bucket], size


@kernel
def _read_field(rows: Array, first_bit: int, bits: int, values: Ids) -> None:
    low, high = first_bit // _LANE_BITS, (first_bit + bits - 1) // _LANE_BITS
    for row in range(len(rows)):
        both = np.int64(rows[row, high]) << _LANE_BITS | np.int64(rows[row, low])
        values[row] = (both >> first_bit % _LANE_BITS) & ((1 << bits) - 1)

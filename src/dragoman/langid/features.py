"""Small whole-number weights by feature and language, at four bytes a weight.

A feature is known only by its 64-bit key. Entries are sorted by some bits of their keys: the first
bits choose a bucket, and an entry holds the next 15 as a fingerprint.

    fingerprint (15) | 0 | language (8) | weight (8)
    fingerprint (15) | 1 | row (16)                     for a feature of many languages

An n-gram occurs only where its suffix does, so its row includes the weights of all its suffixes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import are_offsets, are_within, offsets_from
from dragoman.core.types import Array, Ids, Longs

MAX_LANGUAGES = 256
NO_SUFFIX = 0
_FINGERPRINT_BITS = 15
_FINGERPRINT_MASK = (1 << _FINGERPRINT_BITS) - 1
_IS_ROW = 1 << 16
_LANGUAGES_FOR_A_ROW = 13
_WINDOW = 16  # entries that one binary search covers; on average, a bucket has no more
_VECTOR = 16  # rows are padded to a multiple of this


class Features(NamedTuple):
    """One language's. Every suffix is among them."""

    keys: Longs
    suffixes: Longs  # the key of an n-gram without its first letter, or NO_SUFFIX
    weights: Array  # int8


class FeatureTable(NamedTuple):
    buckets: Ids  # (2 ** bits + 1,) offsets into `entries`
    entries: Ids  # (entries + _WINDOW,)
    rows: NDArray[np.int8]  # (rows, at least the languages)

    @classmethod
    def pack(cls, features: list[Features]) -> "FeatureTable":
        """From those of each language."""
        keys, suffixes, weights = map(np.concatenate, zip(*features))
        languages = np.repeat(np.arange(len(features)), [len(each.keys) for each in features])
        distinct, firsts, feature, spread = np.unique(keys, True, True, True)
        least = max(_LANGUAGES_FOR_A_ROW, np.sort(spread)[-_IS_ROW:][0] + 1)
        wide, in_row = spread >= least, (spread >= least)[feature]
        row_keys, suffixes = distinct[wide], suffixes[firsts[wide]]
        own = np.zeros((len(row_keys), -(-len(features) // _VECTOR) * _VECTOR), np.int16)
        own[row_keys.searchsorted(keys[in_row]), languages[in_row]] = weights[in_row]
        rows, longer, shorter = own.copy(), np.arange(len(own)), np.arange(len(own))
        while (goes_on := suffixes[shorter] != NO_SUFFIX).any():
            longer, shorter = longer[goes_on], row_keys.searchsorted(suffixes[shorter[goes_on]])
            rows[longer] += own[shorter]

        singles = languages << 8 | weights.astype(np.int64) & 0xFF
        payloads = np.concatenate([singles[~in_row], _IS_ROW | np.arange(len(rows))])
        keys = np.concatenate([keys[~in_row], row_keys])
        bits = (len(keys) // _WINDOW).bit_length()
        places = keys >> 16 & (1 << bits + _FINGERPRINT_BITS) - 1
        entries = np.pad(np.sort(places << 17 | payloads), (0, _WINDOW)).astype(np.int32)
        buckets = offsets_from(np.bincount(places >> _FINGERPRINT_BITS, minlength=1 << bits))
        return cls(buckets.astype(np.int32), entries, rows.clip(-128, 127).astype(np.int8))

    def is_sound(self, languages: int) -> bool:
        """Whether kernels can trust it."""
        payloads = self.entries & 2 * _IS_ROW - 1
        width = self.rows.shape[1]
        return (
            (len(self.buckets) - 1).bit_count() == 1
            and are_offsets(self.buckets, len(self.entries) - _WINDOW)
            and languages <= width <= MAX_LANGUAGES
            and are_within(payloads, _IS_ROW + len(self.rows))
            and not ((payloads >= width << 8) & (payloads < _IS_ROW)).any()
        )


@kernel(inline=True)
def expect(table: FeatureTable, keys: Longs) -> None:
    """Start loading these features, so that their cache misses overlap."""
    for key in keys:
        prefetch(table.buckets, _bucket(table, key))
    for key in keys:
        bucket = _bucket(table, key)
        prefetch(table.entries, table.buckets[bucket])
        prefetch(table.entries, table.buckets[bucket + 1])


@kernel(inline=True)
def add_weights(table: FeatureTable, key: int, scores: Ids) -> bool:
    """Add a feature's weights to the scores; return whether those of its suffixes came too."""
    bucket, fingerprint = _bucket(table, key), (key >> 16) & _FINGERPRINT_MASK
    slot, end = table.buckets[bucket], table.buckets[bucket + 1]
    lowest = fingerprint << 17
    while slot + _WINDOW <= end and _entry(table, slot + _WINDOW - 1) < lowest:
        slot += _WINDOW
    for step in (8, 4, 2, 1):  # a binary search without branches
        slot += step * ((slot + step <= end) & (_entry(table, slot + step - 1) < lowest))
    for place in range(slot, end):
        entry = _entry(table, place)
        if entry >> 17 != fingerprint:
            break
        if entry & _IS_ROW:
            row = table.rows[entry & 0xFFFF]
            for language in range(len(row)):
                scores[language] += row[language]
            return True
        scores[(entry >> 8) & 0xFF] += np.int8(entry & 0xFF)
    return False


@kernel(inline=True)
def _entry(table: FeatureTable, slot: int) -> int:
    return table.entries[np.uint64(slot)] & 0xFFFFFFFF


@kernel(inline=True)
def _bucket(table: FeatureTable, key: int) -> int:
    return (key >> (16 + _FINGERPRINT_BITS)) & (len(table.buckets) - 2)


@kernel
def extend_keys(keys: Longs, letters: Ids) -> None:
    """Turn the key of each n-gram into that of the n-gram with one more letter."""
    for ngram in range(len(keys)):
        keys[ngram] = mix(keys[ngram], letters[ngram])

"""How alike two words look: names, numbers and cognates are probably translations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from dragoman.core.compile import kernel
from dragoman.core.threads import parallel_run
from dragoman.core.types import Bytes, Ids, Longs

MOST_ALIKE = 255
_LETTERS = 32
_SOUND_ALIKE = bytes.maketrans(b"kqzyw", b"ccsiv")
_ENTRIES_PER_TASK = 1 << 19


class _Spellings(NamedTuple):
    letters: Bytes  # (words, _LETTERS)
    lengths: Ids  # (words,)


def likeness(
    source: Sequence[str], target: Sequence[str], entries: tuple[Ids, Ids], threads: int | None
) -> Bytes:
    """For each entry, how far the longest common subsequence exceeds half the longer word.

    Words are compared in Latin letters, without accents. The scale is 0 to MOST_ALIKE.

    >>> likeness(["Москва"], ["moskva", "moscow", "city"], (np.zeros(3, np.int32),
    ...          np.arange(3, dtype=np.int32)), threads=1).tolist()
    [255, 170, 0]
    """
    spellings = _spell(source), _spell(target)
    result = np.zeros(len(entries[0]), np.uint8)

    def compare(first: int) -> None:
        part = slice(first, first + _ENTRIES_PER_TASK)
        places = np.zeros(256, np.int64)
        _compare(*spellings, entries[0][part], entries[1][part], places, result[part])

    parallel_run(compare, range(0, len(result), _ENTRIES_PER_TASK), threads)
    return result


def _spell(words: Sequence[str]) -> _Spellings:
    latin = [word if word.isascii() else anyascii(word[:_LETTERS]) for word in words]
    plain = np.array([word.encode().lower().translate(_SOUND_ALIKE) for word in latin], "S32")
    lengths = np.strings.str_len(plain).astype(np.int32)
    return _Spellings(plain.view(np.uint8).reshape(-1, _LETTERS), lengths)


@kernel
def _compare(
    source: _Spellings, target: _Spellings, sources: Ids, targets: Ids, places: Longs, result: Bytes
) -> None:
    """The bit-parallel longest common subsequence of Crochemore and others (2001)."""
    loaded = -1  # the word whose letters' positions are in `places`, as bits
    for entry in range(len(result)):
        word, other = sources[entry], targets[entry]
        if word != loaded:
            for letter in range(len(places)):
                places[letter] = 0
            for position in range(source.lengths[word]):
                places[source.letters[word, position]] |= 1 << position
            loaded = word
        longer = max(source.lengths[word], target.lengths[other])
        if 2 * min(source.lengths[word], target.lengths[other]) <= longer:
            continue
        unmatched, common = 0xFFFFFFFF, 0
        for position in range(target.lengths[other]):
            matches = unmatched & places[target.letters[other, position]]
            carried = unmatched + matches
            common += carried >> 32
            unmatched = (carried | (unmatched - matches)) & 0xFFFFFFFF
        if 2 * common > longer:
            result[entry] = MOST_ALIKE * (2 * common - longer) // longer

"""How alike two words look: names, numbers and cognates are probably translations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from dragoman.core.compile import kernel
from dragoman.core.types import Bytes, Ids, Longs

MOST_ALIKE = 255
_LETTERS = 32
_SOUND_ALIKE = bytes.maketrans(b"kqzyw", b"ccsiv")


class Spellings(NamedTuple):
    """Words in Latin letters, without accents."""

    letters: Bytes  # (words, _LETTERS)
    lengths: Ids  # (words,)

    @classmethod
    def of(cls, words: Sequence[str]) -> "Spellings":
        latin = [word if word.isascii() else anyascii(word[:_LETTERS]) for word in words]
        plain = np.array([word.encode().lower().translate(_SOUND_ALIKE) for word in latin], "S32")
        lengths = np.strings.str_len(plain).astype(np.int32)
        return cls(plain.view(np.uint8).reshape(-1, _LETTERS), lengths)


def likeness(source: Spellings, target: Spellings, entries: tuple[Ids, Ids]) -> Bytes:
    """For each entry, how far the longest common subsequence exceeds half the longer word.

    The scale is 0 to MOST_ALIKE.

    >>> likeness(Spellings.of(["Москва"]), Spellings.of(["moskva", "moscow", "city"]),
    ...          (np.zeros(3, np.int32), np.arange(3, dtype=np.int32))).tolist()
    [255, 170, 0]
    """
    result = np.zeros(len(entries[0]), np.uint8)
    _compare(source, target, *entries, np.zeros(256, np.int64), result)
    return result


@kernel
def _compare(
    source: Spellings, target: Spellings, sources: Ids, targets: Ids, places: Longs, result: Bytes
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

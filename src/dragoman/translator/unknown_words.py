"""Standing in for a source word that the model has never seen."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from dragoman.text.vocabulary import Vocabulary

_LONGEST_WORD = 60
_SHORTEST_PART = 4
_LINKING_LETTERS = ("", "s", "n", "en", "es", "e")
_SHORTEST_STEM = 5
_LONGEST_ENDING = 2


class StandIns:
    """The vocabulary must be in order of falling frequency, so that a lower id is likelier."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def find(self, word: str, may_be_name: bool, mode="ucs") -> list[tuple[int, str]]:
        """Known words for an unknown one, each with the number of its letters that it stands for.

        Tries other accents, then the parts of a compound, then another ending. A name is left alone.
        """
        if not word.isalpha() or len(word) > _LONGEST_WORD:
            return []
        if may_be_name:
            return []
        if "u" in mode and (known := self._by_plain_letters.get(_without_accents(word))):
            return [(len(word), known)]
        if "S" in mode and (known := self._other_form(word)):
            return [(len(word), known)]
        if "c" in mode and (parts := min(self._splits(word, 3), key=self._rarity, default=None)):
            return parts
        return [(len(word), known)] if "s" in mode and (known := self._other_form(word)) else []

    def _splits(self, word: str, most_parts: int) -> Iterator[list[tuple[int, str]]]:
        if word in self._vocabulary:
            yield [(len(word), word)]
        elif most_parts > 1:
            for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 2):
                for link in _LINKING_LETTERS:
                    head = word[:cut].removesuffix(link)
                    if len(head) >= _SHORTEST_PART - 1 and head in self._vocabulary:
                        for rest in self._splits(word[cut:], most_parts - 1):
                            yield [(cut, head), *rest]

    def _rarity(self, parts: list[tuple[int, str]]) -> int:
        """Fewer and commoner parts are better (after Koehn and Knight 2003)."""
        product = 1
        for _, word in parts:
            product *= 1 + self._vocabulary.ids[word]
        return product

    def _other_form(self, word: str) -> str | None:
        for cut in range(len(word), max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM) - 1, -1):
            stem = word[:cut]
            first, stop = (bisect_left(self._sorted, end) for end in (stem, stem + "\U0010ffff"))
            forms = [w for w in self._sorted[first:stop] if len(w) <= cut + _LONGEST_ENDING]
            if forms:
                return min(forms, key=self._vocabulary.ids.__getitem__)
        return None

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._vocabulary.words)

    @cached_property
    def _by_plain_letters(self) -> dict[str, str]:
        return {_without_accents(word): word for word in reversed(self._vocabulary.words)}


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    letters = unicodedata.normalize("NFD", word.replace("œ", "oe"))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")

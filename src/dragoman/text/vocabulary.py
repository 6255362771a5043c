"""Words and their ids."""

from collections.abc import Iterable
from functools import cached_property
from itertools import repeat

import numpy as np

from dragoman.core.types import Ids

UNKNOWN = -1


class Vocabulary:
    """Distinct words, numbered from zero in the order given. No word is special.

    >>> Vocabulary(["a", "b"]).encode(["b", "c"]).tolist()
    [1, -1]
    """

    def __init__(self, words: list[str]) -> None:
        self.words = words

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words))))

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.ids

    def encode(self, words: Iterable[str], unknown: int = UNKNOWN) -> Ids:
        return np.fromiter(map(self.ids.get, words, repeat(unknown)), np.int32)

    def decode(self, ids: Ids) -> list[str]:
        return list(map(self.words.__getitem__, ids.tolist()))


class Numbering(dict[str, int]):
    """A vocabulary in the making: looking up a new word gives it the next id."""

    def __missing__(self, word: str) -> int:
        self[word] = number = len(self)
        return number

    def encode(self, words: Iterable[str]) -> Ids:
        return np.fromiter(map(self.__getitem__, words), np.int32)

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(list(self))

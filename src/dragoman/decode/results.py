"""What every decoder gives, whether it searches left to right or bottom up."""

from typing import NamedTuple, Protocol

from dragoman.core.types import Ids
from dragoman.forest.forest import Forest


class Best(NamedTuple):
    words: list[str]
    score: float


class Phrase(NamedTuple):
    """One rule of a derivation."""

    start: int  # its source span
    end: int
    target_start: int  # where its words stand in the translation
    words: list[str]  # with those that fill its gaps
    links: list[tuple[int, int]]  # of its own words, counted from `start` and `target_start`
    features: dict[str, float]  # its share of the derivation's
    score: float
    rivals: list[tuple[list[str], float]]  # its source side's other options, and their deficits
    gaps: tuple["Phrase", ...] = ()  # the rules that fill them, in the source's order


class Space(Protocol):
    """The translations that a search found for one sentence."""

    @property
    def forest(self) -> Forest: ...

    def phrases(self, edges: Ids) -> list[Phrase]:
        """The outermost rules of a derivation of the forest, in the target's order."""


class Searched(Protocol):
    """A sentence's finished search. The next sentence's overwrites it."""

    def best(self) -> Best: ...

    def space(self) -> Space: ...

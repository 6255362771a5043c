"""What a neural model reads and writes. These need no PyTorch."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Input(NamedTuple):
    words: Sequence[str]
    copies: Mapping[int, Sequence[str]]  # positions, and the words that each must become


class Output(NamedTuple):
    words: list[str]
    origins: list[int]  # for each word, the source word that it attended to most
    score: float  # the log probability
    pieces: int  # how many that is spread over

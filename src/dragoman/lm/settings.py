"""The names of the choices that training offers. The command line reads them without NumPy."""

from enum import StrEnum
from typing import TypeVar

from dragoman.core.errors import DragomanError

Choice = TypeVar("Choice", bound=StrEnum)

# What a comparison tries unless told otherwise.
ORDERS = (1, 2, 3, 4, 5)
DELTAS = (1.0, 0.1, 0.01, 0.001)


class Smoothing(StrEnum):
    KNESER_NEY = "kneser-ney"
    WITTEN_BELL = "witten-bell"
    GOOD_TURING = "good-turing"
    ADD_DELTA = "add-delta"
    MAXIMUM_LIKELIHOOD = "mle"


class Markers(StrEnum):
    """What to do with `<s>`, `</s>` and `<unk>` in training text."""

    REFUSE = "refuse"
    DROP = "drop"
    UNKNOWN = "unknown"  # count each as the word <unk>


def choose(choices: type[Choice], name: str) -> Choice:
    try:
        return choices(name)
    except ValueError:
        kind = choices.__name__.lower()
        raise DragomanError(f"{kind} cannot be {name!r}; use {', '.join(choices)}") from None

"""A named vector of feature weights, shared by decoders and tuners."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.types import Floats


class Weights(Mapping[str, float]):
    """An immutable mapping whose order is that of the feature columns.

    >>> Weights({"lm": 0.5, "words": -1}).updated({"lm": 2}).vector.tolist()
    [2.0, -1.0]
    """

    def __init__(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            if not math.isfinite(value):
                raise DragomanError(f"the weight of {name!r} is {value}; give a finite number")
        self._values = {name: float(value) for name, value in values.items()}

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Weights({self._values})"

    @property
    def vector(self) -> Floats:
        return np.array(list(self._values.values()), np.float64)

    def require_names(self, names: Iterable[str]) -> None:
        if list(self) != (names := list(names)):
            raise DragomanError(f"the model needs these weights, in order: {', '.join(names)}")

    def with_vector(self, vector: Floats) -> "Weights":
        """The same names with other values."""
        return Weights(dict(zip(self, vector.tolist(), strict=True)))

    def updated(self, changes: Mapping[str, float]) -> "Weights":
        """A copy with some weights changed."""
        for name in changes:
            if name not in self:
                raise DragomanError(f"no feature is called {name!r}; choose from {', '.join(self)}")
        return Weights({**self._values, **changes})

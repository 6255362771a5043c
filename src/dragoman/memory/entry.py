"""What a memory holds."""

from typing import NamedTuple

from dragoman.formats.bilingual.units import Unit


class Entry(NamedTuple):
    """A unit in a memory. Its id is never reused."""

    id: int
    unit: Unit
    origin: str = ""  # such as the name of its file
    penalty: int = 0  # taken off its scores

    @property
    def source(self) -> str:
        return self.unit.source

    @property
    def target(self) -> str:
        return self.unit.target

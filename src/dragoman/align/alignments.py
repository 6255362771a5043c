"""The links of many pairs, and link files: a line of `i-j` for each pair, source position first."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dragoman.core.input import read_lines
from dragoman.core.output import open_output
from dragoman.core.ragged import offsets_from, take_rows
from dragoman.core.types import Array, Ids, Longs, StrPath

Link = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Alignments:
    """
    >>> Alignments.from_lists([[(1, 0), (0, 1)], []])[0]
    [(0, 1), (1, 0)]
    """

    links: Ids  # (links, 2) source and target position, sorted within a pair
    offsets: Longs  # (pairs + 1,) into `links`

    @classmethod
    def from_lists(cls, pairs: Iterable[Iterable[Link]]) -> "Alignments":
        rows = [sorted(set(links)) for links in pairs]
        links = np.array(list(chain.from_iterable(rows)), np.int32).reshape(-1, 2)
        return cls(links, offsets_from([len(row) for row in rows]))

    @classmethod
    def read(cls, path: StrPath) -> "Alignments":
        link = re.compile(r"(\d+)-(\d+)")
        return cls.from_lists(
            [(int(i), int(j)) for i, j in link.findall(line)] for line in read_lines(path)
        )

    def write(self, path: StrPath) -> None:
        with open_output(path) as file:
            for links in self:
                file.write(" ".join(f"{i}-{j}" for i, j in links).encode() + b"\n")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, pair: int) -> list[Link]:
        pair = range(len(self))[pair]
        return [(i, j) for i, j in self.links[self.offsets[pair] : self.offsets[pair + 1]].tolist()]

    def __iter__(self) -> Iterator[list[Link]]:
        return map(self.__getitem__, range(len(self)))

    def select(self, pairs: Array) -> "Alignments":
        """The pairs at these indexes, or under this mask."""
        return Alignments(*take_rows(self.links, self.offsets, pairs))

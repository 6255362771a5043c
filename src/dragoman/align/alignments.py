"""The links of many pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dragoman.align.link_files import format_links, read_links
from dragoman.core.errors import DragomanError
from dragoman.core.output import open_output
from dragoman.core.paths import StrPath
from dragoman.core.ragged import offsets_from, row_of_each_value, shards, value_positions
from dragoman.core.types import Array, Flags, Ids, Longs, Singles

Link = tuple[int, int]

_LINKS_PER_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Alignments:
    """A sequence with a list of (source position, target position) for each pair.

    >>> Alignments.from_lists([[(1, 0), (0, 1)], []])[0]
    [(0, 1), (1, 0)]
    """

    links: Ids  # (links, 2) sorted and distinct within a pair
    offsets: Longs  # (pairs + 1,) into `links`
    confidences: Singles | None = None  # (links,) from 0 to 1; an aligner gives these two
    scores: Singles | None = None  # (pairs,) from 0, the worst, to 1

    @classmethod
    def from_lists(cls, pairs: Iterable[Iterable[Link]]) -> "Alignments":
        rows = [sorted({(i, j) for i, j in links}) for links in pairs]
        links = np.array(list(chain.from_iterable(rows)), np.int32).reshape(-1, 2)
        if links.min(initial=0) < 0:
            raise DragomanError("a link has a negative position; count words from zero")
        return cls(links, offsets_from([len(row) for row in rows]))

    @classmethod
    def read(
        cls, path: StrPath, *, one_based: bool = False, encoding: str = "utf-8"
    ) -> "Alignments":
        """Every link of a file, sure or possible."""
        return cls(*read_links(path, one_based, encoding)[:2])

    @classmethod
    def read_gold(
        cls, path: StrPath, *, one_based: bool = False, encoding: str = "utf-8"
    ) -> tuple["Alignments", "Alignments"]:
        """The sure links (`i-j`), then those and the possible ones (`i?j` or `ipj`)."""
        links, offsets, sure = read_links(path, one_based, encoding)
        everything = cls(links, offsets)
        return everything if sure.all() else everything.keep(sure), everything

    @classmethod
    def concatenate(cls, parts: Iterable["Alignments"]) -> "Alignments":
        parts = [cls(np.empty((0, 2), np.int32), np.zeros(1, np.int64), *[_NOTHING] * 2), *parts]
        return cls(
            np.concatenate([part.links for part in parts]),
            offsets_from(np.concatenate([np.diff(part.offsets) for part in parts])),
            _join([part.confidences for part in parts]),
            _join([part.scores for part in parts]),
        )

    def write(self, path: StrPath, *, confidences: bool = False) -> None:
        """A line of `i-j` for each pair, or of `i-j:confidence`."""
        with open_output(path) as file:
            file.writelines(self.format(confidences=confidences))

    def format(self, *, confidences: bool = False) -> Iterator[bytes]:
        """What `write` writes, in blocks of whole lines."""
        if confidences and self.confidences is None:
            raise DragomanError("these links have no confidences; only an aligner gives them")
        shown = self.confidences if confidences else None
        for first, last in shards(self.offsets, _LINKS_PER_BLOCK):
            yield format_links(self.links, self.offsets[first : last + 1], shown)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<Alignments of {len(self):,} pairs, {len(self.links):,} links>"

    def __getitem__(self, pair: int) -> list[Link]:
        pair = range(len(self))[pair]
        return [(i, j) for i, j in self.links[self.offsets[pair] : self.offsets[pair + 1]].tolist()]

    def __iter__(self) -> Iterator[list[Link]]:
        return map(self.__getitem__, range(len(self)))

    def select(self, pairs: Array) -> "Alignments":
        """The pairs at these indexes, or under this mask."""
        taken, offsets = value_positions(self.offsets, pairs)
        confidences = None if self.confidences is None else self.confidences[taken]
        scores = None if self.scores is None else self.scores[pairs]
        return Alignments(self.links.take(taken, axis=0), offsets, confidences, scores)

    def trimmed(self, pairs: int) -> "Alignments":
        """Just this many pairs, if the rest are only a file's blank last lines."""
        if len(self) > pairs and self.offsets[pairs] == len(self.links):
            return self.select(np.arange(pairs))
        return self

    def keep(self, links: Flags) -> "Alignments":
        """The links under this mask, such as `alignments.confidences > 0.9`."""
        confidences = None if self.confidences is None else self.confidences[links]
        offsets = offsets_from(links)[self.offsets]
        return Alignments(self.links.compress(links, axis=0), offsets, confidences, self.scores)

    def require_within(
        self, source_lengths: Longs, target_lengths: Longs, path: StrPath | None = None
    ) -> None:
        """Refuse links that do not fit their text."""
        if len(self) != len(source_lengths):
            raise DragomanError(
                f"{len(self):,} lines of links for {len(source_lengths):,} pairs; "
                "give each pair one line, empty if it has no links",
                path,
            )
        pairs = row_of_each_value(self.offsets)
        outside = self.links[:, 0] >= source_lengths[pairs]
        outside |= self.links[:, 1] >= target_lengths[pairs]
        if outside.any():
            (i, j), pair = self.links[outside.argmax()], int(pairs[outside.argmax()])
            raise DragomanError(
                f"link {i}-{j} lies outside a pair of {source_lengths[pair]} and "
                f"{target_lengths[pair]} words; links count from zero, source first",
                path,
                pair + 1,
            )


_NOTHING = np.empty(0, np.float32)


def _join(parts: list[Singles | None]) -> Singles | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if len(present) == len(parts) else None

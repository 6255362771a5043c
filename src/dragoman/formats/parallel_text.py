"""Raw pairs: a batch of them, all of them, or only an outline of those that went by."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Self

from dragoman.core.paths import StrPath

PAIRS_PER_BATCH = 1 << 15
_LARGEST_SAMPLE = 20_000


class Batch(NamedTuple):
    """Consecutive pairs. Every line of a file is a pair, if only an empty one."""

    sources: list[str]
    targets: list[str]
    unusable: dict[int, str]  # why some were left empty
    path: StrPath | None = None
    first: int = 0  # how many of that file's pairs came before
    unit: str = "line"  # what that file's pairs are called


def batches_of(pairs: Iterable[Sequence[str]]) -> Iterator[Batch]:
    pairs, first = iter(pairs), 0
    while some := list(islice(pairs, PAIRS_PER_BATCH)):
        for number, pair in enumerate(some, first + 1):
            if isinstance(pair, str) or len(pair) != 2 or not all(isinstance(s, str) for s in pair):
                raise TypeError(f"pair {number} is not two strings, a source and a target")
        yield Batch([pair[0] for pair in some], [pair[1] for pair in some], {}, None, first, "pair")
        first += len(some)


class Outline:
    """What is worth remembering of more pairs than memory holds. Tuples are by side."""

    def __init__(self) -> None:
        self.lengths = array("i"), array("i")  # in characters
        self.sample: tuple[list[str], list[str]] = [], []  # evenly spread
        self.unusable: dict[int, str] = {}  # why some pairs were left empty
        self._step = 1
        self._starts: list[tuple[int, Batch]] = []

    def add(self, batch: Batch) -> None:
        start = len(self.lengths[0])
        self._starts.append((start, batch._replace(sources=[], targets=[], unusable={})))
        self.unusable |= {start + pair: why for pair, why in batch.unusable.items()}
        for lengths, sample, lines in zip(self.lengths, self.sample, batch[:2]):
            lengths.extend(map(len, lines))
            sample += lines[-start % self._step :: self._step]
        while len(self.sample[0]) > _LARGEST_SAMPLE:
            self.sample, self._step = (self.sample[0][::2], self.sample[1][::2]), 2 * self._step

    def place(self, pair: int) -> str:
        """Where a pair is, in words."""
        start, batch = self._starts[bisect_right(self._starts, pair, key=lambda s: s[0]) - 1]
        within = f"{batch.unit} {batch.first + pair - start + 1}"
        return within if batch.path is None else f"{batch.path}, {within}"


class ParallelText(Outline):
    """Raw pairs in memory."""

    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        super().__init__()
        self.sources: list[str] = []
        self.targets: list[str] = []
        for batch in batches:
            self.add(batch)
            self.sources += batch.sources
            self.targets += batch.targets

    @classmethod
    def from_pairs(cls, pairs: Iterable[Sequence[str]]) -> Self:
        return cls(batches_of(pairs))

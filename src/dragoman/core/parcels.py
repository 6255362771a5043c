"""What shards send one another: arrays that are sorted by where their rows go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Longs


class Parcel(NamedTuple):
    """Going out, rows are grouped by the task that they go to; coming in, by the one they left."""

    rows: Array
    offsets: Longs  # (tasks + 1,) into `rows`

    def to(self, first: int, stop: int) -> "Parcel":
        offsets = self.offsets[first : stop + 1]
        return Parcel(self.rows[offsets[0] : offsets[-1]], offsets - offsets[0])


def deal(rows: Array, homes: Array, tasks: int) -> Parcel:
    """Rows for the task that is each one's home. Those of one task keep their order.

    >>> deal(np.array([5, 6, 7]), np.array([2, 0, 2]), 3)
    Parcel(rows=array([6, 5, 7]), offsets=array([0, 1, 1, 3]))
    """
    narrow = homes.astype(np.min_scalar_type(tasks))  # for a radix sort
    order = narrow.argsort(kind="stable")
    return Parcel(rows.take(order, axis=0), offsets_from(np.bincount(homes, minlength=tasks)))


def collect(senders: Sequence[Sequence[Parcel]], task: int) -> list[Parcel]:
    """What one task receives, when each sender has a parcel of each kind.

    >>> one = Parcel(np.array([1, 2]), np.array([0, 1, 2]))
    >>> two = Parcel(np.array([3]), np.array([0, 0, 1]))
    >>> collect([[one], [two]], 1)
    [Parcel(rows=array([2, 3]), offsets=array([0, 1, 2]))]
    """
    received = []
    for parcels in zip(*senders):
        pieces = [rows[offsets[task] : offsets[task + 1]] for rows, offsets in parcels]
        received.append(Parcel(_joined(pieces), offsets_from(list(map(len, pieces)))))
    return received


def _joined(pieces: list[Array]) -> Array:
    """As bytes, because NumPy copies records field by field."""
    if len(pieces) == 1:
        return pieces[0]
    joined = np.concatenate([piece.reshape(-1).view(np.uint8) for piece in pieces])
    return joined.view(pieces[0].dtype).reshape(-1, *pieces[0].shape[1:])

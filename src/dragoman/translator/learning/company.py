"""Which source and target words go together in the lessons."""

from collections.abc import Sequence

import numpy as np

from dragoman.core.types import Floats

_BLOCK = 1024  # lessons; each is compared with those of two blocks


class Company:
    """Each word's lessons are the bits of one integer for each block."""

    def __init__(self) -> None:
        self._blocks: list[tuple[dict[str, int], dict[str, int]]] = [({}, {})]
        self._size = 0

    def add(self, source: Sequence[str], target: Sequence[str]) -> None:
        block, place = divmod(self._size, _BLOCK)
        if place == 0:
            self._blocks.append(({}, {}))
        for bits, words in zip(self._blocks[block], (source, target)):
            for word in words:
                bits[word] = bits.get(word, 0) | 1 << place
        self._size += 1

    def of(self, number: int, source: Sequence[str], target: Sequence[str]) -> Floats:
        """(source, target) the squared correlation of a lesson's words in the lessons around it.

        Later lessons count only up to a power of two, so the answer changes only at those.
        """
        block = max(number // _BLOCK - 1, 0)
        stop = max(number + 1, 1 << self._size.bit_length() - 1)
        size = min(stop - block * _BLOCK, 2 * _BLOCK)
        others = ((1 << size) - 1) ^ (1 << number - block * _BLOCK)
        sources, targets = (
            [(low.get(word, 0) | high.get(word, 0) << _BLOCK) & others for word in words]
            for words, low, high in zip((source, target), *self._blocks[block : block + 2])
        )
        together = np.array([(one & other).bit_count() for one in sources for other in targets])
        counts = [np.array(list(map(int.bit_count, side))) for side in (sources, targets)]
        total = max(size - 1, 1)
        covariances = together.reshape(len(source), len(target)) - np.outer(*counts) / total
        return covariances.clip(0) ** 2 / np.outer(*(n - n * n / total + 1 for n in counts))

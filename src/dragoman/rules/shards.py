"""An aligned bitext, cut into shards for the workers."""

from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.ragged import row_of_each_value, shards
from dragoman.core.types import Ids, Longs
from dragoman.core.workers import Held, Workers
from dragoman.text.corpus import Corpus

BYTES_PER_TOKEN = 160  # the most that a task takes, for each source or target token of its shard
FEWEST_TOKENS, MOST_TOKENS = 1 << 17, 1 << 21
_SHARDS_PER_SLOT = 8


class Shard(NamedTuple):
    """Consecutive pairs. Tuples are by side, source first."""

    words: tuple[Ids, Ids]  # (tokens,)
    offsets: tuple[Longs, Longs]  # (pairs + 1,) into `words`
    links: Ids  # (links, 2) positions within a pair
    link_offsets: Longs  # (pairs + 1,) into `links`
    symbols: Ids | None = None  # (target tokens,) another spelling of the target side

    @classmethod
    def of(
        cls, source: Corpus, target: Corpus, alignments: Alignments, first: int, stop: int
    ) -> "Shard":
        source, target = source.part(first, stop), target.part(first, stop)
        offsets = alignments.offsets[first : stop + 1]
        links = alignments.links[offsets[0] : offsets[-1]]
        words = source.tokens, target.tokens
        return cls(words, (source.offsets, target.offsets), links, offsets - offsets[0])

    def link_ends(self, gap: int = 0) -> list[Longs]:
        """By side, where each link ends, with `gap` more positions before each sentence."""
        pairs = row_of_each_value(self.link_offsets)
        gaps = gap * np.arange(1, len(self.link_offsets) + 1)
        return [(self.offsets[side] + gaps).take(pairs) + self.links[:, side] for side in (0, 1)]


def shard_size(tokens: int, workers: Workers) -> int:
    """Tokens of both sides. What is counted over shards is exact, so their size changes nothing."""
    even = tokens // (_SHARDS_PER_SLOT * workers.slots)
    affordable = workers.task_memory // workers.threads // BYTES_PER_TOKEN
    return max(FEWEST_TOKENS, min(even, affordable, MOST_TOKENS))


def cut_shards(
    source: Corpus,
    target: Corpus,
    alignments: Alignments,
    workers: Workers,
    symbols: Ids | None = None,
) -> tuple[list[Held[Shard]], int]:
    """The shards, handed to the workers, and the bytes that a task on one may take."""
    offsets = source.offsets + target.offsets
    size = shard_size(int(offsets[-1]), workers)

    def cut(span: tuple[int, int]) -> Shard:
        spelt = None if symbols is None else symbols[slice(*target.offsets[list(span)])]
        return Shard.of(source, target, alignments, *span)._replace(symbols=spelt)

    return workers.share(map(cut, shards(offsets, size) or [(0, 0)])), BYTES_PER_TOKEN * size

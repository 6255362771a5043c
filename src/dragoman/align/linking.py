"""The links of a whole text, block by block."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.blocks import Block, Glossary, Passage, make_block
from dragoman.align.decoding import decode
from dragoman.align.scorer import Tables
from dragoman.align.settings import Decoding
from dragoman.core.ragged import offsets_from, shards, take_rows
from dragoman.core.scratch import Scratch
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids, Longs

_LINKS_PER_STEP = 1 << 18


def link_block(tables: Tables, decoding: Decoding, threads: int, block: Block) -> Alignments:
    index, scorer = block.cells, block.scorer(tables, threads)
    parts = parallel_map(
        lambda span: decode(index.shard(span), scorer, decoding), index.spans(), threads
    )
    return Alignments.concatenate(parts)


def link_passage(
    tables: Tables, decoding: Decoding, glossaries: Sequence[Glossary], passage: Passage
) -> Alignments:
    return link_block(tables, decoding, 1, make_block(glossaries, passage))


def gather_links(
    parts: Iterable[Alignments], rows: Longs, scratch: Scratch, confidences: bool = True
) -> Alignments:
    """Each pair's row of the parts, spilled if need be. Row -1 is that of a skipped pair."""
    lengths: list[Array] = []
    scores: list[Array] = []

    def packed() -> Iterator[Ids]:
        """A column with both positions of each link, and perhaps one with its confidence."""
        yield np.empty((0, 1 + confidences), np.int32)
        for part in parts:
            assert part.confidences is not None
            assert part.scores is not None
            lengths.append(np.diff(part.offsets))
            scores.append(part.scores)
            columns = [part.links.astype(np.int16).view(np.int32), part.confidences.view(np.int32)]
            yield np.column_stack(columns[: 1 + confidences])

    links = scratch.concatenate(packed())
    starts = offsets_from(np.concatenate([*lengths, [0]]))
    offsets = offsets_from(np.diff(starts)[rows])

    def column(number: int) -> Iterator[Ids]:
        yield np.empty(0, np.int32)
        for first, stop in shards(offsets, _LINKS_PER_STEP):
            yield take_rows(links[:, number], starts, rows[first:stop])[0]

    positions = (both.view(np.int16).astype(np.int32).reshape(-1, 2) for both in column(0))
    return Alignments(
        scratch.concatenate(positions),
        offsets,
        scratch.concatenate(column(1)).view(np.float32) if confidences else None,
        np.concatenate([*scores, np.zeros(1, np.float32)])[rows],
    )

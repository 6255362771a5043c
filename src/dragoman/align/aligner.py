"""The word aligner."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.cells import CellIndex, Grid, Shard, index_cells
from dragoman.align.hmm import FAR, REACH, Beliefs, Jumps, infer_hmm, infer_independent
from dragoman.align.settings import Decoding
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from
from dragoman.core.storage import Format, load_arrays, save_arrays
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids, Longs, Singles, StrPath
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

_FORMAT = Format("word aligner", 1)
_SHARD_CELLS = 1 << 18


class TranslationTable(NamedTuple):
    """Word translation probabilities. Words are case-folded if the aligner folds case."""

    source: Ids  # (entries,) in `source_vocabulary`
    target: Ids  # (entries,) in `target_vocabulary`
    probability: Singles  # (entries,) p(target | source), or the reverse
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary


@dataclass(frozen=True, eq=False)
class Aligner:
    """Model 1, then the HMM, trained in both directions by agreement."""

    vocabularies: tuple[Vocabulary, Vocabulary]
    keys: Longs
    counts: Array
    nulls: list[Array]
    jumps: list[Array]

    @classmethod
    def train(cls, source: Corpus, target: Corpus, *, threads: int | None = None) -> "Aligner":
        return cls.train_and_align(source, target, threads=threads)[0]

    @classmethod
    def train_and_align(
        cls,
        source: Corpus,
        target: Corpus,
        *,
        decoding: Decoding = Decoding(),  # noqa: B008
        threads: int | None = None,
    ) -> tuple["Aligner", Alignments]:
        source, target = source.map_words(str.casefold), target.map_words(str.casefold)
        with stage("Aligning words"):
            index = _index(source, target, threads)
            counts: Array = np.ones(len(index))
            nulls: list[Array] = [np.ones(len(side.vocabulary)) for side in (target, source)]
            jumps = [np.tile(0.6 ** abs(np.arange(FAR + 1) - REACH - 1), (2, 1))] * 2
            for iteration in range(6):
                tables = _tables(index.words, counts)
                counts, new_nulls = np.zeros(len(index)), [null * 0 + 1e-6 for null in nulls]
                new_jumps = [jump * 0 + 1e-3 for jump in jumps]
                used = jumps if iteration >= 3 else None
                for shard, beliefs, jump_counts in parallel_map(
                    lambda shard: (shard, *_infer(shard, tables, nulls, used)),  # noqa: B023
                    index.shards(_SHARD_CELLS),
                    threads,
                ):
                    np.add.at(
                        counts, shard.entries, (beliefs[0].links * beliefs[1].links).astype(float)
                    )
                    for d in range(2):
                        np.add.at(new_nulls[d], shard.words[1 - d], beliefs[d].nulls.astype(float))
                        new_jumps[d] += jump_counts[d]
                nulls, jumps = new_nulls, new_jumps if used else jumps
            kept = np.flatnonzero(counts > 1e-3)
            keys = index.words[0][kept].astype(np.int64) << 32 | index.words[1][kept]
            order = np.argsort(keys)
            vocabularies = source.vocabulary, target.vocabulary
            aligner = cls(vocabularies, keys[order], counts[kept][order], nulls, jumps)
            return aligner, aligner._align(index, source, target, decoding, threads)

    def align(
        self,
        source: Corpus,
        target: Corpus,
        *,
        decoding: Decoding = Decoding(),  # noqa: B008
        threads: int | None = None,
    ) -> Alignments:
        source, target = source.map_words(str.casefold), target.map_words(str.casefold)
        return self._align(_index(source, target, threads), source, target, decoding, threads)

    def translation_table(self, *, reverse: bool = False) -> TranslationTable:
        """p(target | source), or p(source | target) if `reverse`."""
        words = (self.keys >> 32).astype(np.int32), self.keys.astype(np.int32)
        return TranslationTable(*words, _tables(words, self.counts)[reverse], *self.vocabularies)

    def save(self, path: StrPath) -> None:
        fields = {f"words{d}": self.vocabularies[d].words for d in range(2)}
        arrays = {"keys": self.keys, "counts": self.counts}
        for d in range(2):
            arrays |= {f"nulls{d}": self.nulls[d], f"jumps{d}": self.jumps[d]}
        save_arrays(path, _FORMAT, fields, arrays)

    @classmethod
    def load(cls, path: StrPath) -> "Aligner":
        stored = load_arrays(path, _FORMAT)
        return cls(
            (Vocabulary(stored.strings("words0")), Vocabulary(stored.strings("words1"))),
            stored.array("keys", np.int64),
            stored.array("counts", np.float64),
            [stored.array(f"nulls{d}", np.float64) for d in range(2)],
            [stored.array(f"jumps{d}", np.float64, 2) for d in range(2)],
        )

    def _align(
        self,
        index: CellIndex,
        source: Corpus,
        target: Corpus,
        decoding: Decoding,
        threads: int | None,
    ) -> Alignments:
        ids = [
            known.encode(side.vocabulary.words)
            for known, side in zip(self.vocabularies, (source, target))
        ]
        keys = ids[0][index.words[0]].astype(np.int64) << 32 | ids[1][index.words[1]]
        slots = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        found = self.keys[slots] == keys
        tables = [
            np.where(found, self.translation_table(reverse=reverse).probability[slots], 1e-9)
            for reverse in (False, True)
        ]
        nulls = [self.nulls[d][ids[1 - d]] for d in range(2)]

        def decode(shard: Shard) -> tuple[Array, Array]:
            (forward, reverse), _ = _infer(shard, tables, nulls, self.jumps)
            cells = np.flatnonzero(forward.links + reverse.links > 2 * decoding.threshold)
            pairs = np.searchsorted(shard.grid.cells, cells, "right") - 1
            links = np.divmod(cells - shard.grid.cells[pairs], np.diff(shard.grid.generated)[pairs])
            return np.stack(links, 1), np.diff(np.searchsorted(cells, shard.grid.cells))

        links, sizes = zip(*parallel_map(decode, index.shards(_SHARD_CELLS), threads))
        return Alignments(
            np.concatenate(links).astype(np.int32), offsets_from(np.concatenate(sizes))
        )


def _index(source: Corpus, target: Corpus, threads: int | None) -> CellIndex:
    grid = Grid.of(source.offsets, target.offsets)
    return index_cells(grid, source.tokens, target.tokens, threads)


def _tables(words: tuple[Ids, Ids], counts: Array) -> list[Array]:
    return [
        (counts / (np.bincount(given, counts) + 1e-2)[given] + 1e-9).astype(np.float32)
        for given in words
    ]


def _infer(
    shard: Shard, tables: list[Array], nulls: list[Array], jumps: list[Array] | None
) -> tuple[list[Beliefs], list[Array]]:
    results, counts = [], []
    for d, grid in enumerate((shard.grid, shard.grid.flipped())):
        null = (0.2 * nulls[d] / nulls[d].sum() + 1e-9).astype(np.float32)
        beliefs = Beliefs(
            tables[d].take(shard.entries), null[shard.words[1 - d]], np.zeros(len(grid.cells) - 1)
        )
        counts.append(np.zeros((2, FAR + 1), np.float32))
        if jumps:
            classes = np.ones(len(shard.words[d]), np.int32)
            infer_hmm(grid, Jumps(classes, jumps[d].astype(np.float32), counts[d]), beliefs)
        else:
            infer_independent(grid, beliefs)
        results.append(beliefs)
    return results, counts

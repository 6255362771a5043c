"""Blocks: runs of pairs, fixed by the data, each with its own words and its own cell index."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.align.bitext import Respelt
from dragoman.align.cells import CellIndex, Grid, index_cells
from dragoman.align.scorer import Entries, Scorer, Tables
from dragoman.align.settings import Training
from dragoman.align.spelling import Spellings, likeness
from dragoman.align.words import Words
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.types import Bytes, Ids, Longs
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

CELLS_PER_BLOCK = 5_000_000
_FEW_BLOCKS = 16  # up to here their number is a power of two, to share out evenly
_BYTES_PER_CELL, _BYTES_PER_CELL_OF_ONE_PAIR = 10, 50  # in a running task


class Passage(NamedTuple):
    """A block's pairs, before they are indexed."""

    grid: Grid
    tokens: tuple[Ids, Ids]  # by side, into its glossary


class Plan(NamedTuple):
    """Here a pair's cells include those of the null words, so that short pairs weigh something."""

    blocks: list[Longs]  # the pairs of each
    cells: int
    task_memory: int

    @classmethod
    def of(cls, source: Corpus, target: Corpus, pairs: Longs, size: int | None = None) -> "Plan":
        """Cut these pairs into equal blocks of at most about `size` cells."""
        areas = (source.lengths[pairs] + 1) * (target.lengths[pairs] + 1)
        cells = int(areas.sum())
        count = cells // (size or CELLS_PER_BLOCK) + 1
        if count < _FEW_BLOCKS:
            count = 1 << (count - 1).bit_length()
        size = cells // count + 1
        blocks = [pairs[first:stop] for first, stop in shards(offsets_from(areas), size)]
        largest = int(areas.max(initial=0))
        return cls(blocks, cells, _BYTES_PER_CELL * size + _BYTES_PER_CELL_OF_ONE_PAIR * largest)

    def passages(self, texts: Sequence[Respelt]) -> Iterator[Passage]:
        for pairs in self.blocks:
            source, target = (text.select(pairs) for text in texts)
            yield Passage(Grid.of(source.offsets, target.offsets), (source.tokens, target.tokens))


class Glossary(NamedTuple):
    """What tasks know about the words of one side of a text, in sorted order."""

    words: Words
    spellings: Spellings | None  # if the estimator uses them

    @classmethod
    def of(cls, words: Words, vocabulary: Vocabulary, training: Training) -> "Glossary":
        pooled = training.estimator == "pooled"
        return cls(words, Spellings.of(vocabulary.words) if pooled else None)


class Block(NamedTuple):
    cells: CellIndex
    words: tuple[Words, Words]  # those that occur, by side
    likeness: Bytes  # (entries,)

    def scorer(self, tables: Tables, threads: int) -> Scorer:
        entries = Entries(self.cells.entry_words(), self.words, self.likeness)
        return Scorer.of(entries, tables, threads)


def make_block(glossaries: Sequence[Glossary], passage: Passage) -> Block:
    tokens, words, spellings = [], [], []
    for ids, glossary in zip(passage.tokens, glossaries):
        occurs = np.zeros(len(glossary.words.ids), np.bool_)
        occurs[ids] = True
        used = np.flatnonzero(occurs)
        tokens.append((np.cumsum(occurs, dtype=np.int32) - 1).take(ids))
        words.append(Words._make(facts.take(used) for facts in glossary.words))
        if glossary.spellings:
            spellings.append(Spellings._make(facts.take(used, 0) for facts in glossary.spellings))
    index = index_cells(passage.grid, *tokens)
    if spellings:
        alike = likeness(spellings[0], spellings[1], index.entry_words())
    else:
        alike = np.zeros(len(index.partners), np.uint8)
    return Block(index, (words[0], words[1]), alike)

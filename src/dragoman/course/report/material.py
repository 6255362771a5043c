"""The text that a report reads, and the models that its sections share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.types import Floats
from dragoman.course.bigrams import count_bigrams
from dragoman.course.bleu import bleu_scores
from dragoman.course.decoding import SEARCH, word_decoder
from dragoman.course.folders import entries, paired_files, read_language, read_pairs
from dragoman.course.layout import Table
from dragoman.course.preprocessing import ENGLISH, FRENCH
from dragoman.course.word_tables import WordTable, textbook, train_table
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys

SIZES = (1_000, 10_000, 15_000, 30_000)
ORDERS = ("n = 1", "n = 2", "n = 3")
_HELD_OUT, _HELD_OUT_BEAM = 1_000, 100
_TASK_FILES = ("Task5.f", "Task5.e", "Task5.google.e")

Sentences = Sequence[Sequence[str]]


@dataclass(frozen=True)
class TestSet:
    french: Sentences
    references: Sequence[Sentences]  # for each sentence
    beam: int = SEARCH.beam

    def scores(self, translations: Sentences) -> Floats:
        """(sentences, 3) BLEU for n = 1, 2, 3."""
        return bleu_scores(translations, self.references)[:, : len(ORDERS)]


@dataclass(frozen=True, eq=False)
class Material:
    training: dict[str, Corpus]  # by language
    testing: dict[str, Corpus]
    pairs: tuple[Corpus, Corpus]  # English and French, as many as the largest model takes
    task: TestSet
    held_out: TestSet
    iterations: int
    threads: int | None
    neural_minutes: float | None = None  # None leaves the neural model out
    _tables: dict[int, WordTable] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({min(size, len(self.pairs[0])) for size in SIZES})

    @cached_property
    def bigrams(self) -> dict[str, dict[str, Any]]:
        return {side: count_bigrams(text, self.threads) for side, text in self.training.items()}

    def model1(self, size: int) -> WordTable:
        if size not in self._tables:
            english, french = (side.select(np.arange(size)) for side in self.pairs)
            training = textbook("model1", self.iterations)
            self._tables[size] = train_table(english, french, training, self.threads)
        return self._tables[size]

    def decoder(self, table: WordTable | None = None, **options: Any) -> Decoder:
        """That of `decode`; by default with the largest Model 1."""
        return word_decoder(self.bigrams[ENGLISH], table or self.model1(self.sizes[-1]), **options)

    def translate(self, decoder: Decoder, test: TestSet) -> Sentences:
        decoder = replace(decoder, search=replace(decoder.search, beam=test.beam))
        return [best.words for best in decoder.best(list(map(Source, test.french)), self.threads)]

    def mean_scores(self, decoder: Decoder, test: TestSet) -> Floats:
        return test.scores(self.translate(decoder, test)).mean(axis=0)


def read_material(folder: StrPath, iterations: int, encoding: str, threads: int | None) -> Material:
    train, test, (french, *references) = _locate(Path(folder))
    sides = [read_pairs([(path, french)], None, encoding, threads) for path in references]
    if not len(sides[0][1]) or not all(side.lengths.all() for pair in sides for side in pair):
        raise DragomanError(
            f"{', '.join(_TASK_FILES)} must each have a sentence on the same lines; fill them in",
            french.parent,
        )
    task = TestSet(list(sides[0][1]), list(zip(*(english for english, _ in sides))))
    training, testing = (
        {side: read_language(path, side, encoding, threads) for side in (ENGLISH, FRENCH)}
        for path in (train, test)
    )
    pairs = read_pairs(paired_files(train), SIZES[-1], encoding, threads)
    unseen = _unseen(*read_pairs(paired_files(test), None, encoding, threads), training[FRENCH])
    if not unseen.french:
        raise DragomanError("every French sentence is also in Training; add some others", test)
    return Material(training, testing, pairs, task, unseen, iterations, threads)


def side_by_side(label: str, rows: Iterable[tuple[str, Floats, Floats]]) -> Table:
    """Each row is a name, its mean scores on the task, and those on held-out text."""
    header = [label, *(f"{test}, {n}" for test in ("Task 5", "Held out") for n in ORDERS)]
    return Table(header, [[name, *figures([*task, *held])] for name, task, held in rows])


def figures(values: Iterable[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def _locate(folder: Path) -> tuple[Path, Path, list[Path]]:
    """`Training`, `Testing`, and the task's files, which lie in `Testing` or beside it."""
    top = entries(folder)
    inside = top | (entries(top["testing"]) if "testing" in top else {})
    missing = [f"the folder {name}" for name in ("Training", "Testing") if name.lower() not in top]
    missing += [f"Testing/{name}" for name in _TASK_FILES if name.lower() not in inside]
    if missing:
        raise DragomanError(
            f"cannot find {', '.join(missing)}; give the folder that holds Training and Testing",
            folder,
        )
    return top["training"], top["testing"], [inside[name.lower()] for name in _TASK_FILES]


def _unseen(english: Corpus, french: Corpus, trained_on: Corpus) -> TestSet:
    """An even sample of the distinct pairs whose French is new."""
    _, firsts = np.unique(
        sentence_keys(Corpus.concatenate([trained_on, french])), return_index=True
    )
    new = np.sort(firsts[firsts >= len(trained_on)]) - len(trained_on)
    new = new[(english.lengths * french.lengths)[new] > 0]
    chosen = new[np.linspace(0, len(new) - 1, min(len(new), _HELD_OUT)).astype(np.int64)]
    references = [[words] for words in english.select(chosen)]
    return TestSet(list(french.select(chosen)), references, _HELD_OUT_BEAM)

"""Alignment models as dictionaries of t(french | english)."""

from typing import Literal

import numpy as np

from dragoman.align.bitext import SkippedPairs
from dragoman.align.settings import Training
from dragoman.align.training import Trainer
from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.types import Array
from dragoman.core.workers import Workers
from dragoman.course.folders import export, paired_files, read_pairs
from dragoman.course.preprocessing import END, START
from dragoman.text.corpus import Corpus

NULL = "NULL"  # preprocessed words are in lower case

WordTable = dict[str, dict[str, float]]
Variant = Literal["model1", "model2", "hmm"]


def align_ibm1(
    train_dir: StrPath,
    num_sentences: int,
    max_iter: int,
    fn_AM: StrPath | None,
    *,
    null_word: bool = False,
    model: Variant = "model1",
    encoding: str = "utf-8",
    threads: int | None = None,
) -> WordTable:
    """Train on a folder's first pairs, and return t(f | e) as `AM[english][french]`.

    The result is also saved to `fn_AM + '.pickle'`, unless `fn_AM` is None.

    Args:
        null_word: Let French words come from no English word, with the chances in `AM['NULL']`.
        model: "model2" or "hmm" follows Model 1 with `max_iter` iterations of that model.
    """
    for name, value, least in (("num_sentences", num_sentences, 1), ("max_iter", max_iter, 0)):
        if not (value >= least and value % 1 == 0):
            raise DragomanError(f"{name} is {value}; give a whole number from {least} up")
    training = textbook(model, int(max_iter), null_word)
    pairs = read_pairs(paired_files(train_dir), int(num_sentences), encoding, threads)
    AM = train_table(*pairs, training, threads)
    export(AM, fn_AM)
    return AM


def textbook(model: Variant, iterations: int, null_word: bool = False) -> Training:
    return Training.textbook(model, iterations, model1_iterations=iterations, null_word=null_word)


def new_trainer(
    english: Corpus, french: Corpus, training: Training, threads: int | None
) -> Trainer:
    skipped = SkippedPairs(training.max_length)
    skipped.add(english, french)
    skipped.report()
    return Trainer(english, french, training, workers=Workers(threads))


def train_table(
    english: Corpus, french: Corpus, training: Training, threads: int | None
) -> WordTable:
    trainer = new_trainer(english, french, training, threads)
    for _ in trainer.iterate():
        pass
    table = trainer.translation_table()
    # The aligner works in single precision; this makes a fifth 0.2, and each row add up to 1.
    exact: Array = table.probability / np.bincount(table.source, table.probability)[table.source]
    AM = table._replace(probability=exact).to_dict()
    if training.null_word:
        nulls = trainer.finish().directions[0].nulls
        AM[NULL] = dict(zip(table.target_vocabulary.words, nulls.tolist()))
    return AM | {START: {START: 1.0}, END: {END: 1.0}}

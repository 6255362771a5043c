"""The optional neural model, and whether it differs from Model 1 by more than chance."""

from collections.abc import Iterator, Sequence

import numpy as np

from dragoman.core.threads import thread_count
from dragoman.core.types import Floats
from dragoman.course.layout import Block, Heading
from dragoman.course.report.material import Material, TestSet, side_by_side
from dragoman.decode.options import Source
from dragoman.neural.recipe import NeuralRecipe
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.neural.training import held_out, usable

NEURAL = "Neural"
_TRIALS = 999


def neural_scores(material: Material, tests: Sequence[TestSet]) -> list[Floats]:
    """Train a model, and give what `TestSet.scores` does for each test."""
    from dragoman.neural.training import train_model

    (english, french), threads = material.pairs, thread_count(material.threads)
    text, dev = held_out(*usable(french, english))
    model, _ = train_model(text, dev, NeuralRecipe(), material.neural_minutes, None, threads)
    decoder = NeuralDecoder(model, "fr")
    return [
        test.scores([best.words for best in decoder.best(list(map(Source, test.french)), threads)])
        for test in tests
    ]


def significance(material: Material, neural: list[Floats], model1: list[Floats]) -> Iterator[Block]:
    """Each list has the sentences' scores on the task, and then on held-out text."""
    task, held = (ours - theirs for ours, theirs in zip(neural, model1))
    yield Heading("The neural model against Model 1")
    yield (
        f"The neural model trains for at most {material.neural_minutes:g} minutes on the same "
        "pairs, less a few that tell it when to stop. It has a beam of its own, and reads no other "
        f"English. The test is paired: in each of {_TRIALS} trials, the two models' scores for a "
        "sentence change places by the toss of a coin. p is the share of trials whose means differ "
        "at least as much as the real ones. Below 0.05, chance is an unlikely cause."
    )
    rows = [
        ("Neural less Model 1", task.mean(axis=0), held.mean(axis=0)),
        ("p", p_values(task), p_values(held)),
    ]
    yield side_by_side("", rows)


def p_values(differences: Floats) -> Floats:
    """A two-sided randomisation test of each column's mean. The real signs count as a trial.

    >>> p_values(np.tile([0.5, 0.0], (30, 1))).tolist()
    [0.001, 1.0]
    """
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_TRIALS, len(differences)))
    as_large = np.abs(signs @ differences) >= np.abs(differences.sum(axis=0)) - 1e-9
    return (as_large.sum(axis=0) + 1) / (_TRIALS + 1)

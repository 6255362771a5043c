"""Accuracy on labelled text, whole and cut short."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.types import Array
from dragoman.langid.identifier import LanguageIdentifier
from dragoman.langid.settings import Method

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LENGTHS = (5, 10, 20, 40, 80, 160)
_CONFIDENCE_BINS = 10

log = logging.getLogger(__name__)


class Accuracy(NamedTuple):
    """Accuracies are means over languages, between 0 and 1."""

    accuracy: float
    calibration_error: float  # the mean gap between confidence and accuracy
    by_length: dict[int, float]  # with each text cut to that many characters
    by_language: dict[str, float]


def evaluate(
    identifier: LanguageIdentifier,
    texts: Mapping[str, Sequence[str]],
    methods: Iterable[str] = Method,
    lengths: Iterable[int] = LENGTHS,
    threads: int | None = None,
) -> dict[str, Accuracy]:
    """Each method's accuracy on the languages that the identifier can name."""
    languages = [name for name in texts if name in identifier.languages and texts[name]]
    if not languages:
        raise DragomanError("the model knows none of these languages; check the labels")
    if skipped := [name for name in texts if name not in identifier.languages]:
        log.warning("Left out, as not among the model's candidates: %s", " ".join(skipped))
    lines = [line for name in languages for line in texts[name]]
    sizes = [len(texts[name]) for name in languages]
    labels = np.repeat(np.arange(len(languages)), sizes)
    truth, longest = np.array(languages)[labels], max(map(len, lines))
    lengths = [length for length in lengths if length < 2 * longest]

    def attempt(method: str, length: int) -> tuple[Array, Array]:
        cut = [line[:length] for line in lines]
        found, confidences = zip(*identifier.detect_all(cut, method, threads=threads))
        return np.array(found) == truth, np.array(confidences)

    def measure(method: str) -> Accuracy:
        right, confidences = attempt(method, longest)
        bins = (confidences * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
        by_language = np.bincount(labels, right) / sizes
        return Accuracy(
            float(by_language.mean()),
            float(abs(np.bincount(bins, confidences - right)).sum() / len(lines)),
            {
                n: float(np.mean(np.bincount(labels, attempt(method, n)[0]) / sizes))
                for n in lengths
            },
            dict(zip(languages, by_language.tolist())),
        )

    return {str(method): measure(method) for method in methods}


def plot(results: Mapping[str, Accuracy]) -> "Figure":
    """Accuracy against length, a line for each method."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log")
    for (method, result), marker in zip(results.items(), "os^Dx"):
        lengths = list(result.by_length)
        percentages = [100 * accuracy for accuracy in result.by_length.values()]
        axes.plot(lengths, percentages, marker=marker, label=method)
        axes.set_xticks(lengths, map(str, lengths))
    axes.minorticks_off()
    axes.set(xlabel="Characters, at most", ylabel="Accuracy (%)", title="Language identification")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure

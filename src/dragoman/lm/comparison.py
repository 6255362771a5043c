"""Comparing smoothers, orders and values of delta on held-out text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from dragoman.core.display import html_table, text_table
from dragoman.core.errors import DragomanError
from dragoman.core.figures import save_figure
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.lm.counts import NgramCounts
from dragoman.lm.model import LanguageModel
from dragoman.lm.perplexity import Perplexity
from dragoman.lm.settings import DELTAS, ORDERS, Smoothing
from dragoman.lm.smoothing import Smoother
from dragoman.lm.splitting import Text
from dragoman.lm.training_text import check_order

_MEASURES = {
    "Perplexity, all words": attrgetter("perplexity"),
    "Without unknown words": attrgetter("perplexity_without_unknown"),
}


class Trial(NamedTuple):
    smoothing: str
    delta: float | None
    order: int
    result: Perplexity

    @property
    def label(self) -> str:
        return self.smoothing if self.delta is None else f"{self.smoothing} {self.delta:g}"


@dataclass(frozen=True)
class Comparison:
    """Prints as tables of perplexity with and without unknown words, a row for each smoother."""

    trials: list[Trial]

    @property
    def best(self) -> Trial:
        """Judged without unknown words: smoothers differ most in what they give to `<unk>`."""
        return min(
            self.trials,
            key=lambda trial: (
                trial.result.impossible_sentences > 0,
                trial.result.perplexity_without_unknown,
            ),
        )

    def __str__(self) -> str:
        lines = [self._table(title, measure) + "\n" for title, measure in _MEASURES.items()]
        text = self.best.result
        lines.append(f"{text.tokens} tokens with </s>, of which {text.unknown_words} are unknown.")
        if any(trial.result.impossible_sentences for trial in self.trials):
            lines.append(f"inf (N): N of the {text.sentences} sentences have probability zero.")
        if text.perplexity < math.inf:
            lines.append(f"Best on known words: {self.best.label} at order {self.best.order}.")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        tables = (self._cells(title, measure) for title, measure in _MEASURES.items())
        return "".join(html_table(header, rows) for header, *rows in tables)

    def save_image(self, path: StrPath) -> None:
        """Draw perplexity against order, as PNG, SVG or PDF."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import LogLocator, NullFormatter

        figure = Figure(figsize=(11, 4.5), layout="constrained")
        panels = figure.subplots(1, len(_MEASURES), sharey=True)
        for axes, (title, measure) in zip(panels, _MEASURES.items()):
            orders = [trial.order for trial in self._rows()[0]]
            for row in self._rows():
                values = [measure(trial.result) for trial in row]
                label = row[0].label + " (infinite if not drawn)" * (math.inf in values)
                style = "o-" if row[0].delta is None else "s--"
                axes.plot(orders, values, style, markersize=4, label=label)
            axes.set(title=title, xlabel="Order", xticks=orders)
            axes.grid(alpha=0.3)
        panels[0].set_ylabel("Perplexity on held-out text (lower is better)")
        if self.best.result.perplexity < math.inf:
            panels[0].set_yscale("log")
            panels[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panels[0].yaxis.set_major_formatter("{x:,g}")
            panels[0].yaxis.set_minor_formatter(NullFormatter())
        figure.legend(handles=panels[0].get_lines(), loc="outside right upper", frameon=False)
        save_figure(figure, path)

    def _cells(self, title: str, measure: Callable[[Perplexity], float]) -> list[list[str]]:
        def cell(result: Perplexity) -> str:
            is_finite = measure(result) < math.inf
            return f"{measure(result):.2f}" if is_finite else f"inf ({result.impossible_sentences})"

        rows = [[title, *(f"order {trial.order}" for trial in self._rows()[0])]]
        rows += [[row[0].label, *(cell(trial.result) for trial in row)] for row in self._rows()]
        return rows

    def _table(self, title: str, measure: Callable[[Perplexity], float]) -> str:
        return text_table(self._cells(title, measure))

    def _rows(self) -> list[list[Trial]]:
        rows: dict[tuple[str, float | None], list[Trial]] = {}
        for trial in self.trials:
            rows.setdefault((trial.smoothing, trial.delta), []).append(trial)
        return list(rows.values())


def compare_smoothers(
    text: Text,
    held_out: Text,
    *,
    orders: Sequence[int] = ORDERS,
    smoothers: Sequence[str] = tuple(Smoothing),
    deltas: Sequence[float] = DELTAS,
    encoding: str = "utf-8",
    threads: int | None = None,
    **counting: Any,
) -> Comparison:
    """Count `text` once, with the further keywords of `NgramCounts.from_text`, and try each."""
    settings = [
        Smoother(smoothing, delta)
        for smoothing in dict.fromkeys(smoothers)
        for delta in (dict.fromkeys(deltas) if smoothing == Smoothing.ADD_DELTA else [None])
    ]
    orders = sorted(set(orders))
    if not (settings and orders):
        raise DragomanError("there is nothing to compare; give an order and a smoother")
    check_order(orders[0])
    counts = NgramCounts.from_text(text, orders[-1], encoding=encoding, threads=threads, **counting)
    corpus = counts.splitter.read(held_out, encoding, threads)
    trials = []
    with stage("Comparing", len(settings) * len(orders)) as done:
        for each in settings:
            for order in orders:
                model = LanguageModel.from_counts(
                    counts.up_to(order),
                    each.smoothing,
                    delta=each.delta,
                    warn=order == orders[-1],
                    threads=threads,
                )
                result = model.perplexity(corpus, threads=threads)
                trials.append(Trial(str(each.smoothing), each.delta, order, result))
                done(1)
    return Comparison(trials)

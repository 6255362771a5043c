"""Paragraphs, tables and plots, as plain text and as one page that needs no other file."""

import base64
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle
from typing import NamedTuple

from dragoman.core.display import text_table

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #c9d1db }
p { max-width: 46rem }
nav a { margin-right: 1rem; color: #1f5fa8 }
img { max-width: 100% }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.2rem 0.55rem; text-align: right; vertical-align: top }
th { border-bottom: 2px solid #c9d1db; vertical-align: bottom }
tbody tr:nth-child(even) { background: #f2f5f8 }
.label { text-align: left }
"""


@dataclass(frozen=True)
class Table:
    """
    >>> print(Table(["word", "n"], [["a", "10"]]))
    word   n
    a     10
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns hold words, and not numbers

    def __str__(self) -> str:
        return text_table([self.header, *self.rows], self.labels)

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            kinds = [' class="label"'] * self.labels + [""] * len(row)
            cells = (f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(kinds, row))
            return f"<tr>{''.join(cells)}</tr>\n"

        head, body = line("th", self.header), "".join(line("td", row) for row in self.rows)
        return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


@dataclass(frozen=True)
class Plot:
    """Lines over `x`, or groups of bars if `x` holds names."""

    x_label: str
    y_label: str
    x: Sequence[float] | Sequence[str]
    series: Mapping[str, Sequence[float]]
    logarithmic: bool = False  # the x axis

    def html(self) -> str:
        import matplotlib
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 3.4), layout="constrained")
        axes = figure.subplots(subplot_kw={"xscale": "log" if self.logarithmic else "linear"})
        if isinstance(self.x[0], str):
            width, places = 0.8 / len(self.series), range(len(self.x))
            for number, (name, values) in enumerate(self.series.items()):
                shift = (number + 0.5) * width - 0.4
                axes.bar([place + shift for place in places], values, width, label=name)
            axes.set_xticks(places, list(map(str, self.x)))
        else:
            level_styles = cycle(["--", ":"])  # so that one level line does not hide another
            for name, values in self.series.items():
                is_level = len(set(values)) == 1 < len(values)
                axes.plot(self.x, values, next(level_styles) if is_level else "o-", label=name)
            axes.xaxis.set_major_formatter("{x:,g}")
        axes.set(xlabel=self.x_label, ylabel=self.y_label, axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        figure.legend(loc="outside right upper", frameon=False)
        image = io.BytesIO()
        with matplotlib.rc_context({"svg.hashsalt": "dragoman"}):
            figure.savefig(image, format="svg", metadata={"Date": None})
        data = base64.b64encode(image.getvalue()).decode()
        description = escape(f"Plot of {self.y_label}, by {self.x_label}")
        return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


class Heading(NamedTuple):
    text: str


Block = str | Heading | Table | Plot


class Section(NamedTuple):
    title: str
    blocks: list[Block]


def as_text(sections: Iterable[Section]) -> str:
    """Plots are left out: each repeats a table."""
    parts = []
    for title, blocks in sections:
        parts.append(f"{title}\n{'=' * len(title)}")
        for block in blocks:
            if isinstance(block, str):
                parts.append(textwrap.fill(block, 100, break_on_hyphens=False))
            elif isinstance(block, Heading):
                parts.append(f"{block.text}\n{'-' * len(block.text)}")
            elif isinstance(block, Table):
                parts.append(str(block))
    return "\n\n".join(parts)


def as_page(title: str, sections: Sequence[Section]) -> str:
    links = (f'<a href="#s{n}">{escape(each.title)}</a>' for n, each in enumerate(sections))
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>",
        f"<body><h1>{escape(title)}</h1><nav>{' '.join(links)}</nav>",
    ]
    for number, section in enumerate(sections):
        parts.append(f'<h2 id="s{number}">{escape(section.title)}</h2>')
        for block in section.blocks:
            if isinstance(block, str):
                parts.append(f"<p>{escape(block)}</p>")
            elif isinstance(block, Heading):
                parts.append(f"<h3>{escape(block.text)}</h3>")
            else:
                parts.append(block.html())
    return "\n".join([*parts, "</body></html>"])

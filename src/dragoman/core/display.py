"""Tables for terminals and for notebooks, in which users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

# Without these classes, Jupyter sets whatever lies between two dollar signs as a formula.
NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'


def html_table(header: Iterable[str], rows: Iterable[Iterable[str]], caption: str = "") -> str:
    """A table of plain text."""

    def row(tag: str, cells: Iterable[str]) -> str:
        return "".join(f'<{tag} style="text-align:start">{escape(cell)}</{tag}>' for cell in cells)

    lines = [row("th", header), *(row("td", cells) for cells in rows)]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table {NO_MATH}><caption>{escape(caption)}</caption>{body}</table>"


def text_table(rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are set to the left, and the numbers after them to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    pads = [str.ljust] * labels + [str.rjust] * len(widths)
    return "\n".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)).rstrip()
        for row in rows
    )

"""HTML for notebooks, in which users' text stays text."""

from collections.abc import Iterable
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

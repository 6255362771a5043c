"""One pair's alignment as a matrix."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from dragoman.align.alignments import Link
from dragoman.core.display import NO_MATH
from dragoman.core.errors import DragomanError
from dragoman.core.figures import save_figure
from dragoman.core.paths import StrPath

_LONGEST_IMAGE_SIDE = 250
_INCHES_PER_WORD = 0.25


@dataclass(frozen=True)
class AlignedPair:
    """Prints as a matrix, and shows as one in a notebook."""

    source: Sequence[str]
    target: Sequence[str]
    links: Sequence[Link]
    confidences: Sequence[float] | None = None  # one for each link
    score: float | None = None

    def __str__(self) -> str:
        return draw_text(self.source, self.target, self.links)

    def _repr_html_(self) -> str:
        shades = self._shades()
        plain = "padding:2px;font-weight:normal"
        upright = f"{plain};writing-mode:vertical-rl;text-align:end"
        heads = "".join(f'<th style="{upright}">{html.escape(word)}</th>' for word in self.target)
        rows = [f"<tr><th></th>{heads}</tr>"]
        for i, word in enumerate(self.source):
            cells = "".join(
                '<td style="padding:0;min-width:1.5em;border:1px solid #8886;'
                f'background:rgb(31 119 180/{shades.get((i, j), 0):.2f})"></td>'
                for j in range(len(self.target))
            )
            rows.append(
                f'<tr><th style="{plain};text-align:end">{html.escape(word)}</th>{cells}</tr>'
            )
        return f'<table {NO_MATH} style="border-collapse:collapse">{"".join(rows)}</table>'

    def save_image(self, path: StrPath) -> None:
        """Draw the matrix as PNG, SVG or PDF, by the path's ending. Surer links are darker."""
        from matplotlib.figure import Figure

        height, width = len(self.source), len(self.target)
        if min(height, width) == 0 or max(height, width) > _LONGEST_IMAGE_SIDE:
            raise DragomanError(
                f"cannot draw a pair of {height} and {width} words; "
                f"choose one with 1 to {_LONGEST_IMAGE_SIDE} on each side"
            )
        shades = self._shades()
        matrix = [[shades.get((i, j), 0) for j in range(width)] for i in range(height)]
        figure = Figure((width * _INCHES_PER_WORD, height * _INCHES_PER_WORD))
        axes = figure.add_axes((0, 0, 1, 1))
        axes.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1, edgecolors="0.8", linewidth=0.5)
        axes.invert_yaxis()
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.set_xticks([j + 0.5 for j in range(width)], self.target, rotation=90, parse_math=False)
        axes.set_yticks([i + 0.5 for i in range(height)], self.source, parse_math=False)
        save_figure(figure, path)

    def _shades(self) -> dict[Link, float]:
        return dict(zip(self.links, self.confidences or [1] * len(self.links)))


def draw_text(source: Sequence[str], target: Sequence[str], links: Iterable[Link]) -> str:
    """A row for each source word and a column for each target word.

    >>> print(draw_text(["maison", "bleue"], ["blue", "house"], [(0, 1), (1, 0)]))
           ┌ blue
           │ ┌ house
    maison · ■
     bleue ■ ·
    """
    linked = set(links)
    margin = max(map(cell_len, source), default=0)
    lines = [f"{' ' * margin} {'│ ' * j}┌ {word}" for j, word in enumerate(target)]
    for i, word in enumerate(source):
        marks = ("■" if (i, j) in linked else "·" for j in range(len(target)))
        lines.append(" ".join([" " * (margin - cell_len(word)) + word, *marks]))
    return "\n".join(lines)

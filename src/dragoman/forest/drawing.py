"""A picture of a small forest."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Floats, Longs
from dragoman.forest.arrays import ForestArrays
from dragoman.text.tokenizer import bare
from dragoman.text.vocabulary import Vocabulary

MAX_EDGES = 150
_INCHES_PER_COLUMN, _INCHES_PER_ROW = 1.1, 0.6


def draw_forest(forest: ForestArrays, vocabulary: Vocabulary, posteriors: Floats) -> Figure:
    """Nodes are dots, with the goal on the right. An edge is a box, darker if it is likelier."""
    if len(posteriors) > MAX_EDGES:
        raise DragomanError(
            f"cannot draw {len(posteriors):,} edges; prune the forest to {MAX_EDGES} or fewer"
        )
    heads = row_of_each_value(forest.first_edge.astype(np.int64))
    tails = np.split(forest.tails, forest.first_tail[1:-1])
    depths = np.zeros(len(forest.first_edge) - 1, np.int64)
    for head, below in zip(heads, tails):
        depths[head] = max(depths[head], depths[below].max(initial=-1) + 1)
    dots, boxes = _places(2 * depths + 1), _places(2 * depths[heads])
    columns, rows = dots[:, 0].max() + 1, np.ptp(boxes[:, 1]) + 1
    figure = Figure(figsize=(_INCHES_PER_COLUMN * columns, _INCHES_PER_ROW * rows + 0.5))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.7, columns - 0.7), ylim=(-rows / 2, rows / 2))
    axes.set_axis_off()
    axes.scatter(*dots.T, color="black", zorder=2)
    for edge, symbols in enumerate(np.split(forest.symbols, forest.first_symbol[1:-1])):
        if len(tails[edge]) == 1 and symbols[0] < 0:  # as in a lattice: the line says it
            symbols = symbols[1:]
        words = (bare(vocabulary.words[each]) if each >= 0 else f"[{-each}]" for each in symbols)
        label = " ".join(words)
        _draw_edge(axes, boxes[edge], dots[[*tails[edge], heads[edge]]], label, posteriors[edge])
    return figure


def _places(columns: Longs) -> Floats:
    """(items, 2) the items of a column one above another, around the middle."""
    places = np.column_stack([columns, np.zeros(len(columns))])
    for column in np.unique(columns):
        members = np.flatnonzero(columns == column)
        places[members, 1] = (len(members) - 1) / 2 - np.arange(len(members))
    return places


def _draw_edge(axes: Axes, box: Floats, nodes: Floats, label: str, posterior: float) -> None:
    shade = min(posterior, 1.0)
    colour = (0.12, 0.47, 0.71, 0.25 + 0.75 * shade)
    for node in nodes:
        axes.plot(*zip(box, node), color=colour, linewidth=0.7 + 2.5 * shade, zorder=1)
    frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
    text = f"{label}\n{posterior:.2f}".lstrip()
    axes.text(box[0], box[1], text, ha="center", va="center", size=8, bbox=frame, parse_math=False)

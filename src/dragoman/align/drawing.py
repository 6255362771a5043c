"""One pair's alignment as a matrix."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from dragoman.align.alignments import Link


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

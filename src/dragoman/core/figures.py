"""Saving a Matplotlib figure: atomically, and with the same bytes every time."""

from pathlib import Path
from typing import TYPE_CHECKING

from dragoman.core.errors import DragomanError
from dragoman.core.output import atomic_file
from dragoman.core.paths import StrPath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNDATED = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image_format(path: StrPath) -> str:
    """The format that a name asks for. Call it early, to refuse a bad name before the work."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _UNDATED:
        raise DragomanError("unknown kind of image; end its name in .png, .svg or .pdf", path)
    return kind


def save_figure(figure: "Figure", path: StrPath) -> None:
    import matplotlib

    kind = image_format(path)
    with atomic_file(path) as file, matplotlib.rc_context({"svg.hashsalt": "dragoman"}):
        figure.savefig(file, format=kind, dpi=150, bbox_inches="tight", metadata=_UNDATED[kind])

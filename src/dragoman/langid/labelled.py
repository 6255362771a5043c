"""Labelled text: a folder with a file for each language."""

from pathlib import Path

from dragoman.core.errors import DragomanError, unreadable
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath
from dragoman.formats.language_codes import primary_code


def read_labelled(folder: StrPath, encoding: str = "utf-8") -> dict[str, list[str]]:
    """The lines, without blank ones, of each CODE.txt or CODE.txt.gz. `zh-CN` counts as `zh`."""
    try:
        paths = sorted(Path(folder).iterdir())
    except OSError as error:
        raise unreadable(error, folder, "give a folder with files such as fr.txt") from None
    texts: dict[str, list[str]] = {}
    for path in paths:
        if path.name.lower().endswith((".txt", ".txt.gz")) and not path.name.startswith("."):
            lines = texts.setdefault(primary_code(path.name.partition(".")[0]), [])
            lines += filter(str.strip, read_lines(path, encoding))
    if not any(texts.values()):
        raise DragomanError("no labelled text; name each file for its language, as fr.txt", folder)
    return texts

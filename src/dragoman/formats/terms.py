"""A list of terms: source phrases and the translations that they must get."""

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.types import StrPath
from dragoman.formats.pair_files import read_pair_file


def read_terms(
    path: StrPath, languages: tuple[str, str], encoding: str = "utf-8"
) -> dict[str, str]:
    """From TSV or `a ||| b` lines. A phrase that is listed twice keeps its first translation."""
    sources, targets, _ = read_pair_file(path, list(read_lines(path, encoding)), languages)
    terms: dict[str, str] = {}
    for line, (source, target) in enumerate(zip(sources, targets), 1):
        if bool(source.strip()) != bool(target.strip()):
            raise DragomanError("one side is empty; give a phrase and its translation", path, line)
        if source.strip():
            terms.setdefault(source, target)
    return terms

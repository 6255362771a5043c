"""Lists of phrases and their translations: terms, dictionaries and small memories."""

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath
from dragoman.formats.pair_files import read_pair_batches


def read_pair_list(
    path: StrPath, languages: tuple[str, str], encoding: str = "utf-8"
) -> list[tuple[str, str]]:
    """A pair for each line. That of a blank line or a header is empty."""
    batches = read_pair_batches(path, read_lines(path, encoding), languages)
    return [pair for batch in batches for pair in zip(batch.sources, batch.targets)]


def read_terms(
    path: StrPath, languages: tuple[str, str], encoding: str = "utf-8"
) -> dict[str, str]:
    """From TSV or `a ||| b` lines. A phrase that is listed twice keeps its first translation."""
    terms: dict[str, str] = {}
    for line, (source, target) in enumerate(read_pair_list(path, languages, encoding), 1):
        if bool(source.strip()) != bool(target.strip()):
            raise DragomanError("one side is empty; give a phrase and its translation", path, line)
        if source.strip():
            terms.setdefault(source, target)
    return terms

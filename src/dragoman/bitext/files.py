"""Reading documents, and writing pairs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.output import write_lines
from dragoman.core.paths import StrPath
from dragoman.search.reading import files_under


def read_sentences(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """The lines of a file, or of every file under a folder."""
    files = files_under(path).values() if Path(path).is_dir() else [path]
    lines = [line for file in files for line in read_lines(file, encoding)]
    if not any(map(str.strip, lines)):
        raise DragomanError("there is no text; give one sentence on each line", path)
    return lines


def read_translated(
    source: StrPath, target: StrPath, encoding: str = "utf-8"
) -> list[tuple[list[str], list[str]]]:
    """The lines of two files, or of those in two folders whose names agree but for the ending."""
    if Path(source).resolve() == Path(target).resolve():
        raise DragomanError("both sides are the same; give each language its own", source)
    if not (Path(source).is_dir() and Path(target).is_dir()):
        return [(read_sentences(source, encoding), read_sentences(target, encoding))]
    sources, targets = files_under(source), files_under(target)
    if sources.keys().isdisjoint(targets):
        sources, targets = _without_endings(sources), _without_endings(targets)
    if lone := sorted(sources.keys() ^ targets.keys()):
        raise DragomanError(
            "this has no counterpart in the other folder; give the two files one name, or move it",
            (sources | targets)[lone[0]],
        )
    return [
        (list(read_lines(sources[name], encoding)), list(read_lines(targets[name], encoding)))
        for name in sources
    ]


def _without_endings(files: dict[str, Path]) -> dict[str, Path]:
    """`a.fr.txt` and `a.fr` are `a`, unless that would make two names one."""
    shorter = {
        name.removesuffix(".gz").removesuffix(".txt").rsplit(".", 1)[0]: file
        for name, file in files.items()
    }
    return shorter if len(shorter) == len(files) else files


def as_row(cells: Iterable[str]) -> str:
    return "\t".join([cell.replace("\t", " ").replace("\n", " ").strip() for cell in cells])


def write_pairs(
    path: StrPath,
    rows: Sequence[Sequence[str]],
    languages: tuple[str | None, str | None] = (None, None),
) -> None:
    """Rows that start with a source and a target: as TSV, or as TMX if the name says so."""
    if not str(path).lower().removesuffix(".gz").endswith(".tmx"):
        write_lines(path, map(as_row, rows))
        return
    from dragoman.bitext.languages import languages_of
    from dragoman.formats.bilingual.tmx_writing import write_tmx
    from dragoman.formats.bilingual.units import Unit

    sides = [row[0] for row in rows], [row[1] for row in rows]
    units = (Unit(source.strip(), target.strip()) for source, target in zip(*sides))
    write_tmx(path, units, languages_of(sides, languages))

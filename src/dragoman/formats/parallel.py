"""Reading parallel text: line-aligned files, folders of them, TSV, `a ||| b`, TMX, XLIFF and PO."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from dragoman.core.errors import DragomanError, unreadable
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath
from dragoman.formats.aligned import unequal_lengths
from dragoman.formats.bilingual.files import kind_of, open_bilingual
from dragoman.formats.language_codes import primary_code
from dragoman.formats.pair_files import read_pair_batches
from dragoman.formats.pairs import separator_of
from dragoman.formats.parallel_text import PAIRS_PER_BATCH, Batch, ParallelText, batches_of
from dragoman.formats.tags import without_tags

Pairs: TypeAlias = StrPath | Iterable[StrPath] | Iterable[Sequence[str]]

_NAMES_SHOWN = 3
_AS_TWO_FILES = ", or give the sides as two files"

log = logging.getLogger(__name__)


def parallel_text(
    pairs: Pairs, languages: tuple[str, str], encoding: str = "utf-8", skip_bad_lines: bool = False
) -> ParallelText:
    """All of `parallel_batches`, in memory."""
    return ParallelText(parallel_batches(pairs, languages, encoding, skip_bad_lines))


def parallel_batches(
    pairs: Pairs, languages: tuple[str, str], encoding: str = "utf-8", skip_bad_lines: bool = False
) -> Iterator[Batch]:
    """From a path, several paths, or (source, target) pairs of strings, which are read once."""
    items: Iterator[Any] = iter([pairs] if isinstance(pairs, str | PathLike) else pairs)
    first = list(islice(items, 1))
    if first and isinstance(first[0], str | PathLike):
        return _read_paths([*first, *items], languages, encoding, skip_bad_lines)
    return batches_of(chain(first, items))


def read_sides(source: StrPath, target: StrPath, encoding: str) -> Iterator[Batch]:
    return _side_by_side(
        (source, target), read_lines(source, encoding), read_lines(target, encoding)
    )


def _read_paths(
    paths: Sequence[StrPath], languages: tuple[str, str], encoding: str, skip_bad_lines: bool
) -> Iterator[Batch]:
    """Read the folders, then the translation memories, then the other files.

    Files whose names differ only in a language code are the sides of one text. So are exactly two
    other files, source first, unless both begin with whole pairs.
    """
    files = [path for path in paths if not Path(path).is_dir()]
    memories = list(filter(_holds_units, files))
    for folder in map(Path, paths):
        if folder.is_dir():
            paired, inside = _texts_in_folder(folder, languages)
            memories += inside
            for sides in paired:
                yield from read_sides(*sides, encoding)
    for path in memories:
        units = open_bilingual(path, languages).units
        pairs = ((without_tags(unit.source), without_tags(unit.target)) for unit in units)
        yield from (batch._replace(path=path, unit="unit") for batch in batches_of(pairs))
    paired, others = _pair_by_name([path for path in files if not _holds_units(path)], languages)
    for sides in paired:
        yield from read_sides(*sides, encoding)
    contents: list[Iterator[str]] = [read_lines(path, encoding) for path in others]
    if len(others) == 2:
        heads = [list(islice(lines, PAIRS_PER_BATCH)) for lines in contents]
        contents = list(map(chain, heads, contents))
        if not all(map(_holds_pairs, others, heads)):
            yield from _side_by_side(others, *contents)
            return
    for path, lines in zip(others, contents):
        yield from read_pair_batches(path, lines, languages, skip_bad_lines, _AS_TWO_FILES)


def _side_by_side(paths: Sequence[StrPath], *sides: Iterator[str]) -> Iterator[Batch]:
    """Blank lines at the end of the longer side do not count."""
    for first in count(0, PAIRS_PER_BATCH):
        lines = [list(islice(side, PAIRS_PER_BATCH)) for side in sides]
        pairs = min(map(len, lines))
        if pairs < PAIRS_PER_BATCH:
            rests = (chain(some[pairs:], side) for some, side in zip(lines, sides))
            totals = [first + pairs + _filled_length(rest) for rest in rests]
            if totals[0] != totals[1]:
                raise unequal_lengths(paths[0], totals[0], paths[1], totals[1])
        yield Batch(lines[0][:pairs], lines[1][:pairs], {}, paths[0], first)
        if pairs < PAIRS_PER_BATCH:
            return


def _filled_length(lines: Iterable[str]) -> int:
    return max((number for number, line in enumerate(lines, 1) if line.strip()), default=0)


def _holds_units(path: StrPath) -> bool:
    return kind_of(path) in ("tmx", "xliff", "po")


def _holds_pairs(path: StrPath, lines: list[str]) -> bool:
    is_tsv = ".tsv" in map(str.lower, Path(path).suffixes)
    return is_tsv or all(separator_of(line.strip()) for line in lines if line.strip())


def _texts_in_folder(
    folder: Path, languages: tuple[str, str]
) -> tuple[list[tuple[StrPath, StrPath]], list[Path]]:
    """The paired files, and the translation memories."""
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise unreadable(error, folder) from None
    memories = list(filter(_holds_units, files))
    paired, others = _pair_by_name([path for path in files if not _holds_units(path)], languages)
    if not (paired or memories):
        raise DragomanError(
            f"no paired files; name them NAME.{languages[0]} and NAME.{languages[1]}, "
            "or give the files themselves",
            folder,
        )
    if others:
        names = ", ".join(Path(path).name for path in others[:_NAMES_SHOWN])
        more = f" and {len(others) - _NAMES_SHOWN:,} more" if len(others) > _NAMES_SHOWN else ""
        log.warning("Skipped in %s, as not one of a pair of files: %s%s", folder, names, more)
    return paired, memories


def _pair_by_name(
    files: Sequence[StrPath], languages: tuple[str, str]
) -> tuple[list[tuple[StrPath, StrPath]], list[StrPath]]:
    """The (source, target) files that share a stem, and the files left over."""
    side_of = _sides_by_suffix(languages)
    by_stem: dict[tuple[Path, str], dict[int, StrPath]] = {}
    for path in files:
        name = Path(path).name.lower().removesuffix(".gz").removesuffix(".txt")
        stem, _, suffix = name.rpartition(".")
        if suffix in side_of:
            by_stem.setdefault((Path(path).parent, stem), {}).setdefault(side_of[suffix], path)
    paired = [(sides[0], sides[1]) for sides in by_stem.values() if len(sides) == 2]
    used = {path for sides in paired for path in sides}
    return paired, [path for path in files if path not in used]


def _sides_by_suffix(languages: tuple[str, str]) -> dict[str, int]:
    """`.e` is English, or else the target; `.f` is the other side."""
    codes = [primary_code(language) for language in languages]
    english = 0 if codes[0] == "en" != codes[1] else 1
    sides = {"e": english, "f": 1 - english}
    if codes[0] != codes[1]:
        sides |= {code: side for side, code in enumerate(codes)}
    return sides | {language.lower(): side for side, language in enumerate(languages)}

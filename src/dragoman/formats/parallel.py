"""Reading parallel text: line-aligned files, folders of them, TSV, `a ||| b`, TMX, XLIFF and PO."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.types import StrPath
from dragoman.formats.bilingual.files import kind_of, open_bilingual
from dragoman.formats.language_codes import primary_code
from dragoman.formats.pair_files import read_pair_file
from dragoman.formats.pairs import separator_of
from dragoman.formats.tags import without_tags

Pairs: TypeAlias = StrPath | Iterable[StrPath] | Iterable[Sequence[str]]

_NAMES_SHOWN = 3

log = logging.getLogger(__name__)


class _Origin(NamedTuple):
    first_pair: int
    path: StrPath


@dataclass
class ParallelText:
    """Raw pairs, and where each came from. Every line of a file is a pair, if only an empty one."""

    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    unusable: dict[int, str] = field(default_factory=dict)  # why some pairs were left empty
    _origins: list[_Origin] = field(default_factory=list)

    @classmethod
    def from_pairs(cls, pairs: Iterable[Sequence[str]]) -> "ParallelText":
        text = cls()
        for number, pair in enumerate(pairs, 1):
            if isinstance(pair, str) or len(pair) != 2 or not all(isinstance(s, str) for s in pair):
                raise TypeError(f"pair {number} is not two strings, a source and a target")
            text.sources.append(pair[0])
            text.targets.append(pair[1])
        return text

    def add(self, path: StrPath, sources: list[str], targets: list[str]) -> None:
        self._origins.append(_Origin(len(self.sources), path))
        self.sources += sources
        self.targets += targets

    def place(self, pair: int) -> str:
        """Where a pair is, in words."""
        if not self._origins:
            return f"pair {pair + 1}"
        index = bisect_right(self._origins, pair, key=lambda origin: origin.first_pair) - 1
        first_pair, path = self._origins[index]
        return f"{path}, {'unit' if _holds_units(path) else 'line'} {pair - first_pair + 1}"


def parallel_text(
    pairs: Pairs, languages: tuple[str, str], encoding: str = "utf-8", skip_bad_lines: bool = False
) -> ParallelText:
    """From a path, several paths, or (source, target) pairs of strings, which are read once."""
    items: Iterator[Any] = iter([pairs] if isinstance(pairs, str | PathLike) else pairs)
    first = list(islice(items, 1))
    if first and isinstance(first[0], str | PathLike):
        return read_parallel([*first, *items], languages, encoding, skip_bad_lines)
    return ParallelText.from_pairs(chain(first, items))


def read_parallel(
    paths: Sequence[StrPath],
    languages: tuple[str, str],
    encoding: str = "utf-8",
    skip_bad_lines: bool = False,
) -> ParallelText:
    """Read folders and files, in the order given.

    Files whose names differ only in a language code are the sides of one text. So are exactly two
    other files, source first, unless both hold whole pairs.
    """
    text = ParallelText()
    files = [path for path in paths if not Path(path).is_dir()]
    memories = list(filter(_holds_units, files))
    for folder in map(Path, paths):
        if folder.is_dir():
            paired, inside = _texts_in_folder(folder, languages)
            memories += inside
            for sides in paired:
                text.add(sides[0], *read_sides(*sides, encoding))
    for path in memories:
        units = list(open_bilingual(path, languages).units)
        sources = [without_tags(unit.source) for unit in units]
        text.add(path, sources, [without_tags(unit.target) for unit in units])
    paired, others = _pair_by_name([path for path in files if not _holds_units(path)], languages)
    for sides in paired:
        text.add(sides[0], *read_sides(*sides, encoding))
    contents = [(path, list(read_lines(path, encoding))) for path in others]
    if len(contents) == 2 and not all(_holds_pairs(*content) for content in contents):
        text.add(others[0], *_same_length(*contents))
        return text
    for path, lines in contents:
        sources, targets, unusable = read_pair_file(path, lines, languages, skip_bad_lines)
        text.unusable |= {len(text.sources) + line: why for line, why in unusable.items()}
        text.add(path, sources, targets)
    return text


def read_sides(source: StrPath, target: StrPath, encoding: str) -> tuple[list[str], list[str]]:
    return _same_length(*((path, list(read_lines(path, encoding))) for path in (source, target)))


def _same_length(*sides: tuple[StrPath, list[str]]) -> tuple[list[str], list[str]]:
    (source_path, sources), (target_path, targets) = sides
    for lines, other in ((sources, targets), (targets, sources)):
        while len(lines) > len(other) and not lines[-1].strip():
            lines.pop()
    if len(sources) != len(targets):
        raise DragomanError(
            f"{source_path} has {len(sources):,} lines but {target_path} has {len(targets):,}; "
            "line N of one must translate line N of the other"
        )
    return sources, targets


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
        raise DragomanError(f"cannot read: {error.strerror}; check the path", folder) from None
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

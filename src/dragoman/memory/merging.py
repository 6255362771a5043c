"""Merging, converting and reversing memory files as they are read."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import chain
from typing import Any

from dragoman.core.errors import DragomanError
from dragoman.core.output import write_lines
from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.files import kind_of, open_bilingual
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import POSITION, Languages, Unit

_BREAKS_AS_SPACES = str.maketrans("\t\r\n", "   ")

log = logging.getLogger(__name__)


def merge_files(
    paths: Sequence[StrPath],
    output: StrPath,
    languages: Languages = ("", ""),
    *,
    reverse: bool = False,
    keep_duplicates: bool = False,
    tsv: bool = False,
    **options: Any,
) -> None:
    """Write TMX 1.4, or TSV if asked or if the output's name says so.

    Only a digest of each distinct pair is kept in memory. `options` are those of `open_bilingual`.
    """
    if kind_of(output) in ("xliff", "po") or str(output).lower().endswith(".zip"):
        raise DragomanError("memories are written as TMX or TSV; name it .tmx or .tsv", output)
    first = open_bilingual(paths[0], languages, **options)
    others = (open_bilingual(path, first.languages, **options).units for path in paths[1:])
    units: Iterable[Unit] = chain(first.units, chain.from_iterable(others))
    languages = first.languages
    if reverse:
        units = _noting_rivals(unit.reversed() for unit in units if unit.target)
        languages = languages[1], languages[0]
    if not keep_duplicates:
        units = _distinct(units)
    if tsv or kind_of(output) == "tsv":
        sides = ([side.translate(_BREAKS_AS_SPACES) for side in unit[:2]] for unit in units)
        write_lines(output, map("\t".join, sides))
    elif all(languages):
        log.info("Wrote %d units from %s to %s", write_tmx(output, units, languages), *languages)
    else:
        raise DragomanError("it does not name both languages; give --source and --target", paths[0])


def _distinct(units: Iterable[Unit]) -> Iterator[Unit]:
    """The first of each pair. One with another note, or tied to another place, is no duplicate."""
    seen, count = set(), 0
    for unit in units:
        count += 1
        place = (value for name, value in unit.properties if name in POSITION)
        digest = _digest(unit.source, unit.target, unit.note, *place)
        if digest not in seen:
            seen.add(digest)
            yield unit
    if count > len(seen):
        log.info("Removed %d duplicates", count - len(seen))


def _noting_rivals(units: Iterable[Unit]) -> Iterator[Unit]:
    target_of: dict[bytes, bytes] = {}
    rivals: dict[str, None] = {}
    for unit in units:
        target = _digest(unit.target)
        if target_of.setdefault(_digest(unit.source), target) != target:
            rivals[unit.source] = None
        yield unit
    if rivals:
        log.warning(
            "Sources that now have several translations: %d, such as %r",
            len(rivals),
            next(iter(rivals)),
        )


def _digest(*texts: str) -> bytes:
    return blake2b("\0".join(texts).encode(), digest_size=15).digest()

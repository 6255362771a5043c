"""Files with a pair on each line, as programs write them and as spreadsheets save them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.language_codes import primary_code
from dragoman.formats.pairs import TAB, separator_of, split_pair
from dragoman.formats.parallel_text import PAIRS_PER_BATCH, Batch

_HEADER_WITHIN = 10  # lines that are not blank
_SIDE_NAMES = (("source", "src"), ("target", "tgt", "trg", "translation"))
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


class _Layout(NamedTuple):
    separator: str
    columns: tuple[int, int, int] | None  # the source's, the target's, and how many there are


def read_pair_batches(
    path: StrPath,
    lines: Iterator[str],
    languages: tuple[str, str],
    skip_bad_lines: bool = False,
    other_remedy: str = "",
) -> Iterator[Batch]:
    """The first lines that are not blank settle the separator and the columns.

    `other_remedy` ends the message about a bad line.
    """

    def refusal(problem: DragomanError, number: int) -> DragomanError:
        return DragomanError(problem.message + other_remedy, path, first + number + 1)

    layout, first = None, 0
    quoted: list[bool | None] = [None, None]
    while some := list(islice(lines, PAIRS_PER_BATCH)):
        filled = [number for number, line in enumerate(some) if line.strip()]
        unusable: dict[int, str] = {}
        if filled and layout is None:
            try:
                layout, titles = _layout([some[n] for n in filled], languages)
            except DragomanError as error:
                raise refusal(error, filled[0]) from None
            unusable = dict.fromkeys(filled[:titles], "a title or header")
        sides = [[""] * len(some), [""] * len(some)]
        for number in filled[len(unusable) :]:
            try:
                assert layout is not None
                sides[0][number], sides[1][number] = _split(some[number], *layout)
            except DragomanError as error:
                if not skip_bad_lines:
                    raise refusal(error, number) from None
                unusable[number] = "not two sides with one separator"
        if layout and layout.separator == TAB:
            quoted = [
                _are_quoted(cells) if known is None else known
                for known, cells in zip(quoted, sides)
            ]
            sides = [
                list(map(_unquoted, cells)) if known else cells
                for known, cells in zip(quoted, sides)
            ]
        yield Batch(sides[0], sides[1], unusable, path, first)
        first += len(some)
    if layout is None:
        raise DragomanError("the file is empty; check the path", path)


def _layout(lines: list[str], languages: tuple[str, str]) -> tuple[_Layout, int]:
    """From lines that are not blank; and how many of them are a title or a header."""
    separators = Counter(map(separator_of, lines[:1000]))
    separator = next((found for found, _ in separators.most_common() if found), None)
    if separator is None:
        raise DragomanError(
            "no tab or ' ||| ' between source and target; save the file as tab-separated text"
        )
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        if columns := named_columns(line.split(separator), languages):
            return _Layout(separator, columns), number
    return _Layout(separator, None), 0


def named_columns(cells: list[str], languages: tuple[str, str]) -> tuple[int, int, int] | None:
    """If the cells are a header: the source's column, the target's, and the number of columns."""
    names = [cell.strip(' "').lower() for cell in cells]
    codes = [primary_code(name) if len(name) <= len("zh-hant-tw") else "" for name in names]
    for heads, wanted in (
        (names, [(language.lower(),) for language in languages]),
        (codes, [(primary_code(language),) for language in languages]),
        (names, _SIDE_NAMES),
    ):
        found = [[n for n, head in enumerate(heads) if head in side] for side in wanted]
        if len(found[0]) == len(found[1]) == 1 and found[0] != found[1]:
            return found[0][0], found[1][0], len(cells)
    return None


def _split(line: str, separator: str, columns: tuple[int, int, int] | None) -> tuple[str, str]:
    if columns is None:
        return split_pair(line, separator)
    source, target, width = columns
    cells = line.split(separator)
    if len(cells) <= max(source, target) or any(map(str.strip, cells[width:])):
        raise DragomanError(f"{len(cells)} columns, where the header has {width}; mend the line")
    return cells[source].strip(" \t"), cells[target].strip(" \t")


def _are_quoted(cells: list[str]) -> bool | None:
    """Whether quotation marks are a spreadsheet's, and cannot be the text's own; None if none.

    That is when every cell with a quotation mark is wrapped in them, and either all cells are
    or some mark is doubled.
    """
    if not (marked := [cell for cell in cells if '"' in cell]):
        return None
    return all(map(_QUOTED.fullmatch, marked)) and (
        len(marked) == sum(map(bool, cells)) or any('""' in cell[1:-1] for cell in marked)
    )


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell

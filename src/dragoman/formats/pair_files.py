"""Files with a pair on each line, as programs write them and as spreadsheets save them."""

import re
from collections import Counter

from dragoman.core.errors import DragomanError
from dragoman.core.types import StrPath
from dragoman.formats.language_codes import primary_code
from dragoman.formats.pairs import TAB, separator_of, split_pair

_HEADER_WITHIN = 10  # lines that are not blank
_SIDE_NAMES = (("source", "src"), ("target", "tgt", "trg", "translation"))
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_pair_file(
    path: StrPath, lines: list[str], languages: tuple[str, str], skip_bad_lines: bool = False
) -> tuple[list[str], list[str], dict[int, str]]:
    """The sources and targets, one for each line, and why some lines (from 0) gave empty ones."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        raise DragomanError("the file is empty; check the path", path)
    separators = Counter(separator_of(lines[number]) for number in filled[:1000])
    separator = next((found for found, _ in separators.most_common() if found), None)
    if separator is None:
        raise DragomanError(
            "no tab or ' ||| ' between source and target; save the file as tab-separated text, "
            "or give the sides as two files",
            path,
            filled[0] + 1,
        )
    header, columns = -1, None
    for number in filled[:_HEADER_WITHIN]:
        if columns := _named_columns(lines[number].split(separator), languages):
            header = number
            break
    unusable = dict.fromkeys((n for n in filled if n <= header), "a title or header")
    pairs = [("", "")] * len(lines)
    for number in filled[len(unusable) :]:
        try:
            pairs[number] = _split(lines[number], separator, columns)
        except DragomanError as error:
            if not skip_bad_lines:
                raise DragomanError(error.message, path, number + 1) from None
            unusable[number] = "not two sides with one separator"
    sides = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if separator == TAB:
        return _unquoted(sides[0]), _unquoted(sides[1]), unusable
    return *sides, unusable


def _named_columns(cells: list[str], languages: tuple[str, str]) -> tuple[int, int, int] | None:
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
    return cells[source], cells[target]


def _unquoted(cells: list[str]) -> list[str]:
    """Undo a spreadsheet's quoting, where it cannot be the text's own quotation marks.

    That is when every cell with a quotation mark is wrapped in them, and either all cells are
    or some mark is doubled.
    """
    marked = [cell for cell in cells if '"' in cell]
    if not all(map(_QUOTED.fullmatch, marked)):
        return cells
    if len(marked) < sum(map(bool, cells)) and not any('""' in cell[1:-1] for cell in marked):
        return cells
    return [cell[1:-1].replace('""', '"') if '"' in cell else cell for cell in cells]

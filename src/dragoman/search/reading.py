"""Documents and queries: rows of an id, a tab and text, or a folder of text files."""

import re
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks, read_lines
from dragoman.core.paths import StrPath

_ID_HEADING = re.compile(r"(doc|document|query|q|p)?[ _-]?(id|no)", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_documents(path: StrPath, encoding: str = "utf-8") -> dict[str, str]:
    """A TSV's rows, or every file under a folder with its relative path as its id."""
    if not Path(path).is_dir():
        return read_rows(path, encoding)
    return {name: "".join(read_blocks(file, encoding)) for name, file in files_under(path).items()}


def files_under(folder: StrPath) -> dict[str, Path]:
    """By their relative paths, in order, without hidden ones."""
    files = {file.relative_to(folder).as_posix(): file for file in Path(folder).rglob("*")}
    names = sorted(name for name in files if "/." not in f"/{name}" and files[name].is_file())
    if not names:
        raise DragomanError("the folder has no files; put the texts in it", folder)
    return {name: files[name] for name in names}


def read_rows(path: StrPath, encoding: str = "utf-8") -> dict[str, str]:
    """The text of each id. Further columns are text too.

    Empty rows are skipped, and so are a header and the titles above it.
    """
    rows: dict[str, str] = {}
    id_column, has_text = 0, False
    for number, line in enumerate(read_lines(path, encoding), 1):
        cells = _cells(line)
        if not has_text and len(cells) > 1:
            has_text = sum(map(bool, map(str.strip, cells))) > 1
            if has_text and (named := _id_column(cells)) is not None:
                rows, id_column = {}, named
                continue
        name = cells.pop(id_column).strip() if len(cells) > id_column else ""
        if name and cells and name not in rows:
            rows[name] = "\t".join(cells)
        elif name in rows:
            raise DragomanError(
                f"the id {name!r} is used twice; give each row its own", path, number
            )
        elif line.strip():
            raise DragomanError(
                "expected an id, a tab and the text; save the rows as tab-separated, with no title",
                path,
                number,
            )
    if not rows:
        raise DragomanError("there are no rows; give an id, a tab and the text on each line", path)
    return rows


def _cells(line: str) -> list[str]:
    """Quotation marks are a spreadsheet's if the first cell has them, or if some are doubled."""
    cells = line.split("\t")
    if '"' in line:
        for column, quoted in enumerate(map(_QUOTED.fullmatch, cells)):
            if quoted and (line.startswith('"') or '""' in quoted[1]):
                cells[column] = quoted[1].replace('""', '"')
    return cells


def _id_column(cells: list[str]) -> int | None:
    """If the cells are a header. Beyond the first, a bare `no` is more likely a text."""
    for column, name in enumerate(map(str.strip, cells)):
        if _ID_HEADING.fullmatch(name) and (column == 0 or name.lower() != "no"):
            return column
    return None

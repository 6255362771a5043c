"""Documents and queries: rows of an id, a tab and text, or a folder of text files."""

import re
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks, read_lines
from dragoman.core.types import StrPath

_ID_HEADING = re.compile(r"(doc|document|query|q|p)?[ _-]?(id|no)", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\t])"([^\t]*)"(?![^\t])')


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
    """The text of each id. Further columns are text too; empty rows and a header are skipped."""
    rows: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        name, tab, text = line.partition("\t")
        name = name.strip()
        if name.startswith('"'):  # a spreadsheet has quoted every cell
            name, text = name.strip('"'), _QUOTED_CELL.sub(_unquoted, text)
        if name and tab and name not in rows:
            if rows or not _ID_HEADING.fullmatch(name):
                rows[name] = text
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


def _unquoted(cell: re.Match[str]) -> str:
    return cell[1].replace('""', '"')

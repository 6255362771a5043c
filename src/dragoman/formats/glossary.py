"""Glossaries as OmegaT keeps them: tab-separated, CSV and TBX."""

import csv
import logging
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.core.output import atomic_file
from dragoman.formats.bilingual.units import UNRELATED, Languages, language_distance
from dragoman.formats.documents.document import decoded, line_end
from dragoman.formats.pair_files import named_columns
from dragoman.formats.safe_xml import XML_LANG, all_text, read_xml

GLOSSARY_SUFFIXES = (".txt", ".tab", ".tsv", ".utf8", ".csv", ".tbx")
MAX_SYNONYMS = 100  # every source term of a TBX entry is paired with every target

_COLUMNS = 16  # among which the first three that are not empty are looked for
_CODING = re.compile(rb"#[^\n]*-\*-[^\n]*coding:\s*([\w-]+)")
_FIRST_LINE = b"# Glossary in tab-separated format -*- coding: utf-8 -*-\n"

log = logging.getLogger(__name__)


class Term(NamedTuple):
    source: str
    target: str
    comment: str = ""


def read_glossary(path: Path, languages: Languages) -> list[Term]:
    if path.suffix.lower() == ".tbx":
        return list(_tbx_terms(path, languages))
    _, _, text = _decoded(b"".join(read_chunks(path)), path)
    lines = [line for line in re.split("\r\n?|\n", text) if line.strip() and line[0] != "#"]
    is_csv = path.suffix.lower() == ".csv"
    separators = ",;\t" if is_csv else "\t"
    rows = _rows(lines, max(separators, key=lambda mark: sum(mark in line for line in lines)))
    if is_csv:  # terms are added to the others, source first
        rows = _under_header(rows, languages)
    columns = [column for column in zip_longest(*rows, fillvalue="") if "".join(column).strip()]
    cells = ([" ".join(cell.split()) for cell in row[:3]] for row in zip(*columns))
    terms = [Term(*row) for row in cells if len(row) > 1 and row[0] and any(row[1:])]
    if lines and not terms:
        log.warning("%s gives no terms: a line needs a term, a tab and its translation", path)
    return terms


def append_term(path: Path, term: Term) -> None:
    """Add a line to a tab-separated glossary, in the file's own encoding."""
    data = b"".join(read_chunks(path)) if path.exists() else _FIRST_LINE
    _, encoding, text = _decoded(data, path)
    end = line_end(text)
    cells = (" ".join(field.split()) for field in term)
    # After a space, a quotation mark is not taken for a spreadsheet's.
    line = "\t".join(" " * cell.startswith('"') + cell for cell in cells).rstrip("\t") + end
    try:
        data += (line if not text or text.endswith(end) else end + line).encode(encoding)
    except UnicodeEncodeError:
        raise DragomanError(f"{encoding} cannot hold the term; save it as UTF-8", path) from None
    with atomic_file(path) as file:
        file.write(data)


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    """Quotation marks are a spreadsheet's, unless they cannot be, as in `"Save" button`."""
    try:
        rows = csv.reader([f"{line}\n" for line in lines], delimiter=separator, strict=True)
        return [row[:_COLUMNS] for row in rows]
    except csv.Error:
        return [line.split(separator)[:_COLUMNS] for line in lines]


def _under_header(rows: list[list[str]], languages: Languages) -> list[list[str]]:
    """If a header names the two sides: the rows below it, with the source and target first."""
    for number, row in enumerate(rows):
        if named := named_columns(row, languages):
            order = [*named[:2], *(column for column in range(_COLUMNS) if column not in named[:2])]
            padded = (cells + [""] * _COLUMNS for cells in rows[number + 1 :])
            return [[cells[column] for column in order] for cells in padded]
        if sum(map(bool, map(str.strip, row))) > 1:  # not a title, so the first term
            break
    return rows


def _decoded(data: bytes, path: Path) -> tuple[bytes, str, str]:
    declared = _CODING.match(data)
    return decoded(data, path, declared[1].decode() if declared else "utf-8")


def _tbx_terms(path: Path, languages: Languages) -> Iterator[Term]:
    for entry in read_xml(path).iter("{*}termEntry", "{*}conceptEntry"):
        sides: tuple[list[str], list[str]] = [], []
        for group in entry.iter("{*}langSet", "{*}langSec"):
            code = group.get(XML_LANG) or group.get("lang", "")
            distances = [language_distance(language, code) for language in languages]
            if min(distances) < UNRELATED:
                side = sides[distances.index(min(distances))]
                side += [all_text(term).strip() for term in group.iter("{*}term")]
        if max(map(len, sides)) > MAX_SYNONYMS:
            message = f"the entry has over {MAX_SYNONYMS} terms in one language; split it"
            raise DragomanError(message, path, entry.sourceline)
        comment = " ".join(entry.findtext(".//{*}descrip[@type='definition']", "").split())
        yield from (Term(source, target, comment) for source in sides[0] for target in sides[1])

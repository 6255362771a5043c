"""Gettext's PO files, an entry at a time, with the lines that each came from."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from dragoman.core.errors import DragomanError
from dragoman.core.input import MAX_LINE_CHARACTERS, overlong_line
from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.units import Bilingual, Languages, Unit, is_reversed
from dragoman.formats.safe_xml import unicode_encoding

_CHARSET = re.compile(rb'^"Content-Type:[^"\n]*charset=([\w.:-]+)', re.MULTILINE | re.IGNORECASE)
_LINE = re.compile(
    r'(msgctxt|msgid_plural|msgid|msgstr(?:\[\d{1,2}\])?)?\s*"((?:[^"\\]++|\\.)*+)"', re.DOTALL
)
_ESCAPE = re.compile(r"((?:\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{1,2}))++)|\\(.)")
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\'))
_ESCAPES = str.maketrans({character: f"\\{name}" for name, character in _ESCAPED.items()})


@dataclass
class Entry:
    """`lines` has every line since the entry before, with its end."""

    lines: list[str] = field(default_factory=list)
    strings: dict[str, str] = field(default_factory=dict)  # by keyword
    first_line: dict[str, int] = field(default_factory=dict)  # of each keyword, in `lines`
    comments: list[str] = field(default_factory=list)

    @property
    def is_header(self) -> bool:
        return self.strings.get("msgid") == "" and "msgctxt" not in self.strings

    @property
    def is_fuzzy(self) -> bool:
        return any(line.startswith("#,") and "fuzzy" in line for line in self.comments)

    @property
    def note(self) -> str:
        return "\n".join(line[2:].strip() for line in self.comments if line[:2] in ("# ", "#."))

    def header_field(self, name: str) -> str:
        found = re.search(rf"(?im)^{name}:(.*)", self.strings.get("msgstr", ""))
        return found[1].strip() if found and self.is_header else ""

    def forms(self, plurals: int) -> list[tuple[str, str]]:
        """The keyword of each translation, and its source."""
        if "msgid" not in self.strings or self.is_header:
            return []
        singular, plural = self.strings["msgid"], self.strings.get("msgid_plural")
        if plural is None:
            return [("msgstr", singular)]
        count = max(plurals, sum(keyword.startswith("msgstr[") for keyword in self.strings))
        return [(f"msgstr[{n}]", plural if n else singular) for n in range(count)]


def open_po(chunks: Iterable[bytes], path: StrPath, languages: Languages) -> Bilingual:
    """The translations that are not fuzzy. A PO file names only its target language."""
    entries = read_entries(chunks, path)
    first = next(entries, Entry())
    declared = first.header_field("X-Source-Language"), first.header_field("Language")
    found = declared[0], re.split("[@.]", declared[1])[0]
    swapped = is_reversed(languages, found)
    if swapped is None:
        raise DragomanError(
            f"the file translates into {found[1]}, not {' or '.join(languages)}; "
            "choose that language, or correct its Language header",
            path,
        )
    units = (
        Unit(source, entry.strings[keyword], entry.note)
        for entry in chain([first], entries)
        if not entry.is_fuzzy
        for keyword, source in entry.forms(1)
        if entry.strings.get(keyword)
    )
    found = (found[1], found[0]) if swapped else found
    languages = languages[0] or found[0], languages[1] or found[1]
    return Bilingual(languages, map(Unit.reversed, units) if swapped else units)


def read_entries(chunks: Iterable[bytes], path: StrPath) -> Iterator[Entry]:
    """The last entry may hold only comments."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    declared = _CHARSET.search(first)
    charset = declared[1].decode() if declared and declared[1] != b"CHARSET" else "utf-8"
    lines = _lines(chain([first], chunks), unicode_encoding(first) or charset, path)
    entry, keyword = Entry(), ""
    parts: dict[str, list[str]] = {}  # of the entry's strings
    for number, line in enumerate(lines, 1):
        text = line.strip()
        found = _LINE.fullmatch(text)
        if text and not (text.startswith("#") or (found and (found[1] or keyword))):
            raise DragomanError(
                "expected a comment, or a keyword and a quoted string; mend the line", path, number
            )
        starts = text.startswith("#") or (found and found[1] in ("msgctxt", "msgid"))
        if starts and "msgid" in parts:
            yield _with_strings(entry, parts)
            entry, keyword, parts = Entry(), "", {}
        if found:
            if found[1]:
                keyword = found[1]
                entry.first_line[keyword] = len(entry.lines)
            parts.setdefault(keyword, []).append(_unescaped(found[2], charset, path, number))
        elif text.startswith("#~"):  # an obsolete entry, to which the comments so far belong
            entry.comments.clear()
        elif text:
            entry.comments.append(text)
        entry.lines.append(line)
    if entry.lines:
        yield _with_strings(entry, parts)


def po_lines(keyword: str, text: str) -> list[str]:
    """A keyword and its string, broken after each newline in it."""
    rows = [f'"{row.translate(_ESCAPES)}"' for row in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return [f"{keyword} {rows[0]}"] if len(rows) == 1 else [f'{keyword} ""', *rows]


def _with_strings(entry: Entry, parts: dict[str, list[str]]) -> Entry:
    entry.strings = {keyword: "".join(texts) for keyword, texts in parts.items()}
    return entry


def _unescaped(string: str, charset: str, path: StrPath, line: int) -> str:
    """Octal and hexadecimal escapes are bytes in the file's charset, as in C."""

    def plain(escape: re.Match[str]) -> str:
        if escape[2]:
            return _ESCAPED.get(escape[2], escape[0])
        codes = escape[1].split("\\")[1:]
        return bytes(int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in codes).decode(charset)

    try:
        return _ESCAPE.sub(plain, string) if "\\" in string else string
    except (LookupError, UnicodeError):
        message = f"the escaped bytes are not {charset}; mend them, or the charset in the header"
        raise DragomanError(message, path, line) from None


def _lines(chunks: Iterable[bytes], encoding: str, path: StrPath) -> Iterator[str]:
    rest, lines_read = "", 0
    try:
        "a".encode(encoding)  # refuses codecs that are not for text
        for text in codecs.iterdecode(chunks, encoding):
            *lines, rest = (rest + text).split("\n")
            yield from (f"{line}\n" for line in lines)
            lines_read += len(lines)
            if len(rest) > MAX_LINE_CHARACTERS:
                raise overlong_line(path, lines_read + 1)
    except (LookupError, UnicodeError):
        raise DragomanError(
            f"cannot be read as {encoding}; correct the charset in its header", path
        ) from None
    if "\r" in rest.strip():
        raise DragomanError("lines end in CR alone; save the file with LF or CRLF", path)
    if rest:
        yield rest

"""PO files as documents. A changed file is written as UTF-8."""

import re

from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.po import Entry, po_lines, read_entries
from dragoman.formats.documents.document import (
    Paragraph,
    Translated,
    Translations,
    line_end,
    trimmed,
)

_CHARSET = re.compile(r"(?<=charset=)[\w.:-]+", re.IGNORECASE)
_PLURALS = re.compile(r"nplurals\s*=\s*([1-9])\b")


class Po:
    def __init__(self, data: bytes, path: StrPath) -> None:
        self._data = data
        self._entries = list(read_entries([data], path))
        declared = (
            _PLURALS.search(self._entries[0].header_field("Plural-Forms"))
            if self._entries
            else None
        )
        self._plurals = int(declared[1]) if declared else 2
        self.paragraphs: list[Paragraph] = []
        for entry in self._entries:
            for form, (keyword, source) in enumerate(entry.forms(self._plurals)):
                text = entry.strings.get(keyword, "").strip()
                self.paragraphs.append(
                    Paragraph(
                        source.strip(),
                        path=entry.strings.get("msgctxt", "") + (f"[{form}]" if form else ""),
                        translation=Translated(text, not entry.is_fuzzy) if text else None,
                        note=entry.note,
                    )
                )

    def render(self, translations: Translations, language: str) -> bytes:
        if not any(translations):
            return self._data
        texts, remaining = [], iter(translations)
        for entry in self._entries:
            forms = entry.forms(self._plurals)
            new = [next(remaining) for _ in forms]
            text = "".join(_rewritten(entry, forms, new) if any(new) else entry.lines)
            texts.append(_CHARSET.sub("UTF-8", text) if entry.is_header else text)
        return "".join(texts).encode()


def _rewritten(entry: Entry, forms: list[tuple[str, str]], new: Translations) -> list[str]:
    """The entry's lines, marked fuzzy unless all its translations are finished."""
    starts = [line for keyword, line in entry.first_line.items() if keyword.startswith("msgstr")]
    end = line_end(entry.lines[0])
    filled = len(entry.lines)
    while not entry.lines[filled - 1].strip():
        filled -= 1
    lines = [line.rstrip("\r\n") for line in entry.lines[: min(starts, default=filled)]]
    is_fuzzy = False
    for (keyword, source), translation in zip(forms, new):
        before, _, after = trimmed(source)
        text = entry.strings.get(keyword, "")
        is_fuzzy |= not translation.finished if translation else entry.is_fuzzy and bool(text)
        lines += po_lines(keyword, before + translation.text + after if translation else text)
    if is_fuzzy != entry.is_fuzzy:
        lines = _flagged(entry, lines, is_fuzzy)
    return [line + end for line in lines] + entry.lines[filled:]


def _flagged(entry: Entry, lines: list[str], is_fuzzy: bool) -> list[str]:
    flags = [
        flag.strip() for line in entry.comments if line[:2] == "#," for flag in line[2:].split(",")
    ]
    flags = ["fuzzy"] * is_fuzzy + [flag for flag in flags if flag and flag != "fuzzy"]
    first = min(entry.first_line.values())
    own = max((n + 1 for n in range(first) if lines[n].startswith("#~")), default=0)
    comments = [line for line in lines[own:first] if not line.startswith(("#,", "#|"))]
    return lines[:own] + comments + [f"#, {', '.join(flags)}"] * bool(flags) + lines[first:]

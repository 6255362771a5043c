"""What every document offers, and the template that the textual ones are made of."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.inline import Code, Inline, Piece, text_range

# Halves of a surrogate pair, which no decoded text holds.
_GAP = re.compile("\ud800([0-9]+)\ud801")
_MARKED = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Translated(NamedTuple):
    text: str
    finished: bool = True


class Paragraph(NamedTuple):
    text: str  # with tags
    id: str | None = None  # this and `path` are OmegaT's, and tell repeated texts apart
    path: str | None = None
    translation: Translated | None = None  # that a bilingual file already holds
    note: str = ""
    hidden: bool = False  # not shown, as an address is not, but translated if a translation exists
    optional_tags: frozenset[str] = frozenset()  # that change no formatting


Translations: TypeAlias = Sequence[Translated | None]


class Document(Protocol):
    paragraphs: list[Paragraph]

    def render(self, translations: Translations, language: str) -> bytes:
        """The file with a translation for each paragraph; None leaves one as it was."""


class Template:
    """Makes text with gaps for paragraphs, and fills them. A gap's text may hold earlier gaps."""

    def __init__(self) -> None:
        self.paragraphs: list[Paragraph] = []
        self._gaps: list[tuple[str, Callable[[str], str]]] = []

    def gap(self, paragraph: Paragraph, original: str, write: Callable[[str], str]) -> str:
        """`write` turns a translation into what stands in place of `original`."""
        self.paragraphs.append(paragraph)
        self._gaps.append((original, write))
        return f"\ud800{len(self._gaps) - 1}\ud801"

    def plain_gap(self, original: str, write: Callable[[str], str], id: str | None = None) -> str:
        """For text without markup. It keeps the spaces around it."""
        before, text, after = trimmed(original)
        if not text:
            return original
        paragraph = Paragraph(re.sub("\r\n?", "\n", text), id)
        return before + self.gap(paragraph, text, write) + after

    def marked_up_gap(
        self, pieces: Sequence[Piece], originals: Sequence[str], escape: Callable[[str], str]
    ) -> str:
        """For pieces with the text that each came from. Markup around the whole stays outside."""
        inside = text_range(pieces)
        if not inside:
            return "".join(originals)
        inline = Inline(pieces[inside.start : inside.stop])
        before, text, after = trimmed(inline.text)
        original = "".join(originals[inside.start : inside.stop])
        spare = frozenset(tag for tag, code in inline.codes.items() if code.optional)
        gap = self.gap(
            Paragraph(text, optional_tags=spare),
            original,
            lambda new: inline.restore(before + new + after, escape),
        )
        return "".join([*originals[: inside.start], gap, *originals[inside.stop :]])

    def widened(self, text: str, original: str, finish: Callable[[str], str]) -> str:
        """Make the latest gap cover all of a text that holds it, in place of `original`."""
        before, _, after = _GAP.split(text)
        _, write = self._gaps.pop()
        paragraph = self.paragraphs.pop()
        return self.gap(paragraph, original, lambda new: finish(before + write(new) + after))

    def fill(self, text: str, translations: Translations) -> str:
        def filling(gap: re.Match[str]) -> str:
            (original, write), translation = self._gaps[int(gap[1])], translations[int(gap[1])]
            return _GAP.sub(filling, original if translation is None else write(translation.text))

        return _GAP.sub(filling, text)


class TextualDocument(Template):
    """A file that is one template. `text` starts as the file's, without any byte-order mark."""

    def __init__(self, data: bytes, path: StrPath, encoding: str = "utf-8") -> None:
        super().__init__()
        self.mark, self.encoding, self.text = decoded(data, path, encoding)

    def render(self, translations: Translations, language: str) -> bytes:
        text = self.fill(self.text, translations)
        return self.mark + text.encode(self.encoding, "xmlcharrefreplace")


def decoded(data: bytes, path: StrPath, encoding: str = "utf-8") -> tuple[bytes, str, str]:
    """The byte-order mark, the encoding and the text. A mark overrules the given encoding."""
    mark = next(filter(data.startswith, _MARKED), b"")
    encoding = _MARKED.get(mark, encoding)
    try:
        text = data[len(mark) :].decode(encoding)
        text.encode()  # refuses half a surrogate pair
    except (LookupError, UnicodeError) as error:
        line = data.count(b"\n", 0, error.start) + 1 if hasattr(error, "start") else None
        raise DragomanError(f"not valid {encoding}; save it as UTF-8", path, line) from None
    if "\0" in text:
        raise DragomanError("it holds NUL characters, as UTF-16 does; save it as UTF-8", path)
    return mark, encoding, text


def trimmed(text: str) -> tuple[str, str, str]:
    """The spaces before a text, the text, and the spaces after it."""
    core = text.strip()
    start = len(text) - len(text.lstrip())
    return text[:start], core, text[start + len(core) :]


def line_end(text: str) -> str:
    found = re.search("\r\n?|\n", text)
    return found[0] if found else "\n"


def natives(pieces: Sequence[Piece], escape: Callable[[str], str]) -> list[str]:
    return [piece.native if isinstance(piece, Code) else escape(piece) for piece in pieces]

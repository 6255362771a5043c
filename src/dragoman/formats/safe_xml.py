"""XML as translation tools write it, read without expanding an entity or opening another file.

Control characters that XML forbids are dropped, or become spaces where they break a line. HTML's
entities, such as `&nbsp;`, become their characters; any other stays as literal text.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html.entities import html5
from itertools import chain
from typing import Any, TypeAlias

from lxml import etree

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.core.paths import StrPath

Element: TypeAlias = Any

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_OPTIONS = {
    "encoding": "utf-8",
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "huge_tree": True,
    "collect_ids": False,
}
MAX_STRETCH_BYTES = 1 << 26
_FEED_BYTES = 1 << 16  # small enough for the tree in between to stay in the processor's cache
_DECLARED = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_BREAKS_AS_SPACES = bytes.maketrans(b"\v\f", b"  ")
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\v\f\r"))
_ODD_REFERENCE = re.compile(
    rb"&(?!(?:lt|gt|amp|quot|apos);)"
    rb"(?:([A-Za-z_:\x80-\xff][\w.:\x80-\xff-]*+)|\#x([0-9a-fA-F]{1,6})|\#([0-9]{1,7}));"
)
_CDATA = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.DOTALL)
_UNWRITABLE = re.compile("[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NEEDS_CARE = re.compile(f"[&<>\r{_UNWRITABLE.pattern[1:]}")


def parse_xml(data: bytes, path: StrPath) -> Element:
    """The root of a whole document."""
    with naming_errors(path):
        parser = etree.XMLParser(strip_cdata=False, **_OPTIONS)
        return etree.fromstring(b"".join(_mended([data], path)), parser)


def read_xml(path: StrPath) -> Element:
    return parse_xml(b"".join(read_chunks(path)), path)


def stream_xml(chunks: Iterable[bytes], names: Iterable[str], path: StrPath) -> Iterator[Element]:
    """Yield the elements with these local names as each ends, then forget them: memory is flat."""
    tags = [f"{{*}}{name}" for name in names]
    parser = etree.XMLPullParser(tag=tags, remove_comments=True, remove_pis=True, **_OPTIONS)
    with naming_errors(path):
        for block in _mended(chunks, path):
            for start in range(0, len(block), _FEED_BYTES):
                parser.feed(block[start : start + _FEED_BYTES])
                element = None
                for _, element in parser.read_events():
                    yield element
                while element is not None and (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
                    element = parent
        parser.close()
        for _, element in parser.read_events():
            yield element


def local_name(element: Element) -> str:
    """An element's name without its namespace; empty for a comment."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def all_text(element: Element) -> str:
    return "".join(element.itertext())


def writable(text: str) -> str:
    """The text without the characters that XML forbids."""
    return _UNWRITABLE.sub("", text)


def escape(text: str) -> str:
    """
    >>> escape("a < b\\x0b")
    'a &lt; b'
    """
    if not _NEEDS_CARE.search(text):
        return text
    text = writable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("\r", "&#13;")


def quoted(value: str) -> str:
    """An attribute's value, with its quotation marks."""
    value = escape(value).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")
    return f'"{value}"'


def unicode_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark declares."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else None


def _mended(chunks: Iterable[bytes], path: StrPath) -> Iterator[bytes]:
    """UTF-8 blocks that end outside any reference or CDATA section."""
    rest, started = b"", False
    for chunk in _as_utf8(iter(chunks), path):
        block = rest + chunk.translate(_BREAKS_AS_SPACES, _FORBIDDEN)
        if not started:
            block = block.removeprefix(codecs.BOM_UTF8).lstrip()
        cut, section = block.rfind(b">") + 1, block.rfind(b"<![CDATA[")
        if section >= 0:
            end = block.rfind(b"]]>")
            cut = cut if end > section else block.find(b"<![CDATA[", max(end, 0))
        rest, started = block[cut:], started or cut > 0
        if len(rest) > MAX_STRETCH_BYTES:
            raise DragomanError("over 64 MB without a tag; check that the file is XML", path)
        parts = _CDATA.split(block[:cut]) if section >= 0 else [block[:cut]]
        parts[::2] = [_ODD_REFERENCE.sub(_mend_reference, part) for part in parts[::2]]
        yield b"".join(parts)
    yield rest


def _as_utf8(chunks: Iterator[bytes], path: StrPath) -> Iterator[bytes]:
    """Finds the encoding as appendix F of the XML specification does."""
    first = next(chunks, b"")
    declared = _DECLARED.match(first)
    encoding = (
        unicode_encoding(first)
        or {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(first[:2])
        or (declared[1].decode().lower() if declared else "utf-8")
    )
    # A declaration of UTF-16 that can be read as ASCII is left over from an earlier encoding.
    if encoding.startswith("utf-8") or (declared and encoding.startswith("utf-16")):
        yield from chain([first], chunks)
        return
    try:
        "a".encode(encoding)  # refuses codecs that are not for text
        yield from map(str.encode, codecs.iterdecode(chain([first], chunks), encoding))
    except (LookupError, UnicodeError):
        raise DragomanError(f"cannot be read as {encoding}; save it as UTF-8", path) from None


def _mend_reference(reference: re.Match[bytes]) -> bytes:
    name, hexadecimal, decimal = reference.groups()
    if name:
        characters = html5.get(f"{name.decode('latin-1')};")
        return escape(characters).encode() if characters else b"&amp;" + reference[0][1:]
    code = int(hexadecimal, 16) if hexadecimal else int(decimal)
    if code in (ord("\v"), ord("\f")):
        return b" "
    return reference[0] if code <= 0x10FFFF and writable(chr(code)) else b""


@contextmanager
def naming_errors(path: StrPath) -> Iterator[None]:
    """For parsing, and for any recursive walk of what was parsed."""
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? line \d+, column \d+$", "", str(error.msg)).strip()
        raise DragomanError(
            f"not well-formed XML ({cause}); mend it, or export it again",
            path,
            error.lineno or None,
        ) from None
    except RecursionError:
        raise DragomanError("elements are nested too deeply; export it again", path) from None

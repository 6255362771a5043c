"""Opening any document, by the ending of its name."""

from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.formats.bilingual.files import PO_SUFFIXES, XLIFF_SUFFIXES
from dragoman.formats.documents.document import Document
from dragoman.formats.documents.docx import Docx
from dragoman.formats.documents.html import read_html
from dragoman.formats.documents.markdown import read_markdown
from dragoman.formats.documents.plain import read_srt, read_text
from dragoman.formats.documents.po import Po
from dragoman.formats.documents.xliff import Xliff

MAX_DOCUMENT_BYTES = 512 << 20

_TEXT_ENCODINGS = {".txt": "utf-8", ".utf8": "utf-8", ".txt1": "latin-1", ".txt2": "iso8859-2"}
_READERS = {
    ".srt": read_srt,
    **dict.fromkeys((".md", ".markdown"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".docx", ".docm"), Docx),
    **dict.fromkeys(PO_SUFFIXES, Po),
    **dict.fromkeys(XLIFF_SUFFIXES, Xliff),
}


def read_document(path: Path, text_breaks: str = "EMPTYLINES") -> Document | None:
    """None for a file of another kind. `text_breaks` says what ends a paragraph of plain text."""
    suffix = path.suffix.lower()
    if suffix not in _TEXT_ENCODINGS and suffix not in _READERS:
        return None
    if path.is_file() and path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise DragomanError("a document can have up to 512 MB; split it", path)
    data = b"".join(read_chunks(path))
    if suffix in _TEXT_ENCODINGS:
        return read_text(data, path, _TEXT_ENCODINGS[suffix], text_breaks)
    return _READERS[suffix](data, path)

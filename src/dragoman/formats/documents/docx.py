"""Word documents. As in OmegaT, one tag stands for all that lies between two runs of text."""

import html
import io
import re
import zipfile
from collections.abc import Iterator

from lxml import etree

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.archives import ZIP_ERRORS, member_chunks, open_zip
from dragoman.formats.documents.document import Template, Translations
from dragoman.formats.inline import Code, Piece
from dragoman.formats.safe_xml import escape, parse_xml

MAX_UNZIPPED_BYTES = 2 << 30
MAX_MARKUP_BYTES = 256 << 20

_PARTS = re.compile(r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml")
_TEXT = re.compile(r"(<w:t(?:\s[^>]*)?(?<!/)>)([^<]*)(?=</w:t>)")
_ENDS_PARAGRAPH = re.compile(r"</?w:(?:p|tab|br|cr)[\s/>]")
_ELEMENT = re.compile(r"<(/?)([\w:.-]+)[^>]*?(/?)>")
_FORMATTING = re.compile(r"<w:rPr>.*</w:rPr>", re.DOTALL)
_NO_EFFECT = re.compile(r"</?w:(?:t|r|proofErr|lastRenderedPageBreak)(?:[\s/][^>]*)?>|\s+")
_RUN_START = re.compile(r"<w:r[\s>]")


class Docx(Template):
    def __init__(self, data: bytes, path: StrPath) -> None:
        super().__init__()
        self._data, self._path = data, path
        self._parts: dict[str, str] = {}
        members = dict(self._members(only_text=True))
        for member in sorted(members, key=lambda m: ("document" not in m.filename, m.filename)):
            # Written again by the parser, so that the patterns meet one spelling of the markup.
            root = parse_xml(members[member], f"{path}: {member.filename}")
            etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)
            if root.prefix != "w":
                raise DragomanError("its markup is not Word's usual; save it again in Word", path)
            self._parts[member.filename] = self._with_gaps(etree.tostring(root, encoding="unicode"))
        if not self._parts:
            raise DragomanError("not a Word document; save it again as DOCX", path)

    def render(self, translations: Translations, language: str) -> bytes:
        if not any(translations):
            return self._data
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for member, data in self._members(only_text=False):
                if member.filename in self._parts:
                    text = self.fill(self._parts[member.filename], translations)
                    data = (
                        f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{text}'.encode()
                    )
                entry = zipfile.ZipInfo(member.filename, member.date_time)
                archive.writestr(entry, data, member.compress_type)
        return packed.getvalue()

    def _members(self, only_text: bool) -> Iterator[tuple[zipfile.ZipInfo, bytes]]:
        try:
            with open_zip(io.BytesIO(self._data), self._path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
                    raise DragomanError("it unzips to over 2 GB; split the document", self._path)
                texts = [each for each in archive.infolist() if _PARTS.fullmatch(each.filename)]
                if sum(member.file_size for member in texts) > MAX_MARKUP_BYTES:
                    raise DragomanError("its text unzips to over 256 MB; split it", self._path)
                for member in texts if only_text else archive.infolist():
                    yield member, b"".join(member_chunks(archive, member))
        except ZIP_ERRORS as error:
            raise DragomanError(
                f"not a whole DOCX file ({error}); save it again in Word, without a password",
                self._path,
            ) from None

    def _with_gaps(self, xml: str) -> str:
        parts: list[str] = []
        pieces: list[Piece] = []
        originals: list[str] = []
        done, formatting = 0, ""
        for text in _TEXT.finditer(xml):
            seam = xml[done : text.start()] + '<w:t xml:space="preserve">'
            earlier, done = formatting, text.end()
            if len(runs := _RUN_START.split(seam)) > 1:
                formatting = "".join(_FORMATTING.findall(runs[-1]))
            if not parts or _ENDS_PARAGRAPH.search(seam):
                parts += [self.marked_up_gap(pieces, originals, escape), seam]
                pieces, originals = [], []
            else:
                is_idle = formatting == earlier and not _NO_EFFECT.sub(
                    "", seam.replace(earlier, "")
                )
                pieces.append(Code(seam, "t", done, "<{}/>", *_nesting(seam), optional=is_idle))
                originals.append(seam)
            pieces.append(html.unescape(text[2]))
            originals.append(text[2])
        return "".join([*parts, self.marked_up_gap(pieces, originals, escape), xml[done:]])


def _nesting(seam: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The elements that a stretch of XML closes, and those that it leaves open."""
    closed: list[str] = []
    opened: list[str] = []
    for slash, name, empty in _ELEMENT.findall(seam):
        if slash and opened:
            opened.pop()
        elif not empty:
            (closed if slash else opened).append(name)
    return tuple(closed), tuple(opened)

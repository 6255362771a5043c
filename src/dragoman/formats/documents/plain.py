"""Plain text and SRT subtitles."""

import re

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.documents.document import Document, TextualDocument, line_end

_END = r"(?:\r\n|\r(?!\n)|\n)"
# By the names of OmegaT's `segmentOn` option.
_PARAGRAPH_BREAKS = {"EMPTYLINES": f"({_END}{{2,}})", "BREAKS": f"({_END}+)", "NEVER": "((?!))"}
_TIMING = r"[ \t]*+\d+:\d+:\d+[,.]\d+[ \t]*-->[^\r\n]*"
_CUE = re.compile(rf"(?<![^\r\n])({_TIMING})((?:{_END}[ \t]*+\S[^\r\n]*)*)")


def read_text(data: bytes, path: StrPath, encoding: str, breaks: str) -> Document:
    """As in OmegaT, the target is Unicode and has no UTF-8 byte-order mark."""
    document = TextualDocument(data, path, encoding)
    parts = re.split(_PARAGRAPH_BREAKS.get(breaks, _PARAGRAPH_BREAKS["EMPTYLINES"]), document.text)
    end = line_end(document.text)
    parts[::2] = [
        document.plain_gap(part, lambda new: new.replace("\n", end)) for part in parts[::2]
    ]
    document.text = "".join(parts)
    if not document.encoding.startswith("utf-16"):
        document.mark, document.encoding = b"", "utf-8"
    return document


def read_srt(data: bytes, path: StrPath) -> Document:
    document = TextualDocument(data, path)
    end = line_end(document.text)

    def with_gap(cue: re.Match[str]) -> str:
        def write(translation: str) -> str:  # an empty line would end the cue
            return end.join(filter(str.strip, translation.split("\n")))

        return cue[1] + document.plain_gap(cue[2], write, id=cue[1].strip())

    document.text, cues = _CUE.subn(with_gap, document.text)
    if not cues and document.text.strip():
        raise DragomanError("no line is like 00:00:01,000 --> 00:00:02,000; save it as SRT", path)
    return document

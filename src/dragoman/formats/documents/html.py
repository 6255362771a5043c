"""HTML, cut at its block elements. All that is not translated is kept byte for byte."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator

from dragoman.core.paths import StrPath
from dragoman.formats.documents.document import Document, Paragraph, Template, TextualDocument
from dragoman.formats.inline import OPENING, Code, Piece, code_pair

_TOKEN = re.compile(
    r"""<!--.*?(?:-->|\Z) | <\?.*?(?:>|\Z) | <![^>]*+>?
      | <(?P<raw>script|style)\b.*?(?:</(?P=raw)\s*>|\Z)
      | <(?P<slash>/?)(?P<name>[a-z][^\s/>]*+)(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+>?
      | <?[^<]++ | <""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""(?<=\s)([\w:-]++)(\s*+=\s*+)("[^"]*+"|'[^']*+'|[^\s>"']++)""")
_CHARSET = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.I
)
_KEEP_OUT = re.compile(r"""\stranslate\s*=\s*["']?no\b""", re.IGNORECASE)
_DESCRIBES = re.compile(r"description|keywords|(?:og|twitter):title", re.IGNORECASE)
_BUTTON = re.compile(r"""\stype\s*=\s*["']?(?:button|submit|reset)""", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n\f]+")
_INLINE = frozenset(
    re.findall(
        r"\w+",
        """a abbr acronym b bdi bdo big br cite code data del dfn em font i img input ins kbd label
        mark nobr q rp rt ruby s samp small span strike strong sub sup time tt u var wbr""",
    )
)
_VOID = frozenset(("br", "img", "input", "wbr", "hr", "meta", "link", "area", "source", "embed"))
_SHOWN_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label", "summary", "abbr", "label")
_HIDDEN_ATTRIBUTES = ("href", "src", "lang", "xml:lang", "hreflang")


def read_html(data: bytes, path: StrPath) -> Document:
    declared = _CHARSET.search(data[:4096])
    charset = declared[1].decode().lower() if declared else _undeclared_charset(data)
    # As the HTML standard reads these labels.
    charset = {"iso-8859-1": "cp1252", "us-ascii": "cp1252", "utf-16": "utf-8"}.get(
        charset, charset
    )
    document = TextualDocument(data, path, charset)
    document.text = with_gaps(document.text, document)
    return document


def _undeclared_charset(data: bytes) -> str:
    """As in a browser."""
    return "utf-8" if data.decode(errors="ignore").encode() == data else "cp1252"


def with_gaps(markup: str, template: Template) -> str:
    parts: list[str] = []
    run: list[tuple[str, str]] = []  # the inline tokens of a paragraph
    preformatted = False
    for name, token in _tokens(markup):
        is_inline = name in ("", "!") or name.lstrip("/") in _INLINE
        if not is_inline:
            parts.append(_paragraph(run, template, preformatted))
            run = []
            if name.lstrip("/") in ("pre", "textarea"):
                preformatted = not name.startswith("/")
        token = _with_attribute_gaps(name, token, template) if name[:1].isalpha() else token
        if is_inline:
            run.append((name, token))
        else:
            parts.append(token)
    return "".join([*parts, _paragraph(run, template, preformatted)])


def _tokens(markup: str) -> Iterator[tuple[str, str]]:
    """Names and texts. Text is named "", and what is not to be read "!" if inline, else "?"."""
    tokens = _TOKEN.finditer(markup)
    for token in tokens:
        name, text = (token["name"] or "").lower(), token[0]
        if name and _KEEP_OUT.search(text) and not token["slash"]:
            depth, last = int(name not in _VOID and not text.endswith("/>")), token
            while depth and (following := next(tokens, None)):
                last = following
                if (last["name"] or "").lower() == name:
                    depth += -1 if last["slash"] else 1
            yield "!" if name in _INLINE else "?", markup[token.start() : last.end()]
        elif name:
            yield token["slash"] + name, text
        elif token["raw"] or text.startswith(("<!", "<?")):
            yield "!" if text.startswith(("<!--", "<?")) else "?", text
        else:
            yield "", text


def _paragraph(run: list[tuple[str, str]], template: Template, preformatted: bool) -> str:
    pieces: list[Piece] = []
    unclosed: dict[str, list[int]] = defaultdict(list)
    for place, (name, token) in enumerate(run):
        letter = "br" if name == "br" else name.lstrip("/")[:1].replace("!", "c")
        if not name:
            text = re.sub("\r\n?", "\n", token) if preformatted else _SPACES.sub(" ", token)
            pieces.append(html.unescape(text))
        elif name.startswith("/") and unclosed[name[1:]]:
            start = unclosed[name[1:]].pop()
            pieces[start], closing = code_pair(run[start][1], token, letter, start)
            pieces.append(closing)
        elif name == "!" or token.endswith("/>"):
            pieces.append(Code(token, letter, place))
        else:
            unclosed[name].append(place)
            pieces.append(Code(token, letter, place, "</{}>" if name[0] == "/" else OPENING))
    return template.marked_up_gap(pieces, [token for _, token in run], _escape)


def _with_attribute_gaps(name: str, tag: str, template: Template) -> str:
    describes = name == "meta" and _DESCRIBES.search(tag)
    is_button = name == "input" and _BUTTON.search(tag)

    def with_gap(attribute: re.Match[str]) -> str:
        key, original = attribute[1].lower(), attribute[3]
        text = html.unescape(original[1:-1] if original[0] in "\"'" else original).strip()
        is_shown = (
            key in _SHOWN_ATTRIBUTES
            or (key == "content" and describes)
            or (key == "value" and is_button)
        )
        if not text or not (is_shown or key in _HIDDEN_ATTRIBUTES) or text.startswith("data:"):
            return attribute[0]
        paragraph = Paragraph(text, hidden=not is_shown)
        gap = template.gap(paragraph, original, lambda new: f'"{html.escape(new)}"')
        return attribute[1] + attribute[2] + gap

    # OmegaT takes them in alphabetical order, which decides the neighbours of a segment.
    in_order = sorted(_ATTRIBUTE.finditer(tag), key=lambda attribute: attribute[1].lower())
    written = {attribute.start(): with_gap(attribute) for attribute in in_order}
    return _ATTRIBUTE.sub(lambda attribute: written[attribute.start()], tag)


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\u00a0", "&#160;")

"""CommonMark with tables. Code, front matter and link addresses are left alone."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, count

from markdown_it import MarkdownIt
from markdown_it.token import Token

from dragoman.core.paths import StrPath
from dragoman.formats.documents.document import Document, TextualDocument, natives
from dragoman.formats.documents.html import with_gaps
from dragoman.formats.inline import Code, Piece, code_pair

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*[\r\n]{1,2}\w.*?[\r\n]\1[ \t]*(?![^\r\n])", re.DOTALL
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_SPECIAL = frozenset("\\`*_[]<|~")
_STARTS_A_BLOCK = re.compile(r"^(?:\d+(?=[.)](?:\s|$))|(?=(?:#+|[-+]+|=+)(?:\s|$)|>))")
_ENTITY_START = re.compile(r"&(?=#?\w+;)")
_LETTERS = {"em": "i", "strong": "b", "s": "s", "link": "a"}


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url


_PARSER = _Parser("commonmark", {"store_labels": True})
_PARSER.enable(["table", "strikethrough"]).disable("text_join")


def read_markdown(data: bytes, path: StrPath) -> Document:
    document = TextualDocument(data, path)
    front = _FRONT_MATTER.match(document.text)
    parts = [front[0] if front else ""]
    text = document.text[len(parts[0]) :]
    starts = list(accumulate(map(len, _LINE.findall(text)), initial=0))
    done = 0
    for token in _PARSER.parse(text):
        if token.type not in ("inline", "html_block") or not token.map or not token.content:
            continue
        span = _span(token.content, text, max(done, starts[token.map[0]]), starts[token.map[1]])
        if span:
            original = text[span[0] : span[1]]
            fill = with_gaps(original, document) if token.type == "html_block" else ""
            parts += [text[done : span[0]], fill or _gap(token, original, document)]
            done = span[1]
    document.text = "".join([*parts, text[done:]])
    return document


def _span(content: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """Where a block's content is. Its lines stand in the text in order, after any markers."""
    first = None
    for line in filter(None, map(str.strip, content.split("\n"))):
        for written in (line, line.replace("|", "\\|")):
            if (found := text.find(written, start, end)) >= 0:
                first, start = found if first is None else first, found + len(written)
                break
        else:
            return None
    return None if first is None else (first, start)


def _gap(token: Token, original: str, document: TextualDocument) -> str:
    """The whole block is one gap, so that it stays as it was wrapped unless it is translated."""
    children = token.children or []
    continuation = re.search(r"(?:\r\n?|\n)[ \t>]*", original)
    pieces = list(_pieces(children, continuation[0] if continuation else "\n", count()))
    escape = _escaper(children, original)
    if "\\|" in original:  # in a table's cell, even code needs it
        pieces = [
            piece._replace(native=piece.native.replace("|", "\\|"))
            if isinstance(piece, Code)
            else piece
            for piece in pieces
        ]
    before = len(document.paragraphs)
    rewritten = document.marked_up_gap(pieces, natives(pieces, escape), escape)
    if len(document.paragraphs) == before:
        return original
    return document.widened(rewritten, original, lambda new: _STARTS_A_BLOCK.sub(r"\g<0>\\", new))


def _pieces(tokens: Sequence[Token], line_break: str, keys: Iterator[int]) -> Iterator[Piece]:
    closings: list[Code] = []
    remaining = iter(tokens)
    for token in remaining:
        if token.markup == "autolink":
            address, _ = next(remaining), next(remaining)
            yield Code(f"<{address.content}>", "a", next(keys))
        elif token.nesting == 1:
            kind = token.type.removesuffix("_open")
            ends = ("[", _link_end(token)) if kind == "link" else (token.markup, token.markup)
            opening, closing = code_pair(*ends, _LETTERS[kind], next(keys))
            closings.append(closing)
            yield opening
        elif token.nesting == -1:
            yield closings.pop()
        elif token.type == "image":
            opening, closing = code_pair("![", _link_end(token), "m", next(keys))
            yield from (opening, *_pieces(token.children or [], line_break, keys), closing)
        elif token.type == "code_inline":
            padding = " " * (token.content[:1] in "` " or token.content[-1:] == "`")
            yield Code(
                f"{padding}{token.content}{padding}".join([token.markup] * 2), "c", next(keys)
            )
        elif token.type == "html_inline":
            yield Code(token.content.replace("\n", " "), "h", next(keys))
        elif token.type == "hardbreak":
            yield Code(f"  {line_break}", "br", next(keys))
        else:
            yield " " if token.type == "softbreak" else token.content


def _link_end(token: Token) -> str:
    if "label" in token.meta:
        return f"][{token.meta['label'].lower()}]"
    address = str(token.attrs.get("href") or token.attrs.get("src") or "").replace("\\", "\\\\")
    title = re.sub(r'(["\\])', r"\\\1", str(token.attrs.get("title", "")))
    address = f"<{address}>" if re.search(r"[\s()]", address) else address
    return f']({address} "{title}")' if title else f"]({address})"


def _escaper(tokens: Sequence[Token], original: str) -> Callable[[str], str]:
    """Marks that the source has bare, as in `snake_case` or `[^1]`, may be bare in the target."""
    bare = {mark for token in tokens if token.type == "text" for mark in token.content}
    bare -= {token.content for token in tokens if token.type == "text_special"}
    bare -= {"<", "|"} if "\\|" in original else {"<"}
    table = {ord(mark): f"\\{mark}" for mark in _SPECIAL - bare} | {ord("\n"): " "}
    return lambda text: _ENTITY_START.sub("&amp;", text.translate(table))

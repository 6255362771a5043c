"""Where a phrase stands in a pair, and which words of the other side translate it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import regex

from dragoman.core.strings import normalized
from dragoman.formats.tags import TAG, without_tags
from dragoman.memory.entry import Entry

Span: TypeAlias = tuple[int, int]  # of characters, half-open
# From a source and its target to the spans of the words that translate each other.
LinkWords: TypeAlias = Callable[[str, str], Iterable[tuple[Span, Span]]]

_PIECE = regex.compile(rf"{TAG.pattern}|\X")


class Hit(NamedTuple):
    entry: Entry
    source_spans: list[Span]
    target_spans: list[Span]


def folded(text: str) -> str:
    """What a search compares."""
    return " ".join(_plain(without_tags(text)).split())


def hit(entry: Entry, wanted: str, in_target: bool, link: LinkWords | None) -> Hit:
    """`wanted` is folded."""
    found = list(_occurrences(wanted, entry.target if in_target else entry.source))
    links = [pair[::-1] if in_target else pair for pair in link(*entry.unit[:2])] if link else []
    linked = {
        there
        for here, there in links
        if any(here[0] < end and start < here[1] for start, end in found)
    }
    other = _joined(sorted(linked), entry.source if in_target else entry.target)
    return Hit(entry, other, found) if in_target else Hit(entry, found, other)


def _plain(text: str) -> str:
    return normalized("NFC", text.casefold()).replace("’", "'")


def _occurrences(wanted: str, text: str) -> Iterator[Span]:
    characters: list[str] = []
    spans: list[Span] = []
    for piece in _PIECE.finditer(text):
        for character in _plain(without_tags(piece[0])):
            if not (character.isspace() and characters[-1:] == [" "]):
                characters.append(" " if character.isspace() else character)
                spans.append(piece.span())
    for found in regex.finditer(regex.escape(wanted), "".join(characters)):
        yield spans[found.start()][0], spans[found.end() - 1][1]


def _joined(spans: list[Span], text: str) -> list[Span]:
    """Neighbouring words as one span."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and not text[joined[-1][1] : start].strip():
            start = joined.pop()[0]
        joined.append((start, end))
    return joined

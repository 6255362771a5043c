"""Putting a segment's tags into its machine translation, by the links between their words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from dragoman.formats.tags import split_tags, tag_name

Span = tuple[int, int]


@dataclass
class _Tag:
    text: str
    offset: int  # in the source without tags
    closing: "_Tag | None" = None
    inner: "list[_Tag]" = field(default_factory=list)


class TaggedSource:
    """
    >>> source = TaggedSource("the <b0>red</b0> door")
    >>> source.place("la porte rouge", [((0, 3), (0, 2)), ((4, 7), (9, 14)), ((8, 12), (3, 8))])
    'la porte <b0>rouge</b0>'
    """

    def __init__(self, source: str, ignored: frozenset[str] = frozenset()) -> None:
        self.plain = ""
        tags = []
        parts = split_tags(source)
        for before, tag, after in zip(parts[::2], parts[1::2], parts[2::2]):
            self.plain += before
            if tag not in ignored:
                tags.append(_Tag(tag, len(self.plain)))
            if tag.startswith("<br") and self.plain[-1:].strip() and after[:1].strip():
                self.plain += " "
        self.plain += parts[-1]
        self._tags = _nested(tags)

    @property
    def has_tags(self) -> bool:
        return bool(self._tags)

    def place(self, target: str, links: Sequence[tuple[Span, Span]]) -> str:
        """`links` join spans of `plain` to spans of the target. Tags nest as in the source."""
        return self._within(self._tags, target, links, (0, len(self.plain)), (0, len(target)))

    def _within(
        self,
        tags: list[_Tag],
        target: str,
        links: Sequence[tuple[Span, Span]],
        source: Span,
        room: Span,
    ) -> str:
        """The part of the target in `room`, with the tags of the part of the source in `source`."""
        links = [link for link in links if room[0] <= link[1][0] and link[1][1] <= room[1]]
        placed: list[tuple[int, int, int, str]] = []  # start, end, order, text
        for order, tag in enumerate(tags):
            if tag.closing:
                inside = (tag.offset, tag.closing.offset)
                start, end = (
                    _covering(inside, links, placed)
                    or (self._cut(tag, links, placed, source, room),) * 2
                )
                text = self._within(tag.inner, target, links, inside, (start, end))
                placed.append((start, end, order, tag.text + text + tag.closing.text))
        for order, tag in enumerate(tags):
            if not tag.closing:
                cut = self._cut(tag, links, placed, source, room)
                placed.append((cut, cut, order, self._spaced(tag, target, cut, room)))
        text, done = "", room[0]
        for start, end, _, part in sorted(placed):
            text, done = text + target[done:start] + part, end
        return text + target[done : room[1]]

    def _cut(
        self,
        tag: _Tag,
        links: Sequence[tuple[Span, Span]],
        placed: Iterable[tuple[int, int, int, str]],
        source: Span,
        room: Span,
    ) -> int:
        """The place between words that the fewest links cross."""
        if tag.offset in source:
            return room[tag.offset == source[1]]
        edge = 0 if self.plain[tag.offset - 1].isspace() else 1  # before a word, or after one
        pairs = [(start, end) for start, end, _, _ in placed]
        cuts = {*room, *(there[edge] for _, there in links)}
        share = (tag.offset - source[0]) / (source[1] - source[0])
        return min(
            (cut for cut in sorted(cuts) if not any(start < cut < end for start, end in pairs)),
            key=lambda cut: (
                sum((here[0] < tag.offset) != (there[0] < cut) for here, there in links),
                abs(cut - room[0] - share * (room[1] - room[0])),
            ),
        )

    def _spaced(self, tag: _Tag, target: str, cut: int, room: Span) -> str:
        """A tag that stands for a word keeps the spaces around it."""
        before, after = f" {self.plain}"[tag.offset], f"{self.plain} "[tag.offset]
        if after.isalnum() or not before.isspace():
            return tag.text
        needs_before = cut > room[0] and tag.offset > 0 and not target[cut - 1].isspace()
        needs_after = cut < room[1] and target[cut].isalnum()
        return " " * needs_before + tag.text + " " * needs_after


def token_spans(text: str, tokens: Sequence[str]) -> list[Span]:
    """Where each token is in a text that holds their characters in order, and spaces."""
    visible = [place for place, character in enumerate(text) if not character.isspace()]
    ends = [min(end, len(visible)) for end in accumulate(map(len, tokens))]
    return [
        (visible[start], visible[end - 1] + 1) if start < end else (len(text), len(text))
        for start, end in zip([0, *ends], ends)
    ]


def _covering(
    inside: Span, links: Sequence[tuple[Span, Span]], placed: Sequence[tuple[int, int, int, str]]
) -> Span | None:
    """The longest stretch of the words linked to `inside` that no placed pair breaks into."""
    words = {there for here, there in links if here[0] < inside[1] and inside[0] < here[1]}
    free = [word for word in sorted(words) if not any(a <= word[0] < b for a, b, _, _ in placed)]
    groups = groupby(free, key=lambda word: sum(start <= word[0] for start, _, _, _ in placed))
    best = max((list(group) for _, group in groups), key=len, default=None)
    return (best[0][0], best[-1][1]) if best else None


def _nested(tags: list[_Tag]) -> list[_Tag]:
    """Word's changes of format come in twos, there and back, so an even number are paired too."""
    changes = [tag.text for tag in tags if tag.text.startswith("<t") and tag.text.endswith("/>")]
    openers = dict(zip(changes[1::2], changes[::2])) if len(changes) % 2 == 0 else {}
    nested: list[_Tag] = []
    for tag in tags:
        opener = f"<{tag_name(tag.text)}>" if tag.text.startswith("</") else openers.get(tag.text)
        waiting = [n for n, each in enumerate(nested) if each.text == opener and not each.closing]
        if waiting:
            nested[waiting[-1]].closing, nested[waiting[-1]].inner = tag, nested[waiting[-1] + 1 :]
            del nested[waiting[-1] + 1 :]
        else:
            nested.append(tag)
    return nested

"""A paragraph's inline markup, turned into tags for the translator and back again."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from dragoman.formats.tags import split_tags


class Code(NamedTuple):
    """A piece of markup. `closes` and `opens` name what it ends and starts, in order."""

    native: str
    letter: str
    key: object  # shared by the two codes of a pair, and by no other
    form: str = "<{}/>"  # or OPENING or CLOSING
    closes: tuple[object, ...] = ()
    opens: tuple[object, ...] = ()
    optional: bool = False  # whether a translation is as good without it


Piece: TypeAlias = str | Code

OPENING, CLOSING = "<{}>", "</{}>"


def code_pair(opening: str, closing: str, letter: str, key: object) -> tuple[Code, Code]:
    return (
        Code(opening, letter, key, OPENING, opens=(key,)),
        Code(closing, letter, key, CLOSING, closes=(key,)),
    )


class Inline:
    """Numbers the codes of a paragraph, and puts them into its translation.

    >>> bold, end = code_pair("**", "**", "b", key=1)
    >>> inline = Inline(["Press ", bold, "Save", end])
    >>> inline.text, inline.restore("<b0>Sichern</b0> drücken", escape=str)
    ('Press <b0>Save</b0>', '**Sichern** drücken')
    """

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.codes: dict[str, Code] = {}
        self._numbers: dict[object, int] = {}
        self.text = self.shortened(pieces)
        self._order = list(self.codes)

    def shortened(self, pieces: Iterable[Piece]) -> str:
        """The text with a tag for each code. A translation's codes get the source's numbers."""
        parts = []
        for piece in pieces:
            if isinstance(piece, Code):
                number = self._numbers.setdefault(piece.key, len(self._numbers))
                tag = piece.form.format(f"{piece.letter}{number}")
                self.codes.setdefault(tag, piece)
                parts.append(tag)
            else:
                parts.append(piece)
        return "".join(parts)

    def restore(self, translation: str, escape: Callable[[str], str]) -> str:
        """The translation in native markup, which is sound whatever was done to the tags.

        A repeated tag is dropped, and a missing one goes before the next that is there. If the
        tags then nest wrongly, they keep their places but take the order of the source.
        """
        texts: list[str] = [""]
        tags: dict[str, None] = {}
        for place, part in enumerate(split_tags(translation)):
            if place % 2 == 0 or part not in self.codes:
                texts[-1] += part
            elif part not in tags:
                tags[part] = None
                texts.append("")
        groups, waiting = {}, []
        for tag in self._order:
            waiting.append(tag)
            if tag in tags:
                groups[tag], waiting = waiting, []
        placed = [groups.get(tag, [tag]) for tag in tags] + [waiting]
        if self._nesting(tag for group in placed for tag in group) != self._nesting(self._order):
            in_order = iter(groups.values())
            placed = [next(in_order) if tag in groups else [] for tag in tags] + [waiting]
        return "".join(
            escape(text) + "".join(self.codes[tag].native for tag in group)
            for text, group in zip(texts, placed)
        )

    def _nesting(self, tags: Iterable[str]) -> tuple[list[object], list[object]] | None:
        """What the tags close that they did not open, and what they leave open."""
        closed: list[object] = []
        opened: list[object] = []
        for tag in tags:
            for name in self.codes[tag].closes:
                if not opened:
                    closed.append(name)
                elif opened.pop() != name:
                    return None
            opened += self.codes[tag].opens
        return closed, opened


def text_range(pieces: Sequence[Piece]) -> range:
    """The pieces that a translator needs: the text, and any code whose partner is within it."""
    filled = [n for n, piece in enumerate(pieces) if isinstance(piece, str) and piece.strip()]
    if not filled:
        return range(0)
    inside = {piece.key for piece in pieces[filled[0] : filled[-1]] if isinstance(piece, Code)}
    needed = filled + [
        n for n, piece in enumerate(pieces) if isinstance(piece, Code) and piece.key in inside
    ]
    return range(min(needed), max(needed) + 1)

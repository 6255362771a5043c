"""Taking strings from a caller."""

import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeVar

Items = TypeVar("Items")

_LONGEST_RUN = 256  # of combining marks that are normalised together; no script comes near it


def not_a_string(items: Items, expected: str) -> Items:
    """Refuse one string where a loop would take it for its characters."""
    if isinstance(items, str | bytes):
        raise TypeError(f"expected {expected}, not one string")
    return items


def listed(lines: Iterable[str], expected: str = "an iterable of strings") -> list[str]:
    return list(not_a_string(lines, expected))


def normalized(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """`unicodedata.normalize`, which alone takes quadratic time over a run of combining marks."""
    if len(text) <= 4 * _LONGEST_RUN or text.isascii():
        return unicodedata.normalize(form, text)
    import regex  # not at the start of every command

    pieces = regex.split(rf"([\p{{M}}\uff9e\uff9f]{{{_LONGEST_RUN}}})", text)
    return "".join(unicodedata.normalize(form, piece) for piece in pieces)

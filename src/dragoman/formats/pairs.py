"""Lines that hold both sides of a pair: `source TAB target`, or `source ||| target`."""

import re

from dragoman.core.errors import DragomanError

TAB = "\t"
BARS = "|||"
_BARS_AS_A_WORD = re.compile(r"\|\|\|(?<!\S...)(?!\S)")  # a literal first, for a fast search


def separator_of(line: str) -> str | None:
    """The separator that a line uses, if any. Bars win, so a tab inside a side can be reported."""
    if _BARS_AS_A_WORD.search(line):
        return BARS
    return TAB if TAB in line else None


def split_pair(line: str, separator: str) -> tuple[str, str]:
    """The two sides of a line; a blank line has two empty ones. The caller adds file and line.

    >>> split_pair("la maison ||| the house", BARS)
    ('la maison', 'the house')
    """
    if not line.strip():
        return "", ""
    if separator == TAB:
        sides = line.split(TAB)
        while len(sides) > 2 and not sides[-1].strip():  # a spreadsheet's empty columns
            sides.pop()
    elif TAB in line.strip():
        raise DragomanError("a tab inside a side; replace it with a space")
    else:
        sides = _BARS_AS_A_WORD.split(line)
    if len(sides) != 2:
        name = "tab" if separator == TAB else "' ||| '"
        raise DragomanError(
            f"expected one {name} between source and target, found {len(sides) - 1}; mend the line"
        )
    return sides[0].strip(" \t"), sides[1].strip(" \t")

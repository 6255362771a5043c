"""Taking lines of text from a caller."""

from collections.abc import Iterable


def listed(lines: Iterable[str]) -> list[str]:
    """Read once. One string is refused, where `list` would give its characters."""
    if isinstance(lines, str | bytes):
        raise TypeError("expected an iterable of strings, not one string")
    return list(lines)

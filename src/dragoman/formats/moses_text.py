"""The escapes that keep markup and separators out of the words in Moses's files."""

import re

_ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
_CHARACTERS = {escaped: character for character, escaped in _ESCAPES.items()}
_ESCAPED = re.compile("|".join(_CHARACTERS))
_TABLE = str.maketrans(_ESCAPES)


def escape(text: str) -> str:
    """
    >>> escape("a|b")
    'a&#124;b'
    """
    return text.translate(_TABLE)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: _CHARACTERS[found[0]], text) if "&" in text else text

"""The quotation marks, apostrophes and dashes that the references use where systems use others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import product

import regex

_FEWEST_SENTENCES = 3  # that show a replacement
_LEAST_SHARE = 2 / 3  # of all that the references have in a mark's stead, the mark included
_MARK = regex.compile(
    r"""
      (?: <[^<>]*> | `[^`]*` | ://[\w./-]+ ) (*SKIP)(*FAIL)  # tags, code and URLs keep theirs
    | (?P<quote> \p{Quotation_Mark} ) | (?P<dash> \p{Dash}+ )
    """,
    regex.VERBOSE,
)
_APOSTROPHES = "'’"
# Linear with `re`; `regex` takes quadratic time over this pattern.
_SINGLE_QUOTES = re.compile(r"(?>.*?(?<!\w)['‘‚]).*['’‘](?!\w)", re.DOTALL)
_SPACE, _SYMBOL, _WORD = range(3)

Mark = tuple[str, str]  # its role, such as "opening quote", and its spelling


def learn_marks(sentences: Iterable[tuple[Iterable[str], str]]) -> dict[str, str]:
    """The replacements for `restyled`, from each sentence's candidates and its reference.

    >>> learn_marks(3 * [(['Say "no"', "Say «no»"], "Say «yes»")])
    {'opening quote "': '«', 'closing quote "': '»'}
    """
    found: defaultdict[Mark, Counter[str]] = defaultdict(Counter)
    for candidates, reference in sentences:
        wanted = _marks(reference)
        pairs = (pair for text in candidates for pair in _counterparts(_marks(text), wanted))
        for mark, spelling in dict.fromkeys(pairs):  # a sentence counts once
            found[mark][spelling] += 1
    return {
        " ".join(mark): spelling
        for mark, counts in found.items()
        for spelling, count in counts.items()
        if spelling != mark[1] and count >= max(_FEWEST_SENTENCES, _LEAST_SHARE * counts.total())
    }


def restyled(text: str, replacements: Mapping[str, str]) -> str:
    """
    >>> restyled('"Yes," <a href="x">', {'opening quote "': "«", 'closing quote "': "»"})
    '«Yes,» <a href="x">'
    """
    has_pair = bool(_SINGLE_QUOTES.match(text))
    return _MARK.sub(lambda m: replacements.get(f"{_role(m, has_pair)} {m[0]}", m[0]), text)


def is_mark(value: object) -> bool:
    return isinstance(value, str) and _MARK.fullmatch(value) is not None


def _marks(text: str) -> Counter[Mark]:
    has_pair = bool(_SINGLE_QUOTES.match(text))
    return Counter((_role(mark, has_pair), mark[0]) for mark in _MARK.finditer(text))


def _counterparts(given: Counter[Mark], wanted: Counter[Mark]) -> list[tuple[Mark, str]]:
    """Each mark with itself if it is wanted, and a spare one with those missing in its role."""
    changed = product(given - wanted, wanted - given)
    return [(mark, mark[1]) for mark in given & wanted] + [
        (spare, spelling) for spare, (role, spelling) in changed if role == spare[0]
    ]


def _role(mark: regex.Match[str], has_single_quotes: bool) -> str:
    """A mark leans towards the neighbour that is more like a word."""
    if mark[0] in _APOSTROPHES and not has_single_quotes:
        return "inner quote"  # as in "the workers' union" or "the '90s"
    start, stop = mark.span()
    left, right = (_wordiness(mark.string[place : place + 1]) for place in (start - 1, stop))
    if left == right != _SYMBOL:
        return f"{'inner' if left == _WORD else 'spaced'} {mark.lastgroup}"
    return f"{'opening' if left < right else 'closing'} {mark.lastgroup}"


def _wordiness(character: str) -> int:
    return _WORD if character.isalnum() else _SYMBOL if character.strip() else _SPACE

"""How two segments differ: in three percentages, word by word, and in ways that mislead."""

import unicodedata
from typing import Literal, NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein

from dragoman.formats.tags import without_tags
from dragoman.memory.words import analyzer, verbatim_tokens

# Groups of three digits may be set off by a space, as in French.
_NUMBER = regex.compile(r"\d+(?:[.,:'’]\d+|[ \u00a0\u202f\u2009]\d{3}(?!\d))*")


class Scores(NamedTuple):
    """OmegaT's percentages. All ignore case, so 100 does not mean identical."""

    stems: int
    words: int
    verbatim: int

    def __str__(self) -> str:
        return f"{self.stems}/{self.words}/{self.verbatim}%"


class Change(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def scores(first: str, second: str, language: str) -> Scores:
    """The share of tokens that need no edit, by Levenshtein's distance.

    >>> print(scores("Take 20 tablets daily.", "Take 2 tablets daily.", "en"))
    100/100/87%
    """
    tokens = analyzer(language).tokens
    return Scores(*map(_percent, tokens(first), tokens(second)))


def word_diff(old: str, new: str) -> list[Change]:
    """The same and removed parts join to give `old`; the same and added parts give `new`.

    >>> [tuple(change) for change in word_diff("a red car", "a blue car")]
    [('same', 'a '), ('removed', 'red'), ('added', 'blue'), ('same', ' car')]
    """
    old_tokens, new_tokens = verbatim_tokens(old), verbatim_tokens(new)
    changes: list[Change] = []
    removed = added = ""
    steps = list(Indel.opcodes(old_tokens, new_tokens))
    for number, step in enumerate(steps):
        before = "".join(old_tokens[step.src_start : step.src_end])
        between_changes = before.isspace() and 0 < number < len(steps) - 1
        if step.tag == "equal" and not between_changes:
            changes += [Change("removed", removed), Change("added", added), Change("same", before)]
            removed = added = ""
        else:
            removed += before
            added += "".join(new_tokens[step.dest_start : step.dest_end])
    changes += [Change("removed", removed), Change("added", added)]
    return [change for change in changes if change.text]


def numbers(text: str) -> list[str]:
    """The numbers in a text as they are written, in order."""
    return _NUMBER.findall(without_tags(text))


def digits(number: str) -> str:
    """What a number keeps in another language.

    >>> digits("1,250.5") == digits("1 250,5")
    True
    """
    return "".join(str(unicodedata.digit(mark)) for mark in number if mark.isdecimal())


def cautions(old: str, new: str, language: str) -> list[str]:
    """The changes that a high score can hide: `number` and `negation`."""
    negations = analyzer(language).negations
    changed = {"number": numbers(old) != numbers(new), "negation": negations(old) != negations(new)}
    return [name for name in changed if changed[name]]


def _percent(first: list[str], second: list[str]) -> int:
    longest = max(len(first), len(second))
    return 100 * (longest - Levenshtein.distance(first, second)) // longest if longest else 0

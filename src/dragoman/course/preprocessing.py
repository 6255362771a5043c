"""The assignment's tokenisation."""

import re
from collections.abc import Iterable
from functools import partial

import regex

from dragoman.core.errors import DragomanError
from dragoman.core.strings import normalized
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines

START, END = "SENTSTART", "SENTEND"
ENGLISH, FRENCH = "e", "f"

_LANGUAGES = {"e": ENGLISH, "english": ENGLISH, "f": FRENCH, "french": FRENCH}
_AFTER_FINAL_STOP = " \t\r\n\u00a0\u202f\u2009\"'’”»)]"
_PARENTHESIS = re.compile(r"([()])")
_SEPARATE = re.compile(
    r"""``|''|[`"“”„«»,:;()!?+<>=–—−]
    | (?<![^\W_])- | -(?![^\W_]) | (?<=\d)-(?=\d)""",
    re.VERBOSE,
)
_ELISION = regex.compile(
    r"""(?:\G|(?<![\w'-]))
    (?: (?!d'(?:abord|accord|ailleurs|habitude)\b) [bcçdfghj-np-tvwxz]'
      | qu'
      | (?:puisqu|lorsqu)'(?=(?:on|il)\b) )""",
    regex.VERBOSE,
)


def preprocess(in_sentence: str, language: str) -> str:
    """Lower-case a sentence, separate its tokens by single spaces and add the two markers.

    >>> preprocess("J'ai dit (au Bas-Canada): d'accord.", "f")
    "SENTSTART j' ai dit ( au bas - canada ) : d'accord . SENTEND"
    """
    side = side_of(language)
    chunks = _space_by_position(in_sentence).split()
    return " ".join([START, *(word for chunk in chunks for word in _split(chunk, side)), END])


def preprocess_lines(lines: Iterable[str], language: str, threads: int | None = None) -> Corpus:
    """The words that `preprocess` gives for each line, without the markers."""
    split = partial(_split, side=side_of(language))
    return corpus_from_lines(map(_space_by_position, lines), threads).split_words(split)


def without_markers(sentence: str) -> list[str]:
    return [word for word in sentence.split() if word not in (START, END)]


def side_of(language: str) -> str:
    """ENGLISH or FRENCH, which are also the endings of their files."""
    if str(language).lower() not in _LANGUAGES:
        raise DragomanError(f"unknown language {language!r}; use 'e', 'f', 'english' or 'french'")
    return _LANGUAGES[language.lower()]


def _space_by_position(line: str) -> str:
    """The two rules that look beyond a word: the final stop, and dashes between parentheses."""
    body = line.rstrip(_AFTER_FINAL_STOP)
    if body.endswith("."):
        stop = len(body.rstrip("."))
        line = f"{body[:stop]} {body[stop:]} {line[len(body) :]}"
    if "-" not in line or ")" not in line:
        return line
    pieces, depth = _PARENTHESIS.split(line), 0
    for number, piece in enumerate(pieces[:-1]):
        depth = max(0, depth + (piece == "(") - (piece == ")"))
        if depth:
            pieces[number] = piece.replace("-", " - ")
    return "".join(pieces)


def _split(chunk: str, side: str) -> list[str]:
    text = normalized("NFC", chunk).lower().replace("’", "'")
    if text.isalnum():
        return [text]
    text = _SEPARATE.sub(r" \g<0> ", text)
    return (_ELISION.sub(r"\g<0> ", text) if side == FRENCH else text).split()

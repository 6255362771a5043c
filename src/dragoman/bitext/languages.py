"""Checking that the sides of a corpus are in the languages that they claim."""

import logging
from collections.abc import Sequence

import numpy as np

from dragoman.bitext.sides import plain_words
from dragoman.core.types import Flags
from dragoman.formats.language_codes import primary_code
from dragoman.langid.identifier import UNDETERMINED, LanguageIdentifier

_SAMPLE = 300
_EXPECTED = 0.95  # the prior of the claimed language
_SURE = 0.9

log = logging.getLogger(__name__)


def languages_of(
    sides: Sequence[Sequence[str]], given: tuple[str | None, str | None] = (None, None)
) -> tuple[str, str]:
    """For each side, the language that is given, or else the one that most of its text is in."""
    identifier = LanguageIdentifier.load()
    samples = (
        " ".join(line[:1000] for line in side[:: len(side) // _SAMPLE + 1]) for side in sides
    )
    found = [code or identifier.detect(sample).language for code, sample in zip(given, samples)]
    return found[0], found[1]


def in_another_language(
    lines: Sequence[str],
    translations: Sequence[str],
    language: str,
    threads: int | None,
) -> Flags:
    """Which lines are surely not in the language, even without what their translations copy."""
    code, wrong = primary_code(language), np.zeros(len(lines), np.bool_)
    identifier = LanguageIdentifier.load()
    if code not in identifier.languages:
        log.warning("The language identifier does not know %r, so that side goes unchecked.", code)
        return wrong
    expecting = identifier.with_prior({code: _EXPECTED})
    found = expecting.detect_all(lines, threads=threads)
    suspects = [n for n, each in enumerate(found) if each.language not in (code, UNDETERMINED)]
    own_words = [_without_copies(lines[n], translations[n]) for n in suspects]
    probabilities = expecting.probabilities(own_words, threads=threads)
    others = probabilities.sum(axis=1) - probabilities[:, expecting.languages.index(code)]
    wrong[suspects] = others > _SURE
    return wrong


def _without_copies(line: str, translation: str) -> str:
    """Names are in no language."""
    copied = set(plain_words(translation))
    return " ".join(word for word in line.split() if not copied.issuperset(plain_words(word)))

"""Quick checks for the two mistakes that spoil a whole corpus: swapped sides, and a lost line."""

import logging
from collections.abc import Sequence

import numpy as np

from dragoman.bitext.languages import languages_of
from dragoman.core.types import Floats
from dragoman.formats.language_codes import primary_code
from dragoman.formats.parallel_text import Outline

_SHIFTS = (1, -1, 2, -2, 3, -3)
_LEAST_PAIRS = 20
_COST_OF_A_SHIFT = 0.25  # for each pair, in standard deviations; a truly shifted one gains more

log = logging.getLogger(__name__)


def warn_of_mistakes(text: Outline, languages: tuple[str, str]) -> None:
    if looks_swapped(text, languages):
        log.warning(
            "The sides look swapped: the source is in %s and the target in %s. "
            "Exchange the files, or --source and --target.",
            *languages[::-1],
        )
    if shift := find_shift(text):
        first, lines = shift
        log.warning(
            "The sides look shifted from about %s: each source matches the target %d line%s %s. "
            "Look for a lost or added line, or run `dragoman corpus align` on the two sides.",
            text.place(first),
            abs(lines),
            "s" * (abs(lines) > 1),
            "below" if lines > 0 else "above",
        )


def looks_swapped(text: Outline, languages: tuple[str, str]) -> bool:
    source, target = map(primary_code, languages)
    found = languages_of(text.sample)
    # One side is enough where the identifier does not know the other's language.
    return source != found[0] and target != found[1] and (found[0] == target or found[1] == source)


def find_shift(text: Outline) -> tuple[int, int] | None:
    """The start of a run whose lengths agree far better if shifted, and by how many lines."""
    if len(text.lengths[0]) < _LEAST_PAIRS:
        return None
    source, target = map(_standard_lengths, text.lengths)

    def gaps(shift: int) -> Floats:
        return np.minimum(abs(source - np.roll(target, -shift)), 2)

    in_place = gaps(0) - _COST_OF_A_SHIFT
    best, found = 2 + 1.5 * np.log(len(source)), None  # chance gains grow with the log
    for shift in _SHIFTS:
        sums = np.append(0, np.cumsum(in_place - gaps(shift)))
        gains = sums - np.minimum.accumulate(sums)
        if gains.max() > best:
            best, found = gains.max(), (int(sums[: gains.argmax()].argmin()), shift)
    return found


def _standard_lengths(characters: Sequence[int]) -> Floats:
    lengths = np.log(np.asarray(characters) + 4.0)
    return (lengths - lengths.mean()) / (lengths.std() + 1e-9)

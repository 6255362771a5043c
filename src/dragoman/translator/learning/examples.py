"""One lesson taken apart: its phrase pairs, and what the language model expected of its words."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.types import Floats
from dragoman.lm.model import LanguageModel

ORDER = 4
LONGEST_SOURCE, _LONGEST_TARGET = 7, 12
_LOG_UNLINKED = math.log(0.02)

Phrase = tuple[str, ...]


class Rendering(NamedTuple):
    """How a lesson translates a source phrase."""

    target: Phrase
    links: tuple[int, ...]  # for each target word; bit i: linked to the i-th source word
    lexical: float  # the sum, over the words of both sides, of the log strength of their links
    is_sure: bool  # it ends in no unlinked word that the next phrase might have too


def renderings(
    source: Sequence[str], target: Sequence[str], strengths: Floats
) -> dict[Phrase, list[Rendering]]:
    """Every source phrase, with the translations that agree with the links (Och and Ney 2004).

    `strengths` is (source, target), and zero where there is no link.
    """
    places = [np.flatnonzero(row).tolist() for row in strengths]
    masks = [0] * len(target)
    for position, linked in enumerate(places):
        for place in linked:
            masks[place] |= 1 << position
    source_logs, target_logs = (_running_logs(strengths.max(axis=axis)) for axis in (1, 0))
    found: dict[Phrase, list[Rendering]] = {}
    for start in range(len(source)):
        low, high = len(target), 0
        for end in range(start + 1, min(start + LONGEST_SOURCE, len(source)) + 1):
            if linked := places[end - 1]:
                low, high = min(low, linked[0]), max(high, linked[-1] + 1)
            listed = found.setdefault(tuple(source[start:end]), [])
            outside = ~((1 << end) - (1 << start))
            if low < high and not any(mask & outside for mask in masks[low:high]):
                listed += (
                    Rendering(
                        tuple(target[left:right]),
                        tuple(mask >> start for mask in masks[left:right]),
                        source_logs[end]
                        - source_logs[start]
                        + target_logs[right]
                        - target_logs[left],
                        right == high or right == len(target),
                    )
                    for left, right in _with_unlinked(low, high, masks)
                )
    return found


def expectations(words: Sequence[str], model: LanguageModel) -> Floats:
    """(ORDER, words + 2) log p of each word and the end, given the 0, 1, ... words before it."""
    logs = np.zeros((ORDER, len(words) + 2))
    states = [model.begin_state] * (ORDER - 1)
    for position, word in enumerate([*words, "</s>"], 1):
        steps = [model.advance(state, word) for state in (model.empty_state, *states)]
        logs[:, position] = [log for log, _ in steps]
        states = [state for _, state in steps[:-1]]
    return logs


def _running_logs(strengths: Floats) -> list[float]:
    logs = np.log(strengths, out=np.full(len(strengths), _LOG_UNLINKED), where=strengths > 0)
    return [0.0, *logs.cumsum().tolist()]


def _with_unlinked(low: int, high: int, masks: list[int]) -> Iterator[tuple[int, int]]:
    """The range, and the same with the unlinked words before it or after it."""
    left, right = low, high
    while left > 0 and not masks[left - 1]:
        left -= 1
    while right < len(masks) and not masks[right]:
        right += 1
    ranges = dict.fromkeys([(low, high), (left, high), (low, right)])
    return ((start, end) for start, end in ranges if end - start <= _LONGEST_TARGET)

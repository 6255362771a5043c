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


class Renderings(dict[Phrase, list[Rendering]]):
    """The translations of a source phrase that agree with the links (Och and Ney 2004).

    They are found when first asked for, as most of a lesson's phrases never recur.
    """

    def __init__(
        self, starts: dict[Phrase, list[int]], target: Sequence[str], strengths: Floats
    ) -> None:
        """`strengths` is (source, target), and zero where there is no link."""
        self.starts, self._target = starts, target
        self._places: list[list[int]] = [[] for _ in strengths]
        self._masks = [0] * len(target)
        for position, place in np.argwhere(strengths).tolist():
            self._places[position].append(place)
            self._masks[place] |= 1 << position
        self._logs = [_running_logs(strengths.max(axis=axis)) for axis in (1, 0)]

    def __missing__(self, phrase: Phrase) -> list[Rendering]:
        starts = self.starts[phrase]
        self[phrase] = [each for start in starts for each in self._of(start, start + len(phrase))]
        return self[phrase]

    def _of(self, start: int, end: int) -> Iterator[Rendering]:
        masks, (source_logs, target_logs) = self._masks, self._logs
        if not (linked := [place for places in self._places[start:end] for place in places]):
            return
        low, high, outside = min(linked), max(linked) + 1, ~((1 << end) - (1 << start))
        if any(mask & outside for mask in masks[low:high]):
            return
        for left, right in _with_unlinked(low, high, masks):
            yield Rendering(
                tuple(self._target[left:right]),
                tuple([mask >> start for mask in masks[left:right]]),
                source_logs[end] - source_logs[start] + target_logs[right] - target_logs[left],
                right == high or right == len(masks),
            )


def phrase_starts(source: Sequence[str]) -> dict[Phrase, list[int]]:
    """Where each phrase of a sentence occurs."""
    starts: dict[Phrase, list[int]] = {}
    for start in range(len(source)):
        for end in range(start + 1, min(start + LONGEST_SOURCE, len(source)) + 1):
            starts.setdefault(tuple(source[start:end]), []).append(start)
    return starts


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

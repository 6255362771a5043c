"""Which source words are translated, and what the others are likely to cost.

A coverage is the first untranslated position, `gap`, and a `mask` whose bit i says that
`gap + i` is translated. The distortion limit keeps the mask short, so a step of search costs
the same in a sentence of any length.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.intrinsics import trailing_zeros
from dragoman.core.types import Floats, Ids, Singles
from dragoman.rules.table import DISCONTINUOUS, MONOTONE, SWAP

MAX_DISTORTION = 40  # with the longest source phrase, fits a 64-bit mask


class Sentence(NamedTuple):
    spans: Ids  # (start, length - 1, 2) the range of the span's options
    future: Floats  # (start, length) a span's best score; length 0 stands for all that remain
    distortion_limit: int
    pinned: bool  # the first word is translated first


def prepare_sentence(spans: Ids, scores: Singles, distortion_limit: int, pinned: bool) -> Sentence:
    """With future costs from `scores`, which has a value for each option."""
    future = np.empty((len(spans) + 1, distortion_limit + 1))
    _fill_future(spans, scores, future)
    return Sentence(spans, future, distortion_limit, pinned)


@kernel
def _fill_future(spans: Ids, scores: Singles, future: Floats) -> None:
    """The best way to cover each span by phrases, ignoring their order (Koehn 2004)."""
    words = len(spans)
    future[words, 0] = 0.0
    for start in range(words - 1, -1, -1):
        for length in range(future.shape[1]):
            future[start, length] = -np.inf
        for first in range(1, min(spans.shape[1], words - start) + 1):
            best = -np.inf
            for option in range(spans[start, first - 1, 0], spans[start, first - 1, 1]):
                best = max(best, scores[option])
            future[start, 0] = max(future[start, 0], best + future[start + first, 0])
            for length in range(first, min(future.shape[1] - 1, words - start) + 1):
                rest = future[start + first, length - first] if length > first else 0.0
                future[start, length] = max(future[start, length], best + rest)


@kernel(inline=True)
def span_bits(gap: int, start: int, end: int) -> int:
    return ((1 << (end - start)) - 1) << (start - gap)


@kernel(inline=True)
def start_limit(sentence: Sentence, gap: int, last_end: int, length: int) -> int:
    """The next phrase starts from `gap` to before this: near the last, and able to come back."""
    limit = 0 if sentence.pinned and gap == 0 else sentence.distortion_limit
    return 1 + min(gap + max(limit - length, 0), last_end + limit, len(sentence.spans) - length)


@kernel(inline=True)
def cover(gap: int, mask: int, start: int, end: int) -> tuple[int, int]:
    mask |= span_bits(gap, start, end)
    shift = trailing_zeros(~mask)
    return gap + shift, mask >> shift


@kernel(inline=True)
def future_score(sentence: Sentence, gap: int, mask: int) -> float:
    total = 0.0
    while mask:
        open_run = trailing_zeros(mask)
        total += sentence.future[gap, open_run]
        step = open_run + trailing_zeros(~(mask >> open_run))
        gap, mask = gap + step, mask >> step
    return total + sentence.future[gap, 0]


@kernel(inline=True)
def orientation_after(last_start: int, last_end: int, start: int, end: int) -> int:
    if start == last_end:
        return MONOTONE
    return SWAP if end == last_start else DISCONTINUOUS

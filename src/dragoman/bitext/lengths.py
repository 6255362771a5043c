"""What the lengths of two texts say about their being translations.

As in Gale and Church (1993), the variance of the difference grows with the length. The tails here
are Laplace's, for translators do add and omit.
"""

import numpy as np

from dragoman.core.types import Floats

_PADDING = 4  # characters; it steadies the ratio of very short texts
_SPREAD, _LEAST_SPREAD = 1.1, 0.04
_UNRELATED_DENSITY = 0.45  # of the log length of any sentence


def length_odds(source: Floats, target: Floats, ratio: float) -> Floats:
    """The log likelihood ratio of translation to chance, if targets are `ratio` times as long."""
    source, target = source * max(ratio, 1) + _PADDING, target / min(ratio, 1) + _PADDING
    spread = _SPREAD / np.sqrt((source + target) / 2) + _LEAST_SPREAD
    return -abs(np.log(target / source)) / spread - np.log(2 * spread * _UNRELATED_DENSITY)


def length_ratio(source: Floats, target: Floats) -> float:
    """Of a mean target to a mean source."""
    return float((target.sum() + 1) / (len(target) or 1) / (source.sum() + 1) * (len(source) or 1))

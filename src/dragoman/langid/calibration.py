"""From scores to probabilities that mean what they say.

N-grams overlap and words depend on each other, so raw likelihoods are far too sure. They are
scaled by `factor / length ** power` before Bayes' rule, with both numbers fitted to held-out text.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from dragoman.core.types import Array, Singles

_FACTORS = 2 ** np.arange(-4, 2.1, 0.25)
_POWERS = np.arange(0, 0.7, 0.1)


class Calibration(NamedTuple):
    factor: float = 1.0
    power: float = 0.3

    def posteriors(self, scores: Singles, lengths: Array, log_prior: Singles) -> Singles:
        """(texts, languages) probabilities."""
        scales = self.factor / np.maximum(lengths, 1) ** self.power
        odds = scores * scales.astype(np.float32)[:, None] + log_prior
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        return odds / odds.sum(axis=1, keepdims=True)

    @classmethod
    def fit(
        cls, scores: Singles, lengths: Array, log_prior: Singles, truth: Array
    ) -> "Calibration":
        """The one under which the true languages are likeliest."""

        def likelihood(calibration: Calibration) -> float:
            posteriors = calibration.posteriors(scores, lengths, log_prior)
            # The floor keeps one mislabelled line from deciding the matter.
            return np.log(posteriors[np.arange(len(truth)), truth] + 1e-4).sum()

        grid = product(_FACTORS.round(3).tolist(), _POWERS.round(1).tolist())
        return max((cls(*point) for point in grid), key=likelihood)

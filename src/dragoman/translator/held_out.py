"""The slice of the training text that stands in for dev text when none is given."""

import numpy as np

from dragoman.core.types import Flags
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.translator.tuning import FEWEST_DEV_PAIRS

MOST_TUNING_TOKENS = 3_000_000  # in the model that is tuned on a held-out slice
_HELD_OUT_PAIRS = 2_000
_HELD_OUT_SHARE = 0.05
_HELD_OUT_RUNS = 10


def hold_out(source: Corpus) -> Flags:
    """Which pairs to tune on, if there are enough whose source occurs nowhere else.

    They come in runs, because a neighbouring sentence left in the training text would flatter
    long phrases.
    """
    _, kinds, counts = np.unique(sentence_keys(source), return_inverse=True, return_counts=True)
    eligible = np.flatnonzero(counts[kinds] == 1)
    wanted = min(_HELD_OUT_PAIRS, int(_HELD_OUT_SHARE * len(source)), len(eligible))
    held = np.zeros(len(source), np.bool_)
    if wanted >= FEWEST_DEV_PAIRS:
        for part in np.array_split(eligible, _HELD_OUT_RUNS):
            held[part[len(part) - wanted // _HELD_OUT_RUNS :]] = True
    return held

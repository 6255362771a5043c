"""Defaults that the command line shows without loading NumPy."""

MIN_CONFIDENCE = 0.4  # of a mined pair
THRESHOLD = -1.0  # a pair with lower log odds of being a translation is misaligned

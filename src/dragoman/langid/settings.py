"""The names of the methods. The command line reads them without NumPy."""

from enum import StrEnum

FEATURES = 50_000  # kept for each language, unless training is told otherwise


class Method(StrEnum):
    COMBINED = "combined"
    MARKOV = "markov"
    RANK = "rank"
    ENTROPY = "entropy"
    MONTE_CARLO = "monte-carlo"

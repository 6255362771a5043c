"""The features that score a translation, and the order of their columns.

    rule table scores | words, phrases, unknown | reordering | language models | distortion or glue

Signs follow Moses, so that its weights mean the same here.
"""

from collections.abc import Iterable

from dragoman.rules.table import RuleTable

UNKNOWN_WORD_SCORE = -100.0
PENALTIES = ("words", "phrases", "unknown")  # minus the length; the count; -100 for each copy
REORDERING = tuple(
    f"{orientation}_{neighbour}"
    for neighbour in ("previous", "next")
    for orientation in ("monotone", "swap", "jump")
)
DISTORTION = "distortion"  # minus the distance jumped
GLUE = "glue"  # in its place for rules with gaps: the pieces that are simply put side by side


def feature_names(table: RuleTable, language_models: Iterable[str]) -> list[str]:
    reordering = REORDERING[: table.rules.reordering.shape[1]]
    return [
        *table.feature_names,
        *PENALTIES,
        *reordering,
        *language_models,
        GLUE if table.has_gaps else DISTORTION,
    ]

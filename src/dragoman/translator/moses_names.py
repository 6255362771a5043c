"""What Moses calls our features."""

from dragoman.decode.decoder import Decoder
from dragoman.decode.features import DISTORTION, GLUE, REORDERING

TABLE_KIND, REORDERING_KIND = "PhraseDictionaryMemory", "LexicalReordering"
TABLE_NAME, REORDERING_NAME = "TranslationModel0", "LexicalReordering0"
PENALTY_NAMES = {
    "UnknownWordPenalty": "unknown",
    "WordPenalty": "words",
    "PhrasePenalty": "phrases",
    "Distortion": DISTORTION,
}


def feature_groups(decoder: Decoder) -> dict[str, tuple[str, ...]]:
    """Each of Moses's labels, and our features under it."""
    groups = {f"{kind}0": (name,) for kind, name in PENALTY_NAMES.items()}
    if decoder.table.has_gaps:
        del groups["Distortion0"]
        groups["TranslationModel1"] = (GLUE,)  # Moses keeps glue rules in a second table
    reordering = {REORDERING_NAME: REORDERING} if decoder.table.rules.reordering.shape[1] else {}
    models = {f"LM{number}": (name,) for number, name in enumerate(decoder.readers)}
    return {**groups, TABLE_NAME: decoder.table.feature_names, **reordering, **models}

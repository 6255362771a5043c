"""The assignment's BLEU: of one sentence, unsmoothed, from 0 to 1."""

from collections.abc import Sequence

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.types import Floats
from dragoman.course.preprocessing import without_markers
from dragoman.metrics.scores import BLEU_ORDER
from dragoman.metrics.statistics import Bleu, References
from dragoman.text.corpus import Corpus

_ORDERS = np.arange(1, BLEU_ORDER + 1)


def BLEU_score(candidate: str, references: Sequence[str], n: int, *, markers: bool = True) -> float:
    """The brevity penalty times the geometric mean of the clipped precisions 1 to `n`.

    Of two reference lengths that are equally close, the shorter counts. With `markers=False`,
    SENTSTART and SENTEND are not scored.

    >>> round(BLEU_score("the the cat", ["the cat sat"], 2), 3)
    0.577
    """
    if n not in range(1, BLEU_ORDER + 1):
        raise DragomanError(f"n is {n!r}; choose from 1 to {BLEU_ORDER}")
    split = str.split if markers else without_markers
    references = [references] if isinstance(references, str) else references
    return float(bleu_scores([split(candidate)], [list(map(split, references))])[0, int(n) - 1])


def bleu_scores(candidates: Sequence[Sequence[str]], references: References) -> Floats:
    """(sentences, BLEU_ORDER) each sentence's score for n from 1 up."""
    rows = Bleu(references).statistics(
        Corpus.from_sentences(candidates), np.arange(len(candidates))
    )
    length, reference_length, matches, totals = np.hsplit(rows, [1, 2, 2 + BLEU_ORDER])
    penalty = np.exp(np.minimum(0, 1 - reference_length / length.clip(1)))
    return penalty * np.cumprod(matches / totals.clip(1), axis=1) ** (1 / _ORDERS)

"""From raw pairs to the tokenised pairs that are worth training on."""

import logging

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.types import Flags
from dragoman.formats.parallel import ParallelText
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.translator.texts import Texts

MAX_TRAINING_WORDS = 250
_MAX_LENGTH_RATIO = 9
_SHORT_ENOUGH = 12  # one word may fairly be translated by this many

log = logging.getLogger(__name__)


def training_pairs(text: ParallelText, texts: Texts, threads: int | None) -> tuple[Corpus, Corpus]:
    """The usable pairs, each once. Reports how many were skipped, why, and where the first is."""
    with stage("Tokenising"):
        source = texts.source_corpus(text.sources, threads)
        target = texts.target_corpus(text.targets, threads)
    kept = np.ones(len(source), np.bool_)
    for reason, applies in _reasons(text, source, target).items():
        if len(skipped := np.flatnonzero(kept & applies)):
            place = text.place(int(skipped[0]))
            log.warning("Skipped %s: %s (the first: %s)", _pairs(len(skipped)), reason, place)
            kept[skipped] = False
    if not kept.any():
        raise DragomanError("there is no usable pair of sentences to train on; check the text")
    # A formula that is repeated a thousand times is no surer a guide than one seen once.
    candidates = np.flatnonzero(kept)
    _, firsts = np.unique(sentence_keys(source, target)[candidates], return_index=True)
    log.info("Training on %s (%s with repeats)", _pairs(len(firsts)), f"{len(candidates):,}")
    chosen = candidates[np.sort(firsts)]
    return source.select(chosen).compact(), target.select(chosen).compact()


def _reasons(text: ParallelText, source: Corpus, target: Corpus) -> dict[str, Flags]:
    reasons: dict[str, Flags] = {}
    for pair, reason in text.unusable.items():
        if reason not in reasons:
            reasons[reason] = np.zeros(len(source), np.bool_)
        reasons[reason][pair] = True
    shorter, longer = np.sort([source.lengths, target.lengths], axis=0)
    return reasons | {
        "blank": longer == 0,
        "one side is empty": shorter == 0,
        f"over {MAX_TRAINING_WORDS} words": longer > MAX_TRAINING_WORDS,
        f"one side is over {_MAX_LENGTH_RATIO} times as long as the other": (
            longer > np.maximum(_MAX_LENGTH_RATIO * shorter, _SHORT_ENOUGH)
        ),
    }


def _pairs(count: int) -> str:
    return f"{count:,} pair{'s' * (count != 1)}"

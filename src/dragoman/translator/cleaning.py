"""From raw pairs to the tokenised pairs that are worth training on."""

import logging
from collections.abc import Iterable

import numpy as np

from dragoman.bitext.mistakes import warn_of_mistakes
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.types import Flags, Longs
from dragoman.core.workers import Workers
from dragoman.formats.parallel_text import Batch, Outline
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.text.reading import CorpusBuilder, corpus_from_lines
from dragoman.translator.texts import Texts

MAX_TRAINING_WORDS = 250
_MOST_READERS = 4  # reading mostly holds the GIL, and each reader has batches in memory
_MAX_LENGTH_RATIO = 9
_SHORT_ENOUGH = 12  # one word may fairly be translated by this many

log = logging.getLogger(__name__)


def training_pairs(
    batches: Iterable[Batch], texts: Texts, workers: Workers
) -> tuple[Texts, Corpus, Corpus]:
    """`texts` with the target's typography, and the usable pairs, each once."""
    outline, scratch = Outline(), workers.scratch

    def split(batch: Batch) -> tuple[Batch, list[Corpus]]:
        return batch, [corpus_from_lines(lines, 1) for lines in (batch.sources, batch.targets)]

    with stage("Reading"):
        builders = CorpusBuilder(scratch), CorpusBuilder(scratch)
        for batch, sides in parallel_map(split, batches, min(workers.threads, _MOST_READERS)):
            outline.add(batch)
            for builder, side in zip(builders, sides):
                builder.add(side)
    warn_of_mistakes(outline, texts.languages)
    with stage("Tokenising"):
        source = texts.source_corpus(builders[0].finish(), scratch)
        target = texts.target_corpus(builders[1].finish(), scratch)
        chosen = _worth_training_on(outline, source, target)
        source = source.select(chosen, scratch).compact(scratch)
        target = target.select(chosen, scratch).compact(scratch)
    return texts.with_typography_of(outline.sample[1]), source, target


def _worth_training_on(text: Outline, source: Corpus, target: Corpus) -> Longs:
    """Reports how many pairs were skipped, why, and where the first is."""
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
    return candidates[np.sort(firsts)]


def _reasons(text: Outline, source: Corpus, target: Corpus) -> dict[str, Flags]:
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

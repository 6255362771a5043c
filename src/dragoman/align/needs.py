"""What training an aligner takes, judged from the lengths of the sentences alone."""

import numpy as np

from dragoman.align.bitext import alignable
from dragoman.align.blocks import Plan
from dragoman.align.settings import DEFAULT_TRAINING, Training
from dragoman.core.workers import Needs, Workers
from dragoman.text.corpus import Corpus

_BYTES_PER_PAIR, _BYTES_PER_WORD = 64, 300
_BYTES_PER_ENTRY = 24  # of a lexicon that is finished or sent
_BYTES_PER_COUNT = 48  # as a block sends it, and twice as part of a lexicon
_HELD_PER_CELL, _HELD_PER_TOKEN = 3, 14  # the index; the tokens and the links


def alignment_needs(source: Corpus, target: Corpus, training: Training = DEFAULT_TRAINING) -> Needs:
    pairs = np.flatnonzero(alignable(source, target, training))
    plan = Plan.of(source, target, pairs)
    blocks, lexicons = max(len(plan.blocks), 1), len(training.owners)
    words = len(source.vocabulary) + len(target.vocabulary)
    tokens = int(source.offsets[-1]) + int(target.offsets[-1])
    own = _BYTES_PER_PAIR * len(source) + _BYTES_PER_WORD * words
    own += _BYTES_PER_ENTRY * lexicons * expected_entries(plan.cells, training)
    disk = _HELD_PER_CELL * plan.cells + _HELD_PER_TOKEN * tokens
    disk += _BYTES_PER_COUNT * lexicons * blocks * expected_entries(plan.cells // blocks, training)
    return Needs(plan.task_memory, own, disk)


def require_room(source: Corpus, target: Corpus, workers: Workers, training: Training) -> None:
    task_memory, own, disk = alignment_needs(source, target, training)
    workers.require("word alignment", task_memory, own=own, disk=disk)


def expected_entries(cells: int, training: Training) -> int:
    """About how many pairs of words have counts, by Heaps' law as it fits the Hansard."""
    co_occurring = min(cells, int(25 * cells**0.7))
    return co_occurring // 4 if training.estimator == "pooled" else co_occurring

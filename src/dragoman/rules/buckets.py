"""Sharing source phrases out among buckets of about the same size, in the order of the trie."""

import numpy as np

from dragoman.core.keys import pack_keys
from dragoman.core.types import Longs
from dragoman.core.workers import Workers
from dragoman.rules.extract import Routes
from dragoman.text.corpus import Corpus

TOKENS_PER_BUCKET = 1 << 15
_SAMPLES_PER_BUCKET = 64
_ALONE_EVERY = 3  # a word alone is about a third of the work of the phrases that start with it
_BYTES_PER_TOKEN, _SPILLED_BYTES_PER_TOKEN = 500, 140  # in a task; on their way to it


def plan_buckets(source: Corpus, workers: Workers) -> tuple[Routes, Longs]:
    """The routes, and about how many bytes the task on each bucket takes."""
    # Small buckets stay in the processor's cache, but their pieces are too small for a disk.
    spills = _SPILLED_BYTES_PER_TOKEN * len(source.tokens) > workers.scratch.room
    size = workers.grain * TOKENS_PER_BUCKET * (2 if spills else 1)
    step = max(1, size // _SAMPLES_PER_BUCKET)
    firsts, seconds = source.tokens[:-1:step], source.tokens[1::step]
    alone = firsts[::_ALONE_EVERY]
    keys = np.sort(np.r_[pack_keys(firsts, seconds + 1), pack_keys(alone, alone * 0)])
    cuts = keys[::_SAMPLES_PER_BUCKET][1:]
    # A key that fills more than one bucket gets one to itself.
    limits = np.unique(np.r_[cuts, cuts[1:][cuts[1:] == cuts[:-1]] + 1, np.iinfo(np.int64).max])
    words = np.arange(len(source.vocabulary), dtype=np.int64)
    routes = Routes(limits, limits.searchsorted(words << 32, "right").astype(np.int32))
    samples = np.diff(keys.searchsorted(limits), prepend=0).clip(_SAMPLES_PER_BUCKET)
    return routes, (samples * step).clip(max=len(source.tokens)) * _BYTES_PER_TOKEN

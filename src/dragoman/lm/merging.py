"""From the windows of a bucket to its n-grams, in linear time and without hashing.

A bucket has the n-grams whose second-to-last word lies in some range. So it has each one's suffix
down to the bigram, and all the n-grams of each one's context: all that smoothing needs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.intrinsics import prefetch
from dragoman.core.types import Array, Bytes, Flags, Ids, Longs
from dragoman.lm.query import BEGIN_WORD, END_WORD
from dragoman.lm.smoothing import Layer
from dragoman.lm.windows import Packing
from dragoman.text.ngrams import Level

MAX_WINDOWS = (1 << 31) - 1
_LARGE_COUNT = 255
_LOOK_AHEAD = 16
_WINDOWS_PER_CALL = 1 << 23


class Tally(NamedTuple):
    """The n-grams of one length, in the order of their word ids, in five bytes each."""

    suffixes: Ids  # (n-grams,) index of all but the first word, one tally down
    opens_context: Bytes  # a bit for each n-gram: whether its context differs from the last one's
    small_counts: Bytes  # (n-grams,) up to _LARGE_COUNT
    large_counts: Longs  # of those that reach it
    opening: tuple[int, int]  # the range of those that start with `<s>`


class Bucket(NamedTuple):
    last_words: Ids  # the suffixes of its bigrams
    tallies: list[Tally]  # from the bigrams up

    def layers(self) -> Iterator[Layer]:
        """From the bigrams up. Only the contexts that something follows are numbered."""
        words, shorter_contexts = self.last_words, np.zeros(len(self.last_words), np.int32)
        for length, tally in enumerate(self.tallies, 2):
            suffixes = tally.suffixes
            opens = np.unpackbits(tally.opens_context, count=len(suffixes)).view(np.bool_)
            context_suffixes = shorter_contexts.take(suffixes.compress(opens))
            words, shorter_contexts = words.take(suffixes), _numbered(opens)
            counts = tally.small_counts.astype(np.int64)
            counts[tally.small_counts == _LARGE_COUNT] = tally.large_counts
            longer = self.tallies[length - 1].suffixes if length <= len(self.tallies) else None
            level = Level(shorter_contexts, words, suffixes)
            yield Layer(length, level, counts, context_suffixes, tally.opening, longer)


class _Sorted(NamedTuple):
    """Windows in the order of their last few words."""

    entries: Ids  # (windows, 2) a window, and the index of the n-gram that is its end
    words: Ids  # (windows,) by window: the word before that n-gram, or `</s>`
    counts: Ids  # (windows,) by window


class _Dealt(NamedTuple):
    entries: Ids  # the same, in a run for each such word
    ends: Longs  # (words,) how far each run is filled


class _Named(NamedTuple):
    """Room for the n-grams of one length."""

    suffixes: Ids
    counts: Longs
    opens_context: Flags
    first_words: Ids  # (contexts,)


def merge_windows(rows: Array, packing: Packing, words: int) -> tuple[Bucket, Sequence[Ids]]:
    """The bucket, and the first word of each of its contexts of one word and of two.

    Windows that are sorted by their last n words, and then dealt out by the word before those,
    are sorted by their last n + 1: each length is one pass of a radix sort.
    """
    if len(rows) > MAX_WINDOWS:
        raise DragomanError(f"cannot merge more than {MAX_WINDOWS:,} counts at once; use less text")
    windows = _Sorted(np.zeros((len(rows), 2), np.int32), *np.empty((2, len(rows)), np.int32))
    windows.entries[:, 0] = np.arange(len(rows), dtype=np.int32)
    packing.read_counts(rows, windows.counts)
    dealt = _Dealt(np.empty_like(windows.entries), np.empty(words, np.int64))
    suffixes, firsts = np.empty((2, len(rows)), np.int32)
    named = _Named(suffixes, np.empty(len(rows), np.int64), np.empty(len(rows), np.bool_), firsts)
    tallies, first_words, contexts = [], [], np.zeros(1, np.int32)
    for back in range(packing.order):
        packing.read_words(rows, back, windows.words)
        no_word = END_WORD if back else -1
        size = _make_room(windows.words, no_word, dealt.ends)
        for start in range(0, len(windows.entries), _WINDOWS_PER_CALL):
            some = windows.entries[start : start + _WINDOWS_PER_CALL]
            _extend_left(some, windows.words, no_word, dealt)
        windows = windows._replace(entries=windows.entries[:size])
        tally, firsts, contexts = _tally(dealt, windows, contexts, named)
        if not back:
            contexts[:] = 0  # the empty one
        tallies.append(tally)
        first_words += [firsts.copy()] if back < 3 else []
    return Bucket(first_words[0], tallies[1:]), first_words[1:]


def _tally(
    dealt: _Dealt, windows: _Sorted, shorter_contexts: Ids, named: _Named
) -> tuple[Tally, Ids, Ids]:
    """The n-grams, the first word of each context, and the context of each n-gram."""
    size, contexts = _name_ngrams(dealt, windows, shorter_contexts, named)
    counts, opens = named.counts[:size], named.opens_context[:size]
    first_words, numbers = named.first_words[:contexts], _numbered(opens)
    opening = first_words.searchsorted(np.array([BEGIN_WORD, BEGIN_WORD + 1], np.int32))
    tally = Tally(
        named.suffixes[:size].copy(),
        np.packbits(opens),
        np.minimum(counts, _LARGE_COUNT, out=np.empty(size, np.uint8), casting="unsafe"),
        counts[counts >= _LARGE_COUNT],
        tuple(numbers.searchsorted(opening.astype(np.int32)).tolist()),
    )
    return tally, first_words, numbers


def _numbered(opens_context: Flags) -> Ids:
    contexts = opens_context.astype(np.int32)
    contexts[:1] = 0
    return contexts.cumsum(out=contexts)


@kernel
def _make_room(words: Ids, no_word: int, starts: Longs) -> int:
    """Find where each word's run starts, and return the size of them all."""
    for word in range(len(starts)):
        starts[word] = 0
    for word in words:
        starts[word] += word != no_word
    size = 0
    for word in range(len(starts)):
        starts[word], size = size, size + starts[word]
    return size


@kernel
def _extend_left(entries: Ids, words: Ids, no_word: int, dealt: _Dealt) -> None:
    """Put each entry into the run of the word before it, if it has one."""
    last = len(entries) - 1
    for entry in range(len(entries)):
        prefetch(words, entries[min(entry + 2 * _LOOK_AHEAD, last), 0])
        prefetch(dealt.entries, 2 * dealt.ends[words[entries[min(entry + _LOOK_AHEAD, last), 0]]])
        word = words[entries[entry, 0]]
        if word != no_word:
            slot = dealt.ends[word]
            dealt.entries[slot, 0], dealt.entries[slot, 1] = entries[entry, 0], entries[entry, 1]
            dealt.ends[word] = slot + 1


@kernel
def _name_ngrams(
    dealt: _Dealt, windows: _Sorted, shorter_contexts: Ids, named: _Named
) -> tuple[int, int]:
    """Number and count the runs of equal n-grams; return how many, and how many contexts.

    Two n-grams share a context if they share their first word and their suffixes share one.
    """
    ngram, context, start, last = -1, -1, 0, len(windows.entries) - 1
    for word, stop in enumerate(dealt.ends):
        last_suffix, last_context, count, opens = -1, -1, 0, False
        for slot in range(start, stop):
            soon = min(slot + _LOOK_AHEAD, last)
            prefetch(windows.counts, dealt.entries[soon, 0])
            prefetch(shorter_contexts, dealt.entries[soon, 1])
            window, suffix = dealt.entries[slot, 0], dealt.entries[slot, 1]
            repeats, opens_now = suffix == last_suffix, shorter_contexts[suffix] != last_context
            ngram, context = ngram + (not repeats), context + opens_now
            count, opens = count * repeats + windows.counts[window], opens & repeats | opens_now
            last_suffix, last_context = suffix, shorter_contexts[suffix]
            named.suffixes[ngram], named.counts[ngram] = suffix, count
            named.opens_context[ngram], named.first_words[context] = opens, word
            windows.entries[slot, 0], windows.entries[slot, 1] = window, ngram
        start = stop
    return ngram + 1, context + 1

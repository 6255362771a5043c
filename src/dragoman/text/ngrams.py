"""Counting n-grams into a trie of sorted levels, in linear time and without hashing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Array, Ids, Longs
from dragoman.text.corpus import Corpus

MAX_TOKENS = (1 << 31) - 1
_NO_WORD = -1
_LOOK_AHEAD = 16
_OCCURRENCES_PER_CALL = 1 << 23


class Level(NamedTuple):
    """The distinct n-grams of one length, sorted by their word ids.

    The unigrams are the whole vocabulary. Their context and suffix are 0, the empty n-gram.
    """

    contexts: Ids  # (n-grams,) index of all but the last word, one level down
    words: Ids  # (n-grams,) the last word
    suffixes: Ids  # (n-grams,) index of all but the first word, one level down


class _Occurrences(NamedTuple):
    """Where the n-grams of one length occur, in a bucket for each first word."""

    entries: Ids  # (tokens, 2) position of the first word, and index of the suffix
    starts: Longs  # (words + 1,) each bucket's room in `entries`
    ends: Longs  # (words,) how far each bucket is filled


def unigram_level(words: int) -> Level:
    empty = np.zeros(words, np.int32)
    return Level(empty, np.arange(words, dtype=np.int32), empty)


def spell(levels: Sequence[Level], ngrams: Array) -> Ids:
    """The word ids of these n-grams of the last level, a row for each."""
    rows = np.empty((len(ngrams), len(levels)), np.int32)
    for column in reversed(range(len(levels))):
        rows[:, column] = levels[column].words.take(ngrams)
        ngrams = levels[column].contexts.take(ngrams)
    return rows


def count_ngrams(corpus: Corpus, order: int) -> Iterator[tuple[Level, Ids]]:
    """Yield the n-grams of each length up to `order`, with their counts. None spans two sentences.

    Occurrences that are sorted by their n-gram, and then dealt into buckets by the word before
    them, are sorted by their (n+1)-gram: each level is one pass of a radix sort.

    >>> corpus = Corpus.from_sentences([["a", "b", "a", "b"], ["b"]])
    >>> levels, counts = zip(*count_ngrams(corpus, 2))
    >>> spell(levels, np.arange(2)).tolist(), counts[1].tolist()
    ([[0, 1], [1, 0]], [2, 1])
    """
    tokens = corpus.tokens
    if len(tokens) > MAX_TOKENS:
        raise DragomanError(f"cannot count more than {MAX_TOKENS:,} tokens at once; use less text")
    word_counts = corpus.word_counts()
    level = unigram_level(len(word_counts))
    yield level, word_counts.astype(np.int32)

    starts = offsets_from(word_counts)
    dealt, named = np.empty((len(tokens), 2), np.int32), np.zeros((len(tokens), 2), np.int32)
    named[:, 0] = np.arange(1, len(tokens) + 1, dtype=np.int32)
    unigrams = _deal(named, tokens, dealt, starts)  # the empty n-gram follows every token
    named[:, 0], named[:, 1] = unigrams.entries[:, 0], np.repeat(level.words, word_counts)
    preceding = tokens.copy()
    preceding[corpus.offsets[1:][corpus.lengths > 0] - 1] = _NO_WORD
    first_of_word = np.arange(len(word_counts) + 1)
    for _ in range(1, order):
        occurrences = _deal(named, preceding, dealt, starts)
        named = named[: (occurrences.ends - starts[:-1]).sum()]
        suffixes, counts = np.empty(len(named), np.int32), np.zeros(len(named), np.int32)
        shorter, shorter_first_of_word = level, first_of_word
        first_of_word = np.zeros_like(first_of_word)
        size = _name_ngrams(occurrences, named, suffixes, counts, first_of_word)
        level = Level(
            np.empty(size, np.int32), shorter.words.take(suffixes[:size]), suffixes[:size]
        )
        _find_contexts(level, first_of_word, shorter, shorter_first_of_word)
        yield level, counts[:size]


def _deal(named: Ids, preceding: Ids, entries: Ids, starts: Longs) -> _Occurrences:
    occurrences = _Occurrences(entries, starts, starts[:-1].copy())
    for start in range(0, len(named), _OCCURRENCES_PER_CALL):
        _extend_left(named[start : start + _OCCURRENCES_PER_CALL], preceding, occurrences)
    return occurrences


@kernel
def _extend_left(named: Ids, preceding: Ids, longer: _Occurrences) -> None:
    """Put each (position, n-gram) into the bucket of the word before it, if it has one."""
    last = len(named) - 1
    for occurrence in range(len(named)):
        prefetch(preceding, named[min(occurrence + 2 * _LOOK_AHEAD, last), 0] - 1)
        soon = preceding[named[min(occurrence + _LOOK_AHEAD, last), 0] - 1]
        prefetch(longer.entries, 2 * longer.ends[soon])
        position = named[occurrence, 0] - 1
        word = preceding[position]  # -1 is the corpus's last token, which precedes nothing
        if word != _NO_WORD:
            slot = longer.ends[word]
            longer.entries[slot, 0], longer.entries[slot, 1] = position, named[occurrence, 1]
            longer.ends[word] = slot + 1


@kernel
def _name_ngrams(
    occurrences: _Occurrences, named: Ids, suffixes: Ids, counts: Ids, first_of_word: Longs
) -> int:
    """Number and count the runs of equal n-grams; `named` gets each (position, n-gram)."""
    ngram, filled = -1, 0
    for word in range(len(occurrences.ends)):
        previous = -1
        for slot in range(occurrences.starts[word], occurrences.ends[word]):
            suffix = occurrences.entries[slot, 1]
            ngram += suffix != previous
            suffixes[ngram] = previous = suffix
            counts[ngram] += 1
            named[filled, 0], named[filled, 1] = occurrences.entries[slot, 0], ngram
            filled += 1
        first_of_word[word + 1] = ngram + 1
    return ngram + 1


@kernel
def _find_contexts(
    level: Level, first_of_word: Longs, shorter: Level, shorter_first_of_word: Longs
) -> None:
    """The context of `a b c` starts with `a`, and its suffix is the context of `b c`: a merge."""
    for ngram in range(len(level.contexts)):
        level.contexts[ngram] = shorter.contexts[level.suffixes[ngram]]
    for word in range(len(first_of_word) - 1):
        context = shorter_first_of_word[word]
        for ngram in range(first_of_word[word], first_of_word[word + 1]):
            while shorter.suffixes[context] != level.contexts[ngram]:
                context += 1
            level.contexts[ngram] = context

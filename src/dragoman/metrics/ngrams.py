"""Clipped n-gram matches, the core of BLEU and chrF. Tokens may stand for words or characters.

The counts matched against may be fractions, so expected counts can take a reference's place.
"""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, new_table, pack, set_default
from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Floats, Ids, Longs
from dragoman.text.corpus import Corpus

_USUAL_REPEATS = 16


class NgramIndex(NamedTuple):
    """Numbers the n-grams of some sentences from zero, apart for each group of sentences."""

    table: Longs  # pack(prefix's id, last token) -> id; the empty prefix of group g is -1 - g
    ids: Ids  # (tokens, order) the n-grams that start at each token; MISSING past a sentence's end
    size: int


def index_ngrams(text: Corpus, groups: Longs, order: int) -> NgramIndex:
    """Index the n-grams up to an order, given the group of each sentence."""
    ids = np.full((len(text.tokens), order), MISSING, np.int32)
    # Translations of one sentence share most n-grams, and a small table stays in the cache.
    room = ids.size // _USUAL_REPEATS
    while True:
        table = new_table(room + order)
        firsts = np.empty(len(table), np.int64)
        if (size := _number(text.tokens, text.offsets, groups, table, ids, firsts)) != MISSING:
            return NgramIndex(table, ids, size)
        room = 4 * room + order


def find_ngrams(table: Longs, text: Corpus, groups: Longs, order: int) -> Ids:
    """(tokens, order) the ids in an index's table of those that start at each token, or MISSING."""
    ids = np.full((len(text.tokens), order), MISSING, np.int32)
    _find(table, text.tokens, text.offsets, groups, ids)
    return ids


def highest_counts(index: NgramIndex, text: Corpus) -> Floats:
    """For each n-gram, the most times that it occurs in one sentence of the indexed text."""
    occurrences = (row_of_each_value(text.offsets)[:, None] << 32) | index.ids
    pairs, counts = np.unique(occurrences[index.ids != MISSING], return_counts=True)
    highest = np.zeros(index.size)
    np.maximum.at(highest, pairs & 0xFFFFFFFF, counts.astype(np.float64))
    return highest


def count_matches(index: NgramIndex, counts: Floats, text: Corpus, groups: Longs) -> Floats:
    """(sentences, order) sums of min(an n-gram's count in the sentence, its entry in `counts`).

    The text uses the indexed text's ids, with any other id for a token that it lacks.
    """
    matches = np.zeros((len(text), index.ids.shape[1]))
    seen = np.zeros((index.size, 2), np.int32)
    _match(index.table, counts, text.tokens, text.offsets, groups, seen, matches)
    return matches


def ngram_totals(lengths: Longs, order: int) -> Longs:
    """
    >>> ngram_totals(np.array([2, 5]), 4).tolist()
    [[2, 1, 0, 0], [5, 4, 3, 2]]
    """
    return np.maximum(lengths[:, None] - np.arange(order), 0)


@kernel
def _number(
    tokens: Ids, offsets: Longs, groups: Longs, table: Longs, ids: Ids, firsts: Longs
) -> int:
    """Returns the number of distinct n-grams, or MISSING if the table is too small for them.

    While a sentence goes on as an earlier one did, its ids are copied rather than looked up.
    `firsts` is room for where each n-gram first starts.
    """
    size, last = 0, ids.shape[1] - 1
    for sentence in range(len(groups)):
        end, twin = offsets[sentence + 1], MISSING  # it has all but the last of the next tokens
        for start in range(offsets[sentence], end):
            are_whole = twin != MISSING and start + last < end and ids[twin, last] != MISSING
            if are_whole and tokens[twin + last] == tokens[start + last]:
                for n in range(last + 1):
                    ids[start, n] = ids[twin, n]
                twin += 1
                continue
            if 3 * (size + last + 1) > 2 * len(table):
                return MISSING
            ngram = -1 - groups[sentence]
            for n in range(min(last + 1, end - start)):
                firsts[size] = start
                ids[start, n] = ngram = set_default(table, pack(ngram, tokens[start + n]), size)
                size += ngram == size
            twin = firsts[ngram] + 1 if last > 0 and firsts[ngram] < start else MISSING
    return size


@kernel
def _find(table: Longs, tokens: Ids, offsets: Longs, groups: Longs, ids: Ids) -> None:
    for sentence in range(len(groups)):
        end = offsets[sentence + 1]
        for start in range(offsets[sentence], end):
            ngram = -1 - groups[sentence]
            for n in range(min(ids.shape[1], end - start)):
                ids[start, n] = ngram = find(table, pack(ngram, tokens[start + n]))
                if ngram == MISSING:
                    break


@kernel
def _match(
    table: Longs,
    counts: Floats,
    tokens: Ids,
    offsets: Longs,
    groups: Longs,
    seen: Ids,  # (n-grams, 2) the latest sentence with each, and its count there
    matches: Floats,
) -> None:
    for sentence in range(len(groups)):
        end = offsets[sentence + 1]
        for start in range(offsets[sentence], end):
            ngram = -1 - groups[sentence]
            for n in range(min(matches.shape[1], end - start)):
                ngram = find(table, pack(ngram, tokens[start + n]))
                if ngram == MISSING:
                    break
                before = seen[ngram, 1] * (seen[ngram, 0] == sentence)
                matches[sentence, n] += min(1.0, max(0.0, counts[ngram] - before))
                seen[ngram, 0], seen[ngram, 1] = sentence, before + 1

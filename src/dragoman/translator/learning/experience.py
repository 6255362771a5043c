"""Lessons, indexed for one model. What it holds depends only on the list of lessons.

Adding a lesson only counts its words. It is aligned when a sentence first has use for it, so that
a long list loads quickly, and a retrained model aligns old lessons with what it now knows.
"""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from dragoman.core.types import Floats, Ids
from dragoman.decode.decoder import Decoder
from dragoman.text.vocabulary import Numbering
from dragoman.translator.learning.examples import ORDER, Renderings, expectations, phrase_starts
from dragoman.translator.learning.linking import Clues, link

_CLOSEST = 12
_FOR_EACH_WORD, _FOR_EACH_BIGRAM = 5, 2
_COMPANY_WINDOW = 2_000
_RECENT = 30  # lessons, after which one counts as half as recent


class Example(NamedTuple):
    """A lesson, ready for use. Its target runs from `<s>` to `</s>`."""

    renderings: Renderings
    ngrams: Ids  # (ORDER, target) the number of the n-gram of each length that ends here
    expectations: Floats  # (ORDER, target)
    clues: Clues


class Relevant(NamedTuple):
    example: Example
    closeness: float  # the share of its source and the sentence that they have in common
    recency: float  # from 1 for the latest, towards 0


class _Entry(NamedTuple):
    source: list[str]
    looked_up: Sequence[str]  # the source, with stand-ins for the words that the model lacks
    target: list[str]
    ngrams: Ids


class Experience:
    """Not for two threads at once."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._entries: list[_Entry] = []
        self._examples: dict[int, Example] = {}
        self._outdated: dict[int, Example] = {}  # only their links are
        self._lengths = array("d")  # of the sources; infinite for a lesson that was replaced
        self._with_source: defaultdict[object, array[int]] = defaultdict(lambda: array("i"))
        self._with_target: defaultdict[object, array[int]] = defaultdict(lambda: array("i"))
        self.ngram_numbers = Numbering()  # of target n-grams, with a space between words
        self._counts = array("i")
        self.tokens = 0

    def add(self, source: list[str], looked_up: Sequence[str], target: list[str]) -> int:
        number = len(self._entries)
        for key in {*source, *pairwise(source)}:
            self._with_source[key].append(number)
        for word in set(target):
            self._with_target[word].append(number)
        rows = [["<s>", *target, "</s>"]]
        while len(rows) < ORDER:
            rows.append(["", *map(" ".join, zip(rows[-1], rows[0][1:]))])
        ngrams = self.ngram_numbers.encode(key for row in rows for key in row).reshape(ORDER, -1)
        self._counts.extend([0] * (len(self.ngram_numbers) - len(self._counts)))
        self._entries.append(_Entry(source, looked_up, target, ngrams))
        self._lengths.append(len(source))
        if number & (number + 1) == 0:  # twice as many lessons align the old ones better
            self._outdated |= self._examples
            self._examples.clear()
        self._count(number, 1)
        return number

    def retire(self, number: int) -> None:
        """Stop using a lesson whose source has been corrected again."""
        self._lengths[number] = math.inf
        self._count(number, -1)

    def counts(self, ngrams: Ids) -> Ids:
        return np.frombuffer(self._counts, np.int32)[ngrams]

    def relevant(self, source: list[str]) -> list[Relevant]:
        """The closest lessons, and for each word and bigram the closest that have it."""
        keys = [k for k in dict.fromkeys([*source, *pairwise(source)]) if k in self._with_source]
        postings = [np.array(self._with_source[key]) for key in keys]
        size = len(self._entries)
        recency = _RECENT / (_RECENT + np.arange(size)[::-1])
        scores = np.zeros(size)
        for numbers in postings:
            scores[numbers] += math.log(1 + size / len(numbers))
        scores *= (2 + recency) / (np.array(self._lengths) + len(source))
        chosen = set(_best(np.arange(size, dtype=np.int32), scores, _CLOSEST))
        for key, numbers in zip(keys, postings):
            wanted = _FOR_EACH_WORD if isinstance(key, str) else _FOR_EACH_BIGRAM
            chosen.update(_best(numbers, scores, wanted), numbers[-(wanted // 2) :].tolist())
        return [
            Relevant(
                self._example(number),
                Indel.normalized_similarity(source, self._entries[number].source),
                float(recency[number]),
            )
            for number in sorted(chosen)
            if scores[number]
        ]

    def _count(self, number: int, change: int) -> None:
        ngrams = self._entries[number].ngrams
        np.add.at(np.frombuffer(self._counts, np.int32), ngrams, np.int32(change))
        self.tokens += change * (ngrams.shape[1] - 1)

    def _example(self, number: int) -> Example:
        if number not in self._examples:
            source, looked_up, target, ngrams = self._entries[number]
            if old := self._outdated.pop(number, None):
                starts, expected, clues = old.renderings.starts, old.expectations, old.clues
            else:
                starts, clues = phrase_starts(source), Clues.of(self._decoder, looked_up, target)
                expected = expectations(target, self._decoder.word_model)
            renderings = Renderings(starts, target, link(clues, self._company(number)))
            self._examples[number] = Example(renderings, ngrams, expected, clues)
        return self._examples[number]

    def _company(self, number: int) -> Floats:
        """(source, target) the squared correlation of a lesson's words in the other lessons."""
        stop = max(number + 1, 1 << len(self._entries).bit_length() - 1)
        first = max(min(stop - _COMPANY_WINDOW, number - _COMPANY_WINDOW // 2), 0)
        stop, entry = min(stop, first + _COMPANY_WINDOW), self._entries[number]

        def occurrences(words: list[str], postings: dict[object, "array[int]"]) -> Floats:
            numbers, lengths = array("i"), []
            for each in map(postings.__getitem__, words):
                inside = each[bisect_left(each, first) : bisect_left(each, stop)]
                numbers += inside
                lengths.append(len(inside))
            found = np.zeros((len(words), stop - first))
            found[np.arange(len(words)).repeat(lengths), np.array(numbers) - first] = 1
            found[:, number - first] = 0
            return found

        sources = occurrences(entry.source, self._with_source)
        targets = occurrences(entry.target, self._with_target)
        others, counts = max(stop - first - 1, 1), [sources.sum(axis=1), targets.sum(axis=1)]
        covariances = sources @ targets.T - np.outer(*counts) / others
        return covariances.clip(0) ** 2 / np.outer(*(n - n * n / others + 1 for n in counts))


def _best(numbers: Ids, scores: Floats, count: int) -> list[int]:
    if len(numbers) > count:
        numbers = numbers[scores[numbers].argpartition(-count)[-count:]]
    return numbers.tolist()

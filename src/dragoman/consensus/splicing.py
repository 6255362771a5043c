"""Improving a candidate with stretches of the others, by hill climbing."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np
from rapidfuzz.distance import LCSseq

from dragoman.core.ragged import offsets_from
from dragoman.core.types import Floats, Ids, Longs
from dragoman.text.corpus import Corpus

MOST_SPLICES = 8
MOST_DONORS = 32
MOST_WORDS = 300  # of a candidate that takes part; the work grows with its square

Words = list[int]
# Scores texts, given as words and offsets, each for the sentence with that number.
Gain = Callable[[Ids, Longs, Longs], Floats]


def spliced(text: Corpus, rankings: list[Longs], gains: Floats, gain: Gain) -> dict[int, Words]:
    """By sentence, a text better than its best candidate, where one is found.

    `rankings` lists each sentence's candidates, best first, and `gains` has their scores.
    """
    tokens = text.tokens.tolist()
    rows = [tokens[start:stop] for start, stop in pairwise(text.offsets.tolist())]
    donors = [
        [rows[row] for row in ranking[:MOST_DONORS] if len(rows[row]) <= MOST_WORDS]
        for ranking in rankings
    ]
    highest = gains[[ranking[0] for ranking in rankings]]
    climbing = {sentence: rows[ranking[0]] for sentence, ranking in enumerate(rankings)}
    improved: dict[int, Words] = {}
    for _ in range(MOST_SPLICES):
        proposals = [
            (sentence, words)
            for sentence, current in climbing.items()
            if len(current) <= MOST_WORDS
            for words in _neighbours(current, donors[sentence])
        ]
        if not proposals:
            break
        sentences, texts = np.array([each[0] for each in proposals]), [p[1] for p in proposals]
        words = np.fromiter(chain.from_iterable(texts), np.int32)
        scores = gain(words, offsets_from(list(map(len, texts))), sentences)
        climbing = {}
        for index in np.flatnonzero(scores > highest[sentences]).tolist():
            sentence, better = proposals[index]
            if scores[index] > highest[sentence]:
                highest[sentence], climbing[sentence] = scores[index], better
        improved |= climbing
    return improved


def _neighbours(current: Words, donors: list[Words]) -> Iterator[Words]:
    """The text with one stretch replaced by what a donor has between the same shared words."""
    patches: dict[tuple[int, int, tuple[int, ...]], None] = {}
    for donor in donors:
        start = donor_start = 0
        for stop, donor_stop, shared in LCSseq.editops(current, donor).as_matching_blocks():
            if start < stop or donor_start < donor_stop:
                patches[start, stop, tuple(donor[donor_start:donor_stop])] = None
            start, donor_start = stop + shared, donor_stop + shared
    return ([*current[:start], *words, *current[stop:]] for start, stop, words in patches)

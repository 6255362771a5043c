"""What stays of a fuzzy match's translation, and which words must be translated afresh."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from dragoman.core.types import Flags
from dragoman.translator.learning.linking import runs
from dragoman.translator.sentences import Sentence


class Match(NamedTuple):
    """An earlier sentence and its translation."""

    source: list[str]  # as words of the model
    text: str  # in NFC
    tokens: list[str]  # of the text
    words: list[str]  # those tokens, truecased
    links: Flags  # (source, words)


class Piece(NamedTuple):
    """A stretch of the match's target that stays, or of the sentence's words to translate."""

    is_kept: bool
    start: int
    end: int

    def tokens(self, sentence: Sentence) -> range:
        """Of one that is to be translated."""
        return range(sentence.first_token[self.start], sentence.first_token[self.end])


class Plan(NamedTuple):
    partners: dict[int, int]  # the sentence's token for each of the match's that is unchanged
    stays: Flags  # (match's words,)
    edits: list[Piece]


def same_words(match: Match, words: list[str]) -> dict[int, int]:
    """The position in `words` of each word of the match's source that is still there."""
    blocks = Indel.opcodes(match.source, words).as_matching_blocks()
    return {block.a + n: block.b + n for block in blocks for n in range(block.size)}


def plan_edits(
    sentence: Sentence, match: Match, partners: dict[int, int], changed: Sequence[int] = ()
) -> Plan:
    """A change spreads along links, and over the tokens of a term, until both sides agree.

    `changed` has words of the sentence that are to be translated afresh in any case.
    """
    links, sizes = match.links, np.diff(sentence.first_token)
    word_of = np.repeat(np.arange(len(sizes)), sizes)
    partner = np.array([partners.get(n, -1) for n in range(len(links))], np.int64)
    same = partner >= 0
    is_identical = len(partners) == len(links) == len(word_of) and not changed
    same &= is_identical or links.any()
    while True:
        stays = links[~same].sum(axis=0) == 0
        is_new = np.bincount(word_of[partner[same]], minlength=len(sizes)) < sizes
        is_new[list(changed)] = True
        spoilt = same & links[:, ~stays].any(axis=1)
        spoilt[same] |= is_new[word_of[partner[same]]]
        if not spoilt.any():
            break
        same &= ~spoilt
    linked = np.flatnonzero(links.any(axis=0)).tolist()
    for left, right in pairwise([-1, *linked, len(stays)]):
        neighbours = [n for n in (left, right) if 0 <= n < len(stays)]
        stays[left + 1 : right] = stays[neighbours].any() if neighbours else is_identical
    kept = {int(n): int(partner[n]) for n in np.flatnonzero(same)}
    edits = [Piece(False, start, end) for start, end in runs(is_new)]
    return Plan(kept, stays, edits)

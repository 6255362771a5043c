"""Where each word of a corpus occurs: by document, and by position."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import are_offsets, are_within, offsets_from
from dragoman.core.types import Flags, Ids, Longs
from dragoman.text.corpus import Corpus

MAX_TOKENS = (1 << 31) - 1  # positions are int32
WINDOW = 8


class Postings(NamedTuple):
    """A posting is one term in one document. They are sorted by term, and then by document."""

    tokens: Ids  # (tokens,) the documents themselves
    offsets: Longs  # (documents + 1,) into `tokens`
    starts: Longs  # (terms + 1,) each term's postings
    documents: Ids  # (postings,)
    firsts: Ids  # (postings + 1,) each posting's `positions`
    positions: Ids  # (tokens,) into `tokens`

    @classmethod
    def of(cls, corpus: Corpus) -> "Postings":
        size = len(corpus.tokens)
        if size > MAX_TOKENS:
            raise DragomanError(f"cannot index more than {MAX_TOKENS:,} words; split the documents")
        starts = offsets_from(corpus.word_counts())
        documents, firsts, positions = (np.empty(n, np.int32) for n in (size, size + 1, size))
        postings = cls(corpus.tokens, corpus.offsets, starts, documents, firsts, positions)
        _sort_by_term(postings, starts.copy())
        count = _merge_by_document(postings)
        return postings._replace(documents=documents[:count], firsts=firsts[: count + 1])

    def is_sound(self, terms: int, documents: int) -> bool:
        """Whether kernels can trust it, and every term occurs."""
        return (
            (len(self.starts), len(self.offsets)) == (terms + 1, documents + 1)
            and len(self.firsts) == len(self.documents) + 1
            and are_offsets(self.offsets, len(self.tokens))
            and are_offsets(self.starts, len(self.documents))
            and are_offsets(self.firsts, len(self.positions))
            and bool(np.diff(self.firsts).all())
            and are_within(np.diff(self.starts), documents + 1, start=1)
            and are_within(self.tokens, terms)
            and are_within(self.documents, documents)
            and are_within(self.positions, len(self.tokens))
        )

    def phrase(self, terms: Ids) -> tuple[Longs, Longs]:
        """The document of each occurrence of these terms in a row, and its start in `tokens`.

        >>> corpus = Corpus.from_sentences([["a", "b"], ["a"], ["b", "a", "b"]])
        >>> [each.tolist() for each in Postings.of(corpus).phrase(np.array([0, 1]))]
        [[0, 2], [0, 4]]
        """
        if not len(terms) or terms.min() < 0:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        first, end = self.firsts[self.starts[terms]], self.firsts[self.starts[terms + 1]]
        rarest = (end - first).argmin()
        starts = self.positions[first[rarest] : end[rarest]] - np.int64(rarest)
        starts = starts[starts >= 0]
        for step, term in enumerate(terms):
            starts = starts[self.tokens.take(starts + step, mode="clip") == term]
        documents = self.offsets.searchsorted(starts, "right") - 1
        inside = starts + len(terms) <= self.offsets[documents + 1]
        return documents[inside], starts[inside]


class Matches(NamedTuple):
    """Room for the documents that hold a pair of terms."""

    documents: Ids  # (documents,)
    counts: Ids  # (documents,)

    @classmethod
    def room(cls, documents: int) -> "Matches":
        return cls(np.empty(documents, np.int32), np.empty(documents, np.int32))


@kernel
def _sort_by_term(postings: Postings, next_slot: Longs) -> None:
    for document in range(len(postings.offsets) - 1):
        for position in range(postings.offsets[document], postings.offsets[document + 1]):
            slot = next_slot[postings.tokens[position]]
            next_slot[postings.tokens[position]] = slot + 1
            postings.documents[slot], postings.positions[slot] = document, position


@kernel
def _merge_by_document(postings: Postings) -> int:
    """Turn a posting for each occurrence into one for each document; return how many are left."""
    count = slot = 0
    for term in range(len(postings.starts) - 1):
        previous = -1
        while slot < postings.starts[term + 1]:
            document = postings.documents[slot]
            postings.documents[count], postings.firsts[count] = document, slot
            count += document != previous
            previous, slot = document, slot + 1
        postings.starts[term + 1] = count
    postings.firsts[count] = slot
    return count


@kernel
def match_pair(
    postings: Postings, is_stop: Flags, first: int, second: int, ordered: bool, matches: Matches
) -> int:
    """Find where `second` follows `first`, stop words aside, or else shares a window with it.

    What is counted is the occurrences of the rarer term. Returns the number of documents.
    """
    starts, found = postings.starts, 0
    anchor, other, step = first, second, 1
    if starts[second + 1] - starts[second] < starts[first + 1] - starts[first]:
        anchor, other, step = second, first, -1
    for posting in range(starts[anchor], starts[anchor + 1]):
        document, count = postings.documents[posting], 0
        low, high = postings.offsets[document], postings.offsets[document + 1]
        for position in postings.positions[postings.firsts[posting] : postings.firsts[posting + 1]]:
            if ordered:
                near = position + step
                while low <= near < high and is_stop[postings.tokens[near]]:
                    near += step
                count += low <= near < high and postings.tokens[near] == other
            else:
                for near in range(max(low, position - WINDOW + 1), min(high, position + WINDOW)):
                    if postings.tokens[near] == other and near != position:
                        count += 1
                        break
        if count:
            matches.documents[found], matches.counts[found] = document, count
            found += 1
    return found

"""The sentences of a corpus that best match bags of weighted words, by BM25."""

import numpy as np

from dragoman.core.types import Array, Ids, Longs
from dragoman.search.postings import Postings
from dragoman.search.scoring import TERM, Clauses, Collection
from dragoman.search.settings import Model, Ranker
from dragoman.text.corpus import Corpus

_COMMON = 2000  # a word in more sentences than this is left out of queries


class Neighbours:
    def __init__(self, corpus: Corpus) -> None:
        postings, no_stop_words = Postings.of(corpus), np.zeros(len(corpus.vocabulary), np.bool_)
        self._collection = Collection(postings, no_stop_words, corpus.lengths.astype(np.int32))
        spread = np.diff(postings.starts)
        self.is_telling = (spread > 0) & (spread <= _COMMON)  # (words,)

    def find(
        self, queries: Longs, words: Ids, weights: Array, top: int, threads: int | None
    ) -> tuple[Longs, Ids]:
        """From the query of each word, the query of each sentence found, and that sentence."""
        clauses = Clauses.of(TERM, queries, words, words, weights).take(self.is_telling[words])
        if not len(clauses.queries):
            return queries[:0], words[:0]
        count = int(queries.max()) + 1
        ranked = self._collection.rank(clauses, count, Ranker(Model.BM25), top, {}, threads)
        found = [each.documents for each in ranked]
        return np.repeat(np.arange(count), list(map(len, found))), np.concatenate(found)

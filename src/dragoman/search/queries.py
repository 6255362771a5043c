"""From the text of queries to the clauses that a model scores."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import row_of_each_value
from dragoman.core.types import Array, Flags, Ids, Longs
from dragoman.search.analysis import STOP_MARK, Analyzer
from dragoman.search.scoring import BIGRAM, NEARBY, ORDERED, TERM, Clauses, Collection
from dragoman.search.settings import Model
from dragoman.text.vocabulary import UNKNOWN, Vocabulary

# Metzler and Croft (2005) give 0.85 to terms, 0.10 to ordered pairs and 0.05 to nearby ones.
ORDERED_WEIGHT, NEARBY_WEIGHT = 0.10 / 0.85, 0.05 / 0.85
PROSE_WORDS = 20  # with more than this outside them, quotation marks are only punctuation
_QUOTED = re.compile(r'["“„«]([^"“”„«»]*)["”“»]')


class Pairs(NamedTuple):
    """Terms that follow each other in a query, stop words aside."""

    queries: Longs
    firsts: Ids
    seconds: Ids
    touch: Flags  # whether no stop word stood between them

    def clauses(self, kind: int, weights: Array | float) -> Clauses:
        return Clauses.of(kind, self.queries, self.firsts, self.seconds, weights)


class Queries(NamedTuple):
    size: int
    terms: Clauses
    pairs: Pairs
    limits: dict[int, Array]  # for a query with quoted phrases, the documents that hold them all

    def clauses(self, model: str) -> Clauses:
        parts = [self.terms]
        if model == Model.BIGRAM:
            parts.append(self.pairs.clauses(BIGRAM, 1))
        elif model in (Model.DEPENDENCE, Model.COMBINED):
            parts.append(self.pairs.clauses(ORDERED, ORDERED_WEIGHT))
            parts.append(self.pairs.clauses(NEARBY, NEARBY_WEIGHT))
        return Clauses.join(parts)


def parse(
    texts: Sequence[str], analyzer: Analyzer, vocabulary: Vocabulary, collection: Collection
) -> Queries:
    """Stop words are dropped, unless a query has nothing else."""
    corpus = analyzer.terms(texts, threads=1)
    words = corpus.vocabulary.words
    terms, queries = vocabulary.encode(words)[corpus.tokens], row_of_each_value(corpus.offsets)
    is_content = ~stop_flags(words)[corpus.tokens]
    has_content = np.bincount(queries[is_content], minlength=len(texts)) > 0
    kept = np.flatnonzero((terms != UNKNOWN) & (is_content | ~has_content[queries]))
    content = np.flatnonzero(is_content)
    left, right = content[:-1], content[1:]
    paired = (
        (queries[left] == queries[right]) & (terms[left] != UNKNOWN) & (terms[right] != UNKNOWN)
    )
    left, right = left[paired], right[paired]

    limits: dict[int, Array] = {}
    quoted = [(query, phrase) for query, text in enumerate(texts) for phrase in _phrases(text)]
    for (query, _), phrase in zip(
        quoted, analyzer.terms([p for _, p in quoted], 1) if quoted else ()
    ):
        if phrase:
            documents = np.unique(collection.postings.phrase(vocabulary.encode(phrase))[0])
            limits[query] = np.intersect1d(limits.get(query, documents), documents)
    return Queries(
        len(texts),
        Clauses.of(TERM, queries[kept], terms[kept], terms[kept], 1),
        Pairs(queries[left], terms[left], terms[right], right == left + 1),
        limits,
    )


def stop_flags(terms: Sequence[str]) -> Flags:
    return np.array([term.startswith(STOP_MARK) for term in terms], np.bool_)


def _phrases(text: str) -> list[str]:
    phrases = _QUOTED.findall(text)
    return phrases if phrases and len(_QUOTED.sub(" ", text).split()) <= PROSE_WORDS else []

"""Ranking documents by a weighted sum of clauses, each a term or a pair of terms.

A clause is scored by BM25 (Robertson and Zaragoza 2009, with Lucene's idf) or by its
Dirichlet-smoothed log likelihood (Zhai and Lafferty 2001). Only the documents that hold it are
visited: likelihoods are relative to that of an empty document.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.heap import pop, push
from dragoman.core.ragged import offsets_from
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Floats, Ids, Longs, Singles
from dragoman.search.postings import Matches, Postings, match_pair
from dragoman.search.settings import Ranker

# Only a TERM makes a document a candidate. An EXPANSION is a term that adds to candidates' scores.
TERM, EXPANSION, ORDERED, NEARBY, BIGRAM = range(5)
BIGRAM_SHARE = 0.01  # of the bigram document model in the probability of a word
_TOKENS_PER_CALL = 1 << 28  # queries times the size of the collection
_MAX_QUERIES_PER_CALL = 256


class Clauses(NamedTuple):
    """The clauses of several queries, in any order."""

    queries: Longs
    kinds: Longs
    firsts: Longs  # the term
    seconds: Longs  # the second term of a pair
    weights: Floats

    @classmethod
    def of(
        cls, kind: int, queries: Array, firsts: Array, seconds: Array, weights: Array | float
    ) -> "Clauses":
        columns = np.array([queries, np.full(len(queries), kind), firsts, seconds], np.int64)
        return cls._make([*columns, np.zeros(len(queries)) + weights])

    @classmethod
    def join(cls, parts: Iterable["Clauses"]) -> "Clauses":
        return cls._make(map(np.concatenate, zip(*parts)))

    def take(self, rows: Array | slice) -> "Clauses":
        return Clauses._make(column[rows] for column in self)


class Ranked(NamedTuple):
    """One query's best documents, best first."""

    documents: Ids
    scores: Singles


class _Formula(NamedTuple):
    bm25: bool
    k1: float
    mu: float
    words: float  # in the collection, stop words aside
    norms: Singles  # (documents,) k1 (1 - b + b length / mean), or else log(mu / (length + mu))


class _Workspace(NamedTuple):
    scores: Singles  # (documents,) zero between queries
    is_candidate: Flags  # (documents,) false between queries
    candidates: Ids  # (documents + 1,)
    matches: Matches


class _Batch(NamedTuple):
    clauses: Clauses  # sorted by query, and then by kind
    offsets: Longs  # (queries + 1,) into `clauses`
    is_limited: Flags  # (queries,) whether the candidates are given
    given: Ids  # those candidates
    given_offsets: Longs  # (queries + 1,)
    documents: Ids  # (queries, top) the results, as a heap
    minus_scores: Singles  # (queries, top)
    sizes: Longs  # (queries,)


class Collection:
    """Postings, with the statistics that ranking needs."""

    def __init__(self, postings: Postings, is_stop: Flags, lengths: Ids) -> None:
        self.postings = postings
        self.is_stop = is_stop  # (terms,)
        self.lengths = lengths  # (documents,) without stop words
        self._last_formula: tuple[Ranker, _Formula] | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def rank(
        self,
        clauses: Clauses,
        queries: int,
        ranker: Ranker,
        top: int,
        limits: Mapping[int, Array],
        threads: int | None = None,
    ) -> list[Ranked]:
        """The best documents for each query. `limits` gives some queries their candidates."""
        formula, top = self._formula(ranker), min(top, len(self))
        clauses = clauses.take(np.lexsort((clauses.kinds, clauses.queries)))
        offsets = clauses.queries.searchsorted(np.arange(queries + 1))
        step = np.clip(
            _TOKENS_PER_CALL // (len(self.postings.tokens) + 1), 1, _MAX_QUERIES_PER_CALL
        )

        def rank_batch(start: int) -> list[Ranked]:
            numbers = range(start, min(start + step, queries))
            given = [limits.get(query, np.empty(0, np.int32)) for query in numbers]
            batch = _Batch(
                clauses,
                offsets[start : numbers.stop + 1],
                np.array([query in limits for query in numbers]),
                np.concatenate(given).astype(np.int32),
                offsets_from(list(map(len, given))),
                np.zeros((len(numbers), top), np.int32),
                np.full((len(numbers), top), np.inf, np.float32),
                np.zeros(len(numbers), np.int64),
            )
            _rank(self.postings, self.is_stop, formula, batch, self._workspace())
            order = np.lexsort((batch.documents, batch.minus_scores))
            documents = np.take_along_axis(batch.documents, order, 1)
            scores = -np.take_along_axis(batch.minus_scores, order, 1)
            return [
                Ranked(d[:n], s[:n]) for d, s, n in zip(documents, scores, batch.sizes.tolist())
            ]

        batches = parallel_map(rank_batch, range(0, queries, step), threads)
        return [ranked for batch in batches for ranked in batch]

    def _workspace(self) -> _Workspace:
        size = len(self)
        scores, is_candidate = np.zeros(size, np.float32), np.zeros(size, np.bool_)
        return _Workspace(scores, is_candidate, np.empty(size + 1, np.int32), Matches.room(size))

    def _formula(self, ranker: Ranker) -> _Formula:
        last = self._last_formula
        if last is None or last[0] != ranker:
            words = max(float(self.lengths.sum()), 1.0)
            mean = words / len(self)
            mu = float(ranker.mu or 3 * mean)
            if ranker.uses_bm25:
                norms = ranker.k1 * (1 - ranker.b + ranker.b / mean * self.lengths)
            else:
                norms = np.log(mu / (self.lengths + mu))
            formula = _Formula(
                ranker.uses_bm25, float(ranker.k1), mu, words, norms.astype(np.float32)
            )
            last = self._last_formula = ranker, formula
        return last[1]


@kernel
def _rank(
    postings: Postings, is_stop: Flags, formula: _Formula, batch: _Batch, workspace: _Workspace
) -> None:
    clauses = batch.clauses
    for query in range(len(batch.sizes)):
        found, total_weight = 0, 0.0
        for clause in range(batch.offsets[query], batch.offsets[query + 1]):
            kind, weight = clauses.kinds[clause], clauses.weights[clause]
            first, second = clauses.firsts[clause], clauses.seconds[clause]
            if kind == TERM:
                found = _nominate(postings, first, workspace, found)
            if kind in (TERM, EXPANSION):
                _score_term(postings, formula, first, weight, workspace)
                total_weight += weight
                continue
            count = match_pair(postings, is_stop, first, second, kind != NEARBY, workspace.matches)
            if kind == BIGRAM:
                _score_bigram(postings, formula, first, second, count, workspace)
            elif count:
                _score_pair(formula, count, weight, workspace)
                total_weight += weight
        candidates = workspace.candidates[:found]
        if batch.is_limited[query]:
            candidates = batch.given[batch.given_offsets[query] : batch.given_offsets[query + 1]]
        if not formula.bm25:
            for document in candidates:
                workspace.scores[document] += total_weight * formula.norms[document]
        batch.sizes[query] = _select(
            candidates, workspace.scores, batch.documents[query], batch.minus_scores[query]
        )
        for document in candidates:
            workspace.scores[document] = 0
        for document in workspace.candidates[:found]:
            workspace.scores[document], workspace.is_candidate[document] = 0, False


@kernel(inner=True)
def _nominate(postings: Postings, term: int, workspace: _Workspace, found: int) -> int:
    for document in postings.documents[postings.starts[term] : postings.starts[term + 1]]:
        workspace.candidates[found] = document
        found += not workspace.is_candidate[np.uint32(document)]
        workspace.is_candidate[np.uint32(document)] = True
    return found


@kernel(inline=True)
def _rarity(formula: _Formula, documents: int, occurrences: int) -> float:
    """What `_gain` needs to know of a clause's frequency in the whole collection."""
    if formula.bm25:
        return (formula.k1 + 1) * np.log((len(formula.norms) + 1) / (documents + 0.5))
    return formula.words / (formula.mu * occurrences)


@kernel(inline=True)
def _gain(formula: _Formula, rarity: float, document: int | np.uint32, count: int) -> float:
    if formula.bm25:
        return rarity * count / (count + formula.norms[document])
    return np.log1p(count * rarity)


@kernel(inner=True)
def _score_term(
    postings: Postings, formula: _Formula, term: int, weight: float, workspace: _Workspace
) -> None:
    start, end = postings.starts[term], postings.starts[term + 1]
    documents, firsts = postings.documents[start:end], postings.firsts[start : end + 1]
    rarity = _rarity(formula, end - start, firsts[-1] - firsts[0])
    for posting in range(len(documents)):
        document = np.uint32(documents[posting])
        if workspace.is_candidate[document]:
            count = firsts[posting + 1] - firsts[posting]
            workspace.scores[document] += weight * _gain(formula, rarity, document, count)


@kernel(inner=True)
def _score_pair(formula: _Formula, matched: int, weight: float, workspace: _Workspace) -> None:
    documents, counts = workspace.matches
    occurrences = 0
    for match in range(matched):
        occurrences += counts[match]
    rarity = _rarity(formula, matched, occurrences)
    for match in range(matched):
        document = documents[match]
        if workspace.is_candidate[document]:
            workspace.scores[document] += weight * _gain(formula, rarity, document, counts[match])


@kernel(inner=True)
def _score_bigram(
    postings: Postings,
    formula: _Formula,
    first: int,
    second: int,
    matched: int,
    workspace: _Workspace,
) -> None:
    """What the document's own p(second | first) adds to its p(second) (Song and Croft 1999)."""
    starts, firsts = postings.starts, postings.firsts
    background = (firsts[starts[second + 1]] - firsts[starts[second]]) / formula.words
    for match in range(matched):
        document = workspace.matches.documents[match]
        contexts = words = 0
        for token in postings.tokens[postings.offsets[document] : postings.offsets[document + 1]]:
            contexts += token == first
            words += token == second
        unigram = (words / formula.mu + background) * np.exp(formula.norms[document])
        bigram = workspace.matches.counts[match] / max(contexts, 1)  # 0 in a damaged index
        workspace.scores[document] += np.log1p(BIGRAM_SHARE / (1 - BIGRAM_SHARE) * bigram / unigram)


@kernel(inner=True)
def _select(candidates: Ids, scores: Singles, best: Ids, minus_scores: Singles) -> int:
    """Keep the best candidates in a heap, with the worst of them on top."""
    size = 0
    for document in candidates:
        minus_score = -scores[np.uint32(document)]
        if size == len(best):
            if minus_score >= minus_scores[0]:
                continue
            size = pop(minus_scores, best, size)
        size = push(minus_scores, best, size, minus_score, document)
    return size

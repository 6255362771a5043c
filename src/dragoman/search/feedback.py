"""Pseudo-relevance feedback: a relevance model (Lavrenko and Croft 2001) mixed with the query."""

from collections.abc import Sequence

import numpy as np

from dragoman.core.ragged import take_rows
from dragoman.core.types import Floats, Ids
from dragoman.search.scoring import EXPANSION, Clauses, Collection, Ranked

_TERMS = 20


def expansions(collection: Collection, terms: Clauses, best: Sequence[Ranked]) -> list[Clauses]:
    """More terms for each query, from its best documents; they weigh as much as its own."""
    own_weights = np.bincount(terms.queries, terms.weights, len(best))
    found = []
    for query, ranked in enumerate(best):
        added, shares = _relevance_model(collection, ranked.documents)
        queries = np.full(len(added), query)
        found.append(Clauses.of(EXPANSION, queries, added, added, shares * own_weights[query]))
    return found


def _relevance_model(collection: Collection, documents: Ids) -> tuple[Ids, Floats]:
    """The most telling terms and their shares. A document counts as one over its rank."""
    postings = collection.postings
    tokens, offsets = take_rows(postings.tokens, postings.offsets, documents)
    per_token = 1 / np.arange(1, len(documents) + 1) / np.maximum(collection.lengths[documents], 1)
    content = ~collection.is_stop[tokens]
    terms, which = np.unique(tokens[content], return_inverse=True)
    shares = np.bincount(which, np.repeat(per_token, np.diff(offsets))[content])
    spread = postings.starts[terms + 1] - postings.starts[terms]
    telling = np.argsort(shares * np.log((spread + 0.5) / len(collection)), kind="stable")[:_TERMS]
    return terms[telling], shares[telling] / shares[telling].sum()

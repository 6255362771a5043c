"""A weight for each pair of query terms, against its own words, learned from judgements.

As in Song, Lee and Rim (2009), it follows from how compositional and how discriminative the pair
is. The weights are linear in those features, so learning is logistic regression on pairs of a
relevant and an irrelevant document.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks
from dragoman.core.output import write_lines
from dragoman.core.paths import StrPath
from dragoman.core.storage import Format, damaged
from dragoman.core.types import Array, Floats
from dragoman.search.postings import Matches, match_pair
from dragoman.search.queries import Pairs, Queries
from dragoman.search.scoring import EXPANSION, NEARBY, ORDERED, Clauses, Collection
from dragoman.search.settings import Ranker

FEATURES = ("bias", "touching", "fixed_order", "binding", "repeated", "spread", "burstiness")
PARTS = ("ordered", "nearby", "words")
_FORMAT = Format("set of phrase weights", 1)
_CANDIDATES = 200
_ROWS_PER_QUERY = 400
_PENALTY = 1.0  # on the squared coefficients, against a loss of one unit a query
_LEAST_TRUST = 0.1  # in the fixed weights, which the others are relative to
_NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False)
class PhraseWeights:
    """Corrections to the fixed weights of sequential dependence. `Index.learn` makes them."""

    coefficients: Floats  # (PARTS, FEATURES)

    def clauses(self, collection: Collection, pairs: Pairs) -> Clauses:
        return _clauses(pairs, self.coefficients @ _features(collection, pairs).T)

    def save(self, path: StrPath) -> None:
        rows = (dict(zip(FEATURES, row)) for row in self.coefficients.round(6).tolist())
        saved = {"kind": _FORMAT.kind, "version": _FORMAT.version, **dict(zip(PARTS, rows))}
        write_lines(path, [json.dumps(saved, indent=2)])

    @classmethod
    def load(cls, path: StrPath) -> "PhraseWeights":
        try:
            saved = json.loads("".join(read_blocks(path)))
            _FORMAT.check(saved, path)
            numbers = [[float(saved[part][name]) for name in FEATURES] for part in PARTS]
            return cls(np.asarray_chkfinite(numbers))
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            raise damaged(path, "not the JSON that `search learn` writes") from None


def examples(
    collection: Collection, queries: Queries, relevant: Sequence[Array], ranker: Ranker
) -> list[Floats]:
    """For each query, a row for each relevant and irrelevant candidate: the first minus the second.

    The columns are the score under fixed weights, and what one unit of each coefficient adds.
    """
    ranker.require_phrases()
    fixed = queries.clauses(ranker.model)
    best = collection.rank(fixed, queries.size, ranker, _CANDIDATES, queries.limits)
    limits = {query: np.sort(ranked.documents) for query, ranked in enumerate(best)}
    features = _features(collection, queries.pairs)
    nominate = queries.terms._replace(weights=0 * queries.terms.weights)
    units = np.eye(len(PARTS) * len(FEATURES)).reshape(-1, len(PARTS), len(FEATURES))
    variants = [
        Clauses.join([nominate, _clauses(queries.pairs, unit @ features.T)]) for unit in units
    ]
    runs = [collection.rank(each, queries.size, ranker, _CANDIDATES, limits) for each in variants]
    differences, random = [], np.random.default_rng(0)
    for query, candidates in limits.items():
        columns = [run[query] for run in (best, *runs)]
        scores = np.stack([each.scores[each.documents.argsort()] for each in columns], 1)
        good = np.isin(candidates, relevant[query])
        # Long queries have large scores; this puts all on one scale.
        scale = np.sqrt(np.count_nonzero(queries.terms.queries == query) or 1)
        rows = (scores[good, None] - scores[~good]).reshape(-1, len(columns))
        differences.append(random.permutation(rows)[:_ROWS_PER_QUERY] / scale)
    return differences


def fit(differences: Sequence[Floats]) -> PhraseWeights:
    """From the `examples` of some queries, each of which counts once."""
    usable = [each for each in differences if len(each)]
    if not usable:
        raise DragomanError("no query finds both relevant and irrelevant documents; check the ids")
    rows = np.concatenate(usable)
    counts = np.concatenate([np.full(len(each), 1 / len(each)) for each in usable])
    theta = logistic_regression(rows, counts)
    fixed = max(theta[0], _LEAST_TRUST)
    return PhraseWeights((theta[1:] / fixed).reshape(len(PARTS), len(FEATURES)))


def logistic_regression(rows: Floats, counts: Floats) -> Floats:
    """The weights that make these rows' scores positive, by Newton's method with an L2 penalty."""
    theta = np.zeros(rows.shape[1])
    for _ in range(_NEWTON_STEPS):
        wrong = np.exp(-np.logaddexp(0, rows @ theta))
        gradient = _PENALTY * theta - (counts * wrong) @ rows
        hessian = _PENALTY * np.eye(len(theta)) + rows.T * (counts * wrong * (1 - wrong)) @ rows
        theta -= np.linalg.solve(hessian, gradient)
    return theta


def _clauses(pairs: Pairs, weights: Floats) -> Clauses:
    ordered, nearby, words = weights
    second_words = pairs._replace(firsts=pairs.seconds)
    parts = [pairs.clauses(ORDERED, ordered), pairs.clauses(NEARBY, nearby)]
    parts += [side.clauses(EXPANSION, words / 2) for side in (pairs, second_words)]
    joined = Clauses.join(parts)
    return joined.take(joined.weights != 0)


def _features(collection: Collection, pairs: Pairs) -> Floats:
    """(pairs, FEATURES), each about 0 to 1."""
    postings, matches = collection.postings, Matches.room(len(collection))
    rows = []
    for first, second, touch in zip(pairs.firsts.tolist(), pairs.seconds.tolist(), pairs.touch):
        nearby = match_pair(postings, collection.is_stop, first, second, False, matches)
        ordered = match_pair(postings, collection.is_stop, first, second, True, matches)
        ranges = postings.starts[np.array([[first, second], [first + 1, second + 1]])]
        documents, occurrences = np.diff(ranges, axis=0), np.diff(postings.firsts[ranges], axis=0)
        rows.append(
            (
                1,
                touch,
                ordered / (nearby + 1),
                ordered / (documents.min() + 1),
                np.count_nonzero(matches.counts[:ordered] > 1) / (ordered + 1),
                np.log1p(ordered) / np.log1p(len(collection)),
                np.log(occurrences / documents).mean(),
            )
        )
    return np.array(rows, np.float64).reshape(-1, len(FEATURES))

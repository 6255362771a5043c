"""A sentence's derivations, packed: a hypergraph, a lattice or an n-best list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from dragoman.core.errors import DragomanError
from dragoman.core.figures import save_figure
from dragoman.core.paths import StrPath
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.core.weights import Weights
from dragoman.forest.arrays import ForestArrays
from dragoman.forest.derivations import DerivationArrays
from dragoman.forest.envelope import best_along
from dragoman.forest.inside_outside import fill_inside, fill_outside, weighted_sums
from dragoman.forest.kbest import kbest
from dragoman.forest.posteriors import edge_posteriors, keep_edges, likely_edges
from dragoman.forest.validation import is_well_formed
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Derivation:
    """One tree of edges. In `edges`, each follows those of its tails, taken in the yield's order.

    For a lattice that is left to right.
    """

    words: list[str]
    features: Floats
    score: float
    edges: Ids


@dataclass(frozen=True, eq=False)
class Forest:
    """Derivations that share their parts. A derivation scores the weighted sum of its features.

    >>> forest = Forest.from_candidates([["a", "cat"], ["the", "cat"]], [[-2.0], [-1.0]])
    >>> [(" ".join(found.words), found.score) for found in forest.kbest([0.5], 10)]
    [('the cat', -0.5), ('a cat', -1.0)]
    """

    arrays: ForestArrays
    vocabulary: Vocabulary  # spells the symbols

    def __post_init__(self) -> None:
        if not is_well_formed(self.arrays, len(self.vocabulary)):
            raise ValueError("the arrays do not form a forest; see the layout in ForestArrays")

    def __repr__(self) -> str:
        nodes = len(self.arrays.first_edge) - 1
        return f"<Forest of {nodes:,} nodes, {len(self.arrays.features):,} edges>"

    @classmethod
    def from_candidates(cls, candidates: Iterable[Sequence[str]], features: ArrayLike) -> "Forest":
        """A flat forest from lists of tokens, and a row of features for each."""
        corpus = Corpus.from_sentences(candidates)
        count = len(corpus)
        rows = np.array(features, np.float32, order="C")
        if count == 0:
            raise DragomanError("there are no candidates; give at least one")
        if rows.ndim != 2 or len(rows) != count or not np.isfinite(rows).all():
            raise DragomanError(f"give one row of finite features for each of {count} candidates")
        return cls(flat_arrays(corpus, np.array([0, count]), rows), corpus.vocabulary)

    def edge_scores(self, weights: Weights | ArrayLike) -> Floats:
        """The weighted sum of each edge's own features."""
        return weighted_sums(self.arrays.features, weights)

    def best(self, weights: Weights | ArrayLike) -> Derivation:
        """The derivation with the highest score; ties go to the earlier edge."""
        return self.kbest(weights, 1)[0]

    def kbest(
        self, weights: Weights | ArrayLike, k: int, distinct: bool = True
    ) -> list[Derivation]:
        """Up to `k` derivations, best first; with `distinct`, only the best of each yield."""
        found = self.kbest_arrays(weights, k, distinct)
        words = self.vocabulary.decode(found.words)
        return [
            Derivation(words[slice(*word_span)], features, score, found.edges[slice(*edge_span)])
            for word_span, features, score, edge_span in zip(
                pairwise(found.first_word.tolist()),
                found.features,
                found.scores.tolist(),
                pairwise(found.first_edge.tolist()),
            )
        ]

    def kbest_arrays(
        self, weights: Weights | ArrayLike, k: int, distinct: bool = True
    ) -> DerivationArrays:
        """The same as `kbest`, with no Python object for each derivation."""
        if k < 1:
            raise DragomanError(f"cannot list the {k} best derivations; ask for one or more")
        return kbest(self.arrays, self.edge_scores(weights), self._goals, int(k), bool(distinct))[0]

    def envelope(
        self, weights: Weights | ArrayLike, direction: ArrayLike
    ) -> tuple[Floats, DerivationArrays]:
        """Every derivation that is the best for some `weights + step * direction`.

        Returns the rising steps at which each takes over, from minus infinity, and the derivations.
        """
        intercepts, slopes = self.edge_scores(weights), self.edge_scores(direction)
        return best_along(self.arrays, intercepts, slopes, self._goals)[:2]

    def inside(self, weights: Weights | ArrayLike) -> Floats:
        """For each node, the log of the sum of exp(score) over its derivations."""
        inside = np.empty(len(self.arrays.first_edge) - 1)
        fill_inside(self.arrays, self.edge_scores(weights), inside)
        return inside

    def outside(self, weights: Weights | ArrayLike) -> Floats:
        """For each node, the same sum over the ways to complete it to a derivation of the goal."""
        inside = self.inside(weights)
        outside = np.empty_like(inside)
        fill_outside(self.arrays, self.edge_scores(weights), inside, outside)
        return outside

    def log_partition(self, weights: Weights | ArrayLike) -> float:
        """The log of the sum of exp(score) over all derivations."""
        return float(self.inside(weights)[-1])

    def posteriors(self, weights: Weights | ArrayLike) -> Floats:
        """The expected uses of each edge, when a derivation's probability follows exp(score)."""
        return edge_posteriors(self.arrays, self.edge_scores(weights), self._goals).edges

    def pruned(self, weights: Weights | ArrayLike, floor: float) -> "Forest":
        """Without the edges whose posterior is under `floor`, unless they are a node's best.

        So the best derivation always stays. Edges keep their labels.
        """
        posteriors = edge_posteriors(self.arrays, self.edge_scores(weights), self._goals)
        kept = likely_edges(self.arrays, posteriors, self._goals, floor)
        return Forest(keep_edges(self.arrays, kept), self.vocabulary)

    def save_image(self, weights: Weights | ArrayLike, path: StrPath) -> None:
        """Draw a small forest, with each edge's words and posterior, as PNG, SVG or PDF."""
        from dragoman.forest.drawing import draw_forest

        save_figure(draw_forest(self.arrays, self.vocabulary, self.posteriors(weights)), path)

    @property
    def _goals(self) -> Longs:
        return np.array([len(self.arrays.first_edge) - 2])


def flat_arrays(text: Corpus, first: Longs, features: Array) -> ForestArrays:
    """An edge without tails for each sentence of the text; `first` divides them among nodes."""
    return ForestArrays(
        first_edge=first.astype(np.int32),
        first_tail=np.zeros(len(text) + 1, np.int32),
        tails=np.empty(0, np.int32),
        first_symbol=text.offsets.astype(np.int32),
        symbols=text.tokens,
        features=np.ascontiguousarray(features, np.float32),
        labels=np.arange(len(text), dtype=np.int32),
    )

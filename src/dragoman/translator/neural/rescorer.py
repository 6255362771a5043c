"""A decoder whose best translations are ranked again, with a neural model's score as a feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.threads import parallel_map
from dragoman.core.types import Ids
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.decode.results import Best, Phrase, Space
from dragoman.forest.forest import Derivation, Forest
from dragoman.translator.neural.decoder import NEURAL, WORDS, NeuralDecoder

MODEL = "model"  # the decoder's own score, less that of its first choice
DEFAULT_WEIGHTS = Weights({MODEL: 1.0, NEURAL: 0.5, WORDS: 0.0})
CANDIDATES, MAX_CANDIDATES = 50, 1_000
LONGEST_RESCORED = 250  # in words; a longer line keeps the decoder's choice


class _Rescored(NamedTuple):
    forest: Forest
    space: Space
    derivations: list[Derivation]

    def phrases(self, edges: Ids) -> list[Phrase]:
        """With the decoder's own features and scores."""
        return self.space.phrases(self.derivations[edges[0]].edges)


@dataclass(frozen=True, eq=False)
class Rescorer:
    """It stands in for a `Decoder`. Its `weights` rank the candidates."""

    decoder: Decoder
    neural: NeuralDecoder
    weights: Weights = field(default_factory=lambda: DEFAULT_WEIGHTS)
    candidates: int = CANDIDATES

    def __post_init__(self) -> None:
        self.weights.require_names(DEFAULT_WEIGHTS)
        if not (isinstance(self.candidates, int) and 2 <= self.candidates <= MAX_CANDIDATES):
            raise DragomanError(
                f"cannot rescore {self.candidates!r} candidates; give 2 to {MAX_CANDIDATES:,}"
            )

    def with_search(self, **changes: Any) -> "Rescorer":
        return replace(self, decoder=self.decoder.with_search(**changes))

    def check_length(self, source: Source, line: int | None = None) -> None:
        self.decoder.check_length(source, line)

    def best(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Best]:
        """Each sentence's best translation."""
        for space in self.lattices(sources, threads):
            found = space.forest.best(self.weights)
            yield Best(found.words, found.score)

    def lattices(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Space]:
        """Each sentence's candidates."""
        spaces = zip(sources, self.decoder.lattices(sources, threads))
        return parallel_map(lambda each: self._rescore(*each), spaces, threads)

    def _rescore(self, source: Source, space: Space) -> _Rescored:
        count = self.candidates if len(source.words) <= LONGEST_RESCORED else 1
        found = space.forest.kbest(self.decoder.weights, count)
        texts = [derivation.words for derivation in found]
        columns: list[Any] = [
            [derivation.score - found[0].score for derivation in found],
            self.neural.model.scores(self.neural.input(source), texts) if count > 1 else [0.0],
            [-len(words) for words in texts],
        ]
        return _Rescored(Forest.from_candidates(texts, np.transpose(columns)), space, found)

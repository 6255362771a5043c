"""The decoder. It searches left to right, or bottom up if its rules have gaps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Ids, Singles
from dragoman.core.weights import Weights
from dragoman.decode.astar import exact_search, option_bounds
from dragoman.decode.beam import beam_search, new_workspace
from dragoman.decode.coverage import MAX_DISTORTION, prepare_sentence
from dragoman.decode.features import DISTORTION, feature_names
from dragoman.decode.hypotheses import GOAL, Graph, Scorer, best_arcs, new_graph
from dragoman.decode.language_models import Models, Reader, bundle_models
from dragoman.decode.lattice import build_lattice
from dragoman.decode.options import Batch, Source, collect_options
from dragoman.decode.results import Best, Searched, Space
from dragoman.lm.model import LanguageModel
from dragoman.rules.table import RuleTable

Result = TypeVar("Result")

MAX_WORDS = 10_000
MAX_BEAM = 100_000
MAX_TABLE_LIMIT = 1_000_000
MAX_ARCS = 50_000_000  # the beam times the words of a sentence
_ARCS_PER_SHARD = 400_000
_CHART_ARC_SIZE = 5  # in arcs of the left-to-right search
_NO_NODES = np.empty(0, np.int32)


@dataclass(frozen=True)
class Search:
    """How hard to look for the best translation."""

    beam: int = 100  # hypotheses scored for each source word
    # The longest jump between phrases, or span of a rule with gaps. 0 keeps the source's order.
    distortion_limit: int = 6
    table_limit: int = 20  # translations tried for each source phrase
    exact: bool = False  # follow the beam search with A*
    budget: int = 5_000_000  # hypotheses that A* may keep for a sentence

    def __post_init__(self) -> None:
        ranges = {
            "beam": (1, MAX_BEAM),
            "distortion_limit": (0, MAX_DISTORTION),
            "table_limit": (1, MAX_TABLE_LIMIT),
            "budget": (1, MAX_ARCS),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if not (isinstance(value, int) and low <= value <= high):
                raise DragomanError(
                    f"the {name.replace('_', ' ')} is {value!r}; choose from {low} to {high:,}"
                )


class _Stacks(NamedTuple):
    """A sentence's finished left-to-right search."""

    scorer: Scorer
    graph: Graph
    batch: Batch
    spans: Ids
    weights: Weights

    def best(self) -> Best:
        words = []
        for option in best_arcs(self.graph, len(self.spans))["option"].tolist():
            words += self.batch.target(option)
        return Best(words, _goal_score(self.graph))

    def space(self) -> Space:
        return build_lattice(*self)


@dataclass(frozen=True, eq=False)
class Decoder:
    """A model and its weights. Results come in the order of the sources, at any thread count."""

    table: RuleTable
    readers: Mapping[str, Reader]  # the language models, by feature name
    weights: Weights
    search: Search = Search()

    def __post_init__(self) -> None:
        self.weights.require_names(feature_names(self.table, self.readers))
        if self.search.exact:
            self.require_phrases("search exactly")

    def best(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Best]:
        """Each sentence's best translation."""
        return self._decode(sources, lambda searched: searched.best(), threads)

    def lattices(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Space]:
        """Each sentence's lattice or forest: every way that the search found to reach the end."""
        return self._decode(sources, lambda searched: searched.space(), threads)

    def options(self, sources: Sequence[Source], gapped: Ids = _NO_NODES) -> Batch:
        limit = self.search.table_limit
        return collect_options(
            sources, self.table, self.readers, self.models, self.weights, limit, gapped
        )

    def with_search(self, **changes: Any) -> "Decoder":
        return replace(self, search=replace(self.search, **changes))

    def require_phrases(self, task: str) -> None:
        """Refuse a task that only the left-to-right search can do."""
        if self.table.has_gaps:
            raise DragomanError(f"a hierarchical model cannot {task}; use a phrase model")

    @property
    def word_model(self) -> LanguageModel:
        """The first language model, which reads plain words."""
        return next(iter(self.readers.values())).model

    @property
    def score_unit(self) -> float:
        """The language models' summed weight. Tuning leaves the scale of all scores arbitrary."""
        return sum(abs(self.weights[name]) for name in self.readers)

    def check_length(self, source: Source, line: int | None = None) -> None:
        limit = min(
            MAX_WORDS,
            MAX_ARCS // (self._arcs_per_word * (_CHART_ARC_SIZE if self.table.has_gaps else 1)),
        )
        if len(source.words) > limit:
            raise DragomanError(
                f"the sentence has {len(source.words):,} words, and the limit is {limit:,}; "
                "put one sentence on each line",
                line=line,
            )

    @cached_property
    def models(self) -> Models:
        return bundle_models(self.readers, self.weights)

    @cached_property
    def _arcs_per_word(self) -> int:
        if not self.table.has_gaps:
            return self.search.beam
        from dragoman.decode.chart.parser import arcs_per_word

        return arcs_per_word(self)

    @cached_property
    def _word_bounds(self) -> list[Singles]:
        return [reader.model.upper_bounds() for reader in self.readers.values()]

    def _decode(
        self, sources: Sequence[Source], read: Callable[[Searched], Result], threads: int | None
    ) -> Iterator[Result]:
        lengths = [len(source.words) for source in sources]
        for source in sources:
            self.check_length(source)

        def decode_shard(shard: tuple[int, int]) -> list[Result]:
            return list(map(read, self._search_each(sources[slice(*shard)])))

        words_per_shard = max(_ARCS_PER_SHARD // max(self._arcs_per_word, 100), 1)
        ranges = shards(offsets_from(lengths), 1 if self.search.exact else words_per_shard)
        return chain.from_iterable(parallel_map(decode_shard, ranges, threads))

    def _search_each(self, sources: Sequence[Source]) -> Iterator[Searched]:
        if not self.table.has_gaps:
            return self._search_stacks(sources)
        from dragoman.decode.chart.parser import parse_each  # phrase models start sooner without

        return parse_each(self, sources)

    def _search_stacks(self, sources: Sequence[Source]) -> Iterator[_Stacks]:
        batch, search = self.options(sources), self.search
        scorer = Scorer(batch.options, self.models, self.weights[DISTORTION])
        estimates = np.ascontiguousarray(batch.options.options["estimate"])
        words, limit = max(map(len, batch.spans)), search.distortion_limit
        work = new_workspace(search.beam, words, limit, batch.spans[0].shape[1])
        graph = new_graph(search.beam * words)
        for source, spans in zip(sources, batch.spans):
            beam_search(
                scorer, prepare_sentence(spans, estimates, limit, source.pinned), graph, work
            )
            searched = _Stacks(scorer, graph, batch, spans, self.weights)
            yield self._search_exactly(searched, source) if search.exact else searched

    def _search_exactly(self, searched: _Stacks, source: Source) -> _Stacks:
        scorer, limit = searched.scorer, self.search.distortion_limit
        bounds = option_bounds(scorer, self._word_bounds, limit)
        sentence = prepare_sentence(searched.spans, bounds, limit, source.pinned)
        floor = _goal_score(searched.graph)
        graph = exact_search(scorer, sentence, bounds, floor, self.search.budget)
        return searched._replace(graph=graph)


def _goal_score(graph: Graph) -> float:
    return float(graph.hypotheses["score"][graph.sizes[GOAL]])

"""Decoders that translate together (Li, Duan, Zhang, Li and Zhou 2009).

Each member first translates alone. In each round it then searches again, scoring its partial and
full hypotheses by their agreement with all the members' last forests. At the end the members' best
translations are pooled, and ranked by the same agreement and by every member's class model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from, row_of_each_value, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids
from dragoman.core.weights import Weights
from dragoman.decode.options import Source
from dragoman.decode.results import Best, Phrase, Space
from dragoman.forest.forest import Forest, flat_arrays
from dragoman.text.corpus import Corpus
from dragoman.translator.ensemble.agreement import Agreement, feature_names
from dragoman.translator.ensemble.members import Listed, Member, Turn

Result = TypeVar("Result")

MAX_MEMBERS, MAX_ORDER, MAX_ROUNDS = 8, 6, 10
MODEL = "model"  # a member's own score, less that of its first choice
_CANDIDATES = 50  # from each member
_WORDS_PER_SHARD = 500


class _Pool(NamedTuple):
    """The members' last translations of a sentence, as a flat forest."""

    forest: Forest
    turns: Sequence[Turn]
    lists: list[Listed]

    def phrases(self, edges: Ids) -> list[Phrase]:
        """With the features and scores of the member that made the translation."""
        firsts = offsets_from([len(listed.text) for listed in self.lists])
        member = row_of_each_value(firsts)[edges[0]]
        found, rank = self.lists[member].derivations, edges[0] - firsts[member]
        return self.turns[member].space.phrases(
            found.edges[slice(*found.first_edge[rank : rank + 2])]
        )


@dataclass(frozen=True, eq=False)
class Ensemble:
    """It stands in for a `Decoder`. Its `weights` rank the pooled translations."""

    members: tuple[Member, ...]
    weights: Weights
    order: int  # of the longest n-grams compared
    rounds: int

    def __post_init__(self) -> None:
        check_settings(len(self.members), self.order, self.rounds)
        self.weights.require_names(pool_names(len(self.members), self.order))
        for member in self.members:
            member.weights.require_names(feature_names(len(self.members), self.order))

    def with_search(self, **changes: Any) -> "Ensemble":
        if changes.get("exact"):
            raise DragomanError("an ensemble cannot search exactly; use a phrase model")
        members = (replace(m, decoder=m.decoder.with_search(**changes)) for m in self.members)
        return replace(self, members=tuple(members))

    def check_length(self, source: Source, line: int | None = None) -> None:
        for member in self.members:
            member.decoder.check_length(source, line)

    def best(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Best]:
        """Each sentence's best translation."""
        for space in self.lattices(sources, threads):
            found = space.forest.best(self.weights)
            yield Best(found.words, found.score)

    def lattices(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Space]:
        """Each sentence's pooled translations."""
        return self.confer(sources, self.pool, threads)

    def confer(
        self,
        sources: Sequence[Source],
        read: Callable[[Sequence[Turn], Agreement], Result],
        threads: int | None,
    ) -> Iterator[Result]:
        """Yield what `read` makes of each sentence's last turns, and the agreement they heeded."""

        def decode_shard(shard: tuple[int, int]) -> list[Result]:
            part, results = sources[slice(*shard)], []
            for source, *turns in zip(part, *(member.alone(part) for member in self.members)):
                agreement = self.agreement(turns)
                if self.rounds:
                    turns, agreement = self.deliberate(source, agreement)
                results.append(read(turns, agreement))
            return results

        ranges = shards(
            offsets_from([len(source.words) + 1 for source in sources]), _WORDS_PER_SHARD
        )
        return chain.from_iterable(parallel_map(decode_shard, ranges, threads))

    def deliberate(self, source: Source, agreement: Agreement) -> tuple[list[Turn], Agreement]:
        """The rounds, of which there must be one, from what the members thought alone."""
        turns = [member.advised(source, agreement) for member in self.members]
        for _ in range(1, self.rounds):
            agreement = self.agreement(turns)
            turns = [member.advised(source, agreement) for member in self.members]
        return turns, agreement

    def agreement(self, turns: Sequence[Turn]) -> Agreement:
        return Agreement.gather([turn.opinion() for turn in turns], self.order)

    def pool(self, turns: Sequence[Turn], agreement: Agreement) -> _Pool:
        lists = [turn.listed(_CANDIDATES) for turn in turns]
        text = Corpus.concatenate(listed.text for listed in lists)
        scores = np.concatenate([listed.own_scores - listed.own_scores[0] for listed in lists])
        makers = np.eye(len(lists)).repeat([len(listed.text) for listed in lists], axis=0)
        class_scores = (member.class_scores(text) for member in self.members)
        features = [scores, makers, *class_scores, agreement.features(text)]
        return _Pool(flat_forest(text, features), turns, lists)


def pool_names(members: int, order: int) -> list[str]:
    """The features of a pooled translation."""
    makers = (f"member{number}" for number in range(1, members + 1))
    return [MODEL, *makers, *class_names(members), *feature_names(members, order)]


def class_names(members: int) -> list[str]:
    return [f"member{number}_classes" for number in range(1, members + 1)]


def flat_forest(text: Corpus, columns: Sequence[Array]) -> Forest:
    return Forest(
        flat_arrays(text, np.array([0, len(text)]), np.column_stack(columns)), text.vocabulary
    )


def check_settings(members: int, order: int, rounds: int) -> None:
    ranges = {
        "number of models": (members, 2, MAX_MEMBERS),
        "order": (order, 1, MAX_ORDER),
        "number of rounds": (rounds, 0, MAX_ROUNDS),
    }
    for name, (value, low, high) in ranges.items():
        if not (isinstance(value, int) and low <= value <= high):
            raise DragomanError(f"the {name} is {value!r}; choose from {low} to {high}")

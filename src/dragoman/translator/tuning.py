"""Fitting a translator's weights to dev text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.forest.forest import Forest
from dragoman.formats.parallel_text import ParallelText
from dragoman.translator.decisions import MOST_SENTENCES, tuned_decision
from dragoman.translator.sentences import Preparer
from dragoman.translator.texts import Texts
from dragoman.translator.unknown_words import StandIns
from dragoman.tune.tuner import ROUNDS, check_objective, tune

FEWEST_DEV_PAIRS = 200  # with fewer, tuned weights are worse than the defaults as often as not
_TUNING_BEAM = 60


@dataclass(frozen=True)
class Objective:
    """How to tune."""

    method: str = "mira"
    metric: str = "bleu"
    rounds: int = ROUNDS

    def __post_init__(self) -> None:
        check_objective(self.method, self.metric, self.rounds)


class Tuned(NamedTuple):
    weights: Weights
    decision: Decision


def dev_set(
    text: ParallelText, texts: Texts, decoder: Decoder
) -> tuple[list[Source], list[list[list[str]]]]:
    """The sources and references of the pairs that have words on both sides."""
    preparer = Preparer(texts, StandIns(texts, decoder.table))
    sources, references = [], []
    for source, target in zip(text.sources, text.targets):
        if source.strip() and target.strip():
            sources.append(preparer.prepare(source).source)
            references.append([texts.target_words(target.strip(), decoder.word_model)])
    return sources, references


def tuned(
    decoder: Decoder,
    decision: Decision,
    sources: Sequence[Source],
    references: Sequence[Sequence[Sequence[str]]],
    objective: Objective,
    threads: int | None,
) -> Tuned:
    """`references` has a list of token lists for each source."""
    if not sources:
        raise DragomanError("the dev text has no pair with words on both sides; check its files")
    search = replace(decoder.search, beam=min(decoder.search.beam, _TUNING_BEAM), exact=False)

    latest: list[Forest] = []

    def decode(weights: Weights) -> Iterator[Forest]:
        latest.clear()
        for lattice in replace(decoder, weights=weights, search=search).lattices(sources, threads):
            if len(latest) < MOST_SENTENCES:
                latest.append(lattice.forest)
            yield lattice.forest

    weights = tune(
        decode,
        references,
        decoder.weights,
        method=objective.method,
        metric=objective.metric,
        rounds=objective.rounds,
        fixed=["unknown"],
        threads=threads,
    ).weights
    references = references[: len(latest)]
    decision = tuned_decision(decision, latest, weights, references, objective.metric, threads)
    return Tuned(weights, decision)

"""Fitting an ensemble's weights on dev text: one member at a time, then the final choice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.forest.forest import Forest
from dragoman.metrics.statistics import References
from dragoman.translator.ensemble.agreement import WORDS, Agreement, feature_names, names_of
from dragoman.translator.ensemble.ensemble import MODEL, Ensemble, flat_forest, pool_names
from dragoman.translator.ensemble.members import Member
from dragoman.translator.tuning import FEWEST_DEV_PAIRS, Objective
from dragoman.tune.tuner import CANDIDATES, tune

_AGREEMENT_WEIGHT = 2.0  # shared among the orders and members
_USUAL_POSTERIOR = 0.55  # a word that is surer than this is worth adding
_MOST_DECODINGS = 3


def untuned(models: Sequence[tuple[Decoder, float]], order: int, rounds: int) -> Ensemble:
    """From each member's decoder and posterior scale."""
    everyone = range(len(models))

    def defaults(names: list[str], heeded: list[int], weight: float) -> Weights:
        agreements = [name for member in heeded for name in names_of(member, order)[:order]]
        shares = dict.fromkeys(agreements, weight / len(agreements))
        return Weights(dict.fromkeys(names, 0.0) | shares | {WORDS: -_USUAL_POSTERIOR * weight})

    names = feature_names(len(models), order)
    members = tuple(
        Member(*model, defaults(names, [n for n in everyone if n != own], _AGREEMENT_WEIGHT))
        for own, model in enumerate(models)
    )
    final = defaults(pool_names(len(models), order), list(everyone), 4 * _AGREEMENT_WEIGHT)
    return Ensemble(members, final.updated({MODEL: 1.0}), order, rounds)


def tuned_ensemble(
    ensemble: Ensemble,
    sources: Sequence[Source],
    references: References,
    objective: Objective,
    threads: int | None,
) -> Ensemble:
    """The members keep the weights of their own features."""
    if len(sources) < FEWEST_DEV_PAIRS:
        raise DragomanError(
            f"the dev text has {len(sources)} usable pairs; give at least {FEWEST_DEV_PAIRS}"
        )

    def fit(
        decode: Callable[[Weights], Iterable[Forest]], start: Weights, fixed: list[str], most: int
    ) -> Weights:
        return tune(
            decode,
            references,
            start,
            method=objective.method,
            metric=objective.metric,
            rounds=most,
            fixed=fixed,
            threads=threads,
        ).weights

    members = list(ensemble.members)
    if ensemble.rounds:
        with stage("Translating alone"):
            agreements = list(
                replace(ensemble, rounds=0).confer(sources, ensemble.agreement, threads)
            )
        for number, member in enumerate(members):
            decode = partial(_advised_lists, member, list(zip(sources, agreements)), threads)
            start, own = Weights({MODEL: 1.0, **member.weights}), names_of(number, ensemble.order)
            weights = fit(decode, start, [MODEL, *own], min(objective.rounds, _MOST_DECODINGS))
            members[number] = _with_weights(member, weights)
    ensemble = replace(ensemble, members=tuple(members))
    with stage("Translating together"):
        pools = [space.forest for space in ensemble.lattices(sources, threads)]
    return replace(ensemble, weights=fit(lambda _: pools, ensemble.weights, [], objective.rounds))


def _with_weights(member: Member, weights: Weights) -> Member:
    return replace(member, weights=member.weights.with_vector(weights.vector[1:]))


def _advised_lists(
    member: Member,
    sentences: Sequence[tuple[Source, Agreement]],
    threads: int | None,
    weights: Weights,
) -> Iterator[Forest]:
    """The member's best translations, with a column for each feature that its search adds up."""
    member = _with_weights(member, weights)

    def listed(sentence: tuple[Source, Agreement]) -> Forest:
        _, text, own_scores = member.advised(*sentence).listed(CANDIDATES)
        return flat_forest(text, [own_scores, sentence[1].features(text)])

    return parallel_map(listed, sentences, threads)

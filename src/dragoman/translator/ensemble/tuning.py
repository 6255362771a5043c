"""Fitting an ensemble's weights on dev text: one member at a time, then the final choice."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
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
from dragoman.translator.ensemble.ensemble import (
    MODEL,
    Ensemble,
    class_names,
    flat_forest,
    pool_names,
)
from dragoman.translator.ensemble.members import Member
from dragoman.translator.recipe import CLASS_LM
from dragoman.translator.tuning import FEWEST_DEV_PAIRS, Objective
from dragoman.tune.tuner import CANDIDATES, tune

# Each is shared among the members, and the first two among the orders.
_AGREEMENT_IN_SEARCH, _AGREEMENT_IN_POOL, _CLASSES_IN_POOL = 4.0, 8.0, 0.8
_MODEL_IN_POOL = 0.5
_USUAL_POSTERIOR = 0.45  # a word that is surer than this is worth adding
_USUAL_CLASS_SURPLUS = 1.0  # a word that may be left out is likelier than the average by this
_LEAST_MODEL_WEIGHT = 0.01

_Sentence = tuple[Source, Agreement]  # with what the members make of it alone


def untuned(decoders: Sequence[Decoder], order: int, rounds: int) -> Ensemble:
    """All the members have an equal say."""
    count = len(decoders)
    agreements = [name for member in range(count) for name in names_of(member, order)[:order]]

    def shared(weight: float, names: list[str]) -> dict[str, float]:
        return dict.fromkeys(names, weight / len(names))

    def agreeing(names: list[str], weight: float) -> dict[str, float]:
        words = {WORDS: -_USUAL_POSTERIOR * weight}
        return dict.fromkeys(names, 0.0) | shared(weight, agreements) | words

    in_search = Weights(agreeing(feature_names(count, order), _AGREEMENT_IN_SEARCH))
    in_pool = agreeing(pool_names(count, order), _AGREEMENT_IN_POOL)
    in_pool |= shared(_CLASSES_IN_POOL, class_names(count)) | {MODEL: _MODEL_IN_POOL}
    having_classes = sum(CLASS_LM in decoder.readers for decoder in decoders) / count
    in_pool[WORDS] -= _USUAL_CLASS_SURPLUS * _CLASSES_IN_POOL * having_classes
    members = tuple(Member(decoder, _scale(decoder), in_search) for decoder in decoders)
    return Ensemble(members, Weights(in_pool), order, rounds)


def _scale(decoder: Decoder) -> float:
    """One that makes the language models' weights sum to one, so that all are equally sure."""
    return 1 / max(decoder.score_unit, _LEAST_MODEL_WEIGHT)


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

    def fit(lists: list[Forest], start: Weights, fixed: Collection[str] = ()) -> Weights:
        """On the same lists throughout: searching again would double the time, and gain nothing."""
        return tune(
            lambda _: lists, references, start, **asdict(objective), fixed=fixed, threads=threads
        ).weights

    if not ensemble.rounds:
        with stage("Translating"):
            pools = [space.forest for space in ensemble.lattices(sources, threads)]
        return replace(ensemble, weights=fit(pools, ensemble.weights))
    with stage("Translating alone"):
        agreements = replace(ensemble, rounds=0).confer(sources, lambda _, found: found, threads)
        sentences = list(zip(sources, agreements))
    members = []
    for number, member in enumerate(ensemble.members, 1):
        with stage(f"Translating with member {number}"):
            lists = list(parallel_map(partial(_advised_list, member), sentences, threads))
        weights = fit(lists, Weights({MODEL: 1.0, **member.weights}), [MODEL])
        members.append(replace(member, weights=member.weights.with_vector(weights.vector[1:])))
    ensemble = replace(ensemble, members=tuple(members))
    with stage("Translating together"):
        pools = list(parallel_map(partial(_pool, ensemble), sentences, threads))
    return replace(ensemble, weights=fit(pools, ensemble.weights))


def _advised_list(member: Member, sentence: _Sentence) -> Forest:
    """The member's best translations, with a column for each feature that its search adds up."""
    _, text, own_scores = member.advised(*sentence).listed(CANDIDATES)
    return flat_forest(text, [own_scores, sentence[1].features(text)])


def _pool(ensemble: Ensemble, sentence: _Sentence) -> Forest:
    return ensemble.pool(*ensemble.deliberate(*sentence)).forest

"""Linear interpolation of several models into one, with weights fitted on held-out text."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.types import Floats, Ids
from dragoman.lm.automaton import Table
from dragoman.lm.indexing import index_ngrams
from dragoman.lm.model import LanguageModel
from dragoman.lm.query import BEGIN_WORD, UNKNOWN_WORD
from dragoman.lm.scoring import advance_all
from dragoman.lm.smoothing import logarithm
from dragoman.lm.splitting import Text
from dragoman.text.ngrams import spell
from dragoman.text.vocabulary import Vocabulary

_MAX_ITERATIONS = 1000
_TOLERANCE = 1e-7  # on the change of any weight
_LEAST_MASS = 1e-7  # a float32 sum cannot tell less than this from nothing


class Mixture(NamedTuple):
    model: LanguageModel
    weights: list[float]


def mix_models(
    models: Sequence[LanguageModel],
    held_out: Text | None = None,
    *,
    weights: Sequence[float] | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Mixture:
    """One back-off model from several, weighted as given or so as to make `held_out` likeliest.

    Every n-gram of any model gets the weighted mean of the models' probabilities, and back-off
    weights are set anew, so that each context sums to one. A model gives nothing to a word that
    only the others know.
    """
    check_comparable(models)
    if (held_out is None) == (weights is None):
        raise DragomanError("give either --held-out text or --weights")
    if held_out is not None:
        weights = _fit_weights(models, held_out, encoding, threads)
    shares = np.array(weights, np.float64)
    if shares.shape != (len(models),) or not (shares.min() >= 0 and 0 < shares.sum() < math.inf):
        raise DragomanError(f"expected {len(models)} weights, none negative and not all zero")
    shares /= shares.sum()
    with stage("Mixing"):
        return Mixture(_merge(models, shares, threads), shares.tolist())


def check_comparable(models: Sequence[LanguageModel]) -> None:
    if len(models) < 2:
        raise DragomanError("give at least two language models")
    for setting in ("characters", "lowercase"):
        if len({getattr(model.splitter, setting) for model in models}) > 1:
            raise DragomanError(
                f"only some of the models were trained with --{setting}; train them alike"
            )


def _fit_weights(
    models: Sequence[LanguageModel], held_out: Text, encoding: str, threads: int | None
) -> list[float]:
    """Expectation maximisation (Jelinek and Mercer, 1980)."""
    corpus = models[0].splitter.read(held_out, encoding, threads)
    if not len(corpus.tokens):
        raise DragomanError("the held-out text has no words; give one sentence a line")
    batches = [list(model.score_batches(corpus, threads=threads)) for model in models]
    tokens = np.array([np.concatenate([each.tokens for each in row]) for row in batches])
    logps = np.array([np.concatenate([each.ln_probabilities for each in row]) for row in batches])
    unknown = tokens == UNKNOWN_WORD
    logps[unknown & ~unknown.all(axis=0)] = -np.inf
    # A token that is impossible under any weights says nothing about them.
    logps = logps[:, (tokens[0] != BEGIN_WORD) & (logps.max(axis=0) > -np.inf)]
    if not logps.size:
        raise DragomanError("every held-out token is impossible in every model; smooth them")
    probabilities = np.exp(logps - logps.max(axis=0), dtype=np.float64)
    weights = np.full(len(models), 1 / len(models))
    for _ in range(_MAX_ITERATIONS):
        previous = weights
        mixed = np.einsum("m,mt->t", weights, probabilities)
        weights = weights * np.einsum("mt,t->m", probabilities, 1 / mixed) / len(mixed)
        if np.abs(weights - previous).max() < _TOLERANCE:
            break
    return weights.tolist()


def _merge(models: Sequence[LanguageModel], weights: Floats, threads: int | None) -> LanguageModel:
    words = chain.from_iterable(model.vocabulary.words for model in models)
    vocabulary = Vocabulary(list(dict.fromkeys(words)))
    levels, _ = index_ngrams(_all_ngrams(models, vocabulary), len(vocabulary), threads)
    own_ids = [model.vocabulary.encode(vocabulary.words) for model in models]
    states = [np.zeros(1, np.int32) for _ in models]
    tables: list[Table] = []
    shorter = np.zeros(1)
    for level in levels:
        mixed = np.zeros(len(level.words))
        for index, (model, weight) in enumerate(zip(models, weights)):
            ids = own_ids[index].take(level.words)
            logps, states[index] = advance_all(
                model.arrays, states[index].take(level.contexts), np.maximum(ids, UNKNOWN_WORD)
            )
            mixed += weight * np.exp(logps, dtype=np.float64) * (ids >= 0)
        spare, unseen = (
            np.maximum(1 - np.bincount(level.contexts, seen, len(shorter)), _LEAST_MASS)
            for seen in (mixed, shorter.take(level.suffixes))
        )
        tables.append(Table(level, logarithm(mixed), logarithm(spare / unseen)))
        shorter = mixed
    return LanguageModel.from_tables(tables, vocabulary, models[0].splitter, threads)


def _all_ngrams(models: Sequence[LanguageModel], vocabulary: Vocabulary) -> list[Ids]:
    rows: list[list[Ids]] = [[] for _ in range(max(model.order for model in models))]
    for model in models:
        shared_ids = vocabulary.encode(model.vocabulary.words)
        levels = [table.level for table in model.tables()]
        for length, level in enumerate(levels, 1):
            ngrams = spell(levels[:length], np.arange(len(level.words)))
            rows[length - 1].append(shared_ids.take(ngrams))
    return [np.concatenate(parts) for parts in rows]

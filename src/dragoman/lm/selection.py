"""Choosing in-domain lines by cross-entropy difference (Moore and Lewis, 2010)."""

import math

import numpy as np

from dragoman.core.types import Floats
from dragoman.lm.mixing import check_comparable
from dragoman.lm.model import LanguageModel
from dragoman.lm.query import UNKNOWN_WORD
from dragoman.lm.splitting import Text
from dragoman.text.corpus import Corpus


def cross_entropy_differences(
    in_domain: LanguageModel,
    general: LanguageModel,
    text: Text,
    *,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Floats:
    """For each line, its bits per token under `in_domain` less those under `general`.

    Lower is more like the domain. A line that is impossible in the domain scores infinity.
    """
    check_comparable([in_domain, general])
    corpus = in_domain.splitter.read(text, encoding, threads)
    inside = _bits_per_token(in_domain, general, corpus, threads)
    outside = _bits_per_token(general, in_domain, corpus, threads)
    return np.subtract(inside, outside, out=inside, where=inside < math.inf)


def _bits_per_token(
    model: LanguageModel, other: LanguageModel, corpus: Corpus, threads: int | None
) -> Floats:
    # <unk> shares its probability with the words that only the other model knows. Otherwise the
    # model with the smaller vocabulary would seem to like every line of rare words.
    sharers = 1 + len(other.vocabulary.ids.keys() - model.vocabulary.ids.keys())
    totals = [np.empty(0)]
    for scores in model.score_batches(corpus, threads=threads):
        scores.ln_probabilities[scores.tokens == UNKNOWN_WORD] -= math.log(sharers)
        totals.append(scores.sentence_totals())
    return np.concatenate(totals) / (corpus.lengths + 1) / -math.log(2)

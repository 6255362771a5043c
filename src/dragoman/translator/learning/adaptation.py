"""A decoder for one sentence: the model's rules that fit it, and those of the relevant lessons.

It is an ordinary decoder, with a small table and a few more features, so that every kind of model,
search and decision rule works with lessons as it does without.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dragoman.core.ragged import offsets_from, value_positions
from dragoman.core.types import Singles
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.lm.query import SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.rules.phrases import index_sources
from dragoman.rules.table import GAP, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN, Numbering
from dragoman.translator.learning.experience import Experience
from dragoman.translator.learning.features import (
    LESSON_LM,
    RULE_FEATURES,
    lesson_weights,
    rule_features,
)
from dragoman.translator.learning.pooling import Pool, pool_rules
from dragoman.translator.learning.rewards import reward_model
from dragoman.translator.learning.uses import gather
from dragoman.translator.sentences import Sentence


def adapted(
    decoder: Decoder, sentence: Sentence, words: list[str], experience: Experience, models: int
) -> Decoder:
    """`words` are the sentence's tokens as lessons spell them, with no stand-ins.

    Where that would make more language models than `models`, the lightest gives way.
    """
    relevant = experience.relevant(words)
    uses, seen = gather(sentence, words, relevant)
    if not uses:
        return decoder
    pool = pool_rules(decoder, sentence.source, uses)
    features = rule_features(decoder, pool, uses, seen, experience.tokens)
    table = _table(pool, features, decoder.table.feature_names + RULE_FEATURES)
    readers = _readers(decoder.readers, pool)
    weights = {**decoder.weights, **lesson_weights(decoder, relevant)}
    if len(readers) >= models:
        first, *others = readers
        lightest = min(others, key=lambda name: abs(weights[name]))
        weights[first] += weights[lightest]
        del readers[lightest]
    rewards = reward_model(pool.vocabulary.words, relevant, experience)
    readers[LESSON_LM] = Reader(rewards, pool.word_of_symbol + np.int32(len(SPECIAL_WORDS)))
    in_order = Weights({name: weights[name] for name in feature_names(table, readers)})
    return replace(decoder, table=table, readers=readers, weights=in_order)


def _table(pool: Pool, features: Singles, names: tuple[str, ...]) -> RuleTable:
    numbering = Numbering({GAP: 0})
    tokens = numbering.encode(word for phrase in pool.phrases for word in phrase)
    sources = Corpus(tokens, offsets_from(list(map(len, pool.phrases))), numbering.vocabulary())
    trie, first_phrase, order = index_sources(sources)
    by_phrase = np.argsort(pool.phrase_of_rule, kind="stable")
    positions, first_rule = value_positions(offsets_from(np.bincount(pool.phrase_of_rule)), order)
    rules = pool.rules._replace(features=np.hstack([pool.rules.features, features]))
    return RuleTable(
        trie,
        first_rule[first_phrase],
        rules.take(by_phrase[positions]),
        pool.word_of_symbol,
        sources.vocabulary,
        pool.vocabulary,
        names,
    )


def _readers(readers: Mapping[str, Reader], pool: Pool) -> dict[str, Reader]:
    """The same models, reading the pool's symbols."""
    new = np.flatnonzero(pool.model_symbols == UNKNOWN).astype(np.int32)
    found: dict[str, Reader] = {}
    for name, (model, word_of_symbol) in readers.items():
        ids, own = word_of_symbol[pool.model_symbols], model.encode(pool.vocabulary.decode(new))
        # To a model of classes an unknown word is all but impossible, so the last symbol stands in.
        ids[new] = np.where(own == UNKNOWN_WORD, ids[new], own) if found else own
        found[name] = Reader(model, ids)
    return found

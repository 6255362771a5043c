"""A decoder for one sentence: the model's rules that fit it, and those of the relevant lessons.

It is an ordinary decoder, with a small table and a few more features, so that every kind of model,
search and decision rule works with lessons as it does without.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dragoman.core.ragged import offsets_from
from dragoman.core.types import Longs, Singles
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.lm.query import SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.rules.table import GAP, NO_NODE, RuleTable, Trie
from dragoman.text.vocabulary import UNKNOWN, Numbering
from dragoman.translator.learning.experience import Relevant, TargetWords
from dragoman.translator.learning.features import (
    LESSON_LM,
    RULE_FEATURES,
    lesson_weights,
    rule_features,
)
from dragoman.translator.learning.pooling import Pool, pool_rules
from dragoman.translator.learning.rewards import reward_model
from dragoman.translator.sentences import Sentence


def adapted(
    decoder: Decoder, sentence: Sentence, relevant: Relevant, words: TargetWords, models: int
) -> Decoder:
    """Where it would have more language models than `models`, the lightest gives way."""
    if (pool := pool_rules(decoder, sentence, relevant, words)) is None:
        return decoder
    features = rule_features(decoder, pool, relevant.total)
    table = _table(pool, features, decoder.table.feature_names + RULE_FEATURES)
    readers = _readers(decoder.readers, pool)
    weights = {**decoder.weights, **lesson_weights(decoder, relevant)}
    if len(readers) >= models:
        first, *others = readers
        lightest = min(others, key=lambda name: abs(weights[name]))
        weights[first] += weights[lightest]
        del readers[lightest]
    rewards = reward_model(pool.vocabulary.words, pool.word_ids, relevant)
    readers[LESSON_LM] = Reader(rewards, pool.word_of_symbol + np.int32(len(SPECIAL_WORDS)))
    in_order = Weights({name: weights[name] for name in feature_names(table, readers)})
    return replace(decoder, table=table, readers=readers, weights=in_order)


def _table(pool: Pool, features: Singles, names: tuple[str, ...]) -> RuleTable:
    numbering = Numbering({GAP: 0})
    trie, nodes = _trie([tuple(map(numbering.__getitem__, phrase)) for phrase in pool.phrases])
    node_of_rule = nodes[pool.phrase_of_rule]
    rules = pool.rules._replace(features=np.concatenate([pool.rules.features, features], axis=1))
    return RuleTable(
        trie,
        offsets_from(np.bincount(node_of_rule, minlength=len(trie.last_word))),
        rules.take(node_of_rule.argsort(kind="stable")),
        pool.word_of_symbol,
        numbering.vocabulary(),
        pool.vocabulary,
        names,
    )


def _trie(phrases: list[tuple[int, ...]]) -> tuple[Trie, Longs]:
    """And each phrase's node. For so few, `rules.phrases` would take several times as long."""
    prefixes = {phrase[:length] for phrase in phrases for length in range(len(phrase) + 1)}
    in_order = sorted(sorted(prefixes), key=len)
    nodes = dict(zip(in_order, range(len(in_order))))
    children = np.bincount([nodes[prefix[:-1]] for prefix in in_order[1:]], minlength=len(nodes))
    last_words = np.array([NO_NODE, *(prefix[-1] for prefix in in_order[1:])], np.int32)
    return Trie(offsets_from(children) + 1, last_words), np.array([nodes[p] for p in phrases])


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

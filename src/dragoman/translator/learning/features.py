"""The features that lessons add to a model, and their weights."""

import numpy as np

from dragoman.core.ragged import row_of_each_value, sum_by
from dragoman.core.types import Floats, Singles
from dragoman.decode.decoder import Decoder
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translator.learning.candidates import (
    language_model_weight,
    table_scores,
    unigram_logs,
)
from dragoman.translator.learning.experience import BEGIN, Relevant
from dragoman.translator.learning.pooling import Pool

LESSON_LM = "lesson_lm"
# For lessons that are like the training text, and for those that are not. They are in units of
# the language models' weight, and `benchmarks/learning.py --fit` finds all but two.
WEIGHTS = {
    # Of any rule:
    "lesson_source": (-0.36, -0.8),  # log(1 + the lessons that have its source phrase)
    "lesson_length": (0.04, -0.16),  # its words, times the lessons' maturity
    "lesson_model": (0.05, -0.2),  # its score in the model's table, likewise
    "lesson_echo": (-0.02, 0.39),  # how rare its words are, if lessons link them to this sentence's
    "lesson_recent_echo": (0.52, 0.16),  # the same, times the recency of those lessons
    # Of a rule that lessons use:
    "lesson_closeness": (-1.24, 2.89),  # its source words, times the best closeness squared
    "lesson_kinship": (50.0, 50.0),  # its words, times how far that closeness exceeds _KIN
    "lesson_recency": (0.46, -0.08),
    "lesson_share": (0.29, 1.93),  # p(target | source) in the lessons
    "lesson_support": (0.21, 0.29),  # log(1 + its count / its probability), if the model has it
    # Of a rule that only lessons have:
    "lesson_new": (1.19, 0.8),
    "lesson_phrase": (3.93, 0.97),  # the log of its share
    "lesson_lexical": (0.24, 0.02),
    "lesson_rarity": (-3.47, -4.2),  # one over its count
    "lesson_size": (0.25, -1.03),  # its source words
    "lesson_unknown": (4.0, 2.0),  # its words that the model has never written
    LESSON_LM: (0.37, 0.57),
}
RULE_FEATURES = tuple(WEIGHTS)[:-1]

_KIN = 0.6
_HALF_MATURE = 2_000  # target tokens
_LEAST_PROBABILITY = 0.005
_LONGEST_ECHOING = 2  # source words
_COMMON, _RARE = 5.0, 11.0  # minus the log of a word's share of the text
# What the language model gains on a word from knowing those before it, in log probability.
_NOVEL, _FAMILIAR = 1.2, 2.3


def lesson_weights(decoder: Decoder, relevant: Relevant) -> dict[str, float]:
    """Between the two sets, by how well the language model foresaw these lessons."""
    logs = relevant.expectations[:, relevant.framed != BEGIN]
    novelty = float(np.interp(np.mean(logs[-1] - logs[0]), (_NOVEL, _FAMILIAR), (1, 0)))
    unit = language_model_weight(decoder)
    return {
        name: unit * (familiar + novelty * (novel - familiar))
        for name, (familiar, novel) in WEIGHTS.items()
    }


def rule_features(decoder: Decoder, pool: Pool, tokens: int) -> Singles:
    """(rules, RULE_FEATURES). `tokens` is the length of all the lessons' targets."""
    rules, used = pool.rules, pool.rule_of_use
    is_word = rules.symbols >= 0
    owners = row_of_each_value(rules.first_symbol)[is_word]
    words = pool.word_of_symbol[rules.symbols[is_word]]

    def summed(of_word: Floats) -> Floats:
        return sum_by(owners, of_word[words], len(rules.features))

    sizes, maturity = summed(np.ones(len(pool.vocabulary))), tokens / (tokens + _HALF_MATURE)
    totals = pool.uses.seen[pool.phrase_of_rule]
    of_any = [
        np.log1p(totals),
        maturity * sizes,
        maturity * table_scores(decoder, rules),
        *map(summed, _echoes(decoder, pool)),
    ]
    length, count, closeness, recency, lexical = (
        pool.uses.pairs[name] for name in ("length", "count", "closeness", "recency", "lexical")
    )
    share, is_new = count / (totals[used] + 1), used >= len(pool.probabilities)
    chance = np.append(pool.probabilities, np.inf).take(used, mode="clip")
    of_used = [
        length * closeness**2,
        (length + sizes[used]) * (closeness - _KIN).clip(0),
        recency,
        share,
        np.log1p(count / (chance + _LEAST_PROBABILITY)),
    ]
    unknown = summed(pool.model_symbols == UNKNOWN)[used]
    of_new = [is_new * value for value in (1, np.log(share), lexical, 1 / count, length, unknown)]
    features = np.zeros((len(sizes), len(RULE_FEATURES)), np.float32)
    features[:, : len(of_any)] = np.transpose(of_any)
    features[used, len(of_any) :] = np.transpose(of_used + of_new)
    return features


def _echoes(decoder: Decoder, pool: Pool) -> tuple[Floats, Floats]:
    """For each word, the values of `lesson_echo` and `lesson_recent_echo`."""
    uses, latest = pool.uses, np.zeros(len(pool.vocabulary))
    recency = uses.pairs["recency"] * (uses.pairs["length"] <= _LONGEST_ECHOING)
    np.maximum.at(latest, uses.words, recency.repeat(np.diff(uses.first_word)) * (uses.links > 0))
    echoing, rarity = np.flatnonzero(latest).astype(np.int32), np.zeros(len(latest))
    logs = unigram_logs(decoder.word_model, pool.vocabulary.decode(echoing))
    rarity[echoing] = np.clip(-logs, _COMMON, _RARE) - _COMMON
    return rarity, rarity * latest

"""What a model would make of some source phrases, before any lesson."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import row_of_each_value, value_positions
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.decode.decoder import Decoder
from dragoman.lm.model import LanguageModel
from dragoman.lm.scoring import advance_all
from dragoman.rules.table import Rules


class Candidates(NamedTuple):
    """The rules of some nodes of the table."""

    rules: Rules
    first_rule: Longs  # (nodes + 1,) offsets of the rules of each node asked for
    node_of_rule: Longs  # (rules,) a position among those nodes
    probabilities: Floats  # (rules,) they add up to one for each node
    words: Ids  # (symbols,) target word ids, or gaps

    @classmethod
    def of(cls, decoder: Decoder, nodes: Longs) -> "Candidates":
        """Probabilities come from the weighted scores, which every kind of table has."""
        table = decoder.table
        found, firsts = value_positions(table.first_rule, nodes)
        rules, groups = table.rules.take(found), row_of_each_value(firsts)
        scores = table_scores(decoder, rules)
        if len(nodes):
            scores -= np.maximum.reduceat(scores, firsts[:-1])[groups]
        odds = np.exp(scores)
        words = np.where(rules.symbols < 0, rules.symbols, table.word_of_symbol[rules.symbols])
        return cls(rules, firsts, groups, odds / np.bincount(groups, odds)[groups], words)


def table_scores(decoder: Decoder, rules: Rules) -> Floats:
    """Each rule's weighted features, in units of the language models' weight."""
    weights = decoder.weights.vector[: rules.features.shape[1]]
    return rules.features @ (weights / language_model_weight(decoder))


def language_model_weight(decoder: Decoder) -> float:
    """The decoder's `score_unit`, but safe to divide by."""
    return max(decoder.score_unit, 1e-3)


def unigram_logs(model: LanguageModel, words: Iterable[str]) -> Array:
    """Each word's log probability with no context."""
    ids = model.encode(words)
    return advance_all(model.arrays, np.full_like(ids, model.empty_state), ids)[0]

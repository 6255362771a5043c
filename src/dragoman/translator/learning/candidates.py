"""What a model would make of some source phrases, before any lesson."""

from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import row_of_each_value, value_positions
from dragoman.core.types import Floats, Ids, Longs
from dragoman.decode.decoder import Decoder
from dragoman.rules.table import Rules


class Candidates(NamedTuple):
    """The rules of some nodes of the table."""

    rules: Rules
    node_of_rule: Longs  # (rules,) a position among the nodes asked for
    probabilities: Floats  # (rules,) they add up to one for each node
    words: Ids  # (symbols,) target word ids, or gaps

    @classmethod
    def of(cls, decoder: Decoder, nodes: Longs) -> "Candidates":
        """Probabilities come from the weighted scores, which every kind of table has."""
        table = decoder.table
        found, firsts = value_positions(table.first_rule, nodes)
        rules, groups = table.rules.take(found), row_of_each_value(firsts)
        scores = rules.features @ decoder.weights.vector[: len(table.feature_names)]
        if len(nodes):
            scores -= np.maximum.reduceat(scores, firsts[:-1])[groups]
        odds = np.exp(scores / language_model_weight(decoder))
        words = np.where(rules.symbols < 0, rules.symbols, table.word_of_symbol[rules.symbols])
        return cls(rules, groups, odds / np.bincount(groups, odds)[groups], words)


def language_model_weight(decoder: Decoder) -> float:
    """The unit of a model's scores, which tuning leaves arbitrary."""
    return max(sum(abs(decoder.weights[name]) for name in decoder.readers), 1e-3)

"""Translation options: the rules that apply to a batch of sentences, scored and ranked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import mix
from dragoman.core.keys import best_first
from dragoman.core.ragged import offsets_from, row_of_each_value, value_positions
from dragoman.core.types import Array, Floats, Ids, Longs
from dragoman.core.weights import Weights
from dragoman.decode.features import UNKNOWN_WORD_SCORE
from dragoman.decode.language_models import SCORED_WORD, Models, Reader, run_end, score_alone
from dragoman.rules.table import (
    MONOTONE,
    NO_NODE,
    ORIENTATIONS,
    Rules,
    RuleTable,
    gap_label,
    link_pairs,
)
from dragoman.text.vocabulary import UNKNOWN, Numbering

# Scores are weighted sums.
OPTION = np.dtype(
    [
        ("score", np.float32),  # of the features that need no context
        ("estimate", np.float32),  # the same, plus the language models with no context
        ("previous", np.float32, (ORIENTATIONS,)),  # for each orientation to the phrase before
        ("next", np.float32, (ORIENTATIONS,)),
        ("first", np.int32),  # its range of `Options.words`
        ("stop", np.int32),
        ("rule", np.int32),  # in `Batch.rules`
        ("next_key", np.int64),  # equal for options with equal `next`
    ],
    align=True,
)


@dataclass(frozen=True)
class Source:
    """A sentence to translate."""

    words: Sequence[str]  # spelled as in the rule table
    copies: Sequence[Sequence[str]] | None = None  # what to write for a word that has no rule
    forced: Mapping[int, Sequence[str]] = field(default_factory=dict)  # a word's only translation
    pinned: bool = False  # the first word is translated first


class Options(NamedTuple):
    options: Array  # of OPTION, each source phrase's best first
    words: Array  # (models, symbols) of SCORED_WORD


@dataclass(frozen=True, eq=False)
class Batch:
    """The options of some sentences. Those that share a source phrase share its options."""

    options: Options
    spans: list[Ids]  # for each sentence, (start, length - 1, 2) the range of the span's options
    gapped: Ids  # (gapped nodes, 2) the same for the source sides with gaps
    first_option: Longs  # offsets of each source side's options
    rules: Rules  # `features` ends with the penalties
    word_ids: Ids  # (symbols,) in `words`, or counted on from there in `new_words`; or a gap
    words: list[str]
    new_words: list[str]

    def target(self, option: int) -> list[str]:
        record = self.options.options[option]
        return self.spell(self.word_ids[record["first"] : record["stop"]])

    def links(self, option: int) -> list[tuple[int, int]]:
        """Between the symbols of its rule's two sides."""
        record = self.options.options[option]
        return link_pairs(self.rules.links[record["first"] : record["stop"]])

    def rivals(self, option: int) -> list[tuple[list[str], float]]:
        """Its source side's other options, best first, with their gains in estimated score."""
        group = np.searchsorted(self.first_option, option, "right")
        estimates = self.options.options["estimate"]
        others = (n for n in range(*self.first_option[group - 1 : group + 1]) if n != option)
        rivals = [(self.target(n), float(estimates[n] - estimates[option])) for n in others]
        return sorted(rivals, key=lambda rival: -rival[1])

    def spell(self, word_ids: Ids) -> list[str]:
        words, known = self.words, len(self.words)
        return [words[n] if 0 <= n < known else self._other(n) for n in word_ids.tolist()]

    def _other(self, word: int) -> str:
        return gap_label(word) if word < 0 else self.new_words[word - len(self.words)]


def collect_options(
    sources: Sequence[Source],
    table: RuleTable,
    readers: Mapping[str, Reader],
    models: Models,
    weights: Weights,
    limit: int,
    gapped: Ids,
) -> Batch:
    """Look up every span, make a rule for each word that has none, and keep the best `limit`.

    `gapped` has the nodes of source sides with gaps, whose rules are wanted too.
    """
    ids, firsts = source_ids(sources, table)
    nodes = table.match(ids)
    matched = nodes != NO_NODE
    distinct_nodes, node_groups = np.unique(np.append(gapped, nodes[matched]), return_inverse=True)
    found, first_of_group = value_positions(table.first_rule, distinct_nodes)

    unmatched = ~matched[:, 0]
    unmatched[firsts[1:] - 1] = False
    made, is_copy, new_words = _make_rules(sources, firsts, np.flatnonzero(unmatched), table)
    rules = Rules.concatenate([table.rules.take(found), made])
    first_of_group = np.append(first_of_group, len(found) + 1 + np.arange(len(is_copy)))
    penalties = np.zeros((len(rules.features), 3), np.float32)
    penalties[:, 0], penalties[:, 1] = -np.diff(rules.first_symbol), 1
    gaps = np.flatnonzero(rules.symbols < 0)
    np.add.at(
        penalties[:, 0], np.searchsorted(rules.first_symbol, gaps, "right") - 1, np.float32(1)
    )
    penalties[len(found) :, 2] = UNKNOWN_WORD_SCORE * is_copy
    rules = rules._replace(features=np.hstack([rules.features, penalties]))

    words, word_ids = _read_symbols(rules.symbols, new_words, table, readers)
    options = np.zeros(len(rules.features), OPTION)
    _score(rules, weights.vector, models, Options(options, words))
    options, first_option = _keep_best(options, first_of_group, limit)

    spans = np.zeros((*nodes.shape, 2), np.int32)
    ranges = np.column_stack([first_option[:-1], first_option[1:]]).astype(np.int32)
    of_gapped, spans[matched] = np.split(ranges[node_groups], [len(gapped)])
    spans[unmatched, 0] = ranges[len(distinct_nodes) :]
    by_sentence = [spans[first : stop - 1] for first, stop in pairwise(firsts)]
    known = table.target_vocabulary.words
    scored = Options(options, words)
    return Batch(scored, by_sentence, of_gapped, first_option, rules, word_ids, known, new_words)


def source_ids(sources: Sequence[Source], table: RuleTable) -> tuple[Ids, Longs]:
    """The sentences end to end, and their offsets.

    An unknown id after each, and at forced words, stops matches.
    """
    firsts = offsets_from([len(source.words) + 1 for source in sources])
    ids = table.source_vocabulary.encode(word for source in sources for word in (*source.words, ""))
    ids[firsts[1:] - 1] = UNKNOWN
    for source, first in zip(sources, firsts):
        for position in source.forced:
            ids[first + position] = UNKNOWN
    return ids, firsts


def _make_rules(
    sources: Sequence[Source], firsts: Longs, positions: Longs, table: RuleTable
) -> tuple[Rules, Array, list[str]]:
    """Rules for forced and unknown words, which of them are copies, and the words new to the table.

    The new words' symbols follow the table's.
    """
    targets, is_copy = [], []
    for position, sentence in zip(positions, np.searchsorted(firsts, positions, "right") - 1):
        source, index = sources[sentence], int(position - firsts[sentence])
        copy = source.copies[index] if source.copies else [source.words[index]]
        targets.append(source.forced.get(index, copy))
        is_copy.append(index not in source.forced)
    new = Numbering()
    known, first_new = table.target_vocabulary.ids, len(table.word_of_symbol)
    symbols = [
        known[word] if word in known else first_new + new[word]
        for target in targets
        for word in target
    ]
    rules = Rules(
        offsets_from([len(target) for target in targets]),
        np.array(symbols, np.int32),
        np.ones(len(symbols), np.uint16),
        np.zeros((len(targets), table.rules.features.shape[1]), np.float32),
        np.zeros((len(targets), table.rules.reordering.shape[1]), np.float32),
    )
    return rules, np.array(is_copy, np.bool_), list(new)


def _read_symbols(
    symbols: Ids, new_words: list[str], table: RuleTable, readers: Mapping[str, Reader]
) -> tuple[Array, Ids]:
    """Each symbol as every language model's word, and as a target word."""
    new = np.flatnonzero(symbols >= len(table.word_of_symbol))
    numbers = symbols[new] - len(table.word_of_symbol)

    def read(of_symbol: Ids, of_new_word: Array) -> Ids:
        ids = of_symbol.take(symbols, mode="clip")
        ids[new] = of_new_word[numbers]
        return ids

    words = np.zeros((len(readers), len(symbols)), SCORED_WORD)
    for row, reader in zip(words, readers.values()):
        row["word"] = read(reader.word_of_symbol, reader.model.encode(new_words))
    new_ids = len(table.target_vocabulary) + np.arange(len(new_words))
    return words, np.where(symbols < 0, symbols, read(table.word_of_symbol, new_ids))


def _keep_best(options: Array, first_of_group: Longs, limit: int) -> tuple[Array, Longs]:
    groups = row_of_each_value(first_of_group)
    ranked = best_first(groups, options["estimate"])
    kept = ranked[np.arange(len(options)) - first_of_group[groups] < limit]
    # Search takes options in this order, and most phrases follow on from their neighbours.
    in_line = options["estimate"] + options["previous"][:, MONOTONE] + options["next"][:, MONOTONE]
    kept = kept[best_first(groups[kept], in_line[kept])]
    return options.take(kept), offsets_from(np.minimum(np.diff(first_of_group), limit))


@kernel
def _score(rules: Rules, weights: Floats, models: Models, scored: Options) -> None:
    static = rules.features.shape[1]
    for rule in range(len(scored.options)):
        option = scored.options[rule]
        option.rule = rule
        option.first, option.stop = rules.first_symbol[rule], rules.first_symbol[rule + 1]
        score = 0.0
        for column in range(static):
            score += weights[column] * rules.features[rule, column]
        option.score = score
        for index, weight in enumerate(models.weights):
            first = option.first
            while first < option.stop:
                stop = run_end(rules.symbols, first, option.stop)
                score += weight * score_alone(
                    models.arrays[index], scored.words[index], first, stop
                )
                first = stop + 1
        option.estimate = score
        for previous in range(rules.reordering.shape[1] // 2):
            following = ORIENTATIONS + previous
            option.previous[previous] = (
                weights[static + previous] * rules.reordering[rule, previous]
            )
            option.next[previous] = weights[static + following] * rules.reordering[rule, following]
            option.next_key = mix(option.next_key, int(rules.reordering[rule, following] * 2**24))

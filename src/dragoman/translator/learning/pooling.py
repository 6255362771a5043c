"""The model's rules that fit a sentence, together with the phrase pairs that only lessons have."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import row_of_each_value, value_positions
from dragoman.core.types import Floats, Ids, Longs
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source, source_ids
from dragoman.rules.table import NO_NODE, Rules
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN, Vocabulary
from dragoman.translator.learning.candidates import Candidates
from dragoman.translator.learning.experience import Relevant, TargetWords
from dragoman.translator.learning.uses import Phrase, Uses, gather
from dragoman.translator.sentences import Sentence

_USUAL_ORIENTATIONS = np.log([0.65, 0.08, 0.27] * 2, dtype=np.float32)


class Pool(NamedTuple):
    """The model's rules come first. The first symbols are the words of `vocabulary`."""

    rules: Rules
    phrases: list[Phrase]  # source sides
    phrase_of_rule: Longs
    probabilities: Floats  # of the model's rules
    uses: Uses  # with the words of `vocabulary`
    rule_of_use: Longs
    vocabulary: Vocabulary  # of the target sides, with the sentence's forced and copied words
    word_ids: Ids  # (vocabulary,) in the lessons' `TargetWords`, rising
    word_of_symbol: Ids
    model_symbols: Ids  # (symbols,) what each is in the model's table, or UNKNOWN


def pool_rules(
    decoder: Decoder, sentence: Sentence, relevant: Relevant, target_words: TargetWords
) -> Pool | None:
    """None if the lessons have no phrase pair for the sentence."""
    source, nodes = sentence.source, _nodes(decoder, sentence.source)
    phrases = {phrase: number for number, phrase in enumerate(nodes.values())}
    uses = gather(sentence, relevant, phrases)
    if not len(uses.pairs):
        return None
    known = Candidates.of(decoder, np.array(list(nodes), np.int64))
    rule_of_use = np.empty(len(uses.pairs), np.int64)
    _find_rules(uses, known, rule_of_use)

    is_word = known.words >= 0
    given = target_words.encode(chain(*source.forced.values(), *(source.copies or ())))
    given_ids = np.array([word for word in given if word != UNKNOWN], np.int32)
    own = known.rules.symbols[is_word]
    all_words = np.concatenate([known.words[is_word], uses.words, given_ids])
    ids, places = np.unique(all_words, return_inverse=True)
    uses = uses._replace(words=places[len(own) :][: len(uses.words)].astype(np.int32))
    places = places[: len(own)]

    # Each word of a rule of the model keeps its own symbol. New rules borrow the likeliest.
    symbols = known.words.copy()
    symbols[is_word] = np.arange(len(ids), len(ids) + len(own))
    borrowed = np.where(ids < len(decoder.table.target_vocabulary), ids, UNKNOWN)
    chances = known.probabilities[row_of_each_value(known.rules.first_symbol)[is_word]]
    _take_likeliest(places, chances, own, np.zeros(len(ids)), borrowed)
    new = np.flatnonzero(rule_of_use >= len(known.probabilities))
    return Pool(
        Rules.concatenate([known.rules._replace(symbols=symbols), _new_rules(uses, new, known)]),
        list(phrases),
        np.concatenate([known.node_of_rule, uses.pairs["phrase"][new]]),
        known.probabilities,
        uses,
        rule_of_use,
        Vocabulary(target_words.decode(ids)),
        ids,
        np.concatenate([np.arange(len(ids)), places], dtype=np.int32),
        np.concatenate([borrowed, own]),
    )


def _nodes(decoder: Decoder, source: Source) -> dict[int, Phrase]:
    """The source sides of the model's table that fit the sentence, by node."""
    table = decoder.table
    ids, firsts = source_ids([source], table)
    nodes = {
        node: tuple(source.words[start : start + length])
        for start, row in enumerate(table.match(ids).tolist())
        for length, node in enumerate(row, 1)
        if node != NO_NODE
    }
    if table.has_gaps:
        from dragoman.decode.chart.matches import match_gapped

        found = match_gapped(table, ids, firsts, decoder.search.distortion_limit)
        gapped = np.unique(found.matches["node"])
        spelled = Corpus(*table.source_phrases(gapped), table.source_vocabulary)
        nodes.update(zip(gapped.tolist(), map(tuple, spelled)))
    return nodes


def _new_rules(uses: Uses, new: Longs, known: Candidates) -> Rules:
    """They score nothing by the model's features, and move as their source phrase mostly does."""
    rules = np.arange(len(known.probabilities), dtype=np.int32)
    likeliest = np.full(len(uses.seen), len(rules), np.int32)
    _take_likeliest(
        known.node_of_rule, known.probabilities, rules, np.zeros(len(likeliest)), likeliest
    )
    usual = _USUAL_ORIENTATIONS[np.newaxis, : known.rules.reordering.shape[1]]
    positions, first_symbol = value_positions(uses.first_word, new)
    return Rules(
        first_symbol,
        uses.words[positions],
        uses.links[positions],
        np.zeros((len(new), known.rules.features.shape[1]), np.float32),
        np.concatenate([known.rules.reordering, usual])[likeliest[uses.pairs["phrase"][new]]],
    )


@kernel
def _find_rules(uses: Uses, known: Candidates, rule_of_use: Longs) -> None:
    """The model's rule for each phrase pair. New ones are numbered after the model's."""
    next_rule = len(known.probabilities)
    for use in range(len(rule_of_use)):
        words = uses.words[uses.first_word[use] : uses.first_word[use + 1]]
        phrase, rule_of_use[use] = uses.pairs[use].phrase, next_rule
        if phrase < len(known.first_rule) - 1:
            for rule in range(known.first_rule[phrase], known.first_rule[phrase + 1]):
                first, stop = known.rules.first_symbol[rule], known.rules.first_symbol[rule + 1]
                if _are_equal(words, known.words[first:stop]):
                    rule_of_use[use] = rule
        next_rule += rule_of_use[use] == next_rule


@kernel(inline=True)
def _are_equal(words: Ids, others: Ids) -> bool:
    same = 0
    while same < min(len(words), len(others)) and words[same] == others[same]:
        same += 1
    return same == len(words) == len(others)


@kernel
def _take_likeliest(groups: Longs, chances: Floats, values: Ids, best: Floats, taken: Ids) -> None:
    """Give each group that has members the value of the likeliest."""
    for member, group in enumerate(groups):
        if chances[member] >= best[group]:
            best[group], taken[group] = chances[member], values[member]

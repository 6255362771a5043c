"""The model's rules that fit a sentence, together with the phrase pairs that only lessons have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.types import Floats, Ids, Longs
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source, source_ids
from dragoman.rules.table import NO_NODE, Rules
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Numbering, Vocabulary
from dragoman.translator.learning.candidates import Candidates
from dragoman.translator.learning.examples import Phrase
from dragoman.translator.learning.uses import Use

_USUAL_ORIENTATIONS = np.log([0.65, 0.08, 0.27] * 2)


class Pool(NamedTuple):
    """The model's rules come first. The first symbols are the words of `vocabulary`."""

    rules: Rules
    phrases: list[Phrase]  # source sides
    phrase_of_rule: Longs
    probabilities: Floats  # of the model's rules
    rule_of_use: Longs
    vocabulary: Vocabulary  # of the target sides, with the sentence's forced and copied words
    word_of_symbol: Ids
    model_symbols: Ids  # (symbols,) what each is in the model's table, or UNKNOWN


def pool_rules(decoder: Decoder, source: Source, uses: Sequence[Use]) -> Pool:
    table, nodes = decoder.table, _nodes(decoder, source)
    known = Candidates.of(decoder, nodes)
    spelled = Corpus(*table.source_phrases(nodes), table.source_vocabulary)
    phrases = {tuple(phrase): number for number, phrase in enumerate(spelled)}
    is_word = known.words >= 0
    ids, places = np.unique(known.words[is_word], return_inverse=True)
    numbering = Numbering(zip(table.target_vocabulary.decode(ids), range(len(ids))))
    words = known.words.copy()
    words[is_word] = places

    number = numbering.__getitem__
    taught = [
        (phrases.setdefault(use.source, len(phrases)), *map(number, use.rendering.target))
        for use in uses
    ]
    rule_of_use = _find(taught, known, words)
    new = np.flatnonzero(rule_of_use >= len(known.probabilities)).tolist()
    new_phrases = np.array([taught[use][0] for use in new], np.int64)
    new_rules = _new_rules([uses[use] for use in new], new_phrases, numbering, known)
    for given in (*source.forced.values(), *(source.copies or ())):
        numbering.encode(given)

    # Each word of a rule of the model keeps its own symbol. New rules borrow the likeliest.
    words[is_word] = len(numbering) + np.arange(len(places))
    own, borrowed = known.rules.symbols[is_word], table.target_vocabulary.encode(numbering)
    chances = known.probabilities[row_of_each_value(known.rules.first_symbol)[is_word]]
    rising = np.argsort(chances, kind="stable")
    borrowed[places[rising]] = own[rising]
    return Pool(
        Rules.concatenate([known.rules._replace(symbols=words), new_rules]),
        list(phrases),
        np.append(known.node_of_rule, new_phrases),
        known.probabilities,
        rule_of_use,
        numbering.vocabulary(),
        np.append(np.arange(len(numbering)), places).astype(np.int32),
        np.append(borrowed, own),
    )


def _nodes(decoder: Decoder, source: Source) -> Longs:
    """The source sides of the model's table that fit the sentence."""
    ids, firsts = source_ids([source], decoder.table)
    nodes = decoder.table.match(ids)
    nodes = nodes[nodes != NO_NODE]
    if decoder.table.has_gaps:
        from dragoman.decode.chart.matches import match_gapped

        gapped = match_gapped(decoder.table, ids, firsts, decoder.search.distortion_limit)
        nodes = np.append(nodes, gapped.matches["node"])
    return np.unique(nodes)


def _find(taught: list[tuple[int, ...]], known: Candidates, words: Ids) -> Longs:
    """The rule of each source phrase and target words. New ones are numbered after the model's."""
    symbols, firsts = words.tolist(), known.rules.first_symbol.tolist()
    beginnings = {pair[:2] for pair in taught}
    rules = {
        (phrase, *symbols[first:stop]): rule
        for rule, (phrase, first, stop) in enumerate(
            zip(known.node_of_rule.tolist(), firsts, firsts[1:])
        )
        if first < stop and (phrase, symbols[first]) in beginnings
    }
    found = np.array([rules.get(pair, -1) for pair in taught], np.int64)
    found[found < 0] = len(known.node_of_rule) + np.arange(np.count_nonzero(found < 0))
    return found


def _new_rules(uses: list[Use], phrases: Longs, numbering: Numbering, known: Candidates) -> Rules:
    """They score nothing by the model's features, and move as their source phrase mostly does."""
    width = known.rules.reordering.shape[1]
    count = max(phrases.max(initial=0), len(known.node_of_rule)) + 1
    orientations = np.tile(_USUAL_ORIENTATIONS[:width], (count, 1))
    rising = np.argsort(known.probabilities, kind="stable")
    orientations[known.node_of_rule[rising]] = known.rules.reordering[rising]
    return Rules(
        offsets_from([len(use.rendering.target) for use in uses]),
        numbering.encode(word for use in uses for word in use.rendering.target),
        np.array([mask for use in uses for mask in use.rendering.links], np.uint16),
        np.zeros((len(uses), known.rules.features.shape[1]), np.float32),
        orientations[phrases].astype(np.float32),
    )

"""The rule table of a word-for-word noisy channel."""

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.types import Array
from dragoman.rules.phrases import build_trie
from dragoman.rules.table import Rules, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

CHANNEL = "channel"  # log p(source word | target word)
NULL_WORD = -1
_LEAST_SHARE = 0.03  # of the count of a word's commonest translation, for another to be tried
_OFTEN = 10


def linked_word_table(source: Corpus, target: Corpus, alignments: Alignments) -> RuleTable:
    """From how often an alignment model links each two words, or leaves a source word alone."""
    pairs = row_of_each_value(alignments.offsets)
    linked = source.offsets[pairs] + alignments.links[:, 0]
    unlinked = np.delete(source.tokens, linked)
    sources = np.append(source.tokens[linked], unlinked).astype(np.int64)
    targets = target.tokens[target.offsets[pairs] + alignments.links[:, 1]]
    targets = np.append(targets, np.full(len(unlinked), NULL_WORD))
    keys, counts = np.unique(sources << 32 | targets - NULL_WORD, return_counts=True)
    sources, targets = keys >> 32, (keys & 0xFFFFFFFF) + NULL_WORD
    # Each target word, and each source word's place for the null word, is a chance to be linked.
    chances = np.append(len(source.tokens), target.word_counts())
    totals = np.maximum(np.bincount(targets - NULL_WORD, counts, len(chances)), chances)
    most = np.zeros(len(source.vocabulary), np.int64)
    np.maximum.at(most, sources, counts)
    # A rare word is better copied than dropped.
    kept = (counts >= _LEAST_SHARE * most[sources]) & ((targets != NULL_WORD) | (counts >= _OFTEN))
    probabilities = counts / totals[targets - NULL_WORD]
    vocabularies = source.vocabulary, target.vocabulary
    return word_table(sources[kept], targets[kept], probabilities[kept], vocabularies)


def word_table(
    sources: Array,
    targets: Array,
    probabilities: Array,
    vocabularies: tuple[Vocabulary, Vocabulary],
) -> RuleTable:
    """From word ids and each p(source | target) above zero. NULL_WORD translates as nothing."""
    order = np.lexsort((targets, sources))
    targets = targets[order].astype(np.int32)
    symbols = targets[targets != NULL_WORD]
    rules = Rules(
        offsets_from(targets != NULL_WORD),
        symbols,
        np.ones(len(symbols), np.uint16),
        np.log(probabilities[order]).astype(np.float32)[:, np.newaxis],
        np.empty((len(order), 0), np.float32),
    )
    words = np.arange(len(vocabularies[0]), dtype=np.int32)
    counts = np.bincount(sources, minlength=len(words))
    trie, first_rule = build_trie([np.zeros_like(words)], [words], [counts])
    identity = np.arange(len(vocabularies[1]), dtype=np.int32)
    return RuleTable(trie, first_rule, rules, identity, *vocabularies, (CHANNEL,))

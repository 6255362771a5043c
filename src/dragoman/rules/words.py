"""The rule table of a word-for-word noisy channel."""

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.keys import pack_keys
from dragoman.core.ragged import offsets_from
from dragoman.core.tallies import tally
from dragoman.core.types import Array, Longs
from dragoman.core.workers import Workers
from dragoman.rules.phrases import build_trie, used_nodes
from dragoman.rules.shards import Shard, cut_shards
from dragoman.rules.table import Rules, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

CHANNEL = "channel"  # log p(source word | target word)
NULL_WORD = -1
_LEAST_SHARE = 0.03  # of the count of a word's commonest translation, for another to be tried
_OFTEN = 10


def linked_word_table(
    source: Corpus, target: Corpus, alignments: Alignments, workers: Workers
) -> RuleTable:
    """From how often an alignment model links each two words, or leaves a source word alone."""
    shards, _ = cut_shards(source, target, alignments, workers)
    counted = tally(workers, _linked_words, shards, source.word_counts())
    keys, counts = map(np.concatenate, zip(*counted))
    sources, targets = keys >> 32, keys.astype(np.int32)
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


def _linked_words(shard: Shard) -> Longs:
    linked, partners = shard.link_ends()
    unlinked = np.delete(shard.words[0], linked)
    targets = np.append(shard.words[1][partners], np.full(len(unlinked), NULL_WORD))
    return pack_keys(np.append(shard.words[0][linked], unlinked), targets)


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
    trie, first_rule = build_trie(used_nodes([np.zeros_like(words)], [words], [counts]))
    identity = np.arange(len(vocabularies[1]), dtype=np.int32)
    return RuleTable(trie, first_rule, rules, identity, *vocabularies, (CHANNEL,))

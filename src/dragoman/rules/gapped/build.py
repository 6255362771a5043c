"""From an aligned bitext to a table of phrase pairs and rules with gaps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.compile import kernel
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from, row_of_each_value, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids, Longs, Singles
from dragoman.rules.build import Extraction, build_table, word_marks
from dragoman.rules.extract import PAIR, Bitext
from dragoman.rules.gapped.blocks import SOURCE, TARGET, Blocks, find_blocks, new_spelling, spell
from dragoman.rules.gapped.count import (
    MOST_SOURCE_SYMBOLS,
    MOST_TARGET_SYMBOLS,
    count_rules,
    cut_of,
)
from dragoman.rules.linked import TOKEN, Side, are_linked, link_sides
from dragoman.rules.phrases import BOUNDARY, index_sources, phrase_levels
from dragoman.rules.scores import (
    DIRECT_PHRASE,
    INVERSE_PHRASE,
    Marks,
    make_rules,
    score_pairs,
    worth_keeping,
)
from dragoman.rules.symbols import Symbols
from dragoman.rules.table import GAP, GAP_SCORES, Rules, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

_ANCHORS_PER_SHARD = 4_096
_LEAST_COUNT = 2  # most rules with gaps are seen once, and those add little but size


class _Job(NamedTuple):
    """What every shard reads."""

    blocks: Blocks
    symbols: Ids  # the target side, position by position
    gap_words: tuple[int, int]  # an id past each vocabulary
    marks: Marks
    settings: Extraction


class _Partial(NamedTuple):
    """The rules of one shard and source length."""

    counted_targets: Longs  # of the rules that were scored, kept or not
    counts: Ids
    sources: tuple[Ids, Longs]  # the words and offsets of those kept
    targets: Longs
    rules: Rules


class _Copies(NamedTuple):
    """Rules written out as a bitext of their own, in which a gap is one word.

    There they are contiguous, so the code for phrase pairs can score and prune them.
    """

    pairs: Array  # of PAIR
    source: Side
    target: Side
    symbols: Ids  # the target side, position by position


def build_grammar(
    source: Corpus,
    target: Corpus,
    alignments: Alignments,
    settings: Extraction,
    *,
    symbols: Symbols | None = None,
    only_for: Corpus | None = None,
    threads: int | None = None,
) -> RuleTable:
    """The rules with gaps, and the phrase pairs of `build_table`, whose arguments these are."""
    symbols = symbols or Symbols.plain(target)
    vocabulary = Vocabulary([*source.vocabulary.words, GAP])
    with stage("Extracting rules with gaps", len(source.tokens)) as advance:
        job = _Job(
            find_blocks(*link_sides(source, target, alignments, threads)),
            np.insert(symbols.tokens, target.offsets, BOUNDARY),
            (len(source.vocabulary), len(target.vocabulary)),
            Marks(word_marks(vocabulary), word_marks(Vocabulary([*target.vocabulary.words, GAP]))),
            settings,
        )
        sources, rules = _gapped_rules(job, advance, threads)
    del job
    phrases = build_table(
        source, target, alignments, settings, symbols=symbols, only_for=only_for, threads=threads
    )
    with stage("Indexing the rules"):
        sources.append(phrases.source_phrases(row_of_each_value(phrases.first_rule)))
        rules.append(_with_gap_scores(phrases.rules))
        del phrases
        words = np.concatenate([words for words, _ in sources])
        offsets = offsets_from(np.concatenate([np.diff(offsets) for _, offsets in sources]))
        trie, first_rule, order = index_sources(Corpus(words, offsets, vocabulary))
        joined = Rules.concatenate(rules)
        del sources, rules, words, offsets  # the peak is next
        return RuleTable(
            trie,
            first_rule,
            joined.take(order),
            symbols.word_of_symbol,
            vocabulary,
            target.vocabulary,
            settings.feature_names + GAP_SCORES,
        )


def _gapped_rules(
    job: _Job, advance: Callable[[int], None], threads: int | None
) -> tuple[list[tuple[Ids, Longs]], list[Rules]]:
    """Part by part: the words and offsets of the source sides, and the rules."""
    words = next(phrase_levels(job.blocks.source.words, 1))
    anchors = [
        words.starts[words.first_start[first] : words.first_start[stop]]
        for first, stop in shards(words.first_start, _ANCHORS_PER_SHARD) or [(0, 0)]
    ]
    parts = []
    for done, found in zip(anchors, parallel_map(partial(_extract, job), anchors, threads)):
        parts += found
        advance(len(done))
    targets, numbers = np.unique(
        np.concatenate([part.counted_targets for part in parts]), return_inverse=True
    )
    totals = np.log(np.bincount(numbers, np.concatenate([part.counts for part in parts])))
    for part in parts:
        part.rules.features[:, INVERSE_PHRASE] -= totals[np.searchsorted(targets, part.targets)]
    return [part.sources for part in parts], [part.rules for part in parts]


def _extract(job: _Job, anchors: Ids) -> list[_Partial]:
    counted = count_rules(job.blocks, anchors)
    source_counts = np.bincount(counted["source"], counted["count"])
    if job.settings.prune:
        counted = counted.compress(counted["count"] >= _LEAST_COUNT)
    counted = counted.take(np.argsort(counted["source"], kind="stable"))
    return [
        _score(job, counted.compress(counted["length"] == length), length, source_counts)
        for length in range(2, MOST_SOURCE_SYMBOLS + 1)
    ]


def _score(job: _Job, counted: Array, length: int, source_counts: Array) -> _Partial:
    widths = len(counted) * length, len(counted) * MOST_TARGET_SYMBOLS
    source, target = (Side(np.empty(width, np.int32), np.zeros(width, TOKEN)) for width in widths)
    copies = _Copies(np.zeros(len(counted), PAIR), source, target, np.empty_like(target.words))
    _copy_out(job.blocks, job.symbols, job.gap_words, counted, new_spelling(), copies)
    bitext = Bitext(copies.source, copies.target, np.empty((0, 0), np.int32))
    scores = score_pairs(bitext, copies.pairs, length)
    scores[:, DIRECT_PHRASE] = np.log(counted["count"] / source_counts[counted["source"]])
    kept = np.arange(len(counted))
    if job.settings.prune:
        kept = worth_keeping(bitext, copies.pairs, length, job.marks, scores)
    scores = scores[kept, : len(job.settings.feature_names)]
    rules = make_rules(copies.target, copies.symbols, copies.pairs.take(kept), scores)
    words = source.words.reshape(-1, length)[kept].ravel()
    sources = words, length * np.arange(len(kept) + 1)
    rules = _with_gap_scores(rules)
    targets = counted["target"]
    return _Partial(targets.copy(), counted["count"].copy(), sources, targets[kept], rules)


@kernel
def _copy_out(
    blocks: Blocks,
    symbols: Ids,
    gap_words: tuple[int, int],
    counted: Array,
    positions: Ids,
    copies: _Copies,
) -> None:
    for number in range(len(counted)):
        rule, pair = counted[number], copies.pairs[number]
        length, pair.target_length = spell(blocks, cut_of(rule), positions)
        pair.source, pair.count, pair.lexical_inverse = rule.source, rule.count, rule.links
        pair.source_start, pair.target_start = number * length, number * MOST_TARGET_SYMBOLS
        for offset in range(length):
            slot, position = pair.source_start + offset, positions[SOURCE, offset]
            _copy_token(blocks.source, position, gap_words[SOURCE], copies.source, slot)
        for offset in range(pair.target_length):
            slot, position = pair.target_start + offset, positions[TARGET, offset]
            _copy_token(blocks.target, position, gap_words[TARGET], copies.target, slot)
            copies.symbols[slot] = symbols[position] if position >= 0 else position
            token = copies.target.tokens[slot]
            token.low, token.mask = pair.source_start, 0
            for bit, other in enumerate(positions[SOURCE, :length]):
                if min(position, other) < 0:
                    token.mask |= (position == other) << bit
                else:
                    token.mask |= are_linked(blocks.target.tokens, position, other) << bit


@kernel(inline=True)
def _copy_token(side: Side, position: int, gap_word: int, copy: Side, slot: int) -> None:
    """A gap keeps the blank token, which is linked and has no lexical weight."""
    copy.words[slot] = side.words[position] if position >= 0 else gap_word
    if position >= 0:
        copy.tokens[slot] = side.tokens[position]


def _with_gap_scores(rules: Rules) -> Rules:
    """Add GAP_SCORES, and drop the orientations."""
    count = len(rules.features)
    scores: Singles = np.zeros((count, len(GAP_SCORES)), np.float32)
    rule_of = row_of_each_value(rules.first_symbol)
    gaps = np.bincount(rule_of[rules.symbols < 0], minlength=count)
    scores[:, 0], scores[:, 1] = gaps == 1, gaps == 2
    # Reordering: a word or gap follows one whose links all lie to its right, and one is a gap.
    linked = np.flatnonzero(rules.links)
    links, is_gap, owners = rules.links[linked], rules.symbols[linked] < 0, rule_of[linked]
    crosses = (links[1:] < (links[:-1] & -links[:-1])) & (is_gap[1:] | is_gap[:-1])
    scores[owners[1:][crosses & (owners[1:] == owners[:-1])], 2] = 1
    return rules._replace(
        features=np.hstack([rules.features, scores]), reordering=np.empty((count, 0), np.float32)
    )

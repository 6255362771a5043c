"""From an aligned bitext to a table of phrase pairs and rules with gaps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from, row_of_each_value, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids, Longs
from dragoman.core.workers import Workers
from dragoman.rules.build import Extraction, build_table
from dragoman.rules.gapped.blocks import find_blocks
from dragoman.rules.gapped.count import (
    MOST_SOURCE_SYMBOLS,
    count_rules,
)
from dragoman.rules.gapped.pairs import Text, as_pairs
from dragoman.rules.linked import (
    BOUNDARY,
    MAX_TOKENS,
    Side,
    count_links,
    link_sides,
)
from dragoman.rules.phrases import index_sources
from dragoman.rules.pruning import Marks, worth_keeping
from dragoman.rules.scores import DIRECT_PHRASE, INVERSE_PHRASE, make_rules, score_pairs
from dragoman.rules.shards import Shard
from dragoman.rules.symbols import Symbols
from dragoman.rules.table import GAP, GAP_SCORES, Rules, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

_ANCHORS_PER_SHARD = 4_096
_LEAST_COUNT = 2  # most rules with gaps are seen once, and those add little but size


class _Job(NamedTuple):
    """What every shard reads."""

    text: Text
    marks: Marks
    settings: Extraction


class _Partial(NamedTuple):
    """The rules of one shard and source length."""

    counted_targets: Longs  # of the rules that were scored, kept or not
    counts: Ids
    sources: tuple[Ids, Longs]  # the words and offsets of those kept
    targets: Longs
    rules: Rules


def build_grammar(
    source: Corpus,
    target: Corpus,
    alignments: Alignments,
    settings: Extraction,
    *,
    symbols: Symbols | None = None,
    only_for: Corpus | None = None,
    workers: Workers | None = None,
) -> RuleTable:
    """The rules with gaps, and the phrase pairs of `build_table`, whose arguments these are.

    The rules with gaps are counted in this machine's memory, with the whole text as one shard.
    """
    symbols, workers = symbols or Symbols.plain(target), workers or Workers()
    vocabulary = Vocabulary([*source.vocabulary.words, GAP])
    with stage("Extracting rules with gaps", len(source.tokens)) as advance:
        text = Text(
            find_blocks(*_whole_sides(source, target, alignments, workers)),
            np.insert(symbols.tokens, target.offsets, BOUNDARY),
            (len(source.vocabulary), len(target.vocabulary)),
        )
        marks = Marks.of(vocabulary, Vocabulary([*target.vocabulary.words, GAP]))
        sources, rules = _gapped_rules(_Job(text, marks, settings), advance, workers.threads)
    del text
    phrases = build_table(
        source, target, alignments, settings, symbols=symbols, only_for=only_for, workers=workers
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


def _whole_sides(
    source: Corpus, target: Corpus, alignments: Alignments, workers: Workers
) -> tuple[Side, Side]:
    if max(len(source.tokens), len(target.tokens)) + len(source) > MAX_TOKENS:
        raise DragomanError(f"a side has over {MAX_TOKENS:,} tokens; train a phrase model")
    here = Workers(workers.threads, workers.memory, workers.scratch.folder)  # never a cluster
    whole = here.share([Shard.of(source, target, alignments, 0, len(source))])
    return next(here.map(link_sides, whole, *count_links(here, whole, len(source.tokens), 0)))


def _gapped_rules(
    job: _Job, advance: Callable[[int], None], threads: int | None
) -> tuple[list[tuple[Ids, Longs]], list[Rules]]:
    """Part by part: the words and offsets of the source sides, and the rules."""
    words = job.text.blocks.source.words
    by_word = words.argsort(kind="stable").astype(np.int32)
    starts = offsets_from(np.bincount(words - BOUNDARY))[1:]  # boundaries sort first
    anchors = [
        by_word[starts[first] : starts[stop]]
        for first, stop in shards(starts, _ANCHORS_PER_SHARD) or [(0, 0)]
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
    counted = count_rules(job.text.blocks, anchors)
    source_counts = np.bincount(counted["source"], counted["count"])
    if job.settings.prune:
        counted = counted.compress(counted["count"] >= _LEAST_COUNT)
    counted = counted.take(np.argsort(counted["source"], kind="stable"))
    return [
        _score(job, counted.compress(counted["length"] == length), length, source_counts)
        for length in range(2, MOST_SOURCE_SYMBOLS + 1)
    ]


def _score(job: _Job, counted: Array, length: int, source_counts: Array) -> _Partial:
    pairs, bitext = as_pairs(job.text, counted, length)
    scores = score_pairs(bitext, pairs, length)
    scores[:, DIRECT_PHRASE] = np.log(counted["count"] / source_counts[counted["source"]])
    kept = np.arange(len(counted))
    if job.settings.prune:
        kept = worth_keeping(bitext, pairs, length, job.marks, scores)
    scores = scores[kept, : len(job.settings.feature_names)]
    rules = make_rules(bitext, pairs.take(kept), scores)
    words = bitext.source["word"].reshape(-1, length)[kept].ravel()
    sources = words, length * np.arange(len(kept) + 1)
    rules = _with_gap_scores(rules)
    targets = counted["target"]
    return _Partial(targets.copy(), counted["count"].copy(), sources, targets[kept], rules)


def _with_gap_scores(rules: Rules) -> Rules:
    """Add GAP_SCORES, and drop the orientations."""
    count = len(rules.features)
    rule_of = row_of_each_value(rules.first_symbol)
    gaps = np.bincount(rule_of[rules.symbols < 0], minlength=count)
    # Reordering: a word or gap follows one whose links all lie to its right, and one is a gap.
    linked = np.flatnonzero(rules.links)
    links, is_gap, owners = rules.links[linked], rules.symbols[linked] < 0, rule_of[linked]
    crosses = (links[1:] < (links[:-1] & -links[:-1])) & (is_gap[1:] | is_gap[:-1])
    reorders = np.zeros(count, np.bool_)
    reorders[owners[1:][crosses & (owners[1:] == owners[:-1])]] = True
    features = np.column_stack([rules.features, gaps == 1, gaps == 2, reorders])
    return rules._replace(features=features, reordering=np.empty((count, 0), np.float32))

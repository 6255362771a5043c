"""From an aligned bitext to a table of phrase pairs."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.ragged import shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Ids, Longs
from dragoman.rules.extract import Bitext, count_pairs
from dragoman.rules.linked import link_sides
from dragoman.rules.phrases import BOUNDARY, Level, build_trie, phrase_levels
from dragoman.rules.scores import (
    DIGITS,
    INVERSE_PHRASE,
    LITERALS,
    PHRASE_SCORES,
    RELIABILITY_SCORES,
    Marks,
    make_rules,
    score_pairs,
    worth_keeping,
)
from dragoman.rules.symbols import Symbols
from dragoman.rules.table import MAX_SOURCE_LENGTH, Rules, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import bare, is_literal
from dragoman.text.vocabulary import Vocabulary

_OCCURRENCES_PER_SHARD = 16_384


@dataclass(frozen=True)
class Extraction:
    """With both switches off, the tables are those of Moses's `wbe-msd-bidirectional-fe`."""

    longest: int = 7  # words on either side of a phrase pair
    reliability: bool = True  # add RELIABILITY_SCORES
    prune: bool = True  # keep only the best credible translations of each phrase

    def __post_init__(self) -> None:
        if not 1 <= self.longest <= MAX_SOURCE_LENGTH:
            raise DragomanError(
                f"phrases cannot have {self.longest} words; choose from 1 to {MAX_SOURCE_LENGTH}"
            )

    @property
    def feature_names(self) -> tuple[str, ...]:
        return PHRASE_SCORES + (RELIABILITY_SCORES if self.reliability else ())


class _Job(NamedTuple):
    """What every shard reads."""

    bitext: Bitext
    symbols: Ids  # the target side, position by position
    marks: Marks
    settings: Extraction


class _Partial(NamedTuple):
    """One shard's result."""

    seen_targets: Ids  # of every occurrence, kept or not
    sources: Ids  # of its rules
    targets: Ids
    rules: Rules


def build_table(
    source: Corpus,
    target: Corpus,
    alignments: Alignments,
    settings: Extraction,
    *,
    symbols: Symbols | None = None,
    only_for: Corpus | None = None,
    threads: int | None = None,
) -> RuleTable:
    """Extract and score every phrase pair (Koehn, Och and Marcu 2003).

    Args:
        symbols: How to spell the target side, if not by its words.
        only_for: Keep only the rules that apply to these sentences. Their scores do not change.
    """
    symbols = symbols or Symbols.plain(target)
    with stage("Extracting phrases", settings.longest) as advance:
        sides = link_sides(source, target, alignments, threads)
        target_phrases, target_counts = _number_targets(sides[1].words, settings.longest)
        job = _Job(
            Bitext(*sides, target_phrases),
            np.insert(symbols.tokens, target.offsets, BOUNDARY),
            Marks(word_marks(source.vocabulary), word_marks(target.vocabulary)),
            settings,
        )
        parents, last_words, rule_counts, kept = [], [], [], []
        levels = phrase_levels(sides[0].words, settings.longest)
        for level, wanted in _with_wanted(levels, source.vocabulary, only_for):
            parents.append(level.parents)
            last_words.append(level.last_words)
            rule_counts.append(np.zeros(len(wanted), np.int32))
            ranges = shards(level.first_start, _OCCURRENCES_PER_SHARD) or [(0, 0)]
            for part in parallel_map(partial(_extract, job, level, wanted), ranges, threads):
                np.add.at(target_counts, part.seen_targets, np.int32(1))
                np.add.at(rule_counts[-1], part.sources, np.int32(1))
                kept.append((part.targets, part.rules))
            advance(1)
        for targets, rules in kept:
            rules.features[:, INVERSE_PHRASE] -= np.log(target_counts[targets])
        trie, first_rule = build_trie(parents, last_words, rule_counts)
        del sides, target_phrases, job, level, parents, last_words, rule_counts  # the peak is next
        return RuleTable(
            trie,
            first_rule,
            Rules.concatenate([rules for _, rules in kept]),
            symbols.word_of_symbol,
            source.vocabulary,
            target.vocabulary,
            settings.feature_names,
        )


def _extract(job: _Job, level: Level, wanted: Flags, shard: tuple[int, int]) -> _Partial:
    pairs, seen_targets = count_pairs(job.bitext, level, wanted, *shard)
    scores = score_pairs(job.bitext, pairs, level.length)
    if job.settings.prune:
        kept = worth_keeping(job.bitext, pairs, level.length, job.marks, scores)
        pairs, scores = pairs.take(kept), scores.take(kept, axis=0)
    scores = scores[:, : len(job.settings.feature_names)]
    rules = make_rules(job.bitext.target, job.symbols, pairs, scores)
    return _Partial(seen_targets, pairs["source"], pairs["target"].copy(), rules)


def _number_targets(text: Ids, longest: int) -> tuple[Ids, Ids]:
    """(start, length - 1) -> a number for that phrase; and a count of zero for each number."""
    numbers, total = np.empty((len(text), longest), np.int32), 0
    for level in phrase_levels(text, longest):
        if total + len(level.parents) > np.iinfo(np.int32).max:
            raise DragomanError("the text has over two billion phrases; train on part of it")
        numbers[:, level.length - 1] = level.phrase_at + total
        total += len(level.parents)
    return numbers, np.zeros(total, np.int32)


def _with_wanted(
    levels: Iterator[Level], vocabulary: Vocabulary, sentences: Corpus | None
) -> Iterator[tuple[Level, Flags]]:
    """Each level, and which of its phrases occur in the sentences; with none, all are wanted."""
    if sentences is None:
        yield from ((level, np.ones(len(level.parents), np.bool_)) for level in levels)
        return
    ids = vocabulary.encode(sentences.vocabulary.words)[sentences.tokens]
    text = np.insert(ids, sentences.offsets, BOUNDARY)
    found: Array = np.zeros(len(text) + 1, np.int64)  # the phrase that starts at each position
    for level in levels:
        keys = np.append(level.parents.astype(np.int64) << 32 | level.last_words, 1 << 62)
        sought = found[:-1] << 32 | text[level.length - 1 :]
        slots = np.searchsorted(keys, sought)
        found = np.where(keys[slots] == sought, slots, -1)
        wanted = np.zeros(len(level.parents), np.bool_)
        wanted[found[found >= 0]] = True
        yield level, wanted


def word_marks(vocabulary: Vocabulary) -> Longs:
    marks = np.zeros((len(vocabulary), 2), np.int64)
    for number, word in enumerate(vocabulary.words):
        if word.isalpha():
            continue
        if is_literal(word):
            marks[number, LITERALS] = 1 + zlib.crc32(bare(word).encode())
        else:  # a tally of each digit, so that 10 000 equals 10,000
            marks[number, DIGITS] = sum(1 << 4 * int(digit) for digit in word if digit.isdecimal())
    return marks

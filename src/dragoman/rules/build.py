"""From an aligned bitext to a table of phrase pairs, in three passes.

Shards of the text send their phrase pairs to buckets of source phrases. Each bucket counts and
scores its own. Only the counts of target phrases are then added up over the buckets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.errors import DragomanError
from dragoman.core.parcels import Parcel
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.totals import ask, tasks_for, totals
from dragoman.core.types import Array, Flags, Ids, Singles
from dragoman.core.workers import Workers
from dragoman.rules.assembly import Piece, table_pieces
from dragoman.rules.buckets import plan_buckets
from dragoman.rules.count import SOURCE, Fans, count_pairs
from dragoman.rules.extract import Routes, pack_fans
from dragoman.rules.linked import BOUNDARY, count_links, link_sides
from dragoman.rules.phrases import Level, prefix_levels, used_nodes
from dragoman.rules.pruning import Marks, worth_keeping
from dragoman.rules.scores import PHRASE_SCORES, RELIABILITY_SCORES, make_rules, score_pairs
from dragoman.rules.shards import Shard, cut_shards
from dragoman.rules.symbols import Symbols
from dragoman.rules.table import MAX_SOURCE_LENGTH, Rules, RuleTable, Trie, save_table
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

_PAIRS_PER_TOKEN = 3  # distinct ones, roughly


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
    """What every task reads."""

    settings: Extraction
    routes: Routes
    word_of_symbol: Ids
    marks: Marks
    wanted: Ids | None  # a text whose phrases alone need rules; unknown words are boundaries
    tasks: int  # that add up the targets' counts


def build_table(
    source: Corpus,
    target: Corpus,
    alignments: Alignments,
    settings: Extraction,
    *,
    symbols: Symbols | None = None,
    only_for: Corpus | None = None,
    workers: Workers | None = None,
    output: StrPath | None = None,
) -> RuleTable:
    """Extract and score every phrase pair (Koehn, Och and Marcu 2003).

    Args:
        symbols: How to spell the target side, if not by its words.
        only_for: Keep only the rules that apply to these sentences. Their scores do not change.
        output: A file to put the table together in, which spares a copy of it.
    """
    symbols, workers = symbols or Symbols.plain(target), workers or Workers()
    with stage("Extracting phrases", 4) as advance:
        routes, memories = plan_buckets(source, workers)
        marks = Marks.of(source.vocabulary, target.vocabulary)
        wanted = None if only_for is None else _as_text(only_for, source.vocabulary)
        tasks = tasks_for(_PAIRS_PER_TOKEN * len(source.tokens))
        (job,) = workers.share(
            [_Job(settings, routes, symbols.word_of_symbol, marks, wanted, tasks)]
        )

        shards, memory = cut_shards(source, target, alignments, workers, symbols.tokens)
        link_counts = count_links(workers, shards, len(source.tokens), memory)
        sent = workers.hold(_extract, shards, *link_counts, shared=[job], memory=memory)
        fans = workers.exchange(sent, len(memories))
        del shards, link_counts, sent  # each pass lets go of the last one's files
        advance(1)

        scored = workers.map_first(_score, 3, fans, shared=[job], memory=memories)
        buckets, asked, places = zip(*scored)
        del fans, scored
        advance(1)

        answers = totals(workers, asked, tasks)
        del asked
        logs = list(map(workers.scratch.keep, workers.map(_target_logs, answers, places)))
        del answers, places
        advance(1)

        pieces = table_pieces(buckets, logs)
        names = source.vocabulary, target.vocabulary, settings.feature_names
        if output is not None:
            save_table(output, [*pieces, symbols.word_of_symbol], *names)
            del pieces, buckets, logs
            return RuleTable.load(output)
        arrays = [workers.scratch.concatenate(each.pieces, each.length) for each in pieces]
        trie, first_rule, rules = Trie(*arrays[:2]), arrays[2], Rules(*arrays[3:])
        return RuleTable(trie, first_rule, rules, symbols.word_of_symbol, *names)


def _extract(job: _Job, shard: Shard, answers: list[Parcel], places: Ids) -> list[Parcel]:
    assert shard.symbols is not None
    symbols = np.insert(shard.symbols, shard.offsets[1], BOUNDARY)
    return pack_fans(*link_sides(shard, answers, places), symbols, job.settings.longest, job.routes)


def _score(job: _Job, parcels: list[Parcel]) -> tuple[list[Piece], list[Parcel], list[Ids]]:
    """A piece for each length, the question of the targets' counts, and each rule's place in it."""
    settings = job.settings
    fans = Fans.of(parcels, job.word_of_symbol, settings.longest)
    levels = prefix_levels(
        fans.bitext.source["word"].copy(), fans.starts[:, SOURCE].copy(), settings.longest
    )
    parents, last_words, rule_counts, rules, targets, counts, kept = ([] for _ in range(7))
    for level, wanted in _with_wanted(levels, job.wanted):
        pairs = count_pairs(fans, level)
        targets.append(pairs["target"].copy())
        counts.append(pairs["count"].copy())
        chosen = np.flatnonzero(wanted.take(pairs["source"]))
        if len(chosen) < len(pairs):
            pairs = pairs.take(chosen)
        scores = score_pairs(fans.bitext, pairs, level.length)
        if settings.prune:
            best = worth_keeping(fans.bitext, pairs, level.length, job.marks, scores)
            chosen, pairs, scores = chosen.take(best), pairs.take(best), scores.take(best, axis=0)
        rules.append(make_rules(fans.bitext, pairs, scores[:, : len(settings.feature_names)]))
        kept.append(chosen + sum(map(len, targets[:-1])))
        parents.append(level.parents)
        last_words.append(level.last_words)
        rule_counts.append(np.bincount(pairs["source"], minlength=len(wanted)))
    pieces = list(map(Piece, used_nodes(parents, last_words, rule_counts), rules))
    asked, places = ask(np.concatenate(targets), np.concatenate(counts), job.tasks)
    return pieces, asked, list(map(places.take, kept))


def _target_logs(answers: list[Parcel], places: list[Ids]) -> list[Singles]:
    return [np.log(answers[0].rows.take(each)) for each in places]


def _as_text(sentences: Corpus, vocabulary: Vocabulary) -> Ids:
    ids = vocabulary.encode(sentences.vocabulary.words, BOUNDARY)[sentences.tokens]
    return np.insert(ids, sentences.offsets, BOUNDARY)


def _with_wanted(levels: Iterator[Level], text: Ids | None) -> Iterator[tuple[Level, Flags]]:
    """Each level, and which of its phrases occur in the text; with none, all are wanted."""
    if text is None:
        yield from ((level, np.ones(len(level.parents), np.bool_)) for level in levels)
        return
    starts: Array = np.arange(len(text))  # where a phrase of the last level stands
    found: Array = np.zeros(len(text), np.int64)  # and its number
    for level in levels:
        keys = np.append(level.parents.astype(np.int64) << 32 | level.last_words, 1 << 62)
        sought = found << 32 | text[starts + (level.length - 1)]
        slots = np.searchsorted(keys, sought)
        starts, found = starts[keys[slots] == sought], slots[keys[slots] == sought]
        wanted = np.zeros(len(level.parents), np.bool_)
        wanted[found] = True
        yield level, wanted

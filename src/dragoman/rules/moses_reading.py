"""Reading Moses's phrase and reordering tables, a block of lines at a time."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks
from dragoman.core.paths import StrPath
from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Ids, Longs, Singles
from dragoman.formats.moses_text import unescape
from dragoman.formats.pairs import BARS
from dragoman.rules.phrases import index_sources
from dragoman.rules.table import MAX_SOURCE_LENGTH, ORIENTATIONS, Rules, RuleTable
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.text.reading import split_block

LOWEST_LOG = -100.0
_SOURCE, _TARGET, _SCORES, _LINKS = range(4)
_LINK = re.compile(r"([0-9]{1,6})-([0-9]{1,6})")


class _Entries(NamedTuple):
    sources: Corpus
    targets: Corpus
    scores: Singles  # (entries, scores) logarithms
    links: Array  # for each target word


def read_tables(
    path: StrPath,
    feature_names: tuple[str, ...],
    reordering_path: StrPath | None = None,
    threads: int | None = None,
) -> RuleTable:
    """A pair that the reordering table lacks scores zero there, as in Moses."""
    sources, targets, scores, links = _read_entries(path, len(feature_names), True, threads)
    reordering = np.zeros(
        (len(scores), 0 if reordering_path is None else 2 * ORIENTATIONS), np.float32
    )
    if reordering_path is not None:
        given = _read_entries(reordering_path, reordering.shape[1], False, threads)
        keys = sentence_keys(_respelled(given.sources, sources), _respelled(given.targets, targets))
        order, sought = np.argsort(keys), sentence_keys(sources, targets)
        found = order[np.searchsorted(keys, sought, sorter=order).clip(max=len(keys) - 1)]
        reordering = np.where(
            (keys[found] == sought)[:, np.newaxis], given.scores[found], reordering
        )
    trie, first_rule, order = index_sources(sources)
    rules = Rules(targets.offsets, targets.tokens, links, scores, reordering).take(order)
    identity = np.arange(len(targets.vocabulary), dtype=np.int32)
    vocabularies = sources.vocabulary, targets.vocabulary
    return RuleTable(trie, first_rule, rules, identity, *vocabularies, feature_names)


def _respelled(corpus: Corpus, like: Corpus) -> Corpus:
    ids = like.vocabulary.encode(corpus.vocabulary.words)
    return Corpus(ids[corpus.tokens], corpus.offsets, like.vocabulary)


def _read_entries(path: StrPath, scores: int, with_links: bool, threads: int | None) -> _Entries:
    def numbered_blocks() -> Iterator[tuple[int, str]]:
        line = 1
        for block in read_blocks(path):
            yield line, block
            line += block.count("\n")

    parse = partial(_parse_block, path, scores, with_links)
    parts = list(parallel_map(parse, numbered_blocks(), threads))
    if not sum(len(part.scores) for part in parts):
        raise DragomanError("the table is empty; check the path", path)
    sources, targets, score_parts, link_parts = zip(*parts)
    return _Entries(
        Corpus.concatenate(sources).map_words(unescape),
        Corpus.concatenate(targets).map_words(unescape),
        np.concatenate(score_parts),
        np.concatenate(link_parts),
    )


def _parse_block(path: StrPath, width: int, with_links: bool, block: tuple[int, str]) -> _Entries:
    lines = split_block(block[1])
    filled = np.flatnonzero(lines.lengths)
    sources, targets, scores, links = _fields(lines.select(filled))

    def require(is_good: Flags, offsets: Longs | None, problem: str) -> None:
        if not is_good.all():
            bad = np.argmin(is_good)
            row = bad if offsets is None else row_of_each_value(offsets)[bad]
            raise DragomanError(problem, path, block[0] + int(filled[row]))

    layout = f"expected 'source ||| target ||| {width} scores'; check the line and moses.ini"
    require((scores.lengths == width) & (sources.lengths > 0), None, layout)
    too_long = f"the source phrase has over {MAX_SOURCE_LENGTH} words; filter such lines out"
    require(sources.lengths <= MAX_SOURCE_LENGTH, None, too_long)
    values = np.array([_number(word) for word in scores.vocabulary.words])[scores.tokens]
    is_score = np.isfinite(values) & (values >= 0)
    require(is_score, scores.offsets, "a score is not a number of zero or more; mend the line")
    logs = np.log(np.maximum(values, np.exp(LOWEST_LOG))).astype(np.float32).reshape(-1, width)
    masks = np.zeros(len(targets.tokens), np.uint16)
    if with_links:
        ends = np.array([_link(word) for word in links.vocabulary.words], np.int32).reshape(-1, 2)
        (source, target), rows = ends[links.tokens].T, row_of_each_value(links.offsets)
        fits = (source >= 0) & (source < sources.lengths[rows]) & (target < targets.lengths[rows])
        require(fits, links.offsets, "a link is not i-j within the phrases; mend the line")
        np.bitwise_or.at(masks, targets.offsets[rows] + target, (1 << source).astype(np.uint16))
    return _Entries(sources, targets, logs, masks)


def _fields(lines: Corpus) -> Iterator[Corpus]:
    """The first four fields of each line; a missing one is empty."""
    is_bar = lines.tokens == lines.vocabulary.ids.get(BARS, -1)
    bars_before: Ids = np.cumsum(is_bar, dtype=np.int32) - is_bar
    rows = row_of_each_value(lines.offsets)
    field = np.where(is_bar, -1, bars_before - bars_before[lines.offsets[:-1]][rows])
    for wanted in (_SOURCE, _TARGET, _SCORES, _LINKS):
        inside = field == wanted
        offsets = offsets_from(np.bincount(rows[inside], minlength=len(lines)))
        yield Corpus(lines.tokens[inside], offsets, lines.vocabulary).compact()


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan


def _link(word: str) -> tuple[int, int]:
    found = _LINK.fullmatch(word)
    return (int(found[1]), int(found[2])) if found else (-1, -1)

"""Writing Moses's phrase and reordering tables. A source phrase's lines are consecutive."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise

import numpy as np

from dragoman.core.output import open_output
from dragoman.core.paths import StrPath
from dragoman.core.ragged import row_of_each_value, shards, value_positions
from dragoman.core.types import Array, Longs, Singles
from dragoman.formats.moses_text import escape
from dragoman.rules.table import MAX_SOURCE_LENGTH, RuleTable

_RULES_PER_SHARD = 50_000


def write_tables(
    table: RuleTable, path: StrPath, reordering_path: StrPath | None, nodes: Array | None = None
) -> None:
    """Write the rules of the given trie nodes, or of all."""
    nodes = np.flatnonzero(np.diff(table.first_rule)) if nodes is None else nodes
    all_rules, first_rule = value_positions(table.first_rule, nodes)
    source_words = _spaced([escape(word) for word in table.source_vocabulary.words])
    target_words = _spaced([escape(word) for word in table.target_vocabulary.words])
    with ExitStack() as files:
        phrases = files.enter_context(open_output(path))
        orientations = reordering_path and files.enter_context(open_output(reordering_path))
        for first, stop in shards(first_rule, _RULES_PER_SHARD):
            rules = table.rules.take(all_rules[first_rule[first] : first_rule[stop]])
            words, offsets = table.source_phrases(nodes[first:stop])
            sources = _join_rows(source_words[words], offsets)
            pairs = np.repeat(sources + "||| ", np.diff(first_rule[first : stop + 1]))
            words = table.word_of_symbol[rules.symbols]
            pairs += _join_rows(target_words[words], rules.first_symbol) + "||| "
            links = _links(rules.links, rules.first_symbol)
            phrases.write(_lines(pairs + _probabilities(rules.features) + "||| " + links))
            if orientations:
                orientations.write(_lines(pairs + _probabilities(rules.reordering)))


def _spaced(words: Sequence[str]) -> Array:
    return np.array([f"{word} " for word in words], object)


def _join_rows(strings: Array, offsets: Longs) -> Array:
    pieces, ends = strings.tolist(), offsets.tolist()
    return np.array(["".join(pieces[start:end]) for start, end in pairwise(ends)], object)


def _probabilities(logs: Singles) -> Array:
    distinct, which = np.unique(logs.reshape(-1), return_inverse=True)
    spelled = _spaced([f"{value:.6g}" for value in np.exp(distinct.astype(np.float64)).tolist()])
    return _join_rows(spelled[which], np.arange(len(logs) + 1) * logs.shape[1])


def _links(masks: Array, offsets: Longs) -> Array:
    rows = row_of_each_value(offsets)
    words, sources = np.nonzero(
        masks[:, np.newaxis] >> np.arange(MAX_SOURCE_LENGTH, dtype=np.uint16) & 1
    )
    codes = (words - offsets[rows[words]]) * MAX_SOURCE_LENGTH + sources
    spelled = _spaced(
        [
            "{1}-{0}".format(*divmod(code, MAX_SOURCE_LENGTH))
            for code in range(codes.max(initial=0) + 1)
        ]
    )
    return _join_rows(spelled[codes], np.searchsorted(words, offsets))


def _lines(rows: Array) -> bytes:
    return "".join(f"{row[:-1]}\n" for row in rows.tolist()).encode()

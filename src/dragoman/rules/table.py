"""The rule table: a trie of source phrases over ranges of scored target phrases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.core.compile import kernel
from dragoman.core.paths import StrPath
from dragoman.core.ragged import (
    are_offsets,
    are_within,
    offsets_from,
    value_positions,
)
from dragoman.core.storage import Format, Pieces, freeze, load_arrays, save_arrays
from dragoman.core.types import Array, Ids, Longs, Singles
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

FORMAT = Format("rule table", 1)
MAX_SOURCE_LENGTH = 16  # the bits in a word's `links`
NO_NODE = -1
MONOTONE, SWAP, DISCONTINUOUS = range(3)
ORIENTATIONS = 3

GAP = "[ ]"  # a gap in a source side, as a word; no real word has a space
FIRST_GAP, SECOND_GAP = -1, -2  # the symbols of a target side for the source side's gaps
# Whether a rule has one gap, has two, and moves a gap past its neighbour.
GAP_SCORES = ("one_gap", "two_gaps", "reorders")


class Trie(NamedTuple):
    """Node 0 is the empty phrase. Nodes are numbered by length, then parent, then word."""

    first_child: Longs  # (nodes + 1,) a node's children are consecutive nodes
    last_word: Ids  # (nodes,) source word ids


class Rules(NamedTuple):
    """Target sides with their scores."""

    first_symbol: Longs  # (rules + 1,) offsets into `symbols` and `links`
    symbols: Ids  # a target word id, a finer id that `word_of_symbol` maps to one, or a gap
    links: NDArray[np.uint16]  # bit i: linked to the i-th source word or gap
    features: Singles  # (rules, features)
    reordering: Singles  # (rules, 6 or 0) log p(orientation) to the previous, then the next phrase

    def take(self, rules: Array) -> "Rules":
        positions, offsets = value_positions(self.first_symbol, rules)
        return Rules(
            offsets,
            self.symbols[positions],
            self.links[positions],
            self.features.take(rules, axis=0),
            self.reordering.take(rules, axis=0),
        )

    @staticmethod
    def concatenate(parts: Sequence["Rules"]) -> "Rules":
        lengths = np.concatenate([np.diff(part.first_symbol) for part in parts])
        columns = zip(*(part[1:] for part in parts))
        return Rules(offsets_from(lengths), *map(np.concatenate, columns))


class Rule(NamedTuple):
    """One rule, spelled out."""

    source: list[str]
    target: list[str]
    links: list[tuple[int, int]]
    features: list[float]
    reordering: list[float]


@dataclass(frozen=True, eq=False)
class RuleTable:
    """Every source phrase's translations. A word is a phrase of length one."""

    trie: Trie
    first_rule: Longs  # (nodes + 1,) offsets of each node's rules
    rules: Rules
    word_of_symbol: Ids  # starts with the word ids themselves
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    feature_names: tuple[str, ...]

    def __post_init__(self) -> None:
        freeze(*self.trie, self.first_rule, *self.rules)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # pickling may have thawed the arrays

    def __len__(self) -> int:
        return len(self.rules.features)

    def __iter__(self) -> Iterator[Rule]:
        nodes = np.flatnonzero(np.diff(self.first_rule))
        for node, source in zip(
            nodes.tolist(), Corpus(*self.source_phrases(nodes), self.source_vocabulary)
        ):
            yield from self._spell(source, node)

    @property
    def has_gaps(self) -> bool:
        return GAP_SCORES[0] in self.feature_names

    @property
    def longest_source(self) -> int:
        """The depth of the trie, but at least one."""
        depth, first_of_level = 0, 1
        while first_of_level < len(self.trie.last_word) and depth <= MAX_SOURCE_LENGTH:
            depth, first_of_level = depth + 1, self.trie.first_child[first_of_level]
        return max(depth, 1)

    def translations(self, source: Sequence[str]) -> list[Rule]:
        """The rules for one source phrase."""
        nodes = self.match(self.source_vocabulary.encode(source))
        if not 0 < len(source) <= nodes.shape[1] or nodes[0, len(source) - 1] == NO_NODE:
            return []
        return list(self._spell(list(source), nodes[0, len(source) - 1]))

    def match(self, words: Ids) -> Longs:
        """(start, length - 1) -> the node of that span, if it has rules. No span crosses a -1."""
        nodes = np.full((len(words), self.longest_source), NO_NODE, np.int64)
        _match(self.trie, self.first_rule, words, nodes)
        return nodes

    def source_phrases(self, nodes: Array) -> tuple[Ids, Longs]:
        """The word ids and offsets of these nodes' phrases."""
        words = np.full((len(nodes), self.longest_source), NO_NODE, np.int32)
        for column in words.T[::-1]:
            column[nodes > 0] = self.trie.last_word[nodes[nodes > 0]]
            nodes = np.searchsorted(self.trie.first_child, nodes, "right") - 1
        return words[words != NO_NODE], offsets_from((words != NO_NODE).sum(axis=1))

    def save(self, path: StrPath) -> None:
        arrays: list[Array] = [*self.trie, self.first_rule, *self.rules, self.word_of_symbol]
        save_table(path, arrays, self.source_vocabulary, self.target_vocabulary, self.feature_names)

    @classmethod
    def load(cls, path: StrPath) -> "RuleTable":
        stored = load_arrays(path, FORMAT, read_only=True)
        table = cls(
            Trie(stored.array("first_child", np.int64), stored.array("last_word", np.int32)),
            stored.array("first_rule", np.int64),
            Rules(
                stored.array("first_symbol", np.int64),
                stored.array("symbols", np.int32),
                stored.array("links", np.uint16),
                stored.array("features", np.float32, 2),
                stored.array("reordering", np.float32, 2),
            ),
            stored.array("word_of_symbol", np.int32),
            Vocabulary(stored.strings("source words")),
            Vocabulary(stored.strings("target words")),
            tuple(stored.strings("features")),
        )
        stored.require(table._is_consistent(), "its arrays disagree")
        return table

    def _is_consistent(self) -> bool:
        nodes, rules, count = len(self.trie.last_word), self.rules, len(self)
        return (
            len(self.trie.first_child) == len(self.first_rule) == nodes + 1
            and are_offsets(self.trie.first_child, nodes, start=1)
            and self.longest_source <= MAX_SOURCE_LENGTH
            and are_within(self.trie.last_word[1:], len(self.source_vocabulary))
            and are_offsets(self.first_rule, count)
            and len(rules.first_symbol) == count + 1
            and are_offsets(rules.first_symbol, len(rules.symbols))
            and len(rules.links) == len(rules.symbols)
            and rules.features.shape[1] == len(self.feature_names)
            and rules.reordering.shape in ((count, 0), (count, 2 * ORIENTATIONS))
            and are_within(rules.symbols, len(self.word_of_symbol), SECOND_GAP * self.has_gaps)
            and len(self.word_of_symbol) >= len(self.target_vocabulary)
            and are_within(self.word_of_symbol, len(self.target_vocabulary))
            and (not self.has_gaps or self._gaps_agree())
        )

    def _gaps_agree(self) -> bool:
        gap_word = self.source_vocabulary.ids.get(GAP)
        gaps = np.zeros(len(self.trie.last_word), np.int8)
        return gap_word is not None and _count_gaps(
            self.trie, self.first_rule, self.rules, gap_word, gaps
        )

    def _spell(self, source: list[str], node: int) -> Iterator[Rule]:
        rules, words = self.rules, self.target_vocabulary.words
        for rule in range(self.first_rule[node], self.first_rule[node + 1]):
            span = slice(rules.first_symbol[rule], rules.first_symbol[rule + 1])
            yield Rule(
                source,
                [
                    words[self.word_of_symbol[symbol]] if symbol >= 0 else gap_label(symbol)
                    for symbol in rules.symbols[span].tolist()
                ],
                link_pairs(rules.links[span]),
                rules.features[rule].tolist(),
                rules.reordering[rule].tolist(),
            )


def save_table(
    path: StrPath,
    arrays: Sequence[Array | Pieces],
    source: Vocabulary,
    target: Vocabulary,
    feature_names: Sequence[str],
) -> None:
    """The arrays are those of a `RuleTable`, in its order."""
    fields = {"source words": source.words, "target words": target.words, "features": feature_names}
    names = [*Trie._fields, "first_rule", *Rules._fields, "word_of_symbol"]
    save_arrays(path, FORMAT, fields, dict(zip(names, arrays, strict=True)))


def gap_label(symbol: int) -> str:
    """How a gap of a target side is shown.

    >>> gap_label(FIRST_GAP), gap_label(SECOND_GAP)
    ('[1]', '[2]')
    """
    return f"[{-symbol}]"


def link_pairs(links: NDArray[np.uint16]) -> list[tuple[int, int]]:
    """A rule's links as (source position, target position), in the target's order."""
    return [
        (source, target)
        for target, mask in enumerate(links.tolist())
        for source in range(mask.bit_length())
        if mask >> source & 1
    ]


@kernel
def _match(trie: Trie, first_rule: Longs, words: Ids, nodes: Longs) -> None:
    for start in range(len(words)):
        node = 0
        for length in range(min(nodes.shape[1], len(words) - start)):
            node = child_of(trie, node, words[start + length])
            if node == NO_NODE:
                break
            if first_rule[node] < first_rule[node + 1]:
                nodes[start, length] = node


@kernel(inline=True)
def child_of(trie: Trie, node: int, word: int) -> int:
    """The node of a phrase that is one word longer, or NO_NODE."""
    low, high = trie.first_child[node], trie.first_child[node + 1]
    stop = high
    while low < high:
        middle = (low + high) >> 1
        if trie.last_word[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low if low < stop and trie.last_word[low] == word else NO_NODE


@kernel
def _count_gaps(trie: Trie, first_rule: Longs, rules: Rules, gap_word: int, gaps: Array) -> bool:
    """Count each node's gaps, and say whether all its rules have each of them just once."""
    for node in range(len(gaps)):
        for child in range(trie.first_child[node], trie.first_child[node + 1]):
            gaps[child] = gaps[node] + (trie.last_word[child] == gap_word)
        for rule in range(first_rule[node], first_rule[node + 1]):
            firsts = seconds = 0
            for symbol in rules.symbols[rules.first_symbol[rule] : rules.first_symbol[rule + 1]]:
                firsts += symbol == FIRST_GAP
                seconds += symbol == SECOND_GAP
            if firsts != (gaps[node] >= 1) or seconds != (gaps[node] >= 2):
                return False
    return True

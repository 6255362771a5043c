"""Finding where the source sides with gaps fit a text."""

from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.types import Array, Ids, Longs
from dragoman.decode.hypotheses import NONE, Record
from dragoman.rules.table import GAP, NO_NODE, RuleTable, Trie, child_of

_USUAL_MATCHES_PER_WORD = 200

# A source side laid over the text. Its gaps are counted from its start; an absent one ends at 0.
MATCH = np.dtype(
    [
        ("node", np.int32),
        ("length", np.int32),
        ("gaps", np.int32, (2, 2)),
        ("next", np.int32),  # another match of the same span, or NONE
    ]
)


class Matches(NamedTuple):
    matches: Array  # of MATCH
    first: Ids  # (start, length - 1) a match of that span that has rules, or NONE


def match_gapped(table: RuleTable, words: Ids, firsts: Longs, span_limit: int) -> Matches:
    """`words` and `firsts` are what `source_ids` gives."""
    ends = np.repeat(firsts[1:] - 1, np.diff(firsts))
    gap_word = table.source_vocabulary.ids[GAP]
    room = _USUAL_MATCHES_PER_WORD * len(words) + 1
    while True:
        found = Matches(np.empty(room, MATCH), np.full((len(words), span_limit), NONE, np.int32))
        size = _match(table.trie, table.first_rule, gap_word, words, ends, found)
        if size >= 0:
            return found._replace(matches=found.matches[:size])
        room *= 4


@kernel
def _match(
    trie: Trie, first_rule: Longs, gap_word: int, words: Ids, ends: Longs, found: Matches
) -> int:
    """Walk the trie breadth first from each start. Returns the matches, or -1 if out of room.

    The queue follows the finished matches in the same array.
    """
    matches, finished = found.matches, 0
    for start in range(len(words)):
        longest = min(found.first.shape[1], ends[start] - start)
        root, head, tail = matches[finished], finished, finished + 1
        root.node = root.length = 0
        root.gaps[0, 0] = root.gaps[0, 1] = root.gaps[1, 0] = root.gaps[1, 1] = 0
        while head < tail:
            if tail + longest + 1 >= len(matches):
                return -1
            match = matches[head]
            head += 1
            gaps = int(match.gaps[0, 1] > 0) + int(match.gaps[1, 1] > 0)
            if match.length < longest:
                node = child_of(trie, match.node, words[start + match.length])
                if node != NO_NODE:
                    tail = _queue(matches, tail, match, node, match.length + 1)
                node = child_of(trie, match.node, gap_word) if gaps < 2 else NO_NODE
                for length in range(match.length + 1, longest + 1 if node != NO_NODE else 0):
                    tail = _queue(matches, tail, match, node, length)
                    gap = matches[tail - 1].gaps[gaps]
                    gap[0], gap[1] = match.length, length
            if gaps and first_rule[match.node] < first_rule[match.node + 1]:
                match.next = found.first[start, match.length - 1]
                matches[finished], found.first[start, match.length - 1] = match, finished
                finished += 1
    return finished


@kernel(inline=True)
def _queue(matches: Array, tail: int, shorter: Record, node: int, length: int) -> int:
    matches[tail] = shorter
    matches[tail].node, matches[tail].length = node, length
    return tail + 1

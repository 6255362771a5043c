"""What a model knows of which words in a new pair translate each other."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dragoman.align.spelling import MOST_ALIKE, Spellings, likeness
from dragoman.align.words import PREFIX_LETTERS
from dragoman.core.compile import kernel
from dragoman.core.hashtable import new_table, set_default
from dragoman.core.types import Flags, Floats, Ids, Longs
from dragoman.decode.decoder import Decoder
from dragoman.rules.table import NO_NODE
from dragoman.text.tokenizer import bare
from dragoman.translator.learning.candidates import Candidates, unigram_logs

FUNCTION_WORD = 0.005  # the least share of the text that one makes up
UNATTESTED, _OF_UNKNOWN_WORD = 0.3, 1.0  # odds of a link, as against a word's frequency alone
_OTHER_FORM = 0.2  # what a translation says of another word with the same first letters
_SPELLING = 0.3


class Clues(NamedTuple):
    """What the model says of a pair, which later lessons do not change."""

    chances: Floats  # (source, target)
    unigrams: Floats  # (target,)
    floors: Floats  # (source, 1) the odds of a link that nothing attests
    is_word: list[Flags]  # for each side, as against punctuation
    is_content: Flags  # (source,)

    @classmethod
    def of(cls, decoder: Decoder, source: Sequence[str], target: Sequence[str]) -> "Clues":
        chances, usual = np.zeros((len(source), len(target))), [""] * len(source)
        if chances.size:
            folded = [_folded(word)[0] for word in target]
            cells = np.divmod(np.arange(chances.size, dtype=np.int32), len(target))
            spellings = Spellings.of(list(map(bare, source))), Spellings.of(folded)
            alike = likeness(*spellings, cells) / MOST_ALIKE
            chances, usual = _lexicon(decoder, source, folded)
            chances += _SPELLING * alike.reshape(chances.shape) ** 3
        known = decoder.table.source_vocabulary
        floors = np.array([[UNATTESTED if word in known else _OF_UNKNOWN_WORD] for word in source])
        is_word = [
            np.array([any(map(str.isalnum, word)) for word in side], np.bool_)
            for side in (source, target)
        ]
        is_content = is_word[0] & (_unigrams(decoder, usual) < FUNCTION_WORD)
        return cls(chances, _unigrams(decoder, target), floors, is_word, is_content)


def _unigrams(decoder: Decoder, words: Sequence[str]) -> Floats:
    model = decoder.word_model
    return np.exp(unigram_logs(model, words), dtype=np.float64) * [word in model for word in words]


def _lexicon(
    decoder: Decoder, source: Sequence[str], folded: list[str]
) -> tuple[Floats, list[str]]:
    """(source, target) how often the rules that fit here link the one word to the other.

    Also gives each source word's usual translation, or "".
    """
    table = decoder.table
    nodes = table.match(table.source_vocabulary.encode(source))
    spans = np.argwhere(nodes != NO_NODE).copy()
    found = Candidates.of(decoder, nodes[nodes != NO_NODE])
    words = np.empty_like(found.words)
    votes = np.zeros((len(words) + 1, len(source)))  # the spare row is for a source with no rule
    count = _vote(found, spans, new_table(len(words)), words, votes)
    votes, spelled = votes[: count + 1], table.target_vocabulary.decode(words[:count])
    totals = votes.sum(axis=0)
    usual = [spelled[n] if total else "" for n, total in zip(votes.argmax(axis=0).tolist(), totals)]
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, word in enumerate(folded):
        places[word[:PREFIX_LETTERS]].append(place)
    chances = np.zeros((len(folded), len(source)))
    for row, (word, prefix) in enumerate(map(_folded, spelled)):
        for place in places.get(prefix, ()):
            chances[place] += votes[row] if word == folded[place] else _OTHER_FORM * votes[row]
    return np.ascontiguousarray((chances / totals.clip(1)).T), usual


@lru_cache(1 << 16)
def _folded(word: str) -> tuple[str, str]:
    """In lower case and without joiners; and the first letters of that."""
    folded = bare(word).lower()
    return folded, folded[:PREFIX_LETTERS]


@kernel
def _vote(found: Candidates, spans: Longs, rows: Longs, words: Ids, votes: Floats) -> int:
    """List the linked target words, and return how many. `votes` is (words, source).

    `spans` has each node's start and length - 1. Longer rules count for less.
    """
    count, rules = 0, found.rules
    for rule, node in enumerate(found.node_of_rule):
        start, length = spans[node, 0], spans[node, 1] + 1
        for symbol in range(rules.first_symbol[rule], rules.first_symbol[rule + 1]):
            for offset in range(length):
                if rules.links[symbol] >> offset & 1:
                    row = set_default(rows, found.words[symbol], count)
                    words[row] = found.words[symbol]
                    count += row == count
                    votes[row, start + offset] += found.probabilities[rule] / length**2
    return count

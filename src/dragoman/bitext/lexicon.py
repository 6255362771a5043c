"""What the words of two texts say about their being translations.

The measure is Model 1's likelihood of each side given the other, over its likelihood alone (Moore
2002). The probabilities come from the word aligner's links. With a discount of one link, a pair
that was trained on cannot vouch for itself. What a word's links leave unexplained goes to the other
side's word frequencies, so a word with no links says nothing, unless both sides spell it alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.bitext.links import Links
from dragoman.core.compile import kernel
from dragoman.core.keys import pack_keys, unpack_keys
from dragoman.core.ragged import offsets_from, sum_by
from dragoman.core.types import Array, Floats, Ids, Longs, Singles
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import UNKNOWN

_SAME_SPELLING = 0.6  # the probability of that translation, before any link is seen
_UNEXPLAINED = 0.15  # the least share of words that nothing on the other side accounts for
_LEAST_PROBABILITY = 0.002


class Table(NamedTuple):
    """One direction: the translations of each given word."""

    starts: Longs  # (given words + 1,)
    words: Ids  # (entries,)
    probabilities: Singles  # (entries,)
    lifts: Singles  # (entries,) each probability over its word's frequency
    rests: Singles  # (given words,) the probability that the entries leave

    @classmethod
    def of(cls, given: Array, words: Array, counts: Array, seen: Array, other: Corpus) -> "Table":
        """From the counts of pairs of words, and how often each given word was `seen`."""
        totals = np.maximum(np.maximum(seen, 1), sum_by(given, counts, len(seen)))
        probabilities = (1 - _UNEXPLAINED) * counts / totals[given]
        kept = np.flatnonzero(probabilities > _LEAST_PROBABILITY)
        kept = kept[np.argsort(given[kept], kind="stable")]
        given, words, probabilities = given[kept], words[kept], probabilities[kept]
        frequencies = other.word_counts() / max(len(other.tokens), 1)
        return cls(
            offsets_from(np.bincount(given, minlength=len(seen))),
            words.astype(np.int32),
            probabilities.astype(np.float32),
            (probabilities / frequencies[words]).astype(np.float32),
            (1 - sum_by(given, probabilities, len(seen))).astype(np.float32),
        )


class Spans(NamedTuple):
    """Runs of whole sentences."""

    firsts: Longs
    ends: Longs


class _Texts(NamedTuple):
    tokens: Ids
    starts: Longs  # (texts,) into `tokens`
    ends: Longs


class Lexicon(NamedTuple):
    sides: tuple[Corpus, Corpus]
    tables: tuple[Table, Table]  # by the side that is given

    @classmethod
    def learn(cls, source: Corpus, target: Corpus, pairs: Longs, threads: int | None) -> "Lexicon":
        """From the sentences that the rows of `pairs` number. With none, it knows only spelling."""
        sides = source, target
        links = Links.find(sides, pairs, threads)
        keys, repeats = np.unique(links.keys(sides), return_counts=True)
        twins = target.vocabulary.encode(source.vocabulary.words)
        alike = np.flatnonzero(twins != UNKNOWN)
        words = unpack_keys(np.append(keys, pack_keys(alike, twins[alike])))
        counts = np.append(repeats - 1, np.full(len(alike), _SAME_SPELLING))
        seen = [side.select(column).word_counts() for side, column in zip(sides, links.pairs.T)]
        return cls.of(sides, words, counts, seen)

    @classmethod
    def of(
        cls,
        sides: tuple[Corpus, Corpus],
        words: Sequence[Array],
        counts: Array,
        seen: Sequence[Array],
    ) -> "Lexicon":
        """From the counts of pairs of words, and of each side's words alone."""
        forward = Table.of(words[0], words[1], counts, seen[0], sides[1])
        return cls(sides, (forward, Table.of(words[1], words[0], counts, seen[1], sides[0])))

    def odds(self, source: Spans, target: Spans) -> Floats:
        """The log likelihood ratio of translation to chance, for each pair of spans."""
        texts = [
            _Texts(side.tokens, side.offsets[spans.firsts], side.offsets[spans.ends])
            for side, spans in zip(self.sides, (source, target))
        ]
        total = np.zeros(len(source.firsts))
        for given, table in enumerate(self.tables):
            order = np.argsort(texts[given].starts << 32 | texts[given].ends, kind="stable")
            lifts = np.zeros(len(self.sides[1 - given].vocabulary), np.float32)
            _add_odds(table, texts[given], texts[1 - given], order, lifts, total)
        return total / 2

    def pair_odds(self, pairs: Array) -> Floats:
        """The same for rows of a source and a target sentence."""
        return self.odds(*(Spans(column, column + 1) for column in pairs.T))


@kernel
def _add_odds(
    table: Table, given: _Texts, other: _Texts, order: Longs, lifts: Singles, total: Floats
) -> None:
    """`order` brings equal given texts together, so that each is spread over `lifts` once."""
    words, rest, start, end = given.tokens[:0], 0.0, 0, 0
    for pair in order:
        if given.starts[pair] != start or given.ends[pair] != end:
            for word in words:
                for entry in range(table.starts[word], table.starts[word + 1]):
                    lifts[table.words[entry]] = 0
            start, end = given.starts[pair], given.ends[pair]
            words, rest = given.tokens[start:end], 0.0
            for word in words:
                rest += table.rests[word]
                for entry in range(table.starts[word], table.starts[word + 1]):
                    lifts[table.words[entry]] += table.lifts[entry]
        product = 1.0
        for word in other.tokens[other.starts[pair] : other.ends[pair] if len(words) else 0]:
            product *= (rest + lifts[word]) / len(words)
            if not 1e-200 < product < 1e200:
                total[pair], product = total[pair] + np.log(product), 1.0
        total[pair] += np.log(product)

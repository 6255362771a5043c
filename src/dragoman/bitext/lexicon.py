"""What the words of two texts say about their being translations.

The measure is Model 1's likelihood of each side given the other, over its likelihood alone (Moore
2002). The probabilities come from the word aligner's links. With a discount of one link, a pair
that was trained on cannot vouch for itself. What a word's links leave unexplained goes to the other
side's word frequencies, so a word with no links says nothing, unless both sides spell it alike.
"""

from typing import NamedTuple

import numpy as np

from dragoman.align.aligner import Aligner
from dragoman.align.alignments import Alignments
from dragoman.align.bitext import alignable
from dragoman.align.settings import DEFAULT_TRAINING
from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from, row_of_each_value
from dragoman.core.types import Array, Floats, Ids, Longs, Singles
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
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
    aligner: Aligner | None  # None if there was no pair to learn from

    @classmethod
    def learn(
        cls, source: Corpus, target: Corpus, pairs: Array, threads: int | None, discount: float = 1
    ) -> "Lexicon":
        """From the sentences that the rows of `pairs` number. With none, it knows only spelling."""
        texts = _trainable(source.select(pairs[:, 0]), target.select(pairs[:, 1]))
        aligner, links = None, Alignments.from_lists([])
        if len(texts[0]):
            aligner, links = Aligner.train_and_align(*texts, threads=threads)
        first, second = (side.tokens[linked_tokens(links, side, n)] for n, side in enumerate(texts))
        keys, repeats = np.unique(first.astype(np.int64) << 32 | second, return_counts=True)
        linked, counts = (keys >> 32, keys & 0xFFFFFFFF), repeats - discount
        forward = _table(linked, counts, texts[0].word_counts(), source, target)
        reverse = _table(linked[::-1], counts, texts[1].word_counts(), target, source)
        return cls((source, target), (forward, reverse), aligner)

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


def _trainable(source: Corpus, target: Corpus) -> tuple[Corpus, Corpus]:
    """Each pair that the aligner takes, once."""
    firsts = np.sort(np.unique(sentence_keys(source, target), return_index=True)[1])
    kept = firsts[alignable(source, target, DEFAULT_TRAINING)[firsts]]
    return source.select(kept), target.select(kept)


def linked_tokens(alignments: Alignments, text: Corpus, side: int) -> Longs:
    """Where in `text.tokens` each link ends."""
    return text.offsets[row_of_each_value(alignments.offsets)] + alignments.links[:, side]


def _table(
    linked: tuple[Array, ...], counts: Array, seen: Longs, given: Corpus, other: Corpus
) -> Table:
    twins = other.vocabulary.encode(given.vocabulary.words)
    alike = np.flatnonzero(twins != UNKNOWN)
    rows, words = np.concatenate([linked[0], alike]), np.concatenate([linked[1], twins[alike]])
    counts = np.concatenate([counts, np.full(len(alike), _SAME_SPELLING)])
    totals = np.maximum(np.maximum(seen, 1), np.bincount(rows, counts, len(seen)))
    probabilities = (1 - _UNEXPLAINED) * counts / totals[rows]
    kept = np.flatnonzero(probabilities > _LEAST_PROBABILITY)
    kept = kept[np.argsort(rows[kept], kind="stable")]
    rows, words, probabilities = rows[kept], words[kept], probabilities[kept]
    frequencies = other.word_counts() / max(len(other.tokens), 1)
    return Table(
        offsets_from(np.bincount(rows, minlength=len(seen))),
        words.astype(np.int32),
        probabilities.astype(np.float32),
        (probabilities / frequencies[words]).astype(np.float32),
        (1 - np.bincount(rows, probabilities, len(seen))).astype(np.float32),
    )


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

"""Finding translated sentences in texts that are not translations of each other.

Each sentence, translated word by word, is a query on the other side. The candidates are scored,
and a pair is kept if it stands clear of its rivals on both sides. The pairs that are found teach
the lexicon more, and the search begins again (Munteanu and Marcu 2005; Fung and Cheung 2004).
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.bitext.evidence import Judge, mutual_best, weigh
from dragoman.bitext.lengths import length_odds, length_ratio
from dragoman.bitext.lexicon import Lexicon, Table
from dragoman.bitext.settings import MIN_CONFIDENCE
from dragoman.bitext.sides import Side
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.ragged import row_of_each_value, take_rows
from dragoman.core.strings import listed
from dragoman.core.types import Floats, Longs
from dragoman.formats.parallel_text import ParallelText
from dragoman.search.postings import Postings
from dragoman.search.scoring import TERM, Clauses, Collection
from dragoman.search.settings import Model, Ranker
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys

MAX_SENTENCES = 500_000  # on a side
_CANDIDATES = 16
_LIKELY = 0.05  # the least probability of a translation that goes into a query
_COMMON = 2000  # a word in more sentences than this is left out of queries
_ROUNDS = 8
_FOLDS = 4
_DISCOUNT = 0.5
_TRAINING_CONFIDENCE = 0.2
_LEAST_GROWTH = 0.03  # of the pairs to learn from, for another round to be worth its time
_ALMOST_NOTHING = 0.02  # of the smaller side

log = logging.getLogger(__name__)


class MinedPair(NamedTuple):
    source: str
    target: str
    source_line: int  # counted from zero
    target_line: int
    confidence: float


def mine_pairs(
    source: Iterable[str],
    target: Iterable[str],
    known: Iterable[Sequence[str]] = (),
    *,
    min_confidence: float = MIN_CONFIDENCE,
    threads: int | None = None,
) -> list[MinedPair]:
    """The pairs of sentences that translate each other, in the order of the source.

    Args:
        known: Pairs to learn a lexicon from. Without any, the search starts from the names,
            numbers and words that the two languages spell alike.
        min_confidence: Higher gives fewer, surer pairs.
    """
    texts, seed = (listed(source), listed(target)), ParallelText.from_pairs(known)
    if not 0 <= min_confidence <= 1:
        raise DragomanError(f"the confidence cannot be {min_confidence}; give a number from 0 to 1")
    if max(map(len, texts)) > MAX_SENTENCES:
        raise DragomanError(
            f"a side has over {MAX_SENTENCES:,} sentences; split it by date or topic"
        )
    found = []
    with stage("Mining", _ROUNDS) as advance:
        miner = Miner(texts, seed, threads)
        for pairs, features in miner.rounds():
            found = [
                MinedPair(texts[0][i].strip(), texts[1][j].strip(), i, j, confidence)
                for (i, j), confidence in zip(
                    *(each.tolist() for each in mutual_best(pairs, features))
                )
                if confidence >= min_confidence
            ]
            advance(1)
    if len(found) < 1 + _ALMOST_NOTHING * min(map(len, miner.lines)):
        log.warning(
            "Almost nothing here is parallel: %d pairs, from %d and %d sentences. "
            "So few may be chance likenesses; read them before you use them.%s",
            len(found),
            *map(len, miner.lines),
            "" if seed.sources else " Known pairs, given with --known, would help to find more.",
        )
    return found


class Miner:
    """Each side is the sentences to mine, and then those of the seed."""

    def __init__(self, texts: Sequence[list[str]], seed: ParallelText, threads: int | None) -> None:
        self.threads = threads
        self.sides = [
            Side.of(text + known, threads)
            for text, known in zip(texts, (seed.sources, seed.targets))
        ]
        self.seed: Longs = np.arange(len(seed.sources))[:, None] + np.array(list(map(len, texts)))
        self.lines = [_distinct(side.stems, len(text)) for side, text in zip(self.sides, texts)]
        self.pools = [side.stems.select(lines) for side, lines in zip(self.sides, self.lines)]
        self.collections = [
            Collection(
                Postings.of(pool),
                np.zeros(len(pool.vocabulary), np.bool_),
                pool.lengths.astype(np.int32),
            )
            for pool in self.pools
        ]

    def rounds(self) -> Iterator[tuple[Longs, Floats]]:
        """Each round's candidates. It learns from what the round before found."""
        learned = self.seed[:0]
        for _ in range(_ROUNDS if all(map(len, self.lines)) else 0):
            candidates = self._candidates(learned)
            yield candidates
            pairs, confidences = mutual_best(*candidates)
            before, learned = learned, pairs[confidences > _TRAINING_CONFIDENCE]
            if len(learned) - len(before) <= _LEAST_GROWTH * (len(self.seed) + len(before)):
                return

    def _candidates(self, learned: Longs) -> tuple[Longs, Floats]:
        """Likely pairs of lines, and what speaks for and against each."""
        source, target = self.sides
        known = np.concatenate([self.seed, learned])
        lexicon = self._lexicon(known)
        forward, reverse = (self._retrieve(lexicon.tables[given], given) for given in (0, 1))
        keys = np.union1d(forward[0] << 32 | forward[1], reverse[1] << 32 | reverse[0])
        pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], 1)
        judges = [Judge(lexicon, np.ones(len(pairs), np.bool_))]
        if len(learned):  # a pair is judged by a lexicon that has not learned from it
            others = (learned[learned[:, 0] % _FOLDS != fold] for fold in range(_FOLDS))
            judges = [
                Judge(
                    self._lexicon(np.concatenate([self.seed, rest])), pairs[:, 0] % _FOLDS == fold
                )
                for fold, rest in enumerate(others)
            ]
        examples = known.T if len(known) else self.lines
        ratio = length_ratio(source.lengths[examples[0]], target.lengths[examples[1]])
        by_length = length_odds(source.lengths[pairs[:, 0]], target.lengths[pairs[:, 1]], ratio)
        return weigh(pairs, by_length, judges, self.threads)

    def _lexicon(self, pairs: Longs) -> Lexicon:
        source, target = self.sides
        return Lexicon.learn(source.stems, target.stems, pairs, self.threads, _DISCOUNT)

    def _retrieve(self, table: Table, given: int) -> tuple[Longs, Longs]:
        """Lines of the given side, and their candidates on the other."""
        pool, collection = self.pools[given], self.collections[1 - given]
        spread = np.diff(collection.postings.starts)[table.words]
        useful = np.flatnonzero(
            (table.probabilities > _LIKELY) & (spread > 0) & (spread <= _COMMON)
        )
        entries, offsets = take_rows(useful, useful.searchsorted(table.starts), pool.tokens)
        queries, terms = row_of_each_value(offsets[pool.offsets]), table.words[entries]
        clauses = Clauses.of(TERM, queries, terms, terms, table.probabilities[entries])
        found = collection.rank(
            clauses, len(pool), Ranker(Model.BM25), _CANDIDATES, {}, self.threads
        )
        candidates = [each.documents for each in found]
        lines = np.repeat(self.lines[given], list(map(len, candidates)))
        return lines, self.lines[1 - given][np.concatenate(candidates)]


def _distinct(stems: Corpus, count: int) -> Longs:
    """Of the first `count` sentences, those with words that repeat no earlier one."""
    firsts = np.sort(np.unique(sentence_keys(stems)[:count], return_index=True)[1])
    return firsts[stems.lengths[firsts] > 0]

"""Finding translated sentences in texts that are not translations of each other.

The lexicon starts from cognates and any known pairs. Each sentence, translated word by word, is a
query on the other side. The candidates are scored, and a pair is kept if it stands clear of its
rivals on both sides. The pairs that are found teach the lexicon more, and the search begins again
(Munteanu and Marcu 2005; Fung and Cheung 2004).
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.bitext import evidence
from dragoman.bitext.cognates import find_cognates
from dragoman.bitext.lengths import length_odds, length_ratio
from dragoman.bitext.link_counts import Tally
from dragoman.bitext.links import NO_PAIRS, Links
from dragoman.bitext.pool import Pool
from dragoman.bitext.settings import MIN_CONFIDENCE
from dragoman.core.errors import DragomanError
from dragoman.core.keys import pack_keys, unpack_keys
from dragoman.core.progress import stage
from dragoman.core.strings import listed
from dragoman.core.types import Floats, Longs
from dragoman.formats.parallel_text import ParallelText

MAX_SENTENCES = 500_000  # on a side
_ROUNDS = 8
_TRAINING_CONFIDENCE = 0.1
_LEAST_LENGTH_ODDS = -15
_SEED_COMPANY = 3000  # seed pairs that help the aligner with the mined ones
_LEAST_GROWTH = 0.02  # of the pairs to learn from, for another round to be worth its time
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
    pairs, confidences = NO_PAIRS, np.empty(0)
    with stage("Mining", _ROUNDS) as advance:
        miner = Miner(texts, seed, threads)
        for each in miner.rounds():
            pairs, confidences = each.best, each.confidences
            advance(1)
    found = [
        MinedPair(texts[0][i].strip(), texts[1][j].strip(), i, j, confidence)
        for (i, j), confidence in zip(pairs.tolist(), confidences.tolist())
        if confidence >= min_confidence
    ]
    sizes = [len(pool.lines) for pool in miner.pools]
    if len(found) < 1 + _ALMOST_NOTHING * min(sizes):
        log.warning(
            "Almost nothing here is parallel: %d pairs, from %d and %d sentences. "
            "So few may be chance likenesses; read them before you use them.%s",
            len(found),
            *sizes,
            "" if seed.sources else " Known pairs, given with --known, would help to find more.",
        )
    return found


class Round(NamedTuple):
    candidates: Longs  # (candidates, 2) lines
    features: Floats  # (candidates, weights)
    best: Longs  # (pairs, 2) the candidates that both their sentences prefer
    confidences: Floats  # (pairs,)


class Miner:
    def __init__(self, texts: Sequence[list[str]], seed: ParallelText, threads: int | None) -> None:
        self.pools = Pool(texts[0], seed.sources, threads), Pool(texts[1], seed.targets, threads)
        source, target = self.pools
        self._threads = threads
        self._words, self._stems = (source.words, target.words), (source.stems, target.stems)
        self._sizes = source.size, target.size
        seed_pairs = np.arange(len(seed.sources))[:, None] + self._sizes
        self._seed = Links.find(self._words, seed_pairs, threads)
        self._cognates = find_cognates(
            source.words.select(source.lines), target.words.select(target.lines), threads
        )
        self._stem_cognates = self._cognates.merged(
            (source.stem_of, target.stem_of), [side.word_counts() for side in self._words]
        )

    def rounds(self) -> Iterator[Round]:
        """Each learns from the pairs of the one before, as far as it trusts them."""
        seed, links, learned = self._seed.pairs, self._seed, 0.0
        company = seed[:: len(seed) // _SEED_COMPANY + 1]
        for _ in range(_ROUNDS):
            if not (found := self._search(links)):
                return
            yield found
            likely = found.confidences > _TRAINING_CONFIDENCE
            pairs, trust = found.best[likely], found.confidences[likely]
            before, learned = learned, trust.sum()
            if learned - before <= _LEAST_GROWTH * (len(seed) + before):
                return
            links = Links.find(self._words, pairs, self._threads, trust, company).join(self._seed)

    def _search(self, links: Links) -> Round | None:
        stems = Tally(self._stems, links, self._stem_cognates)
        lexicon, (source, target) = stems.lexicon(), self.pools
        forward = source.candidates(lexicon.tables[0], target, self._threads)
        reverse = target.candidates(lexicon.tables[1], source, self._threads)
        keys = np.union1d(pack_keys(*forward.T), pack_keys(*reverse.T[::-1]))
        if not len(keys):
            return None
        pairs = np.stack(unpack_keys(keys), 1).astype(np.int64)
        by_length = self._length_odds(pairs, links.pairs)
        kept, neighbours = evidence.shortlist(pairs, by_length + lexicon.pair_odds(pairs))
        pairs, words = pairs[kept], Tally(self._words, links, self._cognates)
        counts = stems.leaving_one_out(self._sizes), words.leaving_one_out(self._sizes)
        features = np.column_stack(
            [
                evidence.word_features(self.pools, *counts, pairs, self._threads),
                by_length[kept].clip(_LEAST_LENGTH_ODDS),
                neighbours[kept],
            ]
        )
        return Round(pairs, features, *evidence.mutual_best(pairs, evidence.own_odds(features)))

    def _length_odds(self, pairs: Longs, known: Longs) -> Floats:
        source, target = (pool.characters for pool in self.pools)
        examples = known.T if len(known) else [pool.lines for pool in self.pools]
        ratio = length_ratio(source[examples[0]], target[examples[1]])
        return length_odds(source[pairs[:, 0]], target[pairs[:, 1]], ratio)

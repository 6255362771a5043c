"""Combining the outputs of several systems."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeAlias, TypeVar

import numpy as np

from dragoman.consensus.poll import Poll
from dragoman.consensus.selection import (
    Lists,
    UtilityChoice,
    best_texts,
    probabilities_of,
    tokens_of,
)
from dragoman.consensus.voting import Voting
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from
from dragoman.core.strings import not_a_string
from dragoman.core.threads import parallel_map
from dragoman.core.types import Longs
from dragoman.text.reading import corpus_from_lines

Item = TypeVar("Item")
# For each sentence: a string, or a list of strings, or a list of (string, log probability).
Output: TypeAlias = Iterable[str | Sequence[str] | Sequence[tuple[str, float]]]

MAX_TUNED_SYSTEMS = 200
FEWEST_REFERENCES = 50
_MOST_LEARNING_CELLS = 30_000_000  # claims times their features

log = logging.getLogger(__name__)


def combine(
    systems: Iterable[Output],
    references: Iterable[str | None] | None = None,
    *,
    voting: Voting | None = None,
    splice: bool = True,
    utility: UtilityChoice = "bleu",
    pairwise: bool | None = None,
    scale: float = 1.0,
    threads: int | None = None,
) -> list[str]:
    """The consensus of several systems, for each sentence.

    Args:
        systems: Each one's translations, in the same order. For a sentence, a system gives a
            string, a list of strings, or a list of (string, log probability).
        references: For the first sentences, a reference, or None or "" for none. From these it
            learns how far to trust each system. Otherwise all count the same.
        voting: What `learn_voting` learned earlier, for the same systems in the same order.
        splice: With `references` or `voting`, let a translation join parts of several.
        utility, pairwise, scale: As for `choose`. The first two apply only to equal votes.

    >>> combine([["A dog sat.", "Yes."], ["The cat sat.", "No."], ["The cat sat down.", "No."]])
    ['The cat sat.', 'No.']
    """
    ballots = _Ballots(systems, scale)
    if references is None and voting is None:
        shared = ballots.lists._replace(probabilities=ballots.lists.probabilities / ballots.count)
        return best_texts(shared, utility, pairwise, threads)
    if utility != "bleu" or pairwise or (references is not None and voting is not None):
        raise DragomanError(
            "give either references, or saved weights, or a utility and pairwise scoring"
        )
    weights = voting or _learn(ballots, references or (), splice, threads)
    if weights.system_count != ballots.count:
        raise DragomanError(
            f"the weights are for {weights.system_count} systems, but there are {ballots.count}; "
            "give the same systems in the same order"
        )
    spans = ballots.lists.shards()
    texts = parallel_map(lambda span: weights.decide(ballots.poll(span), splice), spans, threads)
    return list(chain.from_iterable(texts))


def learn_voting(
    systems: Iterable[Output],
    references: Iterable[str | None],
    *,
    splice: bool = True,
    scale: float = 1.0,
    threads: int | None = None,
) -> Voting:
    """The weights that `combine` would learn from these references, to inspect, save or reuse."""
    return _learn(_Ballots(systems, scale), references, splice, threads)


class _Ballots:
    """All candidates by sentence. Each system's sum to a probability of one, where it has any."""

    def __init__(self, systems: Iterable[Output], scale: float) -> None:
        outputs = [list(map(_scored, _not_text(output))) for output in _not_text(systems)]
        if not outputs:
            raise DragomanError("there are no systems to combine; give at least one")
        if len(counts := sorted(set(map(len, outputs)))) > 1:
            raise DragomanError(
                f"one system has {counts[0]} translations and another {counts[-1]}; "
                "give a list for each system, with one item for each sentence"
            )
        self.count, self.scale = len(outputs), scale
        self.sentences = list(zip(*outputs))
        sizes = np.array([list(map(len, each)) for each in self.sentences], np.int64)
        sizes = sizes.reshape(-1, self.count)
        if len(missing := np.flatnonzero(~sizes.any(axis=1))):
            raise DragomanError(f"sentence {missing[0] + 1} has no candidates; give at least one")
        scored = [pair for sentence in self.sentences for listed in sentence for pair in listed]
        scores, first = [score for _, score in scored], offsets_from(sizes[sizes > 0])
        texts, probabilities = [text for text, _ in scored], probabilities_of(scores, first, scale)
        self.lists = Lists(texts, offsets_from(sizes.sum(axis=1)), probabilities)
        self._systems: Longs = np.tile(np.arange(self.count), len(sizes)).repeat(sizes.ravel())

    def poll(self, span: tuple[int, int]) -> Poll:
        systems = self._systems[self.lists.first[span[0]] : self.lists.first[span[1]]]
        return Poll(self.lists.part(*span), systems, self.count)


def _not_text(items: Iterable[Item]) -> Iterable[Item]:
    return not_a_string(items, "a list with an item for each sentence")


def _scored(item: str | Sequence[str] | Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
    if isinstance(item, str):
        return [(item, 0.0)]
    scored = [(each, 0.0) if isinstance(each, str) else each for each in item]
    if not all(isinstance(text, str) for text, _ in scored):
        raise TypeError("expected each candidate as a string, or as a string and its score")
    return scored


def _learn(
    ballots: _Ballots, references: Iterable[str | None], splice: bool, threads: int | None
) -> Voting:
    given = {n: text for n, text in enumerate(_not_text(references)) if text and text.strip()}
    if max(given, default=-1) >= len(ballots.sentences):
        raise DragomanError(
            f"there are references for {max(given) + 1} sentences, "
            f"but translations of {len(ballots.sentences)}; keep them line for line"
        )
    if not given:
        raise DragomanError("there are no references; give one for some of the sentences")
    if ballots.count > MAX_TUNED_SYSTEMS:
        raise DragomanError(
            f"cannot learn weights for more than {MAX_TUNED_SYSTEMS} systems; "
            "give the samples of one model as one system"
        )
    if len(given) < FEWEST_REFERENCES:
        log.warning("With only %d references, equal votes may well do better", len(given))
    known = _Ballots(zip(*(ballots.sentences[n] for n in given)), ballots.scale)
    with stage(f"Learning from {len(given):,} references"):
        polls = list(_within_memory(parallel_map(known.poll, known.lists.shards(), threads)))
        texts = iter(given.values())
        lines = (islice(texts, len(poll.lists.first) - 1) for poll in polls)
        tokens = [tokens_of(corpus_from_lines(each, 1)) for each in lines]
        return Voting.learn(polls, tokens, splice)


def _within_memory(polls: Iterable[Poll]) -> Iterator[Poll]:
    cells = sentences = 0
    for poll in polls:
        if cells > _MOST_LEARNING_CELLS:
            log.info("The first %d references are enough; leaving out the rest", sentences)
            return
        yield poll
        cells, sentences = cells + poll.features.size, sentences + len(poll.lists.first) - 1

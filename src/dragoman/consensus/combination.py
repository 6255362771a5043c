"""Combining the outputs of several systems."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from dragoman.consensus.ballots import Answer, Ballots
from dragoman.consensus.marks import learn_marks
from dragoman.consensus.poll import Poll
from dragoman.consensus.selection import UtilityChoice, best_texts, tokens_of
from dragoman.consensus.voting import Voting
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.strings import not_a_string
from dragoman.core.threads import parallel_map
from dragoman.text.reading import corpus_from_lines

MAX_TUNED_SYSTEMS = 200
FEWEST_REFERENCES = 50
_MOST_LEARNING_CELLS = 30_000_000  # claims times their features

log = logging.getLogger(__name__)


def combine(
    systems: Iterable[Iterable[Answer]],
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
            learns how far to trust each system, and which quotation marks and dashes to write.
            Otherwise all count the same.
        voting: What `learn_voting` learned earlier, for the same systems in the same order.
        splice: With `references` or `voting`, let a translation join parts of several.
        utility, pairwise, scale: As for `choose`. The first two apply only to equal votes.

    >>> combine([["A dog sat.", "Yes."], ["The cat sat.", "No."], ["The cat sat down.", "No."]])
    ['The cat sat.', 'No.']
    """
    ballots = Ballots(systems, scale)
    if references is None and voting is None:
        shares = ballots.lists.probabilities / ballots.system_count
        return best_texts(ballots.lists._replace(probabilities=shares), utility, pairwise, threads)
    if utility != "bleu" or pairwise or (references is not None and voting is not None):
        raise DragomanError(
            "give either references, or saved weights, or a utility and pairwise scoring"
        )
    learnt = voting or _learn(ballots, () if references is None else references, splice, threads)
    if learnt.system_count != ballots.system_count:
        raise DragomanError(
            f"the weights are for {learnt.system_count} systems, but there are "
            f"{ballots.system_count}; give the same systems in the same order"
        )

    def decided(span: tuple[int, int]) -> list[str]:
        return learnt.decide(ballots.poll(learnt.marks, span), splice)

    return list(chain.from_iterable(parallel_map(decided, ballots.lists.shards(), threads)))


def learn_voting(
    systems: Iterable[Iterable[Answer]],
    references: Iterable[str | None],
    *,
    splice: bool = True,
    scale: float = 1.0,
    threads: int | None = None,
) -> Voting:
    """The weights that `combine` would learn from these references, to inspect, save or reuse."""
    return _learn(Ballots(systems, scale), references, splice, threads)


def _learn(
    ballots: Ballots, references: Iterable[str | None], splice: bool, threads: int | None
) -> Voting:
    not_a_string(references, "a list of references")
    given = {n: text for n, text in enumerate(references) if text and text.strip()}
    if max(given, default=-1) >= len(ballots):
        raise DragomanError(
            f"there are references for {max(given) + 1} sentences, "
            f"but translations of {len(ballots)}; keep them line for line"
        )
    if not given:
        raise DragomanError("there are no references; give one for some of the sentences")
    if ballots.system_count > MAX_TUNED_SYSTEMS:
        raise DragomanError(
            f"cannot learn weights for more than {MAX_TUNED_SYSTEMS} systems; "
            "give the samples of one model as one system"
        )
    if len(given) < FEWEST_REFERENCES:
        log.warning("With only %d references, equal votes may well do better", len(given))
    known = ballots.select(given)
    with stage(f"Learning from {len(given):,} references"):
        marks = learn_marks((ballots.texts(n), reference) for n, reference in given.items())
        polled = parallel_map(partial(known.poll, marks), known.lists.shards(), threads)
        polls, texts = list(_within_memory(polled)), iter(given.values())
        tokens = [tokens_of(corpus_from_lines(islice(texts, len(poll)), 1)) for poll in polls]
        return replace(Voting.learn(polls, tokens, splice), marks=marks)


def _within_memory(polls: Iterable[Poll]) -> Iterator[Poll]:
    cells = sentences = 0
    for poll in polls:
        if cells > _MOST_LEARNING_CELLS:
            log.info("The first %d references are enough; leaving out the rest", sentences)
            return
        yield poll
        cells, sentences = cells + poll.features.size, sentences + len(poll)

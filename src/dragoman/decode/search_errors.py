"""Counting the beam search's errors against exact search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dragoman.core.threads import parallel_map
from dragoman.decode.astar import BudgetError
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source

_ROUNDING = 1e-4


@dataclass(frozen=True)
class SearchErrors:
    solved: int  # sentences for which exact search finished
    too_long: int
    over_budget: int
    errors: dict[int, int]  # for each beam, the solved sentences where it scored lower
    mean_loss: dict[int, float]  # in model score, over all solved sentences

    def __str__(self) -> str:
        head = (
            f"Solved exactly: {self.solved:,} sentences "
            f"({self.too_long:,} too long, {self.over_budget:,} over budget)"
        )
        rows = (
            f"{beam:>6} {errors:>7} {errors / max(self.solved, 1):>7.1%} "
            f"{self.mean_loss[beam]:>10.4f}"
            for beam, errors in self.errors.items()
        )
        return "\n".join([head, f"{'beam':>6} {'errors':>7} {'share':>7} {'mean loss':>10}", *rows])


def count_search_errors(
    decoder: Decoder,
    sources: Sequence[Source],
    beams: Sequence[int],
    longest: int,
    threads: int | None,
) -> SearchErrors:
    exact = decoder.with_search(exact=True)
    narrower = {beam: decoder.with_search(beam=beam, exact=False) for beam in beams}

    def optimum(source: Source) -> float | None:
        try:
            return next(exact.best([source], threads=1)).score
        except BudgetError:
            return None

    short = [source for source in sources if len(source.words) <= longest]
    optima = list(parallel_map(optimum, short, threads))
    solved = [source for source, score in zip(short, optima) if score is not None]
    best = np.array([score for score in optima if score is not None])
    errors, mean_loss = {}, {}
    for beam, searcher in narrower.items():
        losses = best - [found.score for found in searcher.best(solved, threads)]
        losses = losses[losses > _ROUNDING]
        errors[beam], mean_loss[beam] = len(losses), float(losses.sum()) / max(len(solved), 1)
    too_long, over_budget = len(sources) - len(short), len(short) - len(solved)
    return SearchErrors(len(solved), too_long, over_budget, errors, mean_loss)

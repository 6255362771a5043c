"""Greedy, beam and A* search, and the weight of the language model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dragoman.core.threads import parallel_map
from dragoman.course.decoding import SEARCH, WEIGHTS
from dragoman.course.layout import Block, Heading, Plot, Table
from dragoman.course.report.material import ORDERS, Material, TestSet, figures, side_by_side
from dragoman.decode.astar import BudgetError
from dragoman.decode.options import Source
from dragoman.decode.results import Best

_BEAMS = {"Greedy": 1, "Beam of 10": 10, "Beam of 100": 100, "Beam of 1,000": 1000}
_LM_WEIGHTS = sorted({0, 0.25, 0.5, WEIGHTS["lm"], 1.25, 1.5, 2, 3})
_LONGEST, _MOST_SEARCHED = 10, 200  # the cost of A* grows exponentially with length
_ROUNDING = 1e-4


def search_section(material: Material) -> Iterator[Block]:
    yield Heading("Greedy, beam and A*")
    yield from _searches(material)
    yield Heading("Weighting the two models")
    yield from _weights(material)


def _searches(material: Material) -> Iterator[Block]:
    exact = material.decoder(search=replace(SEARCH, exact=True))

    def optimum(french: Source) -> Best | None:
        try:
            return next(exact.best([french], threads=1))
        except BudgetError:
            return None

    pairs = zip(material.held_out.french, material.held_out.references)
    short = [pair for pair in pairs if len(pair[0]) <= _LONGEST][:_MOST_SEARCHED]
    optima = parallel_map(optimum, [Source(french) for french, _ in short], material.threads)
    solved = [(*pair, best) for pair, best in zip(short, optima) if best is not None]
    yield (
        f"A* is tried on {len(short)} held-out sentences of up to {_LONGEST} tokens, with the "
        f"largest Model 1, and finds the highest model score for {len(solved)} within its budget. "
        "On those, any lower score is a search error."
    )
    if not solved:
        return
    french, references, best = zip(*solved)
    test, sources = TestSet(french, references), list(map(Source, french))
    found = {
        name: list(
            material.decoder(search=replace(SEARCH, beam=beam)).best(sources, material.threads)
        )
        for name, beam in _BEAMS.items()
    } | {"A*": list(best)}
    rows, errors, bleu = [], {}, {}
    for name, results in found.items():
        scores = np.array([result.score for result in results])
        errors[name] = np.count_nonzero([top.score for top in best] - scores > _ROUNDING)
        bleu[name] = test.scores([result.words for result in results]).mean(axis=0)
        rows.append([name, str(errors[name]), *figures([scores.mean(), *bleu[name]])])
    yield Table(["Search", "Search errors", "Mean model score", *ORDERS], rows)
    yield (
        f"The first of these to make no error is: {min(errors, key=errors.__getitem__)}. From "
        f"greedy search to A*, BLEU at n = 2 changes by {bleu['A*'][1] - bleu['Greedy'][1]:+.3f}."
    )


def _weights(material: Material) -> Iterator[Block]:
    decoders = [material.decoder(weights={"lm": weight}) for weight in _LM_WEIGHTS]
    task, held = (
        np.array([material.mean_scores(decoder, test) for decoder in decoders])
        for test in (material.task, material.held_out)
    )
    yield (
        "A translation scores log t(f|e), plus the weight times log P(e), less "
        f"{WEIGHTS['distortion']:g} for each position that it jumps in the French."
    )
    yield side_by_side("Weight", zip((f"{weight:g}" for weight in _LM_WEIGHTS), task, held))
    series = dict(zip(ORDERS, held.T.tolist()))
    yield Plot("weight of the language model", "Mean BLEU, held out", _LM_WEIGHTS, series)
    yield (
        f"At n = 2 on held-out text, the best weight is {_LM_WEIGHTS[held[:, 1].argmax()]:g}, "
        f"which scores {held[:, 1].max():.3f}. With no language model it is {held[0, 1]:.3f}."
    )

"""Tuning weights that only rank fixed lists of candidates, so that dev text is searched once."""

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.weights import Weights
from dragoman.formats.parallel_text import ParallelText
from dragoman.text.reading import corpus_from_lines
from dragoman.translator.neural.decoder import MEAN, NeuralDecoder
from dragoman.translator.neural.rescorer import MODEL, Rescorer
from dragoman.translator.sentences import Preparer
from dragoman.translator.texts import Texts
from dragoman.translator.tuning import Objective
from dragoman.tune.tuner import tune


def tuned_ranking(
    engine: NeuralDecoder | Rescorer,
    dev: ParallelText,
    texts: Texts,
    preparer: Preparer,
    objective: Objective,
    threads: int | None,
) -> Weights:
    pairs = [pair for pair in zip(dev.sources, dev.targets) if all(map(str.strip, pair))]
    if not pairs:
        raise DragomanError("the dev text has no pair with words on both sides; check its files")
    sources = [preparer.prepare(source).source for source, _ in pairs]
    references = texts.target_corpus(corpus_from_lines((target for _, target in pairs), threads))
    forests = []
    with stage("Translating the dev text", len(sources)) as advance:
        for space in engine.lattices(sources, threads):
            forests.append(space.forest)
            advance(1)
    return tune(
        lambda _: forests,
        [[words] for words in references],
        engine.weights,
        method=objective.method,
        metric=objective.metric,
        rounds=objective.rounds,
        fixed=[MODEL if isinstance(engine, Rescorer) else MEAN],  # sets the scale
        threads=threads,
    ).weights

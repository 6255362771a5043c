"""The translation models side by side."""

from collections.abc import Iterator

from dragoman.core.workers import Workers
from dragoman.course.layout import Block, Plot
from dragoman.course.preprocessing import ENGLISH
from dragoman.course.report.material import ORDERS, Material, side_by_side
from dragoman.course.report.neural import NEURAL, neural_scores, significance
from dragoman.course.word_tables import textbook, train_table
from dragoman.decode.decoder import Decoder
from dragoman.translator.material import prepare
from dragoman.translator.models import estimate
from dragoman.translator.recipe import Recipe
from dragoman.translator.stages import Stages


def model_section(material: Material) -> Iterator[Block]:
    tests = material.task, material.held_out
    by_sentence = {
        name: [test.scores(material.translate(decoder, test)) for test in tests]
        for name, decoder in _decoders(material)
    }
    if material.neural_minutes is not None:
        by_sentence[NEURAL] = neural_scores(material, tests)
    scores = {name: [each.mean(axis=0) for each in both] for name, both in by_sentence.items()}
    yield (
        f"Every model learns from the same {material.sizes[-1]:,} pairs. The word models differ "
        "only in how t(f|e) is trained; those with the null word may drop a French word. The "
        "phrase model has Dragoman's untuned weights and its own language models, one of which "
        "reads all the English in Training."
    )
    yield (
        f"Held-out text is {len(material.held_out.french):,} sentences of Testing whose French is "
        f"not in Training, searched with a beam of {material.held_out.beam}. It has one "
        "reference, so compare its scores only with each other."
    )
    yield side_by_side("Model", ((name, a, b) for name, (a, b) in scores.items()))
    series = {n: [held[column] for _, held in scores.values()] for column, n in enumerate(ORDERS)}
    yield Plot("model", "Mean BLEU, held out", list(scores), series)
    ranked = sorted(scores, key=lambda name: -scores[name][1][1])
    best_on_task = max(scores, key=lambda name: scores[name][0][1])
    yield (
        f"At n = 2 on held-out text, from best to worst: {'; '.join(ranked)}. "
        f"The best on Task 5 is: {best_on_task}."
    )
    if NEURAL in by_sentence:
        yield from significance(material, by_sentence[NEURAL], by_sentence["Model 1"])


def _decoders(material: Material) -> Iterator[tuple[str, Decoder]]:
    (english, french), threads = material.pairs, material.threads
    yield "Model 1", material.decoder()
    for name, training in {
        "Model 1 + null": textbook("model1", material.iterations, null_word=True),
        "Model 2 + null": textbook("model2", material.iterations, null_word=True),
        "HMM + null": textbook("hmm", material.iterations, null_word=True),
    }.items():
        yield name, material.decoder(train_table(english, french, training, threads))
    workers = Workers(threads)
    aligned = prepare(french, english, material.training[ENGLISH], Recipe(), workers, Stages())
    yield "Phrases", estimate(aligned, Recipe(), None, workers, Stages())

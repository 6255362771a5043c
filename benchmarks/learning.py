"""Simulated post-editing: translate a sentence, then learn its reference.

    python benchmarks/learning.py MODEL [--fit]

MODEL is French to English, trained on `hansard/Training`. `--fit` tunes the weights of the lessons'
features on the dev files instead, and prints them for `translator/learning/features.py`.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from measure import DATA, DRAGOMAN, median_run
from memory import hansard_pairs

import dragoman
from dragoman.core.input import read_lines
from dragoman.translator.learning.candidates import language_model_weight
from dragoman.translator.learning.features import WEIGHTS
from dragoman.tune.tuner import tune

FOLDERS = {"Hansard": DATA / "hansard/eval", "Multi30k": DATA / "multi30k"}
BATCH = 200  # sentences
# These see to it that a correction is adopted, which BLEU against free references does not reward.
NOT_FITTED = ["lesson_kinship", "lesson_unknown"]


def read_pairs(folder, part):
    return list(zip(*(read_lines(folder / f"{part}.{code}") for code in ("fr", "en"))))


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def simulate(model, name, pairs, file):
    """One sentence a call, as in an editor, with the lessons on disk."""
    static, learner = dragoman.load(model, lessons=None), dragoman.load(model, lessons=file)
    learner.unlearn(learner.learn("Un essai", "A trial").id)
    learner.repair("Un autre essai", "Un essai", "A trial")  # loads the kernels
    rows = []
    for source, reference in pairs:
        before, after = timed(static.translate, source), timed(learner.translate, source)
        rows.append((*before, *after, timed(learner.learn, source, reference)[1]))
    before, plain, after, taught, learning = zip(*rows)
    references = [reference for _, reference in pairs]
    scores = [dragoman.evaluate(list(texts), references).bleu for texts in (before, after)]
    print(f"{name}, {len(pairs):,} lines: BLEU {scores[0]:.2f} static, {scores[1]:.2f} learning")
    labels = "translating without lessons", "with the lessons so far", "learning"
    for label, seconds in zip(labels, (plain, taught, learning)):
        print(f"  {label}: {1000 * sum(seconds) / len(pairs):.2f} ms a sentence")


def time_commands(model, file):
    """Whole processes, with the lessons of a simulation."""
    text = file.with_suffix(".txt")
    text.write_text("Un homme lit le journal du matin.\n", encoding="utf-8")
    translate = [*DRAGOMAN, "translate", model, text, "--lessons"]
    print(f"  one sentence, no lessons: {median_run(*translate, file.with_suffix('.none'))}")
    print(f"  one sentence, these lessons: {median_run(*translate, file)}")
    learn = [*DRAGOMAN, "learn", model, "--lessons", file, "--pair", "Un essai.", "A trial."]
    print(f"  learning one pair, with its report: {median_run(*learn)}")


def time_batches(model, pairs):
    """A file of lessons with its report; then a batch of other sentences, with more and more."""
    learner, half = dragoman.load(model, lessons=None), len(pairs) // 2
    seconds = timed(learner.learn_all, pairs[:half])[1]
    print(f"Learning {half:,} pairs, with a report: {half / seconds:.0f} a second")
    sources = [source for source, _ in pairs[half:][:BATCH]]
    more = (
        (french, english) for english, french in hansard_pairs("Training") if french and english
    )
    for count in (0, 10_000, 80_000):
        learner.notebook.add(islice(more, count))
        indexing = timed(learner.translate, sources[0])[1]
        first, again = (1000 * timed(learner.translate, sources)[1] / BATCH for _ in range(2))
        print(
            f"  {len(learner.lessons):,} lessons: {indexing:.1f} s to index the new; "
            f"{first:.1f} ms a sentence, or {again:.1f} ms once its lessons are aligned"
        )


def fit(model, pairs):
    """What is learnt does not depend on these weights, so each sentence's decoder is made once."""
    learner, tasks, references = dragoman.load(model, lessons=None), [], []
    for source, reference in pairs:
        sentence = learner._pipeline.preparer().prepare(source)
        if (decoder := learner._pipeline.student.decoder_for(sentence)) is not learner.decoder:
            tasks.append((decoder, sentence.source))
            references.append([learner.texts.target_words(reference, decoder.word_model)])
        learner.learn(source, reference)

    def decode(weights):
        for decoder, source in tasks:
            yield next(replace(decoder, weights=weights).lattices([source], 1)).forest

    fixed = [*learner.weights, *NOT_FITTED]
    result = tune(decode, references, tasks[-1][0].weights, fixed=fixed, rounds=4, threads=1)
    print("BLEU by round:", *(f"{score:.2f}" for score in result.scores))
    for name in WEIGHTS:
        print(f"  {name}: {result.weights[name] / language_model_weight(learner.decoder):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    if arguments.fit:
        for folder in FOLDERS.values():
            fit(arguments.model, read_pairs(folder, "dev"))
        return
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in FOLDERS.items():
            file = Path(scratch, f"{name}.jsonl")
            simulate(arguments.model, name, read_pairs(folder, "test"), file)
            time_commands(arguments.model, file)
    time_batches(arguments.model, read_pairs(FOLDERS["Hansard"], "dev"))


if __name__ == "__main__":
    main()

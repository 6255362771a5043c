"""The hierarchical model beside the phrase model, and the two as an ensemble.

    python benchmarks/hierarchical.py FOLDER [--parts PART...] [--tasks TASK...] [--orders N...]

The parts are models, rules and ensemble. The first trains the models into FOLDER, and the others
read them from there. Scores are on the test text, and those models are tuned on the dev text.
"""

import argparse
import os
import time
from pathlib import Path
from unittest.mock import patch

from measure import DATA, DRAGOMAN, run

import dragoman
from dragoman.consensus.rules import RULES
from dragoman.core.input import read_lines
from dragoman.translator.sentences import Preparer
from dragoman.translator.unknown_words import StandIns

# The languages, the training text, and the folder of the dev and test text.
TASKS = {
    "multi30k": ("en", "de", ["multi30k/train.en", "multi30k/train.de"], "multi30k"),
    "hansard": ("fr", "en", ["hansard/Training"], "hansard/eval"),
}
KINDS = ("phrase", "hiero")


def files(task, part):
    *languages, _, folder = TASKS[task]
    return [DATA / folder / f"{part}.{language}" for language in languages]


def held_text(task):
    return [list(read_lines(path)) for path in files(task, "test")]


def command(*arguments, **options):
    """Run a whole process; describe its time, its time on the processors, and its memory."""
    before = os.times()
    timing, after = run(*DRAGOMAN, *arguments, **options), os.times()
    return f"{timing}, {sum(after[2:4]) - sum(before[2:4]):.1f} CPU s"


def translate(task, model):
    output = model.with_suffix(".out")
    timing = command("translate", model, files(task, "test")[0], stdout=output)
    return list(read_lines(output)), timing


def versus(outputs, baseline, references):
    first, second = dragoman.compare([baseline, outputs], references)
    return f"{second.bleu:.2f} ({second.bleu - first.bleu:+.2f}, p = {second.bleu_p_value:.2f})"


def models(task, folder, _orders):
    source, target, corpus, _ = TASKS[task]
    text = [*(DATA / path for path in corpus), "--source", source, "--target", target]
    for kind in KINDS:
        model = folder / f"{task}-{kind}"
        training = command(
            "train", *text, "--dev", *files(task, "dev"), "--model", kind, "-o", model
        )
        outputs, decoding = translate(task, model)
        result = dragoman.evaluate(outputs, held_text(task)[1])
        print(f"{task}, {kind}: BLEU {result.bleu:.2f}, chrF {result.chrf:.2f}")
        print(f"  {dragoman.load(model)}\n  training: {training}\n  decoding: {decoding}")
        command("train", *text, "--model", kind, "-o", folder / "sliced")
        result = dragoman.evaluate(translate(task, folder / "sliced")[0], held_text(task)[1])
        print(f"  tuned on a slice of the training text instead: BLEU {result.bleu:.2f}")


def rules(task, folder, _orders):
    """Each decision rule on the hierarchical model's forests. Times include the search."""
    translator, (sources, references) = dragoman.load(folder / f"{task}-hiero"), held_text(task)

    viterbi = translator.with_decision("viterbi").translate(sources)

    def report(rule, label):
        translator.with_decision(rule).translate(sources[:2])  # loads its kernels
        started = time.process_time()
        outputs = translator.with_decision(rule).translate(sources)
        seconds, score = time.process_time() - started, versus(outputs, viterbi, references)
        print(f"{task}, hiero, {label}: BLEU {score}, {seconds:.1f} CPU s")

    for rule in RULES:
        report(rule, rule)
    with patch("dragoman.consensus.rules.CANDIDATES", 1000):
        report("mbr", "mbr on the 1,000 best")


def ensemble(task, folder, orders):
    """Each member against itself alone, and the ensemble against the better one alone."""
    sources, references = held_text(task)
    paths = [folder / f"{task}-{kind}" for kind in KINDS]
    alone = [dragoman.load(path).with_decision("viterbi").translate(sources) for path in paths]
    best = max(alone, key=lambda outputs: dragoman.evaluate(outputs, references).bleu)
    for order in orders:
        model, dev = folder / f"{task}-ensemble{order}", files(task, "dev")
        tuning = command("ensemble", *paths, "--dev", *dev, "--order", order, "-o", model)
        started = time.process_time()
        *members, together = conferred(dragoman.load(model), sources)
        seconds = time.process_time() - started
        print(f"{task}, order {order}: ensemble {versus(together, best, references)}")
        for kind, after, before in zip(KINDS, members, alone):
            print(f"  {kind}: {versus(after, before, references)}")
        print(f"  tuning: {tuning}\n  decoding: {seconds:.1f} CPU s")


def conferred(translator, sources):
    """Each member's translations after the last round, and then the ensemble's."""
    texts, ensemble = translator.texts, translator.decoder
    preparer = Preparer(texts, StandIns(texts, ensemble.members[0].decoder.table))
    sentences = list(map(preparer.prepare, sources))

    def choices(turns, agreement):
        chosen = [turn.space.forest.best(turn.weights) for turn in turns]
        return [*chosen, ensemble.pool(turns, agreement).forest.best(ensemble.weights)]

    found = ensemble.confer([sentence.source for sentence in sentences], choices, None)
    rows = [
        [texts.join(texts.recase(each.words, sentence.tokens)) for each in derivations]
        for sentence, derivations in zip(sentences, found)
    ]
    return list(zip(*rows))


PARTS = {"models": models, "rules": rules, "ensemble": ensemble}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--orders", nargs="+", type=int, default=[1, 2, 3, 4])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        for task in arguments.tasks:
            PARTS[part](task, arguments.folder, arguments.orders)

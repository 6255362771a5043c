"""Word, phrase and neural models and their combinations, French to English, on two threads.

    python benchmarks/neural.py FOLDER [multi30k] [hansard] [--minutes 10]

Prints a table of BLEU on the test text, and of whole processes' times. The Hansard models learn
from the first 30,000 pairs of `Training`. Models and translations stay in FOLDER, and a step whose
result is there is not run again: after changing --minutes, --lines or the code, name a new folder.
"""

import argparse
import os
import platform
from itertools import islice
from pathlib import Path

from measure import DATA, DRAGOMAN, run

import dragoman
from dragoman.core.input import read_lines
from dragoman.core.output import write_lines
from dragoman.formats.parallel import parallel_text

DATA = DATA.resolve()  # the steps run in other folders
SETS = {  # the training text, and the folder of dev and test text
    "multi30k": ([DATA / "multi30k/train.fr", DATA / "multi30k/train.en"], DATA / "multi30k"),
    "hansard": ([DATA / "hansard/Training"], DATA / "hansard/eval"),
}
PAIRS, DEV_PAIRS, LISTED = 30_000, 1_014, 8


def write_texts(name, folder):
    corpus, others = SETS[name]
    text = parallel_text(corpus, ("fr", "en"))
    for side, lines in (("fr", text.sources), ("en", text.targets)):
        write_lines(folder / f"train.{side}", lines[:PAIRS])
        dev = islice(read_lines(others / f"dev.{side}"), OPTIONS.lines or DEV_PAIRS)
        write_lines(folder / f"dev.{side}", dev)
        test = islice(read_lines(others / f"test.{side}"), OPTIONS.lines)
        write_lines(folder / f"test.{side}", test)


def step(output, *command):
    """The seconds that a command takes, or took, to write `output`."""
    record = Path(f"{output}.seconds")
    if not record.exists():
        env = {"DRAGOMAN_THREADS": str(OPTIONS.threads), "CUDA_VISIBLE_DEVICES": ""}
        record.write_text(str(run(*DRAGOMAN, *command, "-o", output, env=env).seconds))
    return float(record.read_text())


def measure():
    """In a data set's folder. Yield each system's name, seconds to train and to translate, file."""
    dev, training = ["--dev", "dev.fr", "dev.en"], {}
    for model in ("word", "phrase", "neural"):
        options = ["--source", "fr", "--target", "en", *dev, "--model", model]
        options += ["--max-minutes", OPTIONS.minutes] * (model == "neural")
        training[model] = step(model, "train", "train.fr", "train.en", *options)
        translating = step(f"{model}.en", "translate", model, "test.fr")
        yield model.title(), training[model], translating, f"{model}.en"
    both = training["phrase"] + training["neural"]

    tuning = step("rescored", "rescore", "phrase", "neural", *dev)
    translating = step("rescored.en", "translate", "rescored", "test.fr")
    yield "Phrase, rescored by neural", both + tuning, translating, "rescored.en"

    def combined(part, *options):
        lists = {model: f"{model}.{part}.nbest" for model in ("phrase", "neural")}
        seconds = sum(
            step(file, "translate", model, f"{part}.fr", "--nbest", LISTED)
            for model, file in lists.items()
        )
        return seconds + step(f"combined.{part}.en", "combine", *lists.values(), *options)

    tuning = combined("dev", "--reference", "dev.en", "--save", "voting")
    translating = combined("test", "--load", "voting")
    yield f"`combine` of their {LISTED}-best lists", both + tuning, translating, "combined.test.en"


def report(name):
    folder = OPTIONS.folder / name
    folder.mkdir(parents=True, exist_ok=True)
    write_texts(name, folder)
    os.chdir(folder)
    rows, references = list(measure()), list(read_lines("test.en"))
    outputs = [list(read_lines(row[-1])) for row in rows]
    _, *results = dragoman.compare([outputs[1], *outputs], references)  # against the phrase model
    for (system, training, translating, _), result in zip(rows, results):
        print(
            f"| {name} | {system} | {result.bleu:.2f} | {result.bleu_p_value:.3f} "
            f"| {result.chrf:.2f} | {training:.0f} s | {len(references) / translating:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--minutes", type=float, default=10, help="for each neural model")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--lines", type=int, help="of dev and test text, for a quick trial")
    OPTIONS = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, {OPTIONS.threads} threads, no GPU\n")
    print("| Text | Model | BLEU | p against phrase | chrF | Training | Sentences a second |")
    print("|---|---|---|---|---|---|---|")
    for each in OPTIONS.sets:
        report(each)

"""Training and translating with default settings, as whole processes on two threads.

    python benchmarks/translation.py WORK_FOLDER [PART...]

Parts: first-run, hansard, multi30k, and then, on the Hansard model: beams, lengths. Times are also
given in yardsticks: eflomal's time to align the tokenised Hansard, measured in the same run unless
--yardstick gives it in seconds.
"""

import argparse
import filecmp
import tempfile
import time
from functools import cache
from pathlib import Path

from matplotlib.figure import Figure
from measure import DATA, DRAGOMAN, eflomal, median_run, run, tokenized_hansard

import dragoman
from dragoman.core.input import read_lines

THREADS = {"DRAGOMAN_THREADS": "2"}
HANSARD_TEST = DATA / "hansard/eval/test"


@cache
def yardstick():
    if OPTIONS.yardstick:
        return OPTIONS.yardstick
    sides = tokenized_hansard(OPTIONS.folder)
    seconds = eflomal(*sides, OPTIONS.folder / "forward", OPTIONS.folder / "reverse").seconds
    print(f"eflomal: {seconds:.1f} s")
    return seconds


def report(label, timing):
    print(f"{label}: {timing}, {timing.seconds / yardstick():.3f} yardsticks", flush=True)


def train(corpus, source, target, model, **options):
    languages = ["--source", source, "--target", target]
    return run(*DRAGOMAN, "train", *corpus, *languages, "-o", model, **{"env": THREADS, **options})


def translate(model, text, reference, *options):
    output = OPTIONS.folder / "output"
    timing = median_run(*DRAGOMAN, "translate", model, text, *options, stdout=output, env=THREADS)
    return timing, dragoman.evaluate(read_lines(output), list(read_lines(reference)))


def first_run():
    """Multi30k is large enough to be tuned, so this compiles all that the default path needs."""
    corpus, model = [DATA / f"multi30k/train.{side}" for side in ("en", "de")], OPTIONS.folder / "m"
    sentence = OPTIONS.folder / "sentence"
    sentence.write_text("A dog runs on the beach.\n")
    with tempfile.TemporaryDirectory() as empty_cache:
        env = THREADS | {"NUMBA_CACHE_DIR": empty_cache}
        for label in ("Cold", "Warm"):
            training = train(corpus, "en", "de", model, env=env)
            translating = run(*DRAGOMAN, "translate", model, sentence, env=env)
            print(f"{label}: train Multi30k {training}; one sentence {translating}")
    print(f"--help: {median_run(*DRAGOMAN, '--help')}")


def task(name, corpus, source, target, test):
    model, text = OPTIONS.folder / name, f"{test}.{source}"
    report(f"{name}, training", train(corpus, source, target, model))
    size = sum(file.stat().st_size for file in model.rglob("*"))
    timing, scores = translate(model, text, f"{test}.{target}")
    report(f"{name}, translating", timing)
    run(*DRAGOMAN, "translate", model, text, "--threads", 1, stdout=OPTIONS.folder / "one")
    same = filecmp.cmp(OPTIONS.folder / "one", OPTIONS.folder / "output", shallow=False)
    print(f"{name}: BLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f}; {size / 1e6:.0f} MB on disk")
    print(f"{name}: the same output at one thread: {same}")


def hansard():
    task("hansard", [DATA / "hansard/Training"], "fr", "en", HANSARD_TEST)
    model, sentence = OPTIONS.folder / "hansard", OPTIONS.folder / "sentence"
    sentence.write_text("Monsieur le President, je vous remercie.\n")
    print(f"hansard, one sentence: {median_run(*DRAGOMAN, 'translate', model, sentence)}")
    untuned = dragoman.train(DATA / "hansard/Training", "fr", "en", tune=False)
    output = untuned.translate(read_lines(f"{HANSARD_TEST}.fr"))
    bleu = dragoman.evaluate(output, list(read_lines(f"{HANSARD_TEST}.en"))).bleu
    print(f"hansard, default weights: BLEU {bleu:.2f}")


def multi30k():
    corpus = [DATA / f"multi30k/train.{side}" for side in ("en", "de")]
    task("multi30k", corpus, "en", "de", DATA / "multi30k/test")


def beams():
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes, points = figure.subplots(), []
    for beam in (3, 10, 30, 100, 300):
        files = f"{HANSARD_TEST}.fr", f"{HANSARD_TEST}.en"
        timing, scores = translate(OPTIONS.folder / "hansard", *files, "--beam", beam)
        print(f"Beam {beam}: {timing}, BLEU {scores.bleu:.2f}")
        points.append((timing.seconds, scores.bleu))
        axes.annotate(f"beam {beam}", points[-1], (6, -12), textcoords="offset points")
    axes.plot(*zip(*points), marker="o")
    axes.margins(0.15)
    axes.set(xlabel="Seconds for the 3,000 Hansard test sentences, whole process", ylabel="BLEU")
    figure.savefig(OPTIONS.folder / "beams.png", dpi=110)


def lengths():
    """The same 20,000 words, cut into lines of different lengths."""
    translator = dragoman.load(OPTIONS.folder / "hansard")
    words = " ".join(read_lines(f"{HANSARD_TEST}.fr")).split()[:20_000]
    translator.translate(" ".join(words[:2000]))
    for length in (10, 100, 1000, 5000):
        lines = [" ".join(words[start : start + length]) for start in range(0, len(words), length)]
        started = time.perf_counter()
        translator.translate(lines, threads=1)
        microseconds = (time.perf_counter() - started) / len(words) * 1e6
        print(f"Lines of {length} words: {microseconds:.0f} microseconds a word, on one thread")


PARTS = {
    part.__name__.replace("_", "-"): part for part in (first_run, hansard, multi30k, beams, lengths)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--yardstick", type=float)
    OPTIONS = parser.parse_args()
    OPTIONS.folder.mkdir(parents=True, exist_ok=True)
    for name in OPTIONS.parts:
        PARTS[name]()

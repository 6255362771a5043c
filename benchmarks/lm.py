"""Language models beside KenLM: order 5, on the 310,661 English sentences of the Hansard.

Needs `lmplz` and `build_binary` on PATH, and the `kenlm` module. A missed target is an error.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import kenlm
from measure import DATA, DRAGOMAN, median_run, peer, run, tokenized_hansard

from dragoman import LanguageModel

SENTENCES = 310_661
BUDGET_MB = 350
TEST = DATA / "hansard/tokenized/test.en"
LOAD = "import sys, {0}; {0}.{1}(sys.argv[1])"


def median_seconds(function, repeats=5):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def whole_processes(folder, text):
    """Rows of (what, ours, KenLM's, the largest ratio allowed)."""
    train = [*DRAGOMAN, "lm", "train", text, "--tokenized", "--output"]
    load = [sys.executable, "-c", LOAD.format("dragoman", "LanguageModel.load")]
    run(*DRAGOMAN, "lm", "train", TEST, "--tokenized", "--output", folder / "warm.arpa")
    run(*load, folder / "warm.arpa")  # everything is compiled now

    lmplz = [peer("lmplz"), "-o", "5", "-S", "1G", "-T", folder, "--text", text]
    estimate = median_run(*lmplz, "--arpa", folder / "kenlm.arpa")
    build = median_run(peer("build_binary"), folder / "kenlm.arpa", folder / "kenlm.bin")
    binary = median_run(*train, folder / "ours.lm")
    yield "Text to a binary model, s", binary.seconds, estimate.seconds + build.seconds, 0.5
    yield "  peak MB", binary.megabytes, estimate.megabytes, 600 / estimate.megabytes
    budgeted = median_run(*train, folder / "budgeted.lm", "--memory", f"{BUDGET_MB}M")
    assert (folder / "budgeted.lm").read_bytes() == (folder / "ours.lm").read_bytes()
    yield f"The same in {BUDGET_MB} MB, s", budgeted.seconds, estimate.seconds + build.seconds, 0.5
    yield "  peak MB", budgeted.megabytes, estimate.megabytes, BUDGET_MB / estimate.megabytes
    yield "Text to ARPA, s", median_run(*train, folder / "ours.arpa").seconds, estimate.seconds, 1
    theirs = median_run(sys.executable, "-c", LOAD.format("kenlm", "Model"), folder / "kenlm.arpa")
    ours = median_run(*load, folder / "kenlm.arpa")
    yield "ARPA to a loaded model, s", ours.seconds, min(theirs.seconds, build.seconds), 1
    yield "  peak MB", ours.megabytes, theirs.megabytes, None
    sizes = [(folder / name).stat().st_size / 1e6 for name in ("ours.lm", "kenlm.bin")]
    yield "Binary, MB", *sizes, 1


def queries(folder, lines):
    paths = folder / "ours.lm", str(folder / "kenlm.bin")
    loads = [lambda: LanguageModel.load(paths[0]), lambda: kenlm.Model(paths[1])]
    yield "Loading the binary, ms", *(1e3 * median_seconds(load) for load in loads), None
    ours, theirs = (load() for load in loads)

    test = TEST.read_text(encoding="utf-8").splitlines()
    command = [*DRAGOMAN, "lm", "perplexity", paths[0], TEST, "--tokenized", "--json"]
    run(*command, stdout=folder / "result.json")
    result = json.loads((folder / "result.json").read_text())
    scores = [score for line in test for score in theirs.full_scores(line)]
    for key, with_unknown in [("perplexity", True), ("perplexity_without_unknown", False)]:
        kept = [logp for logp, _, unknown in scores if with_unknown or not unknown]
        yield (
            key.replace("_", " ").capitalize(),
            result[key],
            10 ** -statistics.fmean(kept),
            1.00001,
        )

    def one_by_one(score, sentences):
        return median_seconds(lambda: [score(sentence) for sentence in sentences])

    peer_seconds = one_by_one(theirs.score, lines)
    for threads, limit in [(None, 0.5), (1, None)]:
        batch = median_seconds(
            lambda threads=threads: ours.ln_probabilities(lines, threads=threads)
        )
        yield (
            f"3 million words in a batch, {threads or 'all'} threads, s",
            batch,
            peer_seconds,
            limit,
        )
    for name, sentences in [("training", lines), ("test", test)]:
        both = (one_by_one(score, sentences) for score in (ours.ln_probability, theirs.score))
        yield f"A {name} sentence a call, µs", *(1e6 * each / len(sentences) for each in both), 2


def main():
    missed = False
    print(f"{'':46}{'Dragoman':>10}{'KenLM':>10}{'Ratio':>7}{'Target':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _, text = tokenized_hansard(folder)
        lines = text.read_text(encoding="utf-8").split("\n")[:SENTENCES]
        text.write_text("\n".join(lines) + "\n", encoding="utf-8")
        for rows in (whole_processes(folder, text), queries(folder, lines)):
            for what, ours, theirs, limit in rows:
                miss = limit is not None and ours > limit * theirs
                target = "" if limit is None else f"{limit:8.2f}" + "  MISSED" * miss
                print(
                    f"{what:46}{ours:10.3f}{theirs:10.3f}{ours / theirs:7.2f}{target}", flush=True
                )
                missed |= miss
    sys.exit(missed)


if __name__ == "__main__":
    main()

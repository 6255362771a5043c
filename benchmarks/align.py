"""Word alignment beside eflomal, fast_align and NLTK.

    python benchmarks/align.py [PART]... [--no-peers] [--pairs N]

Parts are hansard, xl-wa, long, model1 and one-pair; all run by default. `--pairs` keeps only the
last N Hansard pairs, which include those with gold links.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import DATA, DRAGOMAN, Run, eflomal, median_run, peer, run, tokenized_hansard

from dragoman import Aligner
from dragoman.align.alignments import Alignments
from dragoman.align.settings import Training
from dragoman.core.input import read_lines
from dragoman.core.output import write_lines
from dragoman.metrics.aer import alignment_quality


def hansard_files(folder, options):
    paths = tokenized_hansard(folder)
    if options.pairs:
        for path in paths:
            write_lines(path, list(read_lines(path))[-options.pairs :])
    return paths


def warm_up(folder):
    """Compile, so that no timing includes it."""
    write_lines(folder / "tiny", ["a b ||| x y", "a ||| x"])
    run(*DRAGOMAN, "align", folder / "tiny")


def atools(folder, heuristic):
    """Symmetrise the files `forward` and `reverse` into one named after the heuristic."""
    files = "-i", folder / "forward", "-j", folder / "reverse"
    return run(peer("atools"), *files, "-c", heuristic, stdout=folder / heuristic)


def fast_align(folder, source, target):
    pairs = zip(read_lines(source), read_lines(target))
    write_lines(folder / "joint", (f"{first} ||| {second}" for first, second in pairs))
    command = peer("fast_align"), "-i", folder / "joint", "-d", "-o", "-v"
    runs = run(*command, stdout=folder / "forward"), run(*command, "-r", stdout=folder / "reverse")
    return Run(sum(one.seconds for one in runs), max(one.megabytes for one in runs))


def aer(links, gold):
    """Of the last lines of the links."""
    sure, possible = Alignments.read_gold(gold)
    last = Alignments.read(links).select(np.arange(-len(sure), 0))
    return alignment_quality(last, sure, possible).aer


def hansard(folder, options):
    texts, gold = hansard_files(folder, options), DATA / "hansard/tokenized/gold.links"
    ours = median_run(*DRAGOMAN, "align", *texts, stdout=folder / "ours")
    print(f"dragoman: {ours}, AER {aer(folder / 'ours', gold):.2f}")
    peers = {
        "eflomal": lambda: eflomal(*texts, folder / "forward", folder / "reverse"),
        "fast_align": lambda: fast_align(folder, *texts),
    }
    for name, align in peers.items() if options.peers else ():
        theirs, scores = align(), []
        for heuristic in ("intersect", "grow-diag-final-and"):
            atools(folder, heuristic)
            scores.append(f"{aer(folder / heuristic, gold):.2f} by {heuristic}")
        ratio = theirs.seconds / ours.seconds
        print(f"{name}: {theirs.seconds:.1f} s, {ratio:.1f} times ours, AER {', '.join(scores)}")


def xl_wa(folder, options):
    """Each language's train, dev and test text is aligned together, and the test part scored."""
    texts, gold = [folder / "source", folder / "target"], folder / "gold"
    prefixes = "--source-prefix", 4, "--target-prefix", 4
    peers = {"eflomal": (), "eflomal with prefixes": prefixes} if options.peers else {}
    results = {name: {} for name in ("dragoman", *peers)}
    for language in sorted((DATA / "xl-wa").glob("*/")):
        train, dev, test = (
            [line.split("\t") for line in read_lines(language / f"{part}.tsv")]
            for part in ("train", "dev", "test")
        )
        for column, path in enumerate(texts):
            write_lines(path, (row[column] for row in train + dev + test))
        write_lines(gold, (row[2] for row in test))
        run(*DRAGOMAN, "align", *texts, stdout=folder / "ours")
        results["dragoman"][language.name] = aer(folder / "ours", gold)
        for name, flags in peers.items():
            eflomal(*texts, folder / "forward", folder / "reverse", *flags)
            atools(folder, "grow-diag-final-and")
            results[name][language.name] = aer(folder / "grow-diag-final-and", gold)
    for name, scores in results.items():
        each = ", ".join(f"{language} {score:.1f}" for language, score in scores.items())
        print(f"{name}: mean AER {statistics.mean(scores.values()):.2f} ({each})")


def seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def token_lists(folder, options):
    return [[line.split() for line in read_lines(path)] for path in hansard_files(folder, options)]


def model1(folder, options):
    """Five iterations on 30,000 pairs, in one direction, from lists of tokens."""
    source, target = (sentences[:30_000] for sentences in token_lists(folder, options))
    training = Training.textbook("model1", 5)
    ours = statistics.median(
        seconds(lambda: Aligner.train(source, target, training)) for _ in range(5)
    )
    print(f"dragoman: {ours:.3f} s")
    if options.peers:
        from nltk.translate import AlignedSent, IBMModel1

        bitext = list(map(AlignedSent, target, source))
        theirs = seconds(lambda: IBMModel1(bitext, 5))
        print(f"NLTK: {theirs:.1f} s, {theirs / ours:.0f} times ours")


def long(folder, options):
    """Neighbouring pairs, joined until both sides have 50 words; none then has over 100."""
    joined, source, target = [], [], []
    for more_source, more_target in zip(*map(read_lines, hansard_files(folder, options))):
        source, target = source + more_source.split(), target + more_target.split()
        if min(len(source), len(target)) >= 50:
            if max(len(source), len(target)) <= 100:
                joined.append((" ".join(source), " ".join(target)))
            source, target = [], []
    texts = [folder / "source", folder / "target"]
    for path, lines in zip(texts, zip(*joined)):
        write_lines(path, lines)
    ours = run(*DRAGOMAN, "align", *texts, stdout=folder / "ours")
    print(f"dragoman, {len(joined):,} pairs: {ours}")
    if options.peers:
        theirs = eflomal(*texts, folder / "forward", folder / "reverse")
        print(f"eflomal: {theirs.seconds:.1f} s, {theirs.seconds / ours.seconds:.1f} times ours")


def one_pair(folder, options):
    """The last 1,000 pairs, one at a time, with an aligner trained on the others and loaded."""
    source, target = token_lists(folder, options)
    Aligner.train(source[:-1000], target[:-1000]).save(folder / "aligner")
    aligner = Aligner.load(folder / "aligner")
    times = [
        seconds(lambda pair=pair: aligner.align_pair(*pair))
        for pair in zip(source[-1000:], target[-1000:])
    ]
    median, slow = np.percentile(times, [50, 99]) * 1000
    print(f"dragoman: median {median:.2f} ms, 99th percentile {slow:.2f} ms")


# A child's peak memory starts at this process's, so the parts that grow it come last.
PARTS = {"hansard": hansard, "xl-wa": xl_wa, "long": long, "model1": model1, "one-pair": one_pair}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--pairs", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        warm_up(Path(folder))
        for part in options.parts:
            print(f"== {part}", flush=True)
            PARTS[part](Path(folder), options)

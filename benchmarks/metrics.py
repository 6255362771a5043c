"""Time BLEU and chrF beside sacreBLEU: the command, and the statistics that tuning uses."""

import sys
import time

import numpy as np
import sacrebleu
from measure import DATA, DRAGOMAN, median_run

from dragoman.core.input import read_lines
from dragoman.metrics.statistics import Bleu, Chrf
from dragoman.text.corpus import Corpus

FOLDER = DATA / "wmt/wmt21.de-en"
REFERENCE = FOLDER / "ref.A.en.gz"
SYSTEMS = sorted(FOLDER.glob("hyp.*"))[:5]


def commands():
    peer = [sys.executable, "-m", "sacrebleu", REFERENCE, "-m", "bleu", "chrf", "-f", "text"]
    for systems, options in (SYSTEMS[:1], []), (SYSTEMS[:3], ["--paired-bs"]):
        ours = median_run(*DRAGOMAN, "evaluate", *systems, "--reference", REFERENCE)
        theirs = median_run(*peer, *options, "-i", *systems)
        print(f"evaluate, {len(systems)} of the systems: {ours}; sacreBLEU: {theirs}")


def statistics():
    references = list(read_lines(REFERENCE))
    outputs = [list(read_lines(path)) for path in SYSTEMS]
    sentences = np.tile(np.arange(len(references)), len(outputs))

    def ours(kind):
        metric = kind([[line.split()] for line in references])
        hypotheses = Corpus.from_sentences(line.split() for lines in outputs for line in lines)
        rows = metric.statistics(hypotheses, sentences)
        return [metric.corpus_score(part) for part in np.split(rows, len(outputs))]

    for kind, peer, options in (
        (Bleu, sacrebleu.BLEU, {"tokenize": "none"}),
        (Chrf, sacrebleu.CHRF, {}),
    ):
        ours(kind)  # loads the kernels
        started = time.perf_counter()
        scores = ours(kind)
        middle = time.perf_counter()
        prepared = peer(references=[references], **options)
        expected = [prepared.corpus_score(lines, None).score for lines in outputs]
        seconds = time.perf_counter() - middle
        print(
            f"{kind.name} statistics, {len(sentences):,} sentences: {middle - started:.3f} s; "
            f"sacreBLEU: {seconds:.3f} s; same: {np.allclose(scores, expected)}"
        )


if __name__ == "__main__":
    commands()
    statistics()

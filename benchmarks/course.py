"""Time the course report beside eflomal, and each function. With `dev`, try decode's settings."""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from measure import DATA, DRAGOMAN, eflomal, run, tokenized_hansard

from dragoman import course
from dragoman.core.input import read_lines
from dragoman.course.bleu import bleu_scores
from dragoman.course.decoding import word_decoder
from dragoman.course.folders import read_pairs
from dragoman.decode.decoder import Search
from dragoman.decode.options import Source

HANSARD = DATA / "hansard"
TRAIN, TEST = HANSARD / "Training", HANSARD / "Testing"


def report():
    with tempfile.TemporaryDirectory() as folder:
        ours = run(*DRAGOMAN, "course", "report", HANSARD, "--output", folder)
        theirs = eflomal(*tokenized_hansard(folder), Path(folder, "f"), Path(folder, "r"))
    print(f"report: {ours}; eflomal: {theirs}; ratio {ours.seconds / theirs.seconds:.2f}")


def timed(label, function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    print(f"{label}: {time.perf_counter() - started:.3f} s")
    return result


def functions():
    LM = timed("lm_train, with loading the kernels", course.lm_train, TRAIN, "e", None)
    AM = timed("align_ibm1, 30,000 pairs", course.align_ibm1, TRAIN, 30_000, 10, None)
    timed("perplexity", course.perplexity, LM, TEST, "e", True, 0.1)
    french, *references = (
        [course.preprocess(line, name[-1]) for line in read_lines(TEST / name)]
        for name in ("Task5.f", "Task5.e", "Task5.google.e")
    )
    timed("lm_prob, 10,000 calls", lambda: [course.lm_prob(s, LM) for s in references[0] * 400])
    timed("decode, first call", course.decode, french[0], LM, AM)
    output = timed("decode, 25 calls", lambda: [course.decode(s, LM, AM) for s in french])
    for n in (1, 2, 3):
        pairs = zip(output, zip(*references))
        mean = np.mean([course.BLEU_score(*pair, n, markers=False) for pair in pairs])
        print(f"mean BLEU, n = {n}: {mean:.3f}")


def dev():
    LM, AM = course.lm_train(TRAIN, "e", None), course.align_ibm1(TRAIN, 30_000, 10, None)
    english, french = read_pairs([(HANSARD / "eval/dev.en", HANSARD / "eval/dev.fr")])
    smoothers = ("witten-bell", 0), ("good-turing", 0), ("kneser-ney", 0), (True, 0.01)
    for smoother, lm, distortion in product(smoothers, (0.6, 0.9, 1.2), (0.4, 0.6, 0.9)):
        weights = {"lm": lm, "distortion": distortion}
        decoder = word_decoder(LM, AM, *smoother, weights=weights, search=Search(beam=30))
        output = [best.words for best in decoder.best(list(map(Source, french)))]
        scores = bleu_scores(output, [[words] for words in english])
        print(*smoother, weights, scores.mean(axis=0)[:3].round(4))


if __name__ == "__main__":
    for step in {"dev": [dev], "functions": [functions]}.get(sys.argv[-1], [functions, report]):
        step()

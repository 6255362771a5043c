"""One exported model in our decoder and in Moses2, on 30,000 distinct Hansard sentences.

    python benchmarks/decoder.py WORK_FOLDER --moses2 PATH

`CreateProbingPT` and KenLM's `build_binary` must be on PATH. The model is kept in the folder, so
a second run only decodes. Both decoders run as whole processes, on tokenised input.
"""

import argparse
import gzip
import re
from pathlib import Path
from statistics import mean

from measure import DATA, DRAGOMAN, peer, run

import dragoman
from dragoman.core.input import read_lines
from dragoman.decode.options import Source
from dragoman.formats.parallel import parallel_text
from dragoman.rules.build import Extraction
from dragoman.translator.recipe import Recipe

SENTENCES = 30_000
THREADS = 2
MOSES_FEATURES = Recipe("phrase", 5, Extraction(reliability=False), False, False)


def export(folder):
    training = parallel_text(DATA / "hansard/Training", ("fr", "en"))
    translator = dragoman.train(
        zip(training.sources, training.targets), "fr", "en", model=MOSES_FEATURES
    )
    testing = dict.fromkeys(parallel_text(DATA / "hansard/Testing", ("fr", "en")).sources)
    dragoman.export_moses(translator, folder / "moses", only_for=list(testing)[:SENTENCES])
    dragoman.import_moses(folder / "moses/moses.ini").save(folder / "ours")


def binarize(moses):
    """Moses2's fastest set-up: a probing table with the reordering scores, and a probing LM."""
    with (
        gzip.open(moses / "phrase-table.gz", "rt", encoding="utf-8") as phrases,
        gzip.open(moses / "reordering-table.gz", "rt", encoding="utf-8") as orientations,
        (moses / "joined").open("w", encoding="utf-8") as joined,
    ):
        rows = (
            f"{phrase.rstrip()} ||| 1 1 1 |||  ||| {{{{LexRO {line.split('|||')[2].strip()}}}}}\n"
            for phrase, line in zip(phrases, orientations)
        )
        joined.writelines(sorted(rows, key=lambda row: row.partition(" |||")[0].split()))
    options = ["--num-scores", 4, "--num-lex-scores", 6, "--log-prob"]
    files = ["--input-pt", moses / "joined", "--output-dir", moses / "probing"]
    run(peer("CreateProbingPT"), *options, *files)
    run(peer("build_binary"), moses / "lm.arpa", moses / "lm.bin")
    ini = (moses / "moses.ini").read_text(encoding="utf-8")
    ini = ini.replace("PhraseDictionaryMemory", "ProbingPT")
    ini = ini.replace("path=phrase-table.gz", f"path={moses / 'probing'}")
    ini = ini.replace("path=reordering-table.gz", "property-index=0")
    ini = ini.replace("path=lm.arpa", f"path={moses / 'lm.bin'}")
    (moses / "moses2.ini").write_text(ini, encoding="utf-8")


def moses2(program, moses, text, pop_limit):
    search = ["-search-algorithm", 1, "-cube-pruning-pop-limit", pop_limit, "-threads", THREADS]
    command = [program, "-f", moses / "moses2.ini", "-i", text, *search, "-output-hypo-score"]
    timing = run(*command, stdout=moses / "output")
    return timing, mean(float(re.match(r"\S+", line)[0]) for line in read_lines(moses / "output"))


def ours(model, text, beam):
    timing = run(*DRAGOMAN, "translate", model, text, "--beam", beam, "--threads", THREADS)
    translator = dragoman.load(model).with_search(beam=beam)
    sources = [Source(translator.texts.source_tokens(line)) for line in read_lines(text)]
    return timing, mean(best.score for best in translator.decoder.best(sources))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--moses2", required=True)
    parser.add_argument("--beams", type=int, nargs="+", default=[200])
    options = parser.parse_args()
    model, moses = options.folder / "ours", options.folder / "moses"
    if not model.exists():
        export(options.folder)
    if not (moses / "moses2.ini").exists():
        binarize(moses)
    run(*DRAGOMAN, "translate", model, stdin=moses / "moses.ini")  # compiles, if need be
    theirs, score = moses2(options.moses2, moses, moses / "input", 200)
    print(f"Moses2, pop limit 200: {theirs}, mean model score {score:.4f}")
    for beam in options.beams:
        timing, score = ours(model, moses / "input", beam)
        ratio = theirs.seconds / timing.seconds
        print(f"Dragoman, beam {beam}: {timing}, mean model score {score:.4f}, {ratio:.2f}x")


if __name__ == "__main__":
    main()

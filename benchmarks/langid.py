"""Language identification beside lingua, py3langid and heliport, each with its default model.

pip install lingua-language-detector py3langid heliport
python benchmarks/langid.py [accuracy] [speed]
"""

import random
import sys
import tempfile
from pathlib import Path
from statistics import mean

from measure import DATA, DRAGOMAN, median_run, peer, run

from dragoman import LanguageIdentifier
from dragoman.langid.labelled import read_labelled

PY3LANGID = """
import sys, py3langid
for line in sys.stdin: print(py3langid.classify(line)[0])
"""


def accuracy():
    import py3langid
    from lingua import LanguageDetectorBuilder

    ours, lingua = LanguageIdentifier.load(), LanguageDetectorBuilder.from_all_languages().build()

    def by_lingua(line):
        language = lingua.detect_language_of(line)
        return language and language.iso_code_639_1.name.lower()

    tools = {
        "Dragoman": lambda lines: [each.language for each in ours.detect_all(lines)],
        "lingua": lambda lines: map(by_lingua, lines),
        "py3langid": lambda lines: [py3langid.classify(line)[0] for line in lines],
    }
    trained = read_labelled(DATA / "langid/train").keys()
    for kind in ("single-words", "word-pairs", "sentences"):
        texts = read_labelled(DATA / "langid/test" / kind)
        for tool, detect in tools.items():
            shares = {
                code: mean({"no": "nb"}.get(found, found) == code for found in detect(lines))
                for code, lines in texts.items()
            }
            some = [share for code, share in shares.items() if code in trained]
            print(
                f"{kind}, {tool}: {100 * mean(some):.1f}% on the {len(some)} with training "
                f"sentences, {100 * mean(shares.values()):.1f}% on all {len(shares)}"
            )


def speed():
    """100,000 different sentences in mixed order: the test ones, and some from training."""
    rng, folders = random.Random(0), ("test/sentences", "train")
    test, train = (
        [line for lines in read_labelled(DATA / "langid" / name).values() for line in lines]
        for name in folders
    )
    lines = rng.sample(test + rng.sample(train, 100_000 - len(test)), 100_000)
    with tempfile.TemporaryDirectory() as folder:
        for count in (1, len(lines)):
            path = Path(folder, "lines")
            path.write_text("".join(f"{line}\n" for line in lines[:count]), "utf-8")
            print(f"{count:,} lines")
            print("  Dragoman:", median_run(*DRAGOMAN, "langid", "detect", path))
            print("  heliport:", median_run(peer("heliport"), "identify", "-j", "2", path))
            print("  py3langid:", run(sys.executable, "-c", PY3LANGID, stdin=path))


if __name__ == "__main__":
    for task in [each for each in (accuracy, speed) if each.__name__ in sys.argv] or (
        accuracy,
        speed,
    ):
        task()

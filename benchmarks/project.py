"""A translator's day: 20,000 segments, half of them translated, with the Hansard as a memory.

python benchmarks/project.py [--keep FOLDER]

"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from measure import DRAGOMAN, run
from memory import hansard_pairs

from dragoman import Project
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import Unit

SEGMENTS = 20_000


def make(folder, from_french=False):
    order = -1 if from_french else 1
    languages = ("en-CA", "fr-CA")[::order]
    pairs, memory = ([pair[::order] for pair in hansard_pairs(p)] for p in ("Testing", "Training"))
    pairs = pairs[:SEGMENTS]
    Project.create(folder, *languages).close()
    for start in range(0, len(pairs), 1000):
        text = "\n\n".join(source for source, _ in pairs[start : start + 1000])
        (folder / f"source/{start:05}.txt").write_text(text)
    for name, units in (("omegat/project_save", pairs[::2]), ("tm/hansard", memory)):
        write_tmx(folder / f"{name}.tmx", (Unit(*pair) for pair in units), languages)


def report(name, function, items=(None,)):
    seconds, started_cpu = [], time.process_time()
    for item in items:
        started = time.perf_counter()
        result = function(item)
        seconds.append(time.perf_counter() - started)
    if len(seconds) == 1:
        print(f"{name}: {seconds[0]:.2f} s ({time.process_time() - started_cpu:.2f} s of CPU)")
    else:
        middle, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        print(f"{name}: {middle * 1e3:.1f} ms, 95th percentile {slow * 1e3:.1f} ms")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="make the project here, or use the one there")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        if not (folder / "omegat.project").exists():
            make(folder)
        with report("open", lambda _: Project(folder)) as project:
            report(f"list {len(project):,} segments", lambda _: list(project))
            report("read the memory", lambda _: project.memory)
            report("index it", lambda _: project.matches(1))
            numbers = range(1, len(project), 200)
            report("matches", project.matches, numbers)
            report("concordance", project.concordance, ["wheat board", "zebra", "the"] * 10)
            report("confirm", lambda n: project.confirm(n, f"texte {time.time()}"), numbers)
            report("check", lambda _: project.check())
            report("status", lambda _: project.status())
        for name in ("generate", "show"):
            print(
                f"dragoman project {name}: {run(*DRAGOMAN, 'project', name, folder).seconds:.2f} s"
            )


if __name__ == "__main__":
    main()

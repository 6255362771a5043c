"""Every command and its Python call, on a tiny input, a usual one and one ten times larger.

    python benchmarks/everything.py [NAME...] [--no-first-runs] [--keep FOLDER]

A NAME such as `lm` or `lm train` chooses jobs from `everything_jobs.py`. Times are of whole
processes, so the tiny input's is the warm start. A first run has the usual input and an empty
kernel cache; two go at once, as compiling takes one core. Lines a second are those of the large
input, start included.
A job is flagged if, start-up aside, a line of the large input costs 1.5 times the CPU time or
memory of a line of the usual one.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from everything_jobs import FILES, FIXED, JOBS, PRELUDE, PROJECTS, VISIT
from measure import DRAGOMAN, run
from memory import hansard_pairs

from dragoman.core.threads import parallel_map

FIXED_LINES = 20_000
TOO_STEEP = 1.5
NOISE = {"cpu_seconds": 0.15, "megabytes": 15}


class Bench:
    """A folder for each size, in which inputs are made when a job first names them."""

    def __init__(self, root):
        self.root, self.pairs = root.resolve(), hansard_pairs()

    def provide(self, command, lines):
        folder = self.root / str(lines)
        folder.mkdir(parents=True, exist_ok=True)
        for word in ["text.fr", *shlex.split(command)]:
            size = FIXED if word.startswith(f"../{FIXED}/") else lines
            name = word.removeprefix(f"../{FIXED}/").partition("/")[0]
            path = self.root / str(size) / name
            if name in FILES and not path.exists() and command != FILES[name]:
                path.parent.mkdir(exist_ok=True)
                if callable(FILES[name]):
                    pairs = self.pairs[-FIXED_LINES:] if size == FIXED else self.pairs[:size]
                    FILES[name](path, pairs)
                else:
                    run(*DRAGOMAN, *FILES[name].split(), cwd=self.provide(FILES[name], size))
        return folder

    def time(self, job, lines, *, python=False, first=False):
        folder = self.provide(job.command, lines)
        with tempfile.TemporaryDirectory(dir=self.root) as scratch:
            output = f"{scratch}/out"
            if python:
                command = [sys.executable, "-c", f"{PRELUDE}OUT = {output!r}\n{job.python}"]
            else:
                command = [*DRAGOMAN, *shlex.split(job.command.replace("OUT", shlex.quote(output)))]
            if job.name in VISIT:
                command = [sys.executable, "-c", VISIT[job.name], *command]
            # `cache clear` must not empty the real one.
            env = {"NUMBA_CACHE_DIR": scratch} if first or job.name == "cache clear" else {}
            for name in PROJECTS.keys() & job.command.split():  # the job gets its own to change
                shutil.copytree(folder / name, Path(scratch, name))
                folder = scratch
            timing = run(*command, cwd=folder, env=env, stderr=(log := Path(scratch, "log")))
            has_compiled = not env and "First run" in log.read_text()
            return self.time(job, lines, python=python) if has_compiled else timing


def too_steep(sizes, timings):
    def growth(field):
        low, middle, high = (getattr(timing, field) for timing in timings)
        expected = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]) * max(middle - low, NOISE[field])
        return (high - low) / expected

    return [f"**{field} x{growth(field):.1f}**" for field in NOISE if growth(field) > TOO_STEEP]


def report(bench, jobs, first_runs):
    for job in jobs if first_runs else ():
        bench.provide(job.command, job.lines or job.tiny)
    firsts = parallel_map(lambda job: bench.time(job, job.lines or job.tiny, first=True), jobs, 2)
    firsts = [f"{timing.seconds:.1f} s" for timing in firsts] if first_runs else [""] * len(jobs)
    print(
        "| Job | First run | Tiny | Usual lines | Usual | Ten times | Its CPU | Lines/s | Flags |"
    )
    print("|---" * 9 + "|")
    for job, first in zip(jobs, firsts):
        sizes = [job.tiny, job.lines, 10 * job.lines] if job.lines else [job.tiny]
        for python in (False, True) if job.python else (False,):
            timings = [bench.time(job, lines, python=python) for lines in sizes]
            cells = ["from Python", ""] if python else [f"`{job.name}`{job.label}", first]
            cells.append(timings[0])
            if job.lines:
                _, usual, large = timings
                cells += [f"{job.lines:,}", usual, large, f"{large.cpu_seconds:.1f} s"]
                cells += [f"{sizes[-1] / large.seconds:,.0f}", " ".join(too_steep(sizes, timings))]
            print("|", " | ".join(map(str, cells + [""] * (9 - len(cells)))), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--no-first-runs", action="store_true")
    parser.add_argument("--keep", type=Path, help="make the inputs here, or use those there")
    options = parser.parse_args()
    wanted = tuple(f"{name} " for name in options.names) or ""
    jobs = [job for job in JOBS if f"{job.name} ".startswith(wanted)]
    if not jobs:
        parser.error(f"no such job; choose from {', '.join(job.name for job in JOBS)}")
    with tempfile.TemporaryDirectory() as scratch:
        report(Bench(options.keep or Path(scratch)), jobs, not options.no_first_runs)


if __name__ == "__main__":
    main()

"""What the benchmarks share: finding data and peers, and timing whole processes."""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("DRAGOMAN_DATA", Path(__file__).parents[2] / "shared" / "data"))
DRAGOMAN = [sys.executable, "-m", "dragoman"]
# An installed package has its bytecode, so a checkout must be allowed to keep its own.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A child's peak memory starts from its parent's, so a small process does the launching.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - started, usage.ru_maxrss, sum(usage[:2]), file=report)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    cpu_seconds: float = 0.0

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(*command, stdin=None, stdout=None, stderr=None, env=None, cwd=None):
    """Time one process from start to exit. The three streams are paths."""
    with ExitStack() as files:
        source = files.enter_context(Path(stdin or os.devnull).open("rb"))
        sink = files.enter_context(Path(stdout or os.devnull).open("wb"))
        report = Path(files.enter_context(tempfile.TemporaryDirectory()), "report")
        messages = files.enter_context(Path(stderr or report.with_name("messages")).open("w+b"))
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, report, *map(str, command)]
        streams = {"stdin": source, "stdout": sink, "stderr": messages}
        environment = {**os.environ, **(env or {})}
        if subprocess.run(launcher, env=environment, cwd=cwd, **streams).returncode:
            messages.seek(0)
            sys.exit(f"{command} failed:\n{messages.read().decode(errors='replace')}")
        seconds, peak, cpu_seconds = map(float, report.read_text().split())
    return Run(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, cpu_seconds)


def median_run(*command, repeats=3, **options):
    return sorted(run(*command, **options) for _ in range(repeats))[repeats // 2]


def peer(name):
    """The path of a peer's program, beside this Python or on PATH."""
    path = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return path or sys.exit(f"{name} is needed for this benchmark; put it on PATH")


def tokenized_hansard(folder):
    """Unzip the tokenised Hansard into a folder; return the French and English paths."""
    paths = [Path(folder, f"train.{language}") for language in ("fr", "en")]
    for path in paths:
        path.write_bytes(gzip.decompress((DATA / f"hansard/tokenized/{path.name}.gz").read_bytes()))
    return paths


def eflomal(source, target, forward, reverse, *options):
    """Align in both directions with eflomal. On the tokenised Hansard this is the yardstick."""
    files = ["-s", source, "-t", target, "-f", forward, "-r", reverse]
    return run(peer("eflomal-align"), *files, "--overwrite", *options)

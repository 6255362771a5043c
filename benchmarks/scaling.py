"""Training on the Hansard, and on ten times as much: freely, under a cap, and on Dask.

    python benchmarks/scaling.py FOLDER [PART]... [--copies N] [--memory SIZE]

Parts: hansard, free, capped, dask. The folder needs about 30 GB. The cap is a Linux control group,
made inside this process's own; it counts the file cache too, and allows no swap.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from grown import grown_hansard
from measure import DRAGOMAN

import dragoman
from dragoman.core.budget import memory_budget

PARSER = argparse.ArgumentParser(description=__doc__)
PARSER.add_argument("folder", type=Path)
PARSER.add_argument("parts", nargs="*", default=["hansard", "free", "capped", "dask"])
PARSER.add_argument("--copies", type=int, default=10)
PARSER.add_argument("--memory", default="2G")
OPTIONS = PARSER.parse_args()


def train(copies, *options, prepare=None):
    """The figures of one run."""
    model = OPTIONS.folder / "model"
    for earlier in OPTIONS.folder.glob("model*"):
        shutil.rmtree(earlier)
    command = [*DRAGOMAN, "train", *grown_hansard(OPTIONS.folder, copies), "-o", model, *options]
    os.sync()
    with _disk_peak() as disk:
        written, started = psutil.disk_io_counters().write_bytes, time.perf_counter()
        with subprocess.Popen(
            [*command, "--source", "fr", "--target", "en"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare,
        ) as process:
            log = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(log)
    stages = Counter()
    for name, time_taken in re.findall(r"^(.+): ([\d.]+) s$", log, re.MULTILINE):
        stages[name] += float(time_taken)
    files = sorted(path for path in model.rglob("*") if path.is_file())
    return {
        **{f"{name}, s": value for name, value in stages.items()},
        "In all, s": seconds,
        "CPU of the command, s": usage.ru_utime + usage.ru_stime,
        "Peak resident memory, MB": usage.ru_maxrss * 1024 / 1e6,
        "Written to disk, MB": (psutil.disk_io_counters().write_bytes - written) / 1e6,
        "Peak disk space, MB": max(disk) / 1e6,
        "The model, MB": sum(path.stat().st_size for path in files) / 1e6,
        "Distinct pairs": int(re.search(r"Training on ([\d,]+)", log)[1].replace(",", "")),
        **json.loads(subprocess.check_output([sys.executable, __file__, model, "describe"])),
    }


def describe(model):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    digest, table = hashlib.sha256(), dragoman.load(model).decoder.table
    for path in sorted(path for path in model.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return {
        "Source words": len(table.source_vocabulary),
        "Rules": len(table),
        "Checksum": digest.hexdigest()[:10],
    }


@contextmanager
def _disk_peak():
    before, used, done = shutil.disk_usage(OPTIONS.folder).used, [0], threading.Event()

    def watch():
        while not done.wait(0.5):
            used.append(shutil.disk_usage(OPTIONS.folder).used - before)

    threading.Thread(target=watch, daemon=True).start()
    yield used
    done.set()


@contextmanager
def control_group(size):
    """A function that puts the calling process under the cap."""
    groups = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in groups:
        parent, limits = f"memory{groups['memory']}", {"limit_in_bytes": size, "swappiness": 0}
    else:
        parent, limits = groups[""].lstrip("/"), {"max": size, "swap.max": 0}
    group = Path("/sys/fs/cgroup", parent, f"dragoman-{os.getpid()}")
    group.mkdir()
    try:
        for name, value in limits.items():
            (group / f"memory.{name}").write_text(str(value))
        yield lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
    finally:
        group.rmdir()


def capped():
    with control_group(memory_budget(OPTIONS.memory)) as enter:
        return train(OPTIONS.copies, "--threads", "2", "--memory", OPTIONS.memory, prepare=enter)


def dask():
    """Two one-thread workers on loopback, with a third of the memory each."""
    file, memory = OPTIONS.folder / "scheduler.json", str(psutil.virtual_memory().total // 3)
    file.unlink(missing_ok=True)
    local = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--memory-limit", memory]
    worker += ["--local-directory", OPTIONS.folder]
    with ExitStack() as stack:
        for command in (["scheduler", "--port", "0"], worker, worker):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *local], stderr=subprocess.DEVNULL
            )
            stack.callback(process.kill)
        time.sleep(5)
        address, sent = json.loads(file.read_text())["address"], psutil.net_io_counters().bytes_sent
        figures = train(OPTIONS.copies, "--scheduler", address, "--memory", "25%")
        return figures | {"Sent, MB": (psutil.net_io_counters().bytes_sent - sent) / 1e6}


PARTS = {
    "hansard": lambda: sorted(
        (train(1, "--threads", "2") for _ in range(3)), key=lambda run: run["In all, s"]
    )[1],
    "free": lambda: train(OPTIONS.copies, "--threads", "2"),
    "capped": capped,
    "dask": dask,
}


def show(results):
    print(f"{'':38}", *(f"{name:>12}" for name in results))
    for row in dict.fromkeys(row for figures in results.values() for row in figures):
        cells = (figures.get(row, "") for figures in results.values())
        print(f"{row:38}", *(f"{c:12,.1f}" if isinstance(c, float) else f"{c:>12}" for c in cells))
    for name, base in (("free", "hansard"), ("capped", "free"), ("dask", "free")):
        if name in results and base in results:
            ratios = {
                row: value / results[base][row]
                for row, value in results[name].items()
                if row.endswith(", s") and results[base].get(row)
            }
            print(f"{name} / {base}:", "; ".join(f"{r[:-3]} {v:.2f}" for r, v in ratios.items()))
    if len({figures["Checksum"] for name, figures in results.items() if name != "hansard"}) > 1:
        sys.exit("The models differ.")


if __name__ == "__main__":
    if OPTIONS.parts == ["describe"]:
        print(json.dumps(describe(OPTIONS.folder)))
    else:
        OPTIONS.folder.mkdir(parents=True, exist_ok=True)
        show({name: PARTS[name]() for name in OPTIONS.parts})

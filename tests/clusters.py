"""A real Dask scheduler and its worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest


class Loopback:
    def __init__(self, folder):
        distributed = pytest.importorskip("distributed")
        self.folder, self.processes = folder, {}
        file = folder / "scheduler.json"
        options = ["--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
        self.scheduler = self._start("scheduler", *options)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)
        self.refill()

    def refill(self):
        """Have two live workers."""
        for _ in range(2 - len(self.workers())):
            options = ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
            self._start("worker", self.address, *options, "--local-directory", self.folder)
        self.client.wait_for_workers(2, 120)

    def workers(self):
        return [p for p, kind in self.processes.items() if kind == "worker" and p.poll() is None]

    def kill_worker(self):
        worker = self.workers()[0]
        worker.kill()
        worker.wait()

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, kind, *options):
        command = [sys.executable, "-m", "dask", kind, *options, "--host", "127.0.0.1"]
        paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        process = subprocess.Popen(
            [*map(str, command), "--no-dashboard"],
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": paths},
        )
        self.processes[process] = kind
        return process

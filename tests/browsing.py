"""Starting Dragoman's servers on loopback, and Chromium to look at them."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Served:
    """A command that prints its address, in a process of its own."""

    def __init__(self, *arguments, port=0):
        command = [sys.executable, "-m", "dragoman", "-q", *arguments, "--port", port]
        self.process = subprocess.Popen(
            [*map(str, command), "--no-browser"], stdout=subprocess.PIPE, text=True
        )
        self.address = self.process.stdout.readline().strip()
        self.base, self.token = self.address.split("/#token=")
        self.port = int(self.base.rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)

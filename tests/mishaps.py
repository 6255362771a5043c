"""Running the command in a forked process that is killed, or short of memory, time or disk."""

import io
import itertools
import os
import resource
import signal
import sys
import traceback
from typing import NamedTuple

import psutil

from dragoman.cli import main

KILLED = -signal.SIGKILL
_STEPS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"}


class Ending(NamedTuple):
    status: int  # minus the signal, if there was one
    messages: str


def forked(function, *, limits=None):
    """Call a function in a child, with `limits` such as {"FSIZE": 100}."""
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        with os.fdopen(reader, encoding="utf-8", errors="replace") as messages:
            text = messages.read()
        return Ending(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), text)
    try:
        sys.stderr = os.fdopen(writer, "w", buffering=1, encoding="utf-8")
        sys.stdout = io.TextIOWrapper(io.BytesIO())
        for name, limit in {"CORE": 0, **(limits or {})}.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))
        function()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(2)


def command(*arguments):
    def run():
        sys.argv = ["dragoman", "--quiet", *map(str, arguments)]
        main()

    return run


def killed_at(step, folder, function):
    """The function, killed just before its Nth operation on anything under a folder."""
    steps = itertools.count()

    def watch(event, arguments):
        if event not in _STEPS:
            return
        by_descriptor = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
        if (by_descriptor or str(folder) in str(arguments[0])) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def run():
        sys.addaudithook(watch)
        function()

    return run


def memory_in_use():
    """What counts towards RLIMIT_DATA."""
    return psutil.Process().memory_info().data


def contents(folder):
    """The bytes of each file, drafts aside."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if path.is_file() and ".partial" not in name
    }

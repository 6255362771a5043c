"""The kernel cache, seen from new processes that run a package of two small modules."""

import os
import subprocess
import sys

import pytest

CALLEE = (
    "from dragoman.core.compile import kernel\n@kernel(inner=True)\ndef value():\n    return {}\n"
)
CALLER = """from dragoman.core.compile import kernel
from tiny.callee import value
@kernel
def answer():
    return value()
"""
NOTICE = "First run"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "tiny" / "caller.py").write_text(CALLER)
    return tmp_path


def start(package, cache="cache", code="from tiny.caller import answer; print(answer())"):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code],
        cwd=package,
        env={**os.environ, "NUMBA_CACHE_DIR": str(package / cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, messages = process.communicate()
    assert process.returncode == 0, messages
    return int(output), messages


def test_cold_warm_stale_and_truncated(package):
    for output, messages in map(finish, [start(package), start(package)]):  # both at once
        assert output == 1
        assert messages.count(NOTICE) <= 1
    assert finish(start(package)) == (1, "")

    (package / "tiny" / "callee.py").write_text(CALLEE.format(2))
    output, messages = finish(start(package))
    assert (output, messages.count(NOTICE)) == (2, 1)

    for file in (package / "cache" / "dragoman" / "kernels").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    output, messages = finish(start(package))
    assert (output, messages.count(NOTICE)) == (2, 1)
    assert finish(start(package)) == (2, "")


def test_an_unwritable_cache_only_costs_time(package):
    (package / "file").touch()
    output, messages = finish(start(package, "file/cache"))
    assert output == 1
    assert "NUMBA_CACHE_DIR" in messages


def test_an_inner_kernel_refuses_python_callers(package):
    _, messages = start(package, code="from tiny.callee import value; value()").communicate()
    assert "TypeError: an inner or inline kernel" in messages


def test_the_cache_can_be_found_and_cleared(package, cli):
    finish(start(package))
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(package / "cache")}
    folder = cli("cache", "path", env=environment).stdout.strip()
    assert folder == str(package / "cache" / "dragoman" / "kernels")
    cli("cache", "clear", env=environment)
    assert not (package / "cache" / "dragoman" / "kernels").exists()


def test_help_loads_no_compiler(cli):
    messages = cli("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in messages
    assert "numba" not in messages
    assert "numpy" not in messages


def test_a_cached_kernel_that_allocates_starts_the_runtime(package):
    (package / "tiny" / "caller.py").write_text(
        "import numpy as np\nfrom dragoman.core.compile import kernel\n"
        "@kernel(allocates=True)\ndef ones():\n    return np.ones(3, np.int64)\n"
        "def answer():\n    return ones().sum()\n"
    )
    assert finish(start(package))[0] == 3
    assert finish(start(package)) == (3, "")

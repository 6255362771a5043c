import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# No deadline: a first call compiles.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("DRAGOMAN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of public evaluation data, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the evaluation data is absent; set DRAGOMAN_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def cli():
    """Run the command in a new process; check its exit status and that it left no traceback."""

    def run(*arguments, stdin="", status=0, **options):
        result = subprocess.run(
            [sys.executable, "-m", "dragoman", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            **options,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run

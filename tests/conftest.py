import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from clusters import Loopback
from hypothesis import settings

import dragoman
from dragoman.cli.app import make_app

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


@pytest.fixture(scope="session")
def _loopback(tmp_path_factory):
    loopback = Loopback(tmp_path_factory.mktemp("dask"))
    yield loopback
    loopback.close()


@pytest.fixture
def cluster(_loopback):
    """A scheduler with two one-thread workers: its `address`, a `client`, and `kill_worker()`."""
    _loopback.refill()
    return _loopback


@pytest.fixture(scope="session")
def sample():
    """The bundled French-English sample, as lists of (source, target): "train" and "test"."""
    folder = Path(dragoman.__file__).parent / "sample"
    return {
        name: [
            tuple(line.split("\t"))
            for line in (folder / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
        ]
        for name in ("train", "test")
    }


@pytest.fixture(scope="session")
def translator(sample):
    """The default model of the sample."""
    return dragoman.train(sample["train"], "fr", "en")


@pytest.fixture(scope="session")
def model_folder(translator, tmp_path_factory):
    """That model, saved. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("models") / "fr-en"
    translator.save(folder)
    return folder


@pytest.fixture(scope="session")
def hiero(sample):
    """The hierarchical model of the sample."""
    return dragoman.train(sample["train"], "fr", "en", model="hiero")


@pytest.fixture(scope="session")
def hansard(sample, tmp_path_factory):
    """The bundled sample, laid out as the assignment's folder."""
    folder = tmp_path_factory.mktemp("hansard")
    train, test = sample["train"], sample["test"]
    parts = {
        "Training/b": train[400:],
        "Training/a": train[:400],
        "Testing/c": test[10:],
        "Testing/Task5": test[:10],
    }
    for name, pairs in parts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        for ending, lines in zip("fe", zip(*pairs)):
            (folder / f"{name}.{ending}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    second = "".join(f"Well, {english}\n" for _, english in test[:10])
    (folder / "Testing/Task5.google.e").write_text(second, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def commands():
    """Every command, by the words that follow `dragoman`."""

    def below(command, words):
        if not hasattr(command, "commands"):
            yield " ".join(words), command
        for word, each in getattr(command, "commands", {}).items():
            yield from below(each, [*words, word])

    return dict(below(typer.main.get_command(make_app()), []))

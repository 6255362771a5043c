"""What `translate` and its fellow commands add to the library."""

from contextlib import chdir
from dataclasses import asdict
from inspect import signature
from pathlib import Path

import pytest
from typer.testing import CliRunner

import dragoman
from dragoman import DragomanError
from dragoman.cli.app import make_app
from dragoman.consensus.rules import RULES

TEXT = "Le chien dort.\n"


@pytest.fixture
def run(model_folder, tmp_path, monkeypatch):
    """Run a line in this process, in a folder with the files `text` and `old`."""
    monkeypatch.setattr("dragoman.cli.app.show_progress", lambda _: None)

    def invoke(line):
        words = [str(model_folder) if word == "MODEL" else word for word in line.split()]
        return CliRunner().invoke(make_app(words), words, TEXT, catch_exceptions=False).stdout

    with chdir(tmp_path):
        for name in ("text", "old"):
            Path(name).write_text(TEXT)
        yield invoke


def test_surplus_prefixes_leave_the_earlier_output(run):
    Path("prefixes").write_text("The\nThe\n")
    with pytest.raises(DragomanError, match="prefixes: it has more lines"):
        run("translate MODEL text --prefixes prefixes -o old")
    assert Path("old").read_text() == TEXT


@pytest.mark.parametrize(
    "line",
    [
        "translate MODEL long",
        "translate MODEL long --prefixes empty",
        "translate MODEL long --prefixes begun",
        "search-errors MODEL long",
    ],
)
def test_a_line_that_is_too_long_is_named(run, line):
    for name, text in {"long": TEXT + "le " * 10_001 + "\n", "empty": "", "begun": "A\nA"}.items():
        Path(name).write_text(text)
    with pytest.raises(DragomanError, match=r"^long, line 2: "):
        run(line)


def test_of_two_spellings_of_a_term_the_first_wins(run):
    Path("terms").write_text("chien\thound\nChien\tcur\nchien\tmutt\n")
    assert "hound" in run("translate MODEL --terms terms")


def defaults(function):
    return {name: each.default for name, each in signature(function).parameters.items()}


def test_the_commands_repeat_the_librarys_defaults(commands):
    """They cannot import them without slowing the help."""
    tuning = asdict(dragoman.Objective())
    recipe = {"order": dragoman.Recipe().order, "phrase_length": dragoman.Extraction().longest}
    for name, expected in {
        "train": defaults(dragoman.train) | tuning | recipe,
        "tune": defaults(dragoman.Translator.tune),
        "ensemble": tuning | defaults(dragoman.train_ensemble),
        "rescore": tuning | defaults(dragoman.train_rescorer),
        "lm train": defaults(dragoman.LanguageModel.train) | {"prune": "0"},
    }.items():
        given = {each.name: each.default for each in commands[name].params if not each.required}
        shared = given.keys() & expected.keys()
        assert len(shared) > 3
        assert {key: given[key] for key in shared} == {key: expected[key] for key in shared}, name
    (decision,) = (each for each in commands["translate"].params if each.name == "decision")
    assert all(rule in decision.help for rule in RULES)

"""The benchmark of everything knows every command."""

from pathlib import Path

import typer

from dragoman.cli.app import app


def names(command, path=""):
    if not hasattr(command, "commands"):
        return {path.strip()}
    return {name for word, one in command.commands.items() for name in names(one, f"{path} {word}")}


def test_every_command_has_a_job(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from everything_jobs import JOBS, LEFT_OUT

    assert {job.name for job in JOBS} | LEFT_OUT.keys() == names(typer.main.get_command(app))

"""The benchmark of everything knows every command."""

from pathlib import Path


def test_every_command_has_a_job(monkeypatch, commands):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from everything_jobs import JOBS, LEFT_OUT

    assert {job.name for job in JOBS} | LEFT_OUT.keys() == commands.keys()

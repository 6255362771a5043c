"""Every command in the help and the manual runs, on the sample. So does the README's Python."""

import logging
import re
import shlex
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import dragoman
from dragoman.cli.app import make_app
from dragoman.cli.examples import EXAMPLES
from dragoman.editor.listener import Listener

ROOT = Path(__file__).parents[1]
# These take minutes, a cluster or the public data.
NOT_RUN = {"architecture", "neural", "performance", "scaling"}
PAGES = [ROOT / "README.md", *(p for p in sorted(ROOT.glob("docs/*.md")) if p.stem not in NOT_RUN)]

QUICKER = {"ensemble": ["--rounds", "0"], "rescore": ["--candidates", "2"]}


class Shell:
    """As much of one as the examples use, in this process. `curl` calls the last server's app."""

    def __init__(self, patch):
        self.served = None
        patch.setattr(Listener, "announce", lambda *_: None)
        patch.setattr(Listener, "run", lambda _, served: setattr(self, "served", served))
        patch.setattr(sys, "setswitchinterval", lambda _: None)
        patch.setattr("dragoman.cli.cache.clear_cache", lambda: None)

    def run(self, line):
        words, text, destination = shlex.split(line, comments=True), "", None
        if ">" in words:
            *words, _, destination = words
        while words:
            end = words.index("|") if "|" in words else len(words)
            text, words = getattr(self, words[0])(words[1:end], text), words[end + 1 :]
        if destination:
            Path(destination).write_text(text, encoding="utf-8")

    def dragoman(self, arguments, text):
        arguments += QUICKER.get(arguments[0], [])
        result = CliRunner().invoke(
            make_app(), ["--quiet", *arguments], text, catch_exceptions=False
        )
        assert result.exit_code == 0, f"{shlex.join(arguments)}\n{result.output}"
        return result.stdout

    def curl(self, arguments, _):
        address, *options = arguments
        form = dict(field.split("=") for field in options[1::2])
        return TestClient(self.served).post(address, data=form).raise_for_status().text

    def echo(self, arguments, _):
        return " ".join(arguments) + "\n"

    def cp(self, arguments, _):
        shutil.copy(*arguments)


@pytest.fixture(scope="module")
def shell():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logging.getLogger("dragoman"), "handlers", [])
        yield Shell(patch)


def write_users_files(sample, hansard):
    """Stand-ins for what the examples name and the sample lacks."""
    english = [target for _, target in sample["train"]]
    documents = list(enumerate(english))
    queries = [(n, " ".join(text.split()[1:5])) for n, text in documents[:30]]
    files = {
        "gold.links": ["0-0 1?1"] * 800,
        "documents.tsv": [f"{n}\t{text}" for n, text in documents],
        "queries.tsv": [f"{n}\t{text}" for n, text in queries],
        "qrels.txt": [f"{n} 0 {n} 1" for n, _ in queries],
    }
    for folder, part in {"languages": "train", "held-out": "test"}.items():
        Path(folder).mkdir()
        files[f"{folder}/fr.txt"], files[f"{folder}/en.txt"] = zip(*sample[part])
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    shutil.copytree(hansard, "Hansard")


@pytest.fixture(scope="module")
def worked(shell, sample, hansard, tmp_path_factory):
    """A folder in which the help's examples have run."""
    folder = tmp_path_factory.mktemp("examples")
    with chdir(folder):
        write_users_files(sample, hansard)
        for name, lines in EXAMPLES.items():
            for line in lines if name != "rescore" else ():
                shell.run(line)
    return folder


def test_the_examples_in_the_help_work(worked):
    assert "The dog is sleeping under the table." in (worked / "combined.en").read_text("utf-8")
    assert "**library**" in (worked / "job/target/lettre.md").read_text("utf-8")


def test_the_example_of_rescoring_works(shell, worked, sample):
    pytest.importorskip("torch", reason="needs the neural extra")
    tiny = dragoman.NeuralRecipe(width=8, layers=1, pieces=300)
    with chdir(worked):
        dragoman.train(sample["train"], "fr", "en", model=tiny, max_minutes=0.001, output="neural")
        for line in EXAMPLES["rescore"]:
            shell.run(line)
        assert dragoman.load("rescored").translate("Le chien dort.").startswith("The dog")


def test_every_command_shows_its_own_example(commands):
    assert EXAMPLES.keys() == commands.keys()
    for name in commands:
        shown = CliRunner().invoke(make_app(), [*name.split(), "--help"]).stdout
        assert f"dragoman {name}" in shown.partition("Examples:")[2]


def test_the_sample_replaces_nothing(cli, tmp_path):
    (tmp_path / "test.en").write_text("mine")
    assert "would replace" in cli("demo", "--files", tmp_path, status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_word_file_is_sent_to_a_project(cli):
    assert "project new" in cli("translate", "model", "letter.DOCX", status=1).stderr


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    assert all(name in ("sh", "python", "text") for name, _ in fenced), "name each block's kind"
    return [block for name, block in fenced if name == language]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(page, shell, worked, tmp_path):
    """A page that writes the sample starts from nothing; any other, from the help's results."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    done = set()
    if not any("demo --files" in line for line in lines):
        shutil.copytree(worked, tmp_path, dirs_exist_ok=True)
        done = {line for example in EXAMPLES.values() for line in example}
    with chdir(tmp_path):
        for line in lines:
            if line not in done and not line.startswith(("make ", "pip ")):
                shell.run(line)
        for code in blocks(page, "python") if page.stem == "README" else ():
            exec(code, {})

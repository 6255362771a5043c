"""What holds for every command."""

import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dragoman import DragomanError
from dragoman.cli.app import make_app


def run(command):
    arguments = command.split()
    return CliRunner().invoke(make_app(arguments), arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def _texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.tsv").write_text("un\tone\n")
    Path("b.tsv").write_text("deux\ttwo\n")
    Path("link").symlink_to("a.tsv")


@pytest.mark.parametrize(
    "command",
    [
        "lm train b.tsv a.tsv -o a.tsv",
        "lm train a.tsv -o link",
        "search index a.tsv -o ./a.tsv",
        "translate model a.tsv -o a.tsv",
        "evaluate b.tsv -r a.tsv -o a.tsv",
        "corpus clean a.tsv --source fr --target en --rejected a.tsv",
        "corpus clean a.tsv --source fr --target en -o new --rejected new",
    ],
)
def test_an_output_never_replaces_an_input_or_another_output(command):
    with pytest.raises(DragomanError, match=r"would replace an input|named for two outputs"):
        run(command)
    assert Path("a.tsv").read_text() == "un\tone\n"


def test_a_missing_folder_is_found_before_the_input_is_read():
    with pytest.raises(DragomanError, match=r"absent/model: .* no such folder"):
        run("lm train missing -o absent/model")


@pytest.mark.parametrize(
    "command", ["evaluate - -r -", "translate model --prefixes -", "align - -"]
)
def test_standard_input_is_named_once(command):
    with pytest.raises(DragomanError, match="only once"):
        run(command)


def test_memories_merge_in_place():
    run("memory merge a.tsv b.tsv --source fr --target en -o all.tmx")
    Path("a.tsv").write_text("trois\tthree\n")
    run("memory merge all.tmx a.tsv --source fr --target en -o all.tmx")
    assert Path("all.tmx").read_text().count("</tu>") == 3


def test_a_command_does_not_wait_for_the_others_to_load():
    code = (
        "import sys; from dragoman.cli.app import make_app; make_app(['-q', 'tokenize']); "
        "print(*{'dragoman.cli.tokenize', 'dragoman.cli.train', 'numpy'} & {*sys.modules})"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert loaded.stdout == "dragoman.cli.tokenize\n"

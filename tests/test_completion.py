"""What the shells' completion scripts are told."""

import os

import pytest

from dragoman.consensus.rules import RULES
from dragoman.metrics.evaluation import TOKENIZERS


@pytest.fixture
def complete(cli):
    def ask(shell, line, status=0, action="get-args"):
        variables = {
            "_DRAGOMAN_COMPLETE": f"complete_{shell}",
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
            "_TYPER_COMPLETE_ARGS": line,
            "_TYPER_COMPLETE_FISH_ACTION": action,
        }
        return cli(env=os.environ | variables, status=status).stdout

    return ask


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_commands_and_options_complete(complete, shell):
    assert "perplexity" in complete(shell, "dragoman lm per")
    assert "--explain" in complete(shell, "dragoman translate model --ex")


def test_choices_are_the_librarys(complete):
    assert complete("bash", "dragoman translate model --decision ").split() == list(RULES)
    assert complete("bash", "dragoman evaluate --tokenize ").split() == list(TOKENIZERS)


def test_file_names_are_left_to_the_shell(complete):
    line = "dragoman train text.fr te"
    assert not complete("bash", line).strip()
    assert complete("zsh", line).strip() == "_files"
    complete("fish", line, status=1, action="is-args")

import json
import math

import pytest
from typer.testing import CliRunner

from dragoman import DragomanError, LanguageModel, mix_models
from dragoman.cli.app import make_app

PETS = "The cat sat.\nThe dog sat.\n\nThe cat ran.\n"
LAW = "The bill passed.\nOrder, please.\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in [("pets", PETS), ("law", LAW)]:
        (tmp_path / f"{name}.txt").write_text(text)
        LanguageModel.train(text.splitlines(), 2).save(tmp_path / f"{name}.lm")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def lm(folder, monkeypatch):
    """Run a command in this process, and give its output."""
    monkeypatch.setattr("dragoman.cli.app.show_progress", lambda _: None)

    def run(command, stdin=""):
        words = ["lm", *command.split()]
        result = CliRunner().invoke(make_app(words), words, stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_train_convert_and_measure(cli, lm, folder):
    cli("lm", "train", "-", "--output", "model.arpa", "--order", 2, stdin=PETS)
    assert lm("convert pets.lm -o -") == (folder / "model.arpa").read_text()
    result = json.loads(lm("perplexity model.arpa law.txt --json"))
    expected = LanguageModel.load("pets.lm").perplexity("law.txt")
    assert result["perplexity"] == pytest.approx(expected.perplexity)
    assert (result["tokens"], result["unknown_words"]) == (10, 5)
    assert "Tokens, with </s>: 7" in lm("perplexity pets.lm - --tokenized", stdin=LAW)


def test_infinite_perplexity_is_valid_json(lm):
    lm("train pets.txt -o mle.gz --smoothing mle")
    result = json.loads(lm("perplexity mle.gz law.txt --json"))
    assert (result["perplexity"], result["impossible_sentences"]) == ("Infinity", 2)


def test_score(lm):
    output = lm("score pets.lm --words --base 10", stdin="The zebra\n\n")
    first, second = (line.split("\t") for line in output.splitlines())
    expected = LanguageModel.load("pets.lm").ln_probability("The zebra") / math.log(10)
    assert (float(first[0]), first[1]) == (pytest.approx(expected), "log10")
    cells = [cell.split() for cell in first[2:]]
    assert [(word, length) for word, _, length in cells] == [
        ("The", "2"),
        ("<unk>", "1"),
        ("</s>", "1"),
    ]
    assert sum(float(logp) for _, logp, _ in cells) == pytest.approx(expected, abs=1e-5)
    assert len(second) == 3


def test_count_next_and_sample(lm):
    assert "The cat\t2\n" in lm("count pets.txt --order 2")
    assert lm("next pets.lm The --top 1 --base 2").split()[::2] == ["cat", "log2"]
    expected = LanguageModel.load("pets.lm").sample(3, seed=5)
    assert lm("sample pets.lm --count 3 --seed 5").splitlines() == expected


def test_the_options_for_reading_text_reach_every_command_that_counts(lm, folder):
    (folder / "old.txt").write_bytes("L'Été <s>\n".encode("cp1252"))
    options = "--language fr --lowercase --markers drop --encoding cp1252"
    lm(f"train old.txt -o old.lm {options}")
    assert LanguageModel.load("old.lm").vocabulary.words[3:] == ["l'", "été"]
    assert "l' été\t1\n" in lm(f"count old.txt {options}")
    assert "É t\t1\n" in lm("count old.txt --characters --encoding cp1252")
    assert "1 are unknown" in lm(f"compare old.txt old.txt --orders 1 {options}")


def test_mix_and_select(lm):
    output = lm("mix pets.lm law.lm --held-out pets.txt -o both.lm").split()
    weights = mix_models(list(map(LanguageModel.load, output[1::2])), "pets.txt").weights
    assert list(map(float, output[::2])) == pytest.approx(weights, abs=1e-6)
    assert "bill" in LanguageModel.load("both.lm")
    assert lm("select pets.lm law.lm --top 1", stdin=LAW + "The  cat.") == "The  cat.\n"


def test_compare(lm, folder):
    table = lm("compare pets.txt law.txt --orders 1,2 --deltas 0.5 --plot plot.png")
    assert "add-delta 0.5" in table
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.txt -o model.lm", "absent.txt: cannot read"),
        ("train - -o model.lm", "standard input: there are no words"),
        ("train pets.txt -o pets.txt", "would replace an input"),
        ("train pets.txt -o model.lm --prune one", "--prune"),
        ("perplexity pets.txt pets.lm", "not a language model"),
        ("perplexity pets.lm -", "no text"),
        ("perplexity - -", "only once"),
        ("compare pets.txt law.txt --plot plot.doc", ".png"),
    ],
)
def test_errors(lm, folder, command, message):
    with pytest.raises(DragomanError, match=message):
        lm(command)
    assert (folder / "pets.txt").read_text() == PETS
    assert not (folder / "model.lm").exists()

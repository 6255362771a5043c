"""`dragoman align` and `dragoman links`, and the files that they read."""

import csv
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dragoman import Aligner, DragomanError
from dragoman.align import files
from dragoman.align.settings import Training
from dragoman.cli.app import make_app


def run(command, stdin=None):
    """In this process, which is faster; an error is raised instead of printed."""
    result = CliRunner().invoke(
        make_app(), ["--quiet", *command.split()], stdin, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def write(name, text):
    Path(name).write_bytes(text.encode())


@pytest.fixture(autouse=True)
def texts(invented, tmp_path, monkeypatch):
    """The files `source`, `target` and `gold` in the working folder, and what they hold."""
    monkeypatch.chdir(tmp_path)
    gold = [[f"{i}-{j}" for i, j in links] for links in invented[2]]
    contents = ["".join(" ".join(line) + "\n" for line in side) for side in (*invented[:2], gold)]
    for name, text in zip(("source", "target", "gold"), contents):
        write(name, text)
    return contents


def test_training_saving_and_loading(cli, texts):
    trained = cli("align", "source", "target", "--save", "aligner")
    assert trained.stdout == texts[2]
    assert "hmm, iteration 2: log-likelihood" in trained.stderr
    assert cli("align", "-", "target", "--load", "aligner", stdin=texts[0]).stdout == texts[2]
    assert "cannot read" in cli("align", "source", "absent", status=1).stderr


def test_a_loaded_aligner_answers_each_line_as_it_arrives():
    run("align source target --save aligner")
    command = [sys.executable, "-m", "dragoman", "align", "-", "--load", "aligner"]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        for line, links in ((b"s1 s2 ||| td tb\n", b"0-1 1-0\n"), (b"\n", b"\n")):
            live.stdin.write(line)
            assert live.stdout.readline() == links
    assert live.returncode == 0


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-m", "dragoman", "--quiet", "align", "source", "target"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named():
    with pytest.raises(DragomanError, match="/dev/full: cannot write"):
        run("align source target --output /dev/full --scores scores")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace(" ", " \t ").replace("\n", " \n "),
        lambda text: text.replace(" ", "\r", 5).replace(" ", "\v", 5).replace(" ", "\f", 5),
        lambda text: re.sub(r"\d\b", "\\g<0>\u2028\x85\x1c\xa0\u202f\u3000\u200de\u0301", text),
        lambda text: text + "\n \n",
        str.upper,
    ],
)
def test_text_as_people_save_it(texts, change):
    write("source", change(texts[0]))
    assert run("align source target") == texts[2]


def test_gzip_and_other_encodings(texts):
    Path("source.gz").write_bytes(gzip.compress(texts[0].replace("s", "é").encode("latin-1")))
    with pytest.raises(DragomanError, match=r"source\.gz, line 1: .*--encoding"):
        run("align source.gz target")
    run("align source.gz target --encoding latin-1 --output links.gz")
    assert gzip.decompress(Path("links.gz").read_bytes()).decode() == texts[2]


@pytest.mark.parametrize(
    ("source", "message"),
    [("a\n", "1 line, but target has 400"), ("", "0 lines"), ("a\rb\r", "CR alone")],
)
def test_unusable_text_leaves_no_output(source, message):
    write("source", source)
    with pytest.raises(DragomanError, match=message):
        run("align source target --output links")
    assert sorted(path.name for path in Path().iterdir()) == ["gold", "source", "target"]


def test_empty_files():
    write("empty", "")
    others = "align source target --dictionary empty", "links score gold --gold empty"
    for command in ("align empty empty", "align empty", *others):
        with pytest.raises(DragomanError, match=r"empty: the \w+ is empty"):
            run(command)


def test_two_files_are_streamed_in_step(monkeypatch):
    monkeypatch.setattr(files, "_LINES_PER_BATCH", 1000)
    write("source", "".join(f"{number} {'x' * 500}\n" for number in range(9000)))
    write("target", "".join(f"{'y' * 200} {number}\n" for number in range(9000)) + "\n" * 3000)
    batches = list(files.stream_bitext("source", "target"))
    numbers = [(first[0], second[1]) for batch in batches for first, second in zip(*batch)]
    assert len(batches) > 2
    assert numbers == [(str(number), str(number)) for number in range(9000)]
    write("target", "y\n" * 20)
    with pytest.raises(DragomanError, match="9,000 lines, but target has 20"):
        list(files.stream_bitext("source", "target"))


@pytest.mark.parametrize("separator", ["\t", " ||| "])
def test_a_joint_file(texts, separator):
    lines = map(separator.join, zip(texts[0].splitlines(), texts[1].splitlines()))
    assert run("align -", "\n".join(["", f"s1{separator}", *lines])) == "\n\n" + texts[2]


@pytest.mark.parametrize("bad", ["a b", "a|||b", "a ||| b ||| c", "a\tb ||| c"])
def test_a_bad_joint_line_is_named_or_skipped(bad, caplog):
    write("joint", f"a ||| a\n{bad}\nb ||| b\n")
    with pytest.raises(DragomanError, match="joint, line 2"):
        run("align joint")
    assert run("align joint --skip-bad-lines") == "0-0\n\n0-0\n"
    assert "line 2" in caplog.text


def test_scores_confidences_dictionary_and_lexicon(texts):
    write("source", texts[0] + '\n=1+1 "\n')
    write("target", texts[1] + "\nquote sum\n")
    write("words", '=1+1\tSUM\n\n"\tquote\n')
    links = run("align source target --dictionary words --scores rated --lexicon lex --confidences")
    assert [link[:4] for link in links.splitlines()[-1].split()] == ["0-1:", "1-0:"]
    scores = list(map(float, Path("rated").read_text().split()))
    assert len(scores) == 402
    assert scores[400] == 0 < min(scores[:400])
    header, *rows = csv.reader(Path("lex").read_text().splitlines(), "excel-tab")
    assert header == ["source", "target", "p(target|source)", "p(source|target)", "count"]
    assert [row[:2] for row in rows[:3]] == [['"', "quote"], ["'=1+1", "sum"], ["s0", "ta"]]
    assert files.read_dictionary("lex")[2] == ("s0", "ta")
    assert min(float(value) for row in rows for value in row[2:4]) > 0.9


def test_settings_are_saved_and_decoding_can_be_changed(texts):
    options = "--model model2 --no-agreement --keep-case --no-null-word --threshold 1"
    assert run(f"align source target {options} --save aligner") == "\n" * 400
    assert run("align source target --load aligner") == "\n" * 400
    found = run("align source target --load aligner --threshold 0.5 --viterbi --combine union")
    assert found[:100] == texts[2][:100]
    training = Aligner.load("aligner").training
    assert training == Training("model2", agreement=False, fold_case=False, null_word=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--load x --save y", "leave out"),
        ("--load x --keep-case", "leave out"),
        ("--load source", "not a word aligner"),
        ("--output source", "would replace an input"),
        ("--scores -", "a file of its own"),
        ("--save absent/aligner", "no such folder"),
        ("--threshold 2", "from 0 to 1"),
        ("--model 4", "use one of model1"),
    ],
)
def test_options_that_cannot_work(texts, options, message):
    with pytest.raises(DragomanError, match=message):
        run(f"align source target {options}")
    assert Path("source").read_text() == texts[0]


def test_symmetrize_and_score():
    write("forward", "1-1 2-2\n\n\n")
    write("reverse", "1-1 4-4\n1-2\n")
    assert run("links symmetrize forward reverse --one-based") == "0-0 1-1 3-3\n0-1\n"
    assert run("links symmetrize forward reverse --heuristic intersect") == "1-1\n\n"
    write("last", "1?2 3-3\n")
    report = run("links score reverse --gold last --last")
    assert report == "precision 100.00\nrecall 0.00\nAER 50.00\n"
    with pytest.raises(DragomanError, match="--last"):
        run("links score reverse --gold last")
    write("padded", Path("gold").read_text() + "\n")
    for names in ("gold --gold padded", "padded --gold gold"):
        assert json.loads(run(f"links score {names} --json"))["aer"] == 0
    with pytest.raises(DragomanError, match="blank line"):
        run("links score gold --gold padded --last")


def test_show(invented):
    assert run("links show gold source target --line 2").count("■") == len(invented[2][1])
    run("links show gold source target --plot pair.svg")
    assert "<svg" in Path("pair.svg").read_text()
    with pytest.raises(DragomanError, match="no line 401"):
        run("links show gold source target --line 401")
    write("gold", "0-0\n" * 399 + "50-0\n")
    with pytest.raises(DragomanError, match="gold, line 400: link 50-0"):
        run("links show gold source target")

import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError
from dragoman.translator.learning import lessons
from dragoman.translator.learning.lessons import Notebook

LANGUAGES = ("fr", "en")
PAIRS = [("Le chien dort.", "The hound kips."), ("Été", "Summertime")]


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


def pairs_in(path):
    return [lesson[1:] for lesson in Notebook.open(path, LANGUAGES).lessons()]


def test_lessons_survive_a_restart_and_retraining(folder, sample):
    first = dragoman.load(folder)
    undone, kept = (first.learn(*pair) for pair in PAIRS[::-1])
    first.unlearn(undone.id)
    assert dragoman.load(folder).lessons == [kept]
    again = dragoman.train(sample["train"][:99], *LANGUAGES, output=folder)
    assert again.translate(kept.source) == kept.correction
    assert again.learn(*PAIRS[1]).id == 3
    assert first.lessons == again.lessons == dragoman.load(folder).lessons
    with pytest.raises(DragomanError, match="its languages are fr to en, not en to fr"):
        dragoman.train(sample["train"][:99], "en", "fr", output=folder)


def test_lessons_can_be_kept_elsewhere_or_in_memory(folder, tmp_path):
    dragoman.load(folder, lessons=tmp_path / "new/own.jsonl").learn(*PAIRS[0])
    assert pairs_in(tmp_path / "new/own.jsonl") == PAIRS[:1]
    unsaved = dragoman.load(folder, lessons=None)
    unsaved.learn(*PAIRS[0])
    assert dragoman.load(folder).lessons == []
    for _ in range(2):
        unsaved.save(tmp_path / "copy")
    unsaved.learn(*PAIRS[1])
    assert pairs_in(tmp_path / "copy/lessons.jsonl") == PAIRS


def test_a_file_cut_at_any_byte_keeps_its_whole_lessons_and_takes_more(tmp_path):
    path = tmp_path / "lessons.jsonl"
    Notebook.open(path, LANGUAGES).add(PAIRS)
    data = path.read_bytes()
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        whole = PAIRS[: max(data[:size].count(b"}") - 1, 0)]
        assert pairs_in(path) == whole
        Notebook.open(path, LANGUAGES).add([("a", "b")])
        assert pairs_in(path) == [*whole, ("a", "b")]


def test_killed_writers_lose_nothing_that_they_acknowledged(tmp_path):
    path = tmp_path / "lessons.jsonl"
    script = (
        "import itertools, sys\n"
        "from dragoman.translator.learning.lessons import Notebook\n"
        "notebook = Notebook.open(sys.argv[1], ('fr', 'en'))\n"
        "for n in itertools.count():\n"
        "    print(*notebook.add([(f'{sys.argv[2]}{n}', 'x')])[0], flush=True)\n"
    )
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", script, path, name], stdout=subprocess.PIPE, text=True
        )
        for name in "ab"
    ]
    acknowledged = [writer.stdout.readline().split() for writer in writers for _ in range(20)]
    for writer in writers:
        writer.kill()
        writer.communicate()
    saved = Notebook.open(path, LANGUAGES).lessons()
    assert {(int(id), *pair) for id, *pair in acknowledged} <= set(saved)
    assert len({lesson.id for lesson in saved}) == len(saved)


def test_an_edited_or_deleted_file_is_read_again(tmp_path):
    path = tmp_path / "lessons.jsonl"
    notebook = Notebook.open(path, LANGUAGES)
    notebook.add(PAIRS)
    header, _, second = path.read_text(encoding="utf-8").splitlines()
    path.write_text(f"\ufeff{header}\r\n\r\n{second}", encoding="utf-8")
    assert notebook.lessons() == [(2, *PAIRS[1])]
    path.unlink()
    assert notebook.lessons() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("le chat\tthe cat", "line 1: not a list of lessons"),
        ('{"kind": "list of lessons", "version": 2}\n', "upgrade Dragoman"),
        ('{"kind": "list of lessons", "version": 1, "languages": "fr to en"}\n{}\n', "line 2"),
    ],
)
def test_another_file_is_refused_and_left_alone(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(DragomanError, match=message):
        Notebook.open(tmp_path / "file", LANGUAGES).add(PAIRS)
    assert (tmp_path / "file").read_text() == text


VALUES = st.sampled_from([None, 1, -3, 1.5, "", "a", "\ud800", [], [1], [[]], {}])
EVENTS = st.dictionaries(st.sampled_from(["id", "source", "correction", "undo", "kind"]), VALUES)


@given(st.lists(st.binary(max_size=9) | EVENTS.map(lambda event: json.dumps(event).encode())))
def test_any_lines_give_lessons_or_a_plain_error(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("fuzz") / "lessons.jsonl"
    Notebook.open(path, LANGUAGES).add(PAIRS)
    path.write_bytes(path.read_bytes() + b"\n".join(lines))
    try:
        found = pairs_in(path)
    except DragomanError:
        return
    assert all(isinstance(text, str) and text for pair in found for text in pair)


def test_bad_lessons_are_refused_whole(monkeypatch):
    notebook = Notebook()
    for pair, message in [(("a", " "), "is empty"), (("a" * 10_001, "b"), "limit is 10,000")]:
        with pytest.raises(DragomanError, match=message):
            notebook.add([PAIRS[0], pair])
    with pytest.raises(DragomanError, match="no lesson 1"):
        notebook.remove([1])
    monkeypatch.setattr(lessons, "MAX_LESSONS", 1)
    with pytest.raises(DragomanError, match="train again"):
        notebook.add(PAIRS)
    assert notebook.add([("a", "b\r\nc")]) == [(1, "a", "b c")]


def test_the_command_learns_reports_lists_and_undoes(folder, tmp_path, cli):
    row = cli("learn", folder, "--pair", *PAIRS[0]).stdout.rstrip("\n").split("\t")
    assert row[:4] + row[5:] == ["1", "fully", *PAIRS[0], PAIRS[0][1]]
    result = cli("learn", folder, "-", "--json", stdin="Été\tSummertime\n\nSeul\t\n")
    assert json.loads(result.stdout)["adopted"] == "fully"
    assert "empty side: 1" in result.stderr
    assert "Adopted fully: 1, partly: 0" in result.stderr
    listed = cli("translate", folder, "--nbest", 1, stdin="Été\nLe chien dort bien.\n").stdout
    assert "0 ||| Summertime |||" in listed
    assert "1 ||| The hound kips" in listed
    cli("learn", folder, "--undo", 1)
    assert cli("learn", folder, "--list").stdout == "2\tÉté\tSummertime\n"
    assert "no lesson 1" in cli("learn", folder, "--undo", 1, status=1).stderr
    assert "give one of" in cli("learn", folder, status=1).stderr
    own = ["--lessons", tmp_path / "own.jsonl"]
    cli("learn", folder, "--pair", "Été", "Been", "--no-report", *own)
    assert cli("translate", folder, *own, stdin="Été\n").stdout == "Been\n"


def test_a_model_without_lessons_imports_none_of_the_learning(model_folder):
    script = (
        "import sys, dragoman; dragoman.load(sys.argv[1]).translate('Oui');"
        "print(*(name for name in sys.modules if 'learning.' in name or 'rapidfuzz' in name))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, model_folder], text=True)
    assert output.split() == ["dragoman.translator.learning.lessons"]

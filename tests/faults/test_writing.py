"""A kill at any step, or a full disk, costs nothing that was saved."""

import os
import re
import resource
import shutil
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest
from mishaps import KILLED, command, contents, forked, killed_at
from saved_examples import ENGLISH, FRENCH, LESSON, PAIRS, SAVED, answers

import dragoman
from dragoman import DragomanError
from dragoman.core.folders import atomic_folder, finish_replacing, is_vacant
from dragoman.course.report import write_report

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

# `out` is a copy of the example of a project, so its answers.json is there to be replaced.
COMMANDS = [
    "translate {saved}/phrase-1/model {texts}/fr -o {out}/answers.json",
    "align {texts}/fr {texts}/en --load {saved}/aligner-1/aligner -o {out}/answers.json",
    "lm convert {saved}/lm-1/model.arpa -o {out}/answers.json",
    "search index {texts}/pairs.tsv -o {out}/answers.json",
    "memory merge {texts}/pairs.tsv --source fr --target en -o {out}/answers.json",
    "project generate {out}/project",
    "moses export {saved}/phrase-1/model -o {out}/moses",
]
# The three ways to write that survive a kill, and a copy into a temporary folder.
WRITERS = {"core/output.py", "core/folders.py", "core/event_log.py", "cli/demo.py"}
RAW_WRITING = re.compile(
    r"""\.write_(text|bytes)\(|open\((\w+, )?"[wax]|\.rename\(|\.tofile\(|np\.save"""
    r"|shutil\.(move|copy|copy2|copyfile|copytree)\("
)


def restored(folder, example):
    shutil.rmtree(folder, ignore_errors=True)
    return shutil.copytree(SAVED / example, folder)


def each_kill(folder, example, function, watched=None):
    """Yield after each kill, from the first step to the last, on a new copy of the example."""
    for step in count():
        restored(folder, example)
        ending = forked(killed_at(step, watched or folder, function))
        if ending.status != KILLED:
            assert ending.status == 0, ending.messages
            assert step > 0
            return
        yield


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    for name, lines in (("fr", FRENCH), ("en", ENGLISH), ("pairs.tsv", map("\t".join, PAIRS))):
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    for name in ("phrase", "aligner", "lm", "search"):  # or every child would load the kernels
        answers(SAVED / f"{name}-1")
    return folder


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.partition(" {")[0])
def test_each_file_is_old_or_new_after_a_kill_or_a_full_disk(tmp_path, texts, line):
    out = tmp_path / "out"
    run = command(*(word.format(saved=SAVED, texts=texts, out=out) for word in line.split()))
    old = contents(restored(out, "project-1"))
    ending = forked(run, limits={"FSIZE": 20})
    assert (ending.status, contents(out)) == (1, old)
    assert f"{out}/" in ending.messages
    assert not list(out.rglob("*.partial"))
    assert forked(run).status == 0
    new = contents(out)
    assert new != old
    for _ in each_kill(out, "project-1", run):
        found = contents(out)
        assert all(found.get(name) in (old.get(name), new[name]) for name in new)


def test_a_killed_save_leaves_a_whole_model_and_its_lessons(tmp_path):
    out, translator = tmp_path / "out", dragoman.load(SAVED / "word-1/model", lessons=None)
    translator.save(tmp_path / "new")
    old, new = contents(SAVED / "lessons-1/model"), contents(tmp_path / "new")
    replaced = []
    for _ in each_kill(out, "lessons-1", lambda: translator.save(out / "model")):
        assert [lesson[1:] for lesson in dragoman.load(out / "model").lessons] == [LESSON]
        found = contents(out / "model").items()
        assert found >= old.items() or found >= new.items()
        replaced.append(found >= new.items())
        translator.save(out / "model")
        assert contents(out / "model") == new | {"lessons.jsonl": old["lessons.jsonl"]}
    assert replaced == sorted(replaced)
    assert 3 < sum(replaced) < len(replaced) - 3


def test_every_command_writes_in_one_of_the_tested_ways():
    package = Path(dragoman.__file__).parent
    found = (path for path in package.rglob("*.py") if RAW_WRITING.search(path.read_text("utf-8")))
    assert {path.relative_to(package).as_posix() for path in found} == WRITERS


def test_a_killed_ensemble_leaves_the_member_that_it_replaces_or_itself(tmp_path):
    out, members = tmp_path / "out", [tmp_path / "out/model", SAVED / "word-1/model"]

    def run():
        dragoman.train_ensemble(members, None, output=out / "model")

    old = contents(restored(out, "phrase-1") / "model")
    run()
    new, replaced = contents(out / "model"), set()
    for _ in each_kill(out, "phrase-1", run):
        dragoman.load(out / "model")
        found = contents(out / "model").items()
        assert found >= old.items() or found >= new.items()
        replaced.add(found >= new.items())
    assert replaced == {False, True}


def test_each_file_of_a_killed_course_report_is_absent_or_whole(tmp_path, hansard, monkeypatch):
    monkeypatch.setattr("dragoman.course.report.writing._SECTIONS", {})  # they write nothing
    monkeypatch.setattr("dragoman.course.report.material.SIZES", (10,))
    out = tmp_path / "out"

    def run():
        write_report(hansard, out / "report", iterations=1, threads=1)

    run()
    whole, counts = contents(out / "report"), set()
    for _ in each_kill(out, "voting-1", run):
        assert contents(out / "report").items() <= whole.items()
        counts.add(len(contents(out / "report")))
    assert counts == {0, 1, 2, 3, 4}


def test_killed_neural_training_goes_on_to_the_same_model(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the neural extra")
    monkeypatch.setattr("dragoman.neural.training._CHECK_STEPS", (1, 1))
    monkeypatch.setattr("dragoman.neural.training._LEAST_GAIN", 9)  # so that each check is a stall
    monkeypatch.setattr("dragoman.neural.training._STALLS", 2)
    out, recipe = tmp_path / "out", dragoman.NeuralRecipe(width=8, layers=1, pieces=20)

    def run():
        dragoman.train(PAIRS[:2], "fr", "en", model=recipe, output=out / "model", threads=1)

    old = contents(restored(out, "neural-1"))
    run()
    new, resumed = contents(out), 0
    for _ in each_kill(out, "neural-1", run, watched=out / "model."):
        found = contents(out)
        if found.items() >= new.items():  # saving is tested above
            break
        assert found.items() >= old.items()
        if len(found) > len(old) and list(out.rglob("*.partial")):  # one state, and half the next
            run()
            assert contents(out) == new
            resumed += 1
    assert resumed


def test_the_members_of_a_replaced_ensemble_go(tmp_path):
    model = restored(tmp_path / "out", "ensemble-1") / "model"
    dragoman.load(SAVED / "word-1/model").save(model)
    assert sorted(path.name for path in model.iterdir()) == ["arrays", "manifest.json"]


def test_a_full_disk_leaves_the_earlier_model(tmp_path):
    model = restored(tmp_path / "out", "lessons-1") / "model"
    translator = dragoman.load(SAVED / "phrase-1/model")
    ending = forked(lambda: translator.save(model), limits={"FSIZE": 1000})
    assert f"DragomanError: {model}: cannot write" in ending.messages
    assert contents(model) == contents(SAVED / "lessons-1/model")
    assert not list(model.glob(".*"))


def test_a_place_that_cannot_be_written_is_refused_before_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DragomanError, match="cannot write"):
        dragoman.train(tmp_path / "never read", "fr", "en", output=tmp_path / "file/model")


def test_work_goes_on_once_a_full_disk_has_room(tmp_path):
    folder = restored(tmp_path / "out", "project-1") / "project"

    def work():
        size = (folder / "omegat/dragoman.jsonl").stat().st_size
        with dragoman.Project(folder) as project:
            usual = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (size + 20, usual[1]))
            with pytest.raises(DragomanError, match="cannot write"):
                project.save_drafts({2: "cut short"})
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            project.save_drafts({3: "kept"})

    assert forked(work) == (0, "")
    drafts = [segment.draft for segment in dragoman.Project(folder, read_only=True)]
    assert drafts == [None, ENGLISH[1], "kept", None]


def write_folder(folder, text):
    with atomic_folder(folder) as draft:
        (draft / "inner").mkdir()
        for name in ("a", "inner/b"):
            (draft / name).write_text(text)


def test_readers_may_finish_a_replacement_while_its_writer_lives(tmp_path):
    done = threading.Event()

    def read():
        while not done.is_set():
            finish_replacing(tmp_path)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        for number in range(50):
            write_folder(tmp_path, str(number))
            assert {(tmp_path / name).read_text() for name in ("a", "inner/b")} == {str(number)}
    finally:
        done.set()
        reader.join()


def test_a_replaced_folder_stays_where_it_is_and_old_drafts_go(tmp_path):
    for name, age in ((".new.0123abcd.partial", 0), (".new.4567abcd.partial", None)):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, None if age is None else (age, age))
    assert is_vacant(tmp_path)
    node = tmp_path.stat().st_ino
    write_folder(tmp_path, "new")
    assert tmp_path.stat().st_ino == node
    assert [path.name for path in tmp_path.glob(".*")] == [".new.4567abcd.partial"]


def test_a_link_in_a_model_moves_nothing(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/file").touch()
    (tmp_path / "model/.dragoman-cleared").mkdir(parents=True)
    (tmp_path / "model/.dragoman-cleared/new").symlink_to(tmp_path / "mine")
    finish_replacing(tmp_path / "model")
    assert (tmp_path / "mine/file").exists()


def test_standard_output_may_be_a_file_or_full(tmp_path):
    def run(output, *arguments):
        with output.open("a") as file:
            line = [sys.executable, "-m", "dragoman", *map(str, arguments)]
            return subprocess.run(line, input=b"new", stdout=file, stderr=subprocess.PIPE)

    (tmp_path / "log").write_text("old\n")
    run(tmp_path / "log", "detokenize", "-o", "/dev/stdout")
    assert (tmp_path / "log").read_text() == "old\nnew\n"
    full = run(Path("/dev/full"), "cache", "path")
    assert full.returncode == 1
    assert full.stderr == b"dragoman: cannot read or write: No space left on device\n"

import pickle
import re
import shutil

import pytest
from lxml import html

from dragoman.course import BLEU_score, align_ibm1, decode, lm_train, perplexity, preprocess
from dragoman.course.report import material, write_report


@pytest.fixture(scope="module")
def report(hansard, tmp_path_factory):
    return write_report(hansard, tmp_path_factory.mktemp("report"), iterations=4).parent


def test_the_report_holds_what_the_functions_give(hansard, report):
    LM, AM = (
        lm_train(hansard / "Training", "e", None),
        align_ibm1(hansard / "Training", 1000, 4, None),
    )
    assert pickle.loads((report / "am.pickle").read_bytes()) == AM
    true, course = (
        perplexity(LM, hansard / "Testing", "e", True, 0.1, convention=name)
        for name in ("true", "course")
    )
    task3, task5 = ((report / name).read_text("utf-8") for name in ("Task3.txt", "Task5.txt"))
    assert re.search(rf"delta = 0.1 +{true:.2f} +{course:.2f} +0.0%", task3)
    assert re.search(r"unsmoothed +infinite", task3)
    sides = (
        [
            preprocess(s, name[-1])
            for s in (hansard / "Testing" / name).read_text("utf-8").splitlines()
        ]
        for name in ("Task5.f", "Task5.e", "Task5.google.e")
    )
    for number, (french, *references) in enumerate(zip(*sides), 1):
        scores = (
            BLEU_score(decode(french, LM, AM), references, n, markers=False) for n in (1, 2, 3)
        )
        assert re.search(rf"\n{number} +" + " +".join(f"{score:.3f}" for score in scores), task5)
    assert "Training has only 1,000 pairs" in task5


def test_the_command_writes_the_same_bytes_on_one_thread(cli, hansard, report, tmp_path):
    result = cli("course", "report", hansard, "--iterations", 4, "--threads", 1, cwd=tmp_path)
    written = (tmp_path / result.stdout.strip()).parent
    names = ["Task3.txt", "Task5.txt", "am.pickle", "report.html"]
    assert sorted(path.name for path in written.iterdir()) == names
    for name in names:
        assert (written / name).read_bytes() == (report / name).read_bytes()


def test_the_page_needs_no_other_file_and_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.setattr(material, "SIZES", (1, 2))
    files = {
        "training/a.e": "a b\nb",
        "training/a.f": "x y\ny",
        "testing/b.e": "a",
        "testing/b.f": "z",
    }
    files |= dict.fromkeys(["task5.e", "TASK5.F", "Task5.google.e"], "x &amp <b>")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    page = html.parse(write_report(tmp_path, tmp_path / "out"))
    assert "x &amp < b >" in page.xpath("//td/text()")
    assert "All 6 scores" in page.xpath("//h3/text()")
    assert len(page.xpath("//img")) == 6
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))
    assert not re.search(r"\bnan\b", page.getroot().text_content())


def test_the_report_says_what_is_missing(cli, hansard, tmp_path):
    shutil.copytree(hansard / "Testing", tmp_path / "Testing")
    (tmp_path / "Testing/Task5.google.e").unlink()
    message = cli("course", "report", tmp_path, status=1, cwd=tmp_path).stderr
    assert "cannot find the folder Training, Testing/Task5.google.e;" in message
    assert not (tmp_path / "course-report").exists()


def test_em_shows_equal_counts(cli):
    shown = cli("course", "em", "--iterations", 3).stdout
    rows = [line.split() for line in re.findall(r"^[a-z]+ +[a-z]+(?: +[\d.]+){5}$", shown, re.M)]
    assert len(rows) == 3 * 12
    for _, _, _, count, enumerated, total, new in rows:
        assert count == enumerated
        assert float(new) == pytest.approx(float(count) / float(total), abs=1e-3)
    assert [row[-1] for row in rows[:12]] == [row[2] for row in rows[12:24]]


def test_em_on_the_users_text(cli, tmp_path):
    english, french = tmp_path / "a.e", tmp_path / "a.f"
    english.write_text("A b\n" + "c d e f g h i j\n" * 2000)
    french.write_text("X\n" + "s t u v w x y z\n" * 2000)
    assert "x/a" in cli("course", "em", english, french, "--pairs", 1).stdout
    assert "too many to enumerate" in cli("course", "em", english, french, "--pairs", 2).stdout
    assert "--pairs" in cli("course", "em", english, french, status=1).stderr
    assert "two files" in cli("course", "em", english, status=1).stderr

"""Against OmegaT's sample projects, the TMX compliance kit and, if it is installed, OmegaT."""

import html
import os
import shutil
import subprocess

import pytest
from projects import make_project

from dragoman import Project
from dragoman.formats.bilingual.files import open_bilingual
from dragoman.formats.documents.files import read_document
from dragoman.formats.tags import TAG

KIT = "omegat/samples/tmx-compliance-kit"


def content(path):
    if path.suffix == ".docx":
        return [paragraph.text for paragraph in read_document(path).paragraphs]
    return path.read_bytes()


@pytest.mark.parametrize("name", ["mytest", "edgecases"])
def test_we_generate_what_omegat_did(data, tmp_path, cli, name):
    theirs = data / "omegat" / name
    ours = shutil.copytree(
        theirs,
        tmp_path / name,
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("target", f"{name}-*"),
    )
    cli("project", "generate", ours)
    for path in (theirs / "target").iterdir():
        assert content(ours / "target" / path.name) == content(path)
    for path in theirs.glob("*.tmx"):
        assert list(open_bilingual(ours / path.name).units) == list(open_bilingual(path).units)
    with Project(ours) as project:
        before = dict(project.store.units)
        project.set_note(1, "x")
        project.undo()
    assert Project(ours).store.units == before


def test_word_counts_are_omegats(data):
    assert (
        Project(data / "omegat/edgecases", read_only=True).status().files["a.txt"].total.words == 23
    )
    files = Project(data / "omegat/mytest", read_only=True).status().files
    assert [(file.total.segments, file.total.words) for file in files.values()] == [
        (5, 38),
        (4, 31),
    ]


@pytest.mark.parametrize("case", [*(f"1{letter}" for letter in "ABCDEFGHI"), "2A"])
def test_the_compliance_kit_imports(data, tmp_path, case):
    stem = f"ImportTest{case}"
    [expected] = (data / KIT).glob(f"{stem}_*")
    source = data / KIT / f"{stem}{expected.suffix}"
    files = {
        f"source/{source.name}": source.read_bytes(),
        "tm/auto/kit.tmx": (data / KIT / f"ImportTest{case}.tmx").read_bytes(),
    }
    [target] = make_project(tmp_path, files, "en-US", expected.stem.partition("_")[2]).generate()

    def text(path):
        raw = path.read_bytes()
        if path.suffix == ".htm":
            return html.unescape(raw.decode("cp1252"))
        return raw.decode("utf-16" if raw[:2] == b"\xff\xfe" else "utf-8-sig")

    assert text(target).splitlines() == text(expected).splitlines()


def test_the_kits_cases_without_documents(data):
    def pairs(case, *languages):
        return [
            unit[:2]
            for unit in open_bilingual(data / KIT / f"ImportTest{case}.tmx", languages).units
        ]

    both = [(f"{n} entry in US English", f"{n} entry in UK English") for n in ("First", "Second")]
    assert pairs("1J", "en-US", "en-GB") == pairs("1J_many", "en-US", "en-GB") == both
    assert pairs("1K", "de", "en") == [("First Entry - German", "First Entry - UK English")]
    assert len(pairs("1L", "en-US", "fr")) == 1
    assert pairs("2B", "en", "fr")[:5] == pairs("2A", "en", "fr")[:5]  # RTF's codes for HTML's
    assert pairs("2C", "en-US", "fr") == [
        ("<i0><b1>Click <i2/> to start.</b1>", "<i0><b1>Cliquez <i2/> pour commencer.</b1>")
    ]


@pytest.mark.skipif(not shutil.which("omegat"), reason="OmegaT is not installed")
def test_omegat_generates_the_same_from_our_project(tmp_path):
    files = {
        "source/a.txt": 'Open. Close. Open.\n\nHe said "Stop." He is at IBM. Acme Inc. is 1 < 2.',
        "source/sub/b.html": '<html><body><p>Open. Click <b>Save.</b> Then <a href="x">go <i>home'
        '</i></a>.<br>Next<img src="a" alt="Pic"> one.</p><p><b>All\n bold.</b></p></body></html>',
        "source/c.srt": "1\n00:00:01,000 --> 00:00:02,000\nOpen.\n\n"
        "2\n00:00:03,000 --> 00:00:04,000\nTwo\nlines\n\n",
        "source/d.po": 'msgctxt "menu"\nmsgid "Open."\nmsgstr ""\n\nmsgid "No. Now."\nmsgstr ""\n',
    }
    ours = tmp_path / "ours"
    with make_project(ours, files) as project:
        for segment in project:
            translation = TAG.sub(
                lambda tag: tag[0].lower(), f"Ä{segment.number} {segment.source.upper()}"
            )
            project.confirm(segment.number, translation, only_here=segment.translation is not None)
        project.set_note(1, "a note")
        project.close()
        theirs = shutil.copytree(ours, tmp_path / "theirs")
    paths = Project(ours).generate()
    (tmp_path / "config").mkdir()
    command = ["omegat", theirs, "--mode=console-translate", f"--config-dir={tmp_path / 'config'}"]
    environment = {
        **os.environ,
        "JAVA_TOOL_OPTIONS": "-Djava.awt.headless=true",
        "LC_ALL": "C.UTF-8",
    }
    subprocess.run(
        [*command, "--quiet", "--tag-validation=abort"],
        env=environment,
        check=True,
        timeout=100,
        capture_output=True,
    )
    for path in paths:
        assert (theirs / path.relative_to(ours)).read_text() == path.read_text()

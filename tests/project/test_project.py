import json
import subprocess
import sys
from random import Random

import pytest
from projects import make_project

from dragoman import DragomanError, Memory, Project
from dragoman.project import store
from dragoman.project.journal import Journal
from dragoman.project.segment import ConflictError

TEXT = {"source/a.txt": "Open. Close. Open. Wait 5 days."}


def targets(project):
    return [segment.translation for segment in project]


def reopened(project):
    project.close()
    return Project(project.settings.folder)


def test_confirming_fills_repetitions_unless_only_here(tmp_path):
    project = make_project(tmp_path, TEXT)
    assert project.confirm(1, "Öffnen.") == [1, 3]
    project.confirm(3, "Offen.", only_here=True)
    project.confirm(3, "Auf.")
    project.confirm(2, "")
    project.set_note(4, "ask")
    project = reopened(project)
    assert targets(project) == ["Öffnen.", "", "Auf.", None]
    assert (project.segment(3).alternative, project.segment(4).note) == (True, "ask")
    assert project.generate()[0].read_text() == "Öffnen.  Auf. Wait 5 days."
    project.confirm(3, "Los.", only_here=False)
    project.confirm(4, "Warte.")
    project.clear(4)
    assert targets(project) == ["Los.", "", "Los.", None]
    assert project.segment(4).note == "ask"


def test_history_can_be_undone_after_a_restart(tmp_path):
    project = make_project(tmp_path, TEXT)
    project.save_drafts({2: "Zu."}, "machine")
    project.confirm(2, "Schließen.")
    project.confirm(2, "Ende.")
    project = reopened(project)
    assert [(each.author, each.draft) for each in project.history] == [
        ("tester", "Zu."),
        ("tester", None),
    ]
    with pytest.raises(ConflictError):
        project.undo(project.history[0].number)
    assert [match.target for match in project.matches(2)] == ["Ende."]
    assert project.undo() == [2]
    assert [match.target for match in project.matches(2)] == ["Schließen."]
    project.undo()
    assert targets(reopened(project)) == [None] * 4


def test_a_stale_version_is_a_conflict(tmp_path):
    project = make_project(tmp_path, TEXT)
    seen = project.segment(3).version
    project.confirm(1, "A", version=seen)
    with pytest.raises(ConflictError):
        project.confirm(3, "B", version=seen)
    assert targets(project)[2] == "A"


def test_drafts_stay_out_of_every_tmx(tmp_path):
    project = make_project(tmp_path, TEXT)
    project.save_drafts({1: "DRAFT", 3: "DRAFT", 4: "DRAFT"}, "machine")
    project.confirm(1, "Auf.")
    with project.journal.path.open("ab") as file:
        file.write(b'{"drafts": [[["Clo')
    project = reopened(project)
    assert [segment.status for segment in project] == [
        "translated",
        "untranslated",
        "translated",
        "draft",
    ]
    assert project.generate()[0].read_text() == "Auf. Close. Auf. Wait 5 days."
    assert project.generate(drafts=True)[0].read_text() == "Auf. Close. Auf. DRAFT"
    assert [b"DRAFT" in path.read_bytes() for path in tmp_path.rglob("*.tmx")] == [False] * 4
    project.save_drafts({2: "Zu"})
    assert reopened(project).segment(2).draft == "Zu"


def test_the_folders_of_tm(tmp_path):
    files = {
        "source/a.txt": "Auto. Forced. Plain one. Fined one. Raw one.",
        "tm/auto/a.tmx": [("Auto.", "A"), ("auto.", "no")],
        "tm/enforce/e.tmx": [("Forced.", "F")],
        "tm/deep/er/p.tmx.gz": [("Plain one.", "P")],
        "tm/penalty-020/p.tmx": [("Fined one.", "X")],
        "tm/mt/m.tmx": [("Raw one.", "M")],
        "tm/tmx2source/FR.tmx": [("Plain one.", "third")],
        "tm/broken.tmx": "<tmx",
    }
    project = make_project(tmp_path, files)
    assert targets(project) == ["A", "F", None, None, None]
    assert project.matches(4)[0].scores == (80, 80, 80)
    assert "third" not in {entry.target for entry in project.memory}
    assert project.pretranslate() == {"memory": 1, "machine": 0}
    assert project.segment(3).draft == "P"
    assert ("Raw one.", "M") not in project.training_pairs()
    project.confirm(1, "mine")
    project.confirm(2, "mine too")
    assert targets(reopened(project))[:2] == ["mine", "mine too"]


def test_entries_of_the_memory_can_be_mended(tmp_path):
    project = make_project(
        tmp_path, {**TEXT, "tm/auto/a.tmx": [("Open.", "bad"), ("Close.", "worse")]}
    )
    before = (tmp_path / "tm/auto/a.tmx").read_bytes()
    for better in ("fair", "good"):
        assert project.edit_entry(project.matches(1)[0].entry.id, better) == [1, 3]
    project.edit_entry(project.matches(2)[0].entry.id, None)
    project.confirm(2, "gone")
    project.set_note(2, "stays")
    project.edit_entry(project.matches(2)[0].entry.id, None)
    project.confirm(4, "typo")
    project.edit_entry(project.matches(4)[0].entry.id, "mended")
    for each in (project, reopened(project)):
        assert targets(each) == ["good", None, "good", "mended"]
        assert each.segment(2).note == "stays"
        assert sorted(entry.target for entry in each.memory) == ["good", "mended"]
    assert (tmp_path / "tm/auto/a.tmx").read_bytes() == before


def test_a_source_files_translations_are_kept(tmp_path):
    entries = [
        ("a", "Open", "Auf"),
        ("b", "Open", "Offen"),
        ("c", "Open", ""),
        ("d", "A cat. A dog.", "Tiere."),
    ]
    text = "".join(f'msgctxt "{c}"\nmsgid "{s}"\nmsgstr "{t}"\n\n' for c, s, t in entries)
    project = make_project(tmp_path, {"source/a.po": text})
    project.confirm(3, "Los")
    assert targets(project) == ["Auf", "Offen", "Los", "Tiere."]
    assert project.generate()[0].read_text() == text.replace('""', '"Los"')


def test_orphans_give_matches_but_no_export(tmp_path):
    project = make_project(
        tmp_path / "p", {**TEXT, "source/x/pic.png": b"\x89", "source/.git/a.txt": "No."}
    )
    project.confirm(4, "Warte 5 Tage.")
    (tmp_path / "p/source/a.txt").write_text("Wait 6 days.")
    project.reload()
    assert project.matches(1)[0].cautions == ["number"]
    assert [path.name for path in project.generate()] == ["a.txt", "pic.png"]
    assert len(Memory.read(tmp_path / "p/p-omegat.tmx")) == 0


def test_spaces_between_sentences_follow_the_target_language(tmp_path):
    for languages, text, new, expected in (
        (("en", "ja"), "One. Two.", ["一。", "二。"], "一。二。"),
        (("ja", "en"), "一。二。", ["One.", "Two."], "One. Two."),
    ):
        project = make_project(tmp_path / languages[0], {"source/a.txt": text}, *languages)
        for number, translation in enumerate(new, 1):
            project.confirm(number, translation)
        assert project.generate()[0].read_text() == expected


def test_checks(tmp_path, cli):
    html = "<p>Send <b>2</b> invoices of 1,250.50 now.</p><p>Due 03/04.</p><p>Due 03/04.</p>"
    files = {"source/a.html": html, "glossary/glossary.txt": "invoice\tRechnung\n"}
    with make_project(tmp_path, files) as project:
        project.confirm(1, "Sende <b0>2</b0> Schlussrechnungen über 1 250,50.")
        project.confirm(2, "Bis 4.3.")
        assert project.check() == []
        project.confirm(1, "Sende <b0>20 Belege über 1.250,50.")
        project.confirm(3, "Am 4.3.", only_here=True)
    found = json.loads(cli("project", "check", tmp_path, "--json", status=1).stdout)
    assert [(each["segment"], each["kind"], each["message"]) for each in found] == [
        (1, "tags", "missing </b0>"),
        (1, "numbers", "not in the translation: 2"),
        (1, "numbers", "not in the source: 20"),
        (1, "glossary", "'invoice' should be 'Rechnung'"),
        (3, "inconsistent", "segment 2 has the same source, translated as 'Bis 4.3.'"),
    ]


def test_a_lost_placeholder_is_found(tmp_path):
    project = make_project(tmp_path, {"source/a.txt": "<i>Hi</i> {name}, %s is 5% off."})
    project.confirm(1, "<i>Hallo</i> {Name}, %s kostet 5 % weniger.")
    assert [problem.message for problem in project.check()] == ["missing {name}"]


def test_omegats_settings_are_obeyed(tmp_path):
    option = '<filters><filter><option name="segmentOn" value="BREAKS"/></filter></filters>'
    files = {"in/a.txt": "Go. Go.\nGo. Go.", "in/b.html": "A <b>b</b> c", "in/old/c.txt": "No."}
    make_project(tmp_path, files | {"omegat/filters.xml": option}).close()
    (tmp_path / "omegat.project").write_text(
        """<omegat><project version="1.0"><source_dir>.\\in</source_dir><unknown/>
        <source_dir_excludes><mask>old/</mask></source_dir_excludes>
        <export_tm_dir>out</export_tm_dir><export_tm_levels>level2</export_tm_levels>
        <source_lang>en</source_lang><target_lang>de</target_lang>
        <sentence_seg>false</sentence_seg><remove_tags>true</remove_tags>
        <support_default_translations>false</support_default_translations></project></omegat>"""
    )
    project = Project(tmp_path)
    assert [segment.source for segment in project] == ["Go. Go.", "Go. Go.", "A b c"]
    project.confirm(1, "Los.")
    project.confirm(3, "X")
    assert [path.read_text() for path in project.generate()] == ["Los.\nGo. Go.", "X<b></b>"]
    assert [path.name for path in (tmp_path / "out").iterdir()] == [f"{project.name}-level2.tmx"]


def test_a_memory_of_paragraphs_is_cut_into_sentences(tmp_path):
    make_project(tmp_path, {**TEXT, "tm/auto/a.tmx": [("Close. Open.", "Zu. Auf.")]}).close()
    path = tmp_path / "tm/auto/a.tmx"
    path.write_text(path.read_text().replace('"sentence"', '"paragraph"'))
    assert targets(Project(tmp_path)) == ["Auf.", "Zu.", "Auf.", None]


def test_files_and_terms_can_be_added(tmp_path):
    project = make_project(tmp_path / "p", {})
    project.add_source("new/b.txt", b"Red doors.")
    project.add_memory("m.tsv", b"Red door.\tRote T\xc3\xbcr.\n")
    project.add_term("door", "Tür")
    for name, data in (("../b.txt", b""), ("new/b.txt", b""), ("bad.docx", b"?")):
        with pytest.raises(DragomanError):
            project.add_source(name, data)
    project = reopened(project)
    assert [(found.term.target, found.span) for found in project.terms(1)] == [("Tür", (4, 9))]
    assert (len(project), project.matches(1)[0].target) == (1, "Rote Tür.")


def test_the_lock_keeps_other_writers_out(tmp_path, cli):
    with make_project(tmp_path, TEXT):
        with pytest.raises(DragomanError, match="is open in"):
            Project(tmp_path)
        with pytest.raises(DragomanError, match="read-only"):
            Project(tmp_path, read_only=True).confirm(1, "x")
        assert "is open in" in cli("project", "generate", tmp_path, status=1).stderr
        cli("project", "show", tmp_path)
    cli("project", "generate", tmp_path)


def test_translations_in_other_languages_are_never_overwritten(tmp_path):
    with make_project(tmp_path, TEXT) as project:
        project.confirm(1, "Auf.")
    settings = tmp_path / "omegat.project"
    settings.write_text(settings.read_text().replace("de-DE", "fr"))
    with pytest.raises(DragomanError, match="correct the project's languages"):
        Project(tmp_path)


def test_backups(tmp_path, monkeypatch):
    old = {f"omegat/project_save.tmx.2020010100{n:02}.bak": "" for n in range(12)}
    project = make_project(tmp_path, TEXT | old)
    project.confirm(1, "first")
    project = reopened(project)
    project.confirm(1, "second")
    project.confirm(1, "third")
    dated = sorted(tmp_path.glob("omegat/*.tmx.*.bak"))
    assert (len(dated), "first" in dated[-1].read_text()) == (11, True)
    assert "first" in (tmp_path / "omegat/project_save.tmx.bak").read_text()
    monkeypatch.setattr(store, "_BACKUP_SECONDS", 0)
    project.confirm(1, "fourth")
    assert "third" in (tmp_path / "omegat/project_save.tmx.bak").read_text()


def test_the_file_holds_just_the_latest_units_in_order(tmp_path):
    project, random = make_project(tmp_path, TEXT), Random(0)
    for step in range(40):
        if random.random() < 0.3:
            project.clear(random.randint(1, 4))
        else:
            project.confirm(random.randint(1, 4), f"<{step}>", only_here=random.random() < 0.5)
        saved = store.Store(project.settings).units
        assert list(saved) == sorted(project.store.units, key=lambda key: key.order)
        assert all(unit.target == project.store.units[key].target for key, unit in saved.items())


def swapped_leaves(value):
    """Copies of a JSON value, each with one part of another type."""
    yield from (other for other in (7, "x", 1.5, {"x": 1}) if type(other) is not type(value))
    if isinstance(value, str):
        yield "\ud800"
    if isinstance(value, list):
        for place, part in enumerate(value):
            for other in swapped_leaves(part):
                yield [*value[:place], other, *value[place + 1 :]]


def test_a_journal_with_a_value_of_the_wrong_type_names_the_line(tmp_path):
    with make_project(tmp_path, TEXT | {"tm/a.tmx": [("Open.", "Auf.")]}) as project:
        project.confirm(1, "Auf.", only_here=True)
        project.save_drafts({2: "typing"})
        project.edit_entry(0, "Los.")
        project.undo()
    path = project.journal.path
    header, *events = path.read_text().splitlines()
    assert len(events) == 4
    for name, value in (item for event in events for item in json.loads(event).items()):
        for damaged in swapped_leaves(value):
            path.write_text(f"{header}\n{json.dumps({name: damaged})}\n")
            if json.dumps(damaged).replace('"x"', "null") != json.dumps(value):  # a text for a null
                with pytest.raises(DragomanError, match=r"line 2.*damaged"):
                    Journal(path)


KILLER = """
import os, shutil, signal, sys
from dragoman import Project

def killed_at(step, folder):
    def count(frame, event, function):
        nonlocal step
        if event == "c_return" and function.__name__ in WRITES and (step := step - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
    project = Project(folder)
    sys.setprofile(count)
    project.confirm(2, "new " * 5000)
    os._exit(0)

WRITES = {"open", "write", "flush", "fsync", "replace", "unlink", "truncate", "chmod", "__exit__"}
for step in range(1000):
    folder = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-{step:03}")
    if not (child := os.fork()):
        killed_at(step, folder)
    if not os.waitpid(child, 0)[1]:
        break
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_kill_at_any_step_of_a_save_leaves_the_old_or_the_new_project(tmp_path):
    with make_project(tmp_path / "p", TEXT) as project:
        project.confirm(1, "Auf.")
        project.confirm(2, "old")
        project.save_drafts({2: "typing", 4: "draft"})
    subprocess.run([sys.executable, "-c", KILLER, tmp_path / "p"], check=True)
    states = []
    for folder in sorted(tmp_path.glob("p-*")):
        with Project(folder) as project:
            states.append([(segment.translation, segment.draft) for segment in project])
            project.confirm(4, "works on")
        assert Project(folder).segment(4).target == "works on"
    old, new = (
        [("Auf.", None), second, ("Auf.", None), (None, "draft")]
        for second in (("old", "typing"), ("new " * 5000, None))
    )
    assert states == [old] * states.count(old) + [new] * states.count(new)
    assert min(states.count(old), states.count(new)) > 3

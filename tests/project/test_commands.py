"""The tutorial, and `dragoman memory`, from the command line."""

import json

from dragoman import Memory

FIRST = {
    "The shop opens at ten.": "Der Laden öffnet um zehn.",
    "Dr. Weber ordered a green lamp.": "Dr. Weber hat eine grüne Lampe bestellt.",
    "The dog sleeps in the kitchen.": "Der Hund schläft in der Küche.",
    "Please return the key by Monday.": "Bitte geben Sie den Schlüssel bis Montag zurück.",
    "Is the museum closed?": "Ist das Museum geschlossen?",
}
SECOND = {
    "Dr. Weber ordered a white lamp.": "Dr. Weber hat eine weiße Lampe bestellt.",
    "The cat sleeps in the kitchen.": "Die Katze schläft in der Küche.",
    "Please return the key by Friday.": "Bitte geben Sie den Schlüssel bis Freitag zurück.",
}


def test_the_tutorial(tmp_path, cli):
    folder = tmp_path / "mytest"
    cli("project", "new", folder, "--source", "EN-US", "--target", "DE-DE")
    (folder / "source/text1.txt").write_text(" ".join(FIRST))
    for number, translation in enumerate(FIRST.values(), 1):
        cli("project", "confirm", folder, number, translation)
    cli("project", "generate", folder)
    assert (folder / "target/text1.txt").read_text("utf-8") == " ".join(FIRST.values())

    (folder / "source/text2.txt").write_text(" ".join(["The shop opens at ten.", *SECOND]))
    shown = cli("project", "show", folder, 6, 7, 8, 9, "--json").stdout.splitlines()
    best = [json.loads(line)["matches"][0] for line in shown]
    assert [match["exact"] for match in best] == [True, False, False, False]
    assert [match["target"] for match in best] == list(FIRST.values())[:4]
    bands = json.loads(cli("project", "status", folder, "--json").stdout)["bands"]
    assert (bands["translated"]["segments"], bands["85-94%"]) == (6, {"segments": 3, "words": 18})
    assert "3 of 9" in cli("project", "generate", folder).stderr
    for number, translation in enumerate(SECOND.values(), 7):
        cli("project", "confirm", folder, number, translation)
    cli("project", "check", folder)
    cli("project", "generate", folder)
    expected = " ".join(["Der Laden öffnet um zehn.", *SECOND.values()])
    assert (folder / "target/text2.txt").read_text("utf-8") == expected
    exported = Memory.read(folder / "mytest-omegat.tmx")
    assert {entry.source: entry.target for entry in exported} == FIRST | SECOND

    back = tmp_path / "back"
    cli("project", "new", back, "--source", "DE-DE", "--target", "EN-US")
    cli("memory", "reverse", folder / "mytest-omegat.tmx", "-o", back / "tm/auto/mytest.tmx")
    (back / "source/text.txt").write_text(expected, "utf-8")
    cli("project", "generate", back)
    assert (back / "target/text.txt").read_text() == (folder / "source/text2.txt").read_text()


def test_memories_merge_reverse_and_are_searched(tmp_path, cli):
    Memory("en", "de", [("Take 2 pills.", "Nimm 2 Pillen."), ("Shut", "Zu")]).write(
        tmp_path / "a.tmx"
    )
    (tmp_path / "b.tsv").write_text("de\ten\nZu\tShut\nZu\tClosed\n")
    files = [tmp_path / "a.tmx", tmp_path / "b.tsv"]
    merged = cli("memory", "merge", *files)
    assert "Removed 1 duplicates" in merged.stderr
    back = cli("memory", "reverse", "-", "--format", "tmx", "--tsv", stdin=merged.stdout)
    assert back.stdout == "Nimm 2 Pillen.\tTake 2 pills.\nZu\tShut\nZu\tClosed\n"
    assert "several translations: 1, such as 'Zu'" in back.stderr
    found = cli("memory", "search", *files, stdin="Take 3 pills.\n").stdout
    assert "100/100/83%  Take [-2-]{+3+} pills.  (changed: number)" in found
    lines = cli("memory", "search", *files, "--json", stdin="Shut\n\nother\n").stdout.splitlines()
    assert [len(json.loads(line)["matches"]) for line in lines] == [1, 0, 0]
    assert "give --source and --target" in cli("memory", "merge", files[1], status=1).stderr


def test_mistakes_get_a_message(tmp_path, cli):
    assert "not a project" in cli("project", "status", tmp_path, status=1).stderr
    new = ["project", "new", tmp_path, "--source", "en", "--target"]
    assert "not a language code" in cli(*new, "<de>", status=1).stderr
    cli(*new, "de")
    assert "already" in cli(*new, "fr", status=1).stderr
    assert "no segment 1" in cli("project", "confirm", tmp_path, 1, "x", status=1).stderr

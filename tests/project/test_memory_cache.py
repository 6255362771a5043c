"""The cache of `tm/` changes how long opening takes, and nothing else."""

import os
import random

import pytest
from projects import make_project

from dragoman import Project
from dragoman.formats.bilingual.tmx_writing import write_tmx
from dragoman.formats.bilingual.units import Unit
from dragoman.project import memory_cache
from dragoman.project.references import References

STAMPED = ("Open the blue door.", "Öffne die blaue Tür.", "a note", (("a", "b"),))
FILES = {
    "source/a.txt": "Open the red door.",
    "tm/a.tmx": [("Open the green door.", "Öffne die grüne Tür."), STAMPED],
    "tm/penalty-10/b.tmx": [("Open the red door now.", "Öffne jetzt die rote Tür.")],
}


def contents(folder, **options):
    with Project(folder, **options) as project:
        return list(project.memory), project.matches(1)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(memory_cache, "LEAST_ENTRIES", 1)
    make_project(tmp_path, FILES).close()
    return tmp_path / "omegat" / memory_cache.FILE_NAME


def test_the_second_opening_parses_nothing_and_finds_the_same(tmp_path, cache, monkeypatch):
    expected = contents(tmp_path, read_only=True)
    assert len(expected[1]) == 3
    assert not cache.exists()
    assert contents(tmp_path) == expected
    monkeypatch.delattr(References, "units")
    assert contents(tmp_path) == expected
    with Project(tmp_path) as project:
        project.confirm(1, "Öffne die rote Tür.")
        assert project.matches(1)[0].target == "Öffne die rote Tür."


def test_it_is_never_stale(tmp_path, cache):
    contents(tmp_path)
    file = tmp_path / "tm/a.tmx"
    times = file.stat()
    file.write_bytes(file.read_bytes().replace(b"green", b"brown"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert contents(tmp_path)[0][0].source == "Open the brown door."
    with Project(tmp_path) as project:
        project.edit_entry(0, "Öffne die braune Tür.")
    assert contents(tmp_path)[0][0].target == "Öffne die braune Tür."
    (tmp_path / "tm/penalty-10").rename(tmp_path / "tm/penalty-20")
    assert contents(tmp_path)[0][2].penalty == 20
    for each in tmp_path.glob("tm/**/*.tmx"):
        each.unlink()
    assert contents(tmp_path) == ([], [])
    assert not cache.exists()


def test_a_skipped_file_is_reported_each_time(tmp_path, cache, caplog):
    write_tmx(tmp_path / "tm/other.tmx", [Unit("oui", "sí")], ("fr", "es"))
    contents(tmp_path), contents(tmp_path)
    assert caplog.text.count("Skipped") == 2


def test_damage_is_a_miss(tmp_path, cache):
    expected, rng = contents(tmp_path), random.Random(0)
    whole = cache.read_bytes()
    for _ in range(60):
        place = rng.randrange(len(whole))
        changed = whole[:place] + bytes([whole[place] ^ rng.randint(1, 255)]) + whole[place + 1 :]
        cache.write_bytes(rng.choice([changed, changed, whole[:place]]))
        assert contents(tmp_path, read_only=True) == expected

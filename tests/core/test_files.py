import gzip
import os
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from damage import resealed

from dragoman import DragomanError
from dragoman.core import input as input_module
from dragoman.core.checksums import ALWAYS_CHECKED_BYTES
from dragoman.core.folders import atomic_folder
from dragoman.core.input import read_lines
from dragoman.core.output import atomic_file, write_lines
from dragoman.core.storage import Format, load_arrays, save_arrays

THING = Format("thing", 2)
LINES = ["é one", "", "two"]


def lines_of(folder, content, name="text", **options):
    (folder / name).write_bytes(content)
    return list(read_lines(folder / name, **options))


@pytest.mark.parametrize("block", [1, 3, 1 << 20])
@pytest.mark.parametrize(
    "text", ["é one\n\ntwo\n", "é one\r\n\r\ntwo\r\n", "\ufeffé one\n\ntwo", "é one\r\n\r\ntwo"]
)
def test_line_ends_and_a_byte_order_mark_make_no_difference(tmp_path, monkeypatch, text, block):
    monkeypatch.setattr(input_module, "_BLOCK_BYTES", block)
    assert lines_of(tmp_path, text.encode()) == LINES
    assert lines_of(tmp_path, gzip.compress(text.encode()), "text.GZ") == LINES


def test_only_a_line_feed_ends_a_line(tmp_path):
    line = "a\rb\x85c\u2028d\u2029e\vf\fg\x1ch\x1di\x1ej"
    assert lines_of(tmp_path, f"{line}\n".encode()) == [line]


def test_another_encoding_is_read_when_named(tmp_path):
    for encoding in ("cp1252", "utf-16"):
        assert lines_of(tmp_path, "\n".join(LINES).encode(encoding), encoding=encoding) == LINES


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"one\rtwo\r", "text", "CR alone"),
        (b"one\ntwo\n\xe9\n", "text", r"text, line 3: .*--encoding"),
        ("one\n".encode("utf-16"), "text", r"line 1: .*--encoding"),
        ("one\n".encode("utf-16-le"), "text", r"line 1: .*--encoding"),
        ("one\n".encode("utf-16-be"), "text", r"line 1: .*--encoding"),
        (b"one\n\xc3", "text", "line 2"),
        (b"plain", "text.gz", "gzip"),
        (gzip.compress(b"one\n" * 99)[:-9], "text.gz", "gzip"),
        (b"one\n" + b"a" * (1 << 25), "text", "line 2: the line is longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_text_is_explained(tmp_path, content, name, message):
    with pytest.raises(DragomanError, match=message):
        lines_of(tmp_path, content, name)


def test_a_missing_file_and_an_unknown_encoding_are_explained(tmp_path):
    with pytest.raises(DragomanError, match="absent: cannot read"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(DragomanError, match="unknown encoding"):
        lines_of(tmp_path, b"a", encoding="base64")


def test_a_failed_write_leaves_what_was_there(tmp_path):
    (tmp_path / "folder").mkdir()
    for path in (tmp_path / "file", tmp_path / "folder" / "file"):
        path.write_bytes(b"old")
    with suppress(KeyboardInterrupt), atomic_file(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    with suppress(KeyboardInterrupt), atomic_folder(tmp_path / "folder") as draft:
        (draft / "file").write_bytes(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"old"] * 2


def test_a_replaced_folder_keeps_the_users_own_files(tmp_path):
    for files in ({"data": "old", "notes": "mine"}, {"data": "new"}):
        with atomic_folder(tmp_path / "folder") as draft:
            for name, text in files.items():
                (draft / name).write_text(text)
    found = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert found == {"data": "new", "notes": "mine"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named():
    with pytest.raises(DragomanError, match="/dev/full: cannot write: No space"):
        write_lines("/dev/full", ["a"])


def test_arrays_come_back_and_are_checked(tmp_path):
    arrays = {"grid": np.arange(6, dtype=np.int32).reshape(2, 3).T, "none": np.empty((4, 0))}
    save_arrays(tmp_path / "file", THING, {"words": ["é"]}, arrays)
    stored = load_arrays(tmp_path / "file", THING)
    assert stored.array("grid", np.int32, 2).tolist() == arrays["grid"].tolist()
    assert stored.array("none", np.float64, 2).shape == (4, 0)
    assert stored.strings("words") == ["é"]
    with pytest.raises(DragomanError, match="damaged"):
        stored.array("grid", np.int64, 2)
    with pytest.raises(DragomanError, match=r"version 2.*upgrade"):
        load_arrays(tmp_path / "file", Format("thing", 1))
    with pytest.raises(DragomanError, match="expected a saved other"):
        load_arrays(tmp_path / "file", Format("other", 2))


def test_a_damaged_array_file_loads_or_is_refused(tmp_path):
    save_arrays(tmp_path / "file", THING, {}, {"a": np.arange(16), "b": np.ones((2, 8))})
    whole, rng, refused = (tmp_path / "file").read_bytes(), random.Random(0), 0
    for size in range(len(whole)):
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(DragomanError):
            load_arrays(tmp_path / "cut", THING)
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[rng.randrange(200)] = rng.choice(b'0189-"[{,OUfi\xff')
        (tmp_path / "damaged").write_bytes(resealed(damaged))
        try:
            load_arrays(tmp_path / "damaged", THING)
        except DragomanError:
            refused += 1
    assert refused > 100


def test_any_changed_byte_is_noticed(tmp_path):
    save_arrays(tmp_path / "file", THING, {"word": "abc"}, {"a": np.ones(9)})
    whole = (tmp_path / "file").read_bytes()
    for place in range(len(whole)):
        changed = bytearray(whole)
        changed[place] ^= 1
        (tmp_path / "changed").write_bytes(changed)
        with pytest.raises(DragomanError):
            load_arrays(tmp_path / "changed", THING)


def test_a_large_file_is_checked_again_only_once_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    save_arrays(path := tmp_path / "file", THING, {}, {"a": np.zeros(ALWAYS_CHECKED_BYTES, bool)})
    written = path.stat().st_mtime_ns
    with path.open("r+b") as file:
        file.seek(1 << 20)
        file.write(b"\1")
    os.utime(path, ns=(written, written))
    assert load_arrays(path, THING).array("a", bool).sum() == 1
    os.utime(path, ns=(written, written + 10**10))
    for _ in range(2):
        with pytest.raises(DragomanError, match="checksum"):
            load_arrays(path, THING)


@pytest.mark.parametrize(("name", "remedy"), [("a.ZIP", "unpack it"), ("a.xlsx", "tab-separated")])
def test_an_archive_is_not_taken_for_text_in_another_encoding(tmp_path, name, remedy):
    (tmp_path / name).write_bytes(b"PK\x03\x04\x14\xff\n")
    with pytest.raises(DragomanError, match=f"not a text file; .*{remedy}"):
        list(read_lines(tmp_path / name))

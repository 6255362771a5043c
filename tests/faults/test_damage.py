"""Damaged and hostile files give a result or a clear error, under caps on memory and time."""

import gzip
import io
import math
import random
import shutil
import struct
import zipfile
from collections import Counter

import pytest
from damage import damaged
from mishaps import forked, memory_in_use
from projects import WORD
from saved_examples import ANSWERS, FRENCH, SAVED, answers, examples

import dragoman
from dragoman import DragomanError
from dragoman.align.files import read_bitext, read_dictionary
from dragoman.formats.bilingual.files import open_bilingual
from dragoman.formats.candidates import read_candidates
from dragoman.formats.documents.files import read_document
from dragoman.formats.glossary import read_glossary

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

TRIALS = 100
MANY = 100_000
# Pickles are only exported: Dragoman never loads one.
LOADED = [folder for folder in examples() if not folder.name.startswith("course")]


def assert_ends_well(function, seconds=20):
    ending = forked(function, limits={"CPU": seconds, "DATA": memory_in_use() + (500 << 20)})
    assert ending.status == 0, ending.messages


def use(folder):
    answers(folder)
    if (folder / "model/manifest.json").exists():  # this takes posteriors over the forest
        best, *_ = dragoman.load(folder / "model").nbest(f"Zork {FRENCH[1]}", 2)
        assert best.text


@pytest.mark.parametrize("example", LOADED, ids=lambda folder: folder.name)
def test_a_damaged_example_works_or_is_refused(example, tmp_path):
    folder = shutil.copytree(example, tmp_path / example.name)
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != ANSWERS)
    use(folder)

    def trials():
        refused = 0
        for chance in map(random.Random, range(TRIALS)):
            file = chance.choice(files)
            whole = file.read_bytes()
            file.unlink()  # it may still be mapped
            file.write_bytes(damaged(whole, chance))
            try:
                use(folder)
            except DragomanError:
                refused += 1
            file.unlink()
            file.write_bytes(whole)
        assert 0 < refused < TRIALS

    assert_ends_well(trials, seconds=120)  # damage can lead to a kernel that is not yet compiled


def test_a_model_that_finds_every_translation_impossible_still_ranks_them(tmp_path):
    folder = shutil.copytree(SAVED / "moses-1/moses", tmp_path / "moses")
    lines = (folder / "lm.arpa").read_text(encoding="utf-8").splitlines()
    zeroed = [f"-99\t{line.partition(chr(9))[2]}" if "</s>" in line else line for line in lines]
    (folder / "lm.arpa").write_text("\n".join(zeroed), encoding="utf-8")
    translator = dragoman.import_moses(folder / "moses.ini")
    assert translator.explain(FRENCH[0]).score == -math.inf
    assert translator.with_decision("consensus").translate(FRENCH[0])


def units(path):
    return list(open_bilingual(path, ("fr", "en")).units)


def terms(path):
    return read_glossary(path, ("fr", "en"))


def tbx(count):
    sides = (
        f'<langSet lang="{code}">{"<term>a</term>" * count}</langSet>' for code in ["fr", "en"]
    )
    return f"<martif><termEntry>{''.join(sides)}</termEntry></martif>"


# Those that neither a saved example nor another test puts through damage.
SMALL_FILES = {
    "a.csv": (terms, 'en;fr;note\ntea;thé;"hot; sweet"\ncat;chat\n'),
    "a.txt": (terms, "# -*- coding: utf-8 -*-\nthé\ttea\tnote\n"),
    "a.tbx": (terms, tbx(2)),
    "joint": (read_bitext, "a b ||| c\n\nd ||| é\n"),
    "dictionary": (read_dictionary, 'source\ttarget\tcount\n"a"\tb\t1\n'),
}


@pytest.mark.parametrize("name", SMALL_FILES)
def test_a_damaged_list_is_read_or_refused(tmp_path, name):
    (read, text), outcomes = SMALL_FILES[name], Counter()
    for chance in map(random.Random, range(3 * TRIALS)):
        (tmp_path / name).write_bytes(damaged(text.encode(), chance))
        try:
            outcomes[bool(read(tmp_path / name))] += 1
        except DragomanError as error:
            outcomes[error.path] += 1
    assert outcomes[True] > 0 < outcomes[tmp_path / name]
    assert outcomes[None] == 0


def tmx(segment="a", head="", attributes=""):
    sides = f'<tuv lang="fr"><seg>{segment}</seg></tuv><tuv lang="en"><seg>b</seg></tuv>'
    return f"{head}<tmx><body><tu{attributes}>{sides}</tu></body></tmx>"


def xliff(source):
    return f"<xliff><file><trans-unit><source>{source}</source></trans-unit></file></xliff>"


def laughs(declaration, reference):
    levels = (f'<!ENTITY {declaration}{n + 1} "{f"{reference}{n};" * 10}">' for n in range(11))
    return f'<!ENTITY {declaration}0 "<!-- ha -->">{"".join(levels)}'


def gzip_bomb(unit, start=b""):
    """About a gigabyte."""
    return gzip.compress(start) + gzip.compress(unit * ((1 << 20) // len(unit))) * 1000


def zip_bomb(name, declared_size=None, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr(name, f'<w:document xmlns:w="{WORD}">' + "<a/>" * (5 << 20))
    data = bytearray(packed.getvalue())
    if declared_size:
        struct.pack_into("<I", data, data.rfind(b"PK\1\2") + 24, declared_size)
    return data


def nested(name, depth):
    return f"<{name}>" * depth + "a" + f"</{name}>" * depth


BOMB, DEEP, LONG = "over 200 times", "nested too deeply|Excessive depth", "line is longer"
HOSTILE = {
    "empty lines.tsv.gz": (units, lambda: gzip_bomb(b"\n"), BOMB),
    "elements.tmx.gz": (units, lambda: gzip_bomb(b"<a/>", b"<tmx>"), BOMB),
    "spaces.arpa.gz": (dragoman.LanguageModel.load, lambda: gzip_bomb(b" "), BOMB),
    "elements.tmx.zip": (units, lambda: zip_bomb("a.tmx"), BOMB),
    "elements.docx": (read_document, lambda: zip_bomb("word/document.xml"), BOMB),
    "false size.docx": (read_document, lambda: zip_bomb("word/document.xml", 99), "not a whole"),
    "lzma.tmx.zip": (units, lambda: zip_bomb("a.tmx", 99, zipfile.ZIP_LZMA), "not deflate"),
    "entities.tmx": (units, lambda: tmx("&é11;", f"<!DOCTYPE tmx [{laughs('é', '&é')}]>"), None),
    "parameters.tmx": (
        units,
        lambda: tmx(head=f"<!DOCTYPE tmx [{laughs('% a', '&#37;a')}%a11;]>"),
        "not well-formed",
    ),
    "deep.tmx": (units, lambda: tmx(nested("hi", 1500)), DEEP),
    "deeper.tmx": (units, lambda: tmx(nested("hi", MANY)), DEEP),
    "deep.xlf": (units, lambda: xliff(nested("g", 1500)), DEEP),
    "deep.xliff": (read_document, lambda: xliff(nested("g", 1500)), DEEP),
    "deep.jsonl": (read_candidates, lambda: "[" * MANY, "expected"),
    "deep.md": (read_document, lambda: "> " * MANY, None),
    "attributes.tmx": (
        units,
        lambda: tmx(attributes="".join(f' a{n}=""' for n in range(2 * MANY))),
        None,
    ),
    "attributes.html": (read_document, lambda: f"<meta {'content=x ' * MANY}>", None),
    "one line.po": (units, lambda: "a" * (20 << 20), LONG),
    "one line.tsv": (units, lambda: "a" * (20 << 20), LONG),
    "one string.po": (units, lambda: 'msgid ""\n' + f'"{"a" * 70}"\n' * 2 * MANY, None),
    "gaps.nbest": (
        read_candidates,
        lambda: "".join(f"{n * 9999} ||| a ||| ||| 1\n" for n in range(MANY)),
        "number them",
    ),
    "synonyms.tbx": (terms, lambda: tbx(MANY), "over 100 terms"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_costs_little(tmp_path, name):
    read, make, message = HOSTILE[name]
    content = make()
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def refuse():
        with pytest.raises(DragomanError, match=message):
            read(tmp_path / name)

    assert_ends_well(refuse if message else lambda: read(tmp_path / name))

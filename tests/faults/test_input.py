"""Files as people save them, and as programs pipe them."""

import os
import sys
import zipfile

import pytest
from saved_examples import ENGLISH, FRENCH, PAIRS, SAVED

import dragoman
from dragoman import DragomanError
from dragoman.align.files import read_bitext, read_dictionary
from dragoman.formats.bilingual.files import open_bilingual
from dragoman.formats.glossary import Term, read_glossary
from dragoman.search.reading import read_rows

LANGUAGES = "fr", "en"


def written(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        'd1\tsay "no"\nd2\tno\n',
        'd1\t"say ""no"""\nd2\tno\n',
        'Report\t\n\t\nid\ttext\nd1\tsay "no"\nd2\tno\n',
        'Text\tDoc ID\nsay "no"\td1\nno\td2\n',
    ],
)
def test_rows_from_a_spreadsheet(tmp_path, text):
    assert read_rows(written(tmp_path / "rows.tsv", text)) == {"d1": 'say "no"', "d2": "no"}


def test_a_first_row_is_not_taken_for_a_header_and_a_phrase_keeps_its_marks(tmp_path):
    path = written(tmp_path / "rows.tsv", 'q1\tNo\nq2\t"a phrase"\n')
    assert read_rows(path) == {"q1": "No", "q2": '"a phrase"'}


@pytest.mark.parametrize(
    "text", ["thé,tea,hot", "Source,Target,Note\nthé,tea,hot", "Terms;;\nnote;EN;FR\nhot;tea;thé"]
)
def test_a_glossarys_header_says_which_side_is_which(tmp_path, text):
    assert read_glossary(written(tmp_path / "a.csv", text), LANGUAGES) == [
        Term("thé", "tea", "hot")
    ]


def test_a_memory_zipped_with_its_folder(tmp_path):
    path, memory = tmp_path / "a.tmx.zip", SAVED / "memory-1/memory.tmx"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("tm/", "__MACOSX/tm/._a.tmx", "tm/README"):
            archive.writestr(name, "")
        archive.write(memory, "tm/a.tmx")
    assert list(open_bilingual(path).units) == list(open_bilingual(memory).units)
    with zipfile.ZipFile(path, "a") as archive:
        archive.write(memory, "tm/b.tmx")
    with pytest.raises(DragomanError, match="holds 2 files"):
        open_bilingual(path)


@pytest.mark.parametrize("text", ["a\tb\nc\n", "a b\n"])
def test_a_bad_dictionary_is_not_told_to_be_two_files(tmp_path, text):
    with pytest.raises(DragomanError, match=r"line \d: .*; (mend the line|save .* text)$"):
        read_dictionary(written(tmp_path / "words", text))


def test_lessons_with_cr_ends_are_not_taken_for_none(tmp_path):
    text = (SAVED / "lessons-1/model/lessons.jsonl").read_text(encoding="utf-8")
    lessons = written(tmp_path / "lessons", text.replace("\n", "\r"))
    with pytest.raises(DragomanError, match="line 1"):
        dragoman.load(SAVED / "lessons-1/model", lessons=lessons)


@pytest.fixture
def piped():
    """A path that gives a text only once."""
    readers = []

    def pipe(text):
        reader, writer = os.pipe()
        os.write(writer, text.encode())
        os.close(writer)
        readers.append(reader)
        return f"/dev/fd/{reader}"

    yield pipe
    for reader in readers:
        os.close(reader)


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
def test_a_pipe_is_read_once(piped):
    french, english = "\n".join(FRENCH), "\n".join(ENGLISH)
    assert [len(side) for side in read_bitext(piped(french), piped(english))] == [len(PAIRS)] * 2
    translator = dragoman.train([piped(french), piped(english)], *LANGUAGES, tune=False)
    assert translator.translate(FRENCH[0]) == ENGLISH[0]
    arpa = (SAVED / "lm-1/model.arpa").read_text(encoding="utf-8")
    models = (
        dragoman.LanguageModel.load(piped(arpa)),
        dragoman.LanguageModel.train(piped(english), 3),
    )
    first, second = (model.ln_probability(ENGLISH[0]) for model in models)
    assert first == pytest.approx(second, abs=0.01)


def test_the_locale_makes_no_difference(cli, tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    path = written(tmp_path / "text", "été 中\n")
    assert cli("detokenize", path, env=ascii_only).stdout == "été 中\n"
    assert cli("detokenize", stdin="été 中\n", env=ascii_only).stdout == "été 中\n"
    shown = cli("project", "show", SAVED / "project-1/project", env=ascii_only).stdout
    assert FRENCH[1] in shown


def test_markup_survives_training_and_moses_files(tmp_path):
    marks = ["|", "|||", "[", "]", "<", "&"]
    pairs = [(f"s{n} {mark}", f"t{n} {mark}") for n, mark in enumerate(marks)]
    sources, targets = map(list, zip(*pairs))
    translator = dragoman.train(pairs, *LANGUAGES, tune=False, tokenized=True)
    assert translator.translate(sources) == targets
    dragoman.export_moses(translator, tmp_path / "moses")
    imported = dragoman.import_moses(tmp_path / "moses/moses.ini")
    assert imported.translate(sources) == targets

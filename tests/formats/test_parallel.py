import gzip
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.formats.parallel import parallel_text

PAIRS = [("un été", "a summer"), ('dis "oui"', 'say "yes"')]
FRENCH, ENGLISH = 'un été\ndis "oui"\n', 'a summer\nsay "yes"\n'
TSV = 'un été\ta summer\ndis "oui"\tsay "yes"\n'


def write(folder, files):
    for name, text in files.items():
        content = text.encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    return [folder / name for name in files]


def pairs_in(paths, languages=("fr", "en"), **options):
    text = parallel_text(paths, languages, **options)
    return [pair for pair in zip(text.sources, text.targets, strict=True) if any(pair)]


@pytest.mark.parametrize(
    "files",
    [
        {"one": FRENCH, "two": ENGLISH + "\n \n"},
        {"a.en.gz": ENGLISH, "a.FR": FRENCH},
        {"a.tsv.gz": TSV},
        {"a.txt": TSV.replace("\t", " ||| ")},
        {"a.tsv": TSV.replace("\n", "\t\t\r\n\t\n")},
        {"a.tsv": "My sentences\n\nFrench\tEnglish\n" + TSV},
        {"a.tsv": "Source\tTarget\n" + TSV},
        {"a.tsv": 'id\tEN-US\tfr\n1\ta summer\tun été\n2\tsay "yes"\tdis "oui"\n'},
        {"a.tsv": 'un été\ta summer\n"dis ""oui"""\t"say ""yes"""\n'},
        {"a": "un été\ta summer\n", "b": 'dis "oui" ||| say "yes"\n'},
    ],
)
def test_every_layout_gives_the_same_pairs(tmp_path, files):
    assert pairs_in(write(tmp_path, files)) == PAIRS


def test_a_folder_is_paired_by_name_in_either_direction(tmp_path, caplog):
    files = {"1.f": "un été", "1.e": "a summer", "2.fr.gz": 'dis "oui"', "2.en": 'say "yes"'}
    write(tmp_path, files | {"3.fr": "seul", ".hidden": ""})
    assert pairs_in(tmp_path) == PAIRS
    assert caplog.messages == [f"Skipped in {tmp_path}, as not one of a pair of files: 3.fr"]
    assert pairs_in(str(tmp_path), ("en", "fr")) == [pair[::-1] for pair in PAIRS]


def test_with_two_files_a_separator_is_an_ordinary_word(tmp_path):
    paths = write(tmp_path, {"one": "a ||| b\nc\n", "two": "d\te\nf\n"})
    assert pairs_in(paths) == [("a ||| b", "d\te"), ("c", "f")]


def test_quoted_speech_keeps_its_marks(tmp_path):
    paths = write(tmp_path, {"a.tsv": '"Oui."\t"Yes."\nnon\tno\n'})
    assert pairs_in(paths)[0] == ('"Oui."', '"Yes."')


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"one": FRENCH, "two": "a\n"}, "one: 2 lines, but .*two has 1"),
        ({"a.tsv": ""}, "empty"),
        ({"a.csv": "un,one\n"}, "line 1: no tab"),
        ({"a.tsv": TSV + "seul\n"}, "line 3: expected one tab"),
        ({"a.tsv": TSV + "a\tb\tc\n"}, "line 3: expected one tab.*found 2"),
        ({"a": "a ||| b\nc|||d\n"}, "line 2"),
        ({"a": "a ||| b\nc\tc ||| d\n"}, "line 2: a tab inside"),
    ],
)
def test_bad_text_is_explained(tmp_path, files, message):
    with pytest.raises(DragomanError, match=message):
        pairs_in(write(tmp_path, files))


def test_bad_lines_are_skipped_on_request_and_can_be_found(tmp_path):
    paths = write(tmp_path, {"a.tsv": TSV, "b.tsv": "seul\n" + TSV})
    text = parallel_text(paths, ("fr", "en"), skip_bad_lines=True)
    assert list(map(text.place, text.unusable)) == [f"{paths[1]}, line 1"]


def test_pairs_come_from_a_generator_and_are_checked():
    assert pairs_in(pair for pair in PAIRS) == PAIRS
    with pytest.raises(TypeError, match="pair 2"):
        pairs_in([("a", "b"), "ab"])


@given(st.lists(st.sampled_from(["a", "fr", "en", "\t", " ||| ", "|||", '"', "\n", "\r", " "])))
def test_any_file_gives_a_pair_a_line_or_a_clear_error(tmp_path_factory, pieces):
    content = "".join(pieces) + "\n"
    paths = write(tmp_path_factory.mktemp("fuzz"), {"text": content})
    with suppress(DragomanError):
        text = parallel_text(paths, ("fr", "en"), skip_bad_lines=True)
        assert len(text.sources) == len(text.targets) == content.count("\n")


def test_a_header_changes_no_cell(tmp_path):
    lines = "un été  ||| a summer \n"
    paths = write(tmp_path, {"plain": lines, "headed": "fr ||| en\n" + lines})
    assert [pairs_in(path) for path in paths] == [PAIRS[:1]] * 2


@pytest.mark.parametrize("text", ["un,one\n", TSV + "a\tb\tc\n"])
def test_a_bad_corpus_may_be_given_as_two_files(tmp_path, text):
    with pytest.raises(DragomanError, match=r"line \d: .*, or give the sides as two files$"):
        pairs_in(write(tmp_path, {"a.tsv": text}))

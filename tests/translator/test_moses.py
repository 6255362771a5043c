import gzip
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError
from dragoman.formats.nbest import read_nbest
from dragoman.rules.build import Extraction
from dragoman.translator.recipe import Recipe

ARPA = (
    "\\data\\\nngram 1=5\n\n\\1-grams:\n-2\t<unk>\n0\t<s>\n-1\t</s>\n-1\tx\n-1\t&#124;\n\n\\end\\\n"
)
INI = """[distortion-limit]
6
[feature]
UnknownWordPenalty
PhraseDictionaryMemory name=TranslationModel0 num-features=4 path=table
KENLM name=LM0 factor=0 path=lm.arpa
[weight]
TranslationModel0= 1 1 1 1
LM0= 1
"""
TABLE = "a ||| x ||| 0.5 0.5 0.5 0\n&amp; ||| &#124; ||| 1 1 1 1 ||| 0-0 ||| 1 1 1\n"


def tiny_model(folder, ini=INI, table=TABLE):
    for name, text in (("moses.ini", ini), ("table", table), ("lm.arpa", ARPA)):
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "moses.ini"


def read_table(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [[field.strip() for field in line.split("|||")] for line in lines]
    return {(row[0], row[1]): (list(map(float, row[2].split())), row[3:4]) for row in rows}


def test_extraction_gives_the_tables_of_moses(data, cli, tmp_path):
    oracles = data / "oracles"
    files = [oracles / name for name in ("train.de", "train.en", "grow-diag-final-and.links")]
    cli("moses", "extract", *files, "-o", tmp_path / "tables")
    for name in ("phrase-table.gz", "reordering-table.gz"):
        ours, theirs = read_table(tmp_path / "tables" / name), read_table(oracles / name)
        assert ours.keys() == theirs.keys()
        assert [ours[pair][1] for pair in theirs] == [links for _, links in theirs.values()]
        # Moses rounds its word probabilities to seven places.
        expected = [scores for scores, _ in theirs.values()]
        np.testing.assert_allclose([ours[pair][0] for pair in theirs], expected, rtol=1e-3)


def test_an_imported_model_scores_as_moses_does(data, cli, tmp_path):
    oracles = data / "oracles"
    cli("moses", "import", oracles / "moses.ini", "-o", tmp_path / "model")
    arguments = ["translate", tmp_path / "model", oracles / "input.de", "--nbest", 40]
    cli(*arguments, "-o", tmp_path / "default")
    lists = [read_nbest(path) for path in (oracles / "input.nbest", tmp_path / "default")]
    assert [
        n for n, (a, b) in enumerate(zip(*lists, strict=True)) if b[0].score < a[0].score - 2e-3
    ] == []
    cli(*arguments, "--beam", 5000, "-o", tmp_path / "wide")
    lists = [read_nbest(path) for path in (oracles / "input.nbest", tmp_path / "wide")]
    for theirs, ours in zip(*lists, strict=True):
        assert ours[0].score >= theirs[0].score - 2e-3
        by_text = {entry.text: entry for entry in ours}
        for entry in theirs:
            assert by_text[entry.text].score >= entry.score - 2e-3
            if by_text[entry.text].score < entry.score + 2e-3:
                for name, values in entry.features.items():
                    assert by_text[entry.text].features[name] == pytest.approx(values, abs=2e-3)


def test_export_then_import_keeps_translations(sample, tmp_path):
    pairs = [*sample["train"], *[("a | b & [c] < d", "a | b & [c] < d")] * 2]
    recipe = Recipe("phrase", 3, Extraction(), False, False)
    ours = dragoman.train(pairs, "fr", "en", model=recipe)
    sentences = [source for source, _ in [*sample["test"], pairs[-1]]]
    dragoman.export_moses(ours, tmp_path / "moses", only_for=sentences)
    imported = dragoman.import_moses(tmp_path / "moses" / "moses.ini")
    prepared = (tmp_path / "moses" / "input").read_text(encoding="utf-8").splitlines()
    for raw, tokens in zip(sentences, prepared, strict=True):
        assert imported.explain(tokens).score == pytest.approx(ours.explain(raw).score, abs=1e-2)
    assert imported.translate(prepared[-1]) == "a | b & [￭ c ￭] < d"


def test_export_names_what_it_leaves_out_and_overwrites_nothing(cli, model_folder, tmp_path):
    assert "class_lm" in cli("moses", "export", model_folder, "-o", tmp_path / "out").stderr
    assert len(read_table(tmp_path / "out" / "phrase-table.gz")) == len(
        dragoman.load(model_folder).decoder.table
    )
    assert "exists" in cli("moses", "export", model_folder, "-o", tmp_path / "out", status=1).stderr


def test_one_string_is_not_exported_letter_by_letter(translator, tmp_path):
    with pytest.raises(TypeError, match="not one string"):
        dragoman.export_moses(translator, tmp_path / "out", only_for="Le chien dort.")


def test_as_in_moses_only_unnamed_features_are_numbered(tmp_path):
    ini = INI.replace("[weight]", "KENLM path=lm.arpa\n[weight]\nKENLM0= 3")
    assert dragoman.import_moses(tiny_model(tmp_path, ini)).weights["lm_1"] == 3


def test_zero_is_floored_and_escapes_are_undone(tmp_path):
    translator = dragoman.import_moses(tiny_model(tmp_path))
    assert translator.explain("a").features["direct_lexical"] == pytest.approx(-100)
    assert translator.translate(["&amp;", "&"]) == ["|", "|"]
    assert translator.explain("&").features["lm"] == pytest.approx(-2 * np.log(10))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1 1 1 1", "1 1 1", "line 5: TranslationModel0 has 3 weights"),
        ("UnknownWordPenalty", "OpSequenceModel", "line 4: OpSequenceModel is not supported"),
        ("factor=0", "factor=1", "LM0 uses factors"),
        ("LM0= 1", "LM0= one", "line 9: 'one' is not a number"),
        ("path=lm.arpa", "path=absent", "LM0 has no file"),
        ("UnknownWordPenalty", "KENLM name=LM0", "line 6: a second feature is called LM0"),
        ("features=4", "features=0", "line 5: .* num-features=0; give a number from 1 to 99"),
    ],
)
def test_a_bad_ini_is_refused_before_the_tables_are_read(tmp_path, old, new, message):
    with pytest.raises(DragomanError, match=message):
        dragoman.import_moses(tiny_model(tmp_path, INI.replace(old, new), "not a table"))


@pytest.mark.parametrize(
    "line", ["b ||| x", "b ||| x ||| 1 1 1 nan", "b ||| x ||| 1 1 1 1 ||| 0-1", "||| x ||| 1 1 1 1"]
)
def test_a_bad_table_line_is_named(tmp_path, line):
    with pytest.raises(DragomanError, match="table, line 4"):
        dragoman.import_moses(tiny_model(tmp_path, table=f"{TABLE}\n{line}\n"))


@given(st.integers(0, 10**6))
def test_damaged_files_give_a_model_or_a_clear_error(tmp_path_factory, seed):
    rng, folder = random.Random(seed), tmp_path_factory.mktemp("fuzz")

    def damage(text):
        at = rng.randrange(len(text))
        noise = rng.choice(["", " ", "\n", "|||", "=", "-", "[", "9" * 12, "1e999", "é"])
        return text[:at] + noise + text[at + rng.randint(0, 6) :]

    (folder / "nbest").write_text(
        damage("0 ||| a ||| LM0= -1 ||| -2\n1 ||| b ||| ||| 3\n"), "utf-8"
    )
    files = (damage(INI), TABLE) if seed % 2 else (INI, damage(TABLE))
    try:
        assert dragoman.import_moses(tiny_model(folder, *files)).translate("a ? b").count("?") == 1
        assert all(np.isfinite(e.score) for each in read_nbest(folder / "nbest") for e in each)
    except DragomanError as error:
        assert error.path is not None  # noqa: PT017

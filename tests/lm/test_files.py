import gzip
import math
import pickle
import random
import re
from contextlib import suppress

import numpy as np
import pytest
from damage import resealed
from hypothesis import given
from hypothesis import strategies as st
from lm.lm_reference import LN_10, SMOOTHERS, arpa_entries, arpa_text, backed_off, sentences

from dragoman import DragomanError, LanguageModel

ENTRIES = {
    ("<unk>",): (-2.0, 0.0),
    ("<s>",): (0.0, -0.5),
    ("</s>",): (-1.0, 0.0),
    ("a",): (-0.25, -0.125),
    ("überlänge",): (-0.75, 0.0),
    ("<s>", "a"): (-0.5, -0.25),
    ("a", "überlänge"): (-0.375, 0.0),
    ("<s>", "a", "überlänge"): (-0.0625, 0.0),
}
ARPA = arpa_text(ENTRIES, 3)
PROBES = ["a überlänge", "a a zebra", "überlänge a", ""]
LOG10S = [-1.5625, -4.25, -2.625, -1.5]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("arpa") / "model.arpa"

    def load_text(text):
        path.write_bytes(text.encode())
        return LanguageModel.load(path)

    return load_text


DIALECTS = {
    "plain": ARPA,
    "spaces": ARPA.replace("\t", "  "),
    "indented": ARPA.replace("\n", " \n\t"),
    "crlf": ARPA.replace("\n", "\r\n"),
    "bom": "\ufeff" + ARPA,
    "preamble": "Made by a tool\nngram 1=7\n\\title\\\n\n# a comment\n" + ARPA,
    "padded counts": re.sub(r"ngram (\d)=", r"ngram  \1=     ", ARPA),
    "exponents": ARPA.replace("-0.25", "-2.5e-01").replace("-2.0", "-.2E+1").replace("-1.0", "-1."),
    "long numbers": ARPA.replace("-0.5", "-0.5" + "0" * 40),
    "no back-offs": ARPA.replace("\t0.0\n", "\n"),
    "top back-off": ARPA.replace("<s> a überlänge", "<s> a überlänge\t0"),
    "no blank lines": ARPA.replace("\n\n", "\n").rstrip(),
    "more blank lines": ARPA.replace("\n", "\n\n"),
    "empty section": arpa_text(ENTRIES, 4),
    "absent empty section": arpa_text(ENTRIES, 4).replace("\\4-grams:", ""),
    "upper-case unk": ARPA.replace("<unk>", "<UNK>"),
    "upper-case headings": ARPA.replace("data", "DATA").replace("gram", "GRAM"),
    "-99": ARPA.replace("0.0\t<s>", "-99\t<s>"),
    "-inf": ARPA.replace("0.0\t<s>", "-inf\t<s>"),
    "odd words": arpa_text(ENTRIES | {("\\end\\",): (-5, 0), ("x\fy\u00a0z",): (-5, 0)}, 3),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects(load, dialect, caplog):
    assert load(DIALECTS[dialect]).ln_probabilities(PROBES) / LN_10 == pytest.approx(LOG10S)
    assert "model.arpa" not in caplog.text


def test_no_unknown_word(load, caplog):
    model = load(arpa_text({k: v for k, v in ENTRIES.items() if k != ("<unk>",)}, 3))
    assert "no <unk>" in caplog.text
    assert model.advance(0, "zebra")[0] / LN_10 == pytest.approx(-100)


def test_positive_log_probability(load, caplog):
    model = load(ARPA.replace("-0.75", "0.001"))
    assert "positive" in caplog.text
    assert model.advance(0, "überlänge")[0] == 0


weights = st.tuples(
    st.integers(-40, 0).map(lambda n: n / 8), st.integers(-8, 4).map(lambda n: n / 8)
)
ngrams = st.lists(st.sampled_from("abc"), min_size=2, max_size=5).map(tuple)


@given(st.dictionaries(ngrams, weights), st.lists(weights, min_size=10, max_size=10), sentences)
def test_missing_contexts_and_suffixes(load, longer, unigrams, sentence):
    words = ["<unk>", "<s>", "</s>", *"abcdefg"]
    entries = {(word,): weight for word, weight in zip(words, unigrams)} | longer
    model = load(arpa_text(entries, 5))
    for probe in [sentence, *([*ngram, *ngram[1:]] for ngram in longer)]:
        history = ["<s>"]
        for score in model.score_words(probe):
            expected = backed_off(entries, history[-4:], score.word) * LN_10
            assert score.ln_probability == pytest.approx(expected, abs=1e-4)
            assert score.ln_probability <= model.upper_bounds()[model.encode([score.word])[0]]
            history.append(score.word)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARPA[: ARPA.index("-0.375")], "line 15: the 2-grams end after 1, .* counts 2"),
        (ARPA[: ARPA.index("a überlänge")], "line 15: expected a logarithm and 2 words"),
        (ARPA[: ARPA.index("\\3")], "line 17: the file ends before .3-grams"),
        (ARPA[: ARPA.index("\\end")], "line 20: the file ends before .end"),
        (ARPA.replace("ngram 2=2", "ngram 2=1"), "line 17: the 2-grams end after 2"),
        (ARPA.replace("ngram 2=2", "ngram 2=" + "9" * 18), "line 17: the 2-grams end after 2"),
        (ARPA.replace("ngram 2=2", "ngram 4=2"), "line 3: expected `ngram 2=COUNT`"),
        (ARPA.replace("\\2-grams", "\\3-grams"), "line 13: expected .2-grams"),
        (ARPA.replace("-0.375", "NaN"), "line 15: a logarithm is not a number"),
        (ARPA.replace("-0.375", "-0,375"), "line 15: a logarithm is not a number"),
        (ARPA.replace("-0.125", "inf"), "line 10: a logarithm is not a number"),
        ("x\n\\y\n" + ARPA.replace("-0.125", "-1e"), "line 12: a logarithm is not a number"),
        (ARPA.replace("\ta überlänge", "\ta überlängex"), "line 15: a word is not among"),
        (ARPA.replace("<s> a überlänge", "<s> a a -1"), "line 18: too many fields"),
        (ARPA.replace("\ta überlänge", "\t<s> a"), "'<s> a' is listed twice"),
        (arpa_text(ENTRIES, 21), "line 22: the order is above 20"),
        ("# Dragoman splits text with {}\n" + ARPA, "line 1: the comment is damaged"),
        ("\\data\\\n", "line 2: expected `ngram 1=COUNT`"),
        ("just some text\n", "not a language model"),
        ("", "not a language model"),
        ("mmap lm format version 5\n\0", "KenLM binary; give the ARPA"),
    ],
)
def test_bad_arpa(load, text, message):
    with pytest.raises(DragomanError, match=message):
        load(text)


@pytest.mark.parametrize(("start", "message"), [(b"mmap lm ", "KenLM"), (b"DRAGOMAN", "unzip it")])
def test_gzipped_binary(tmp_path, start, message):
    (tmp_path / "model.gz").write_bytes(gzip.compress(start + b"\xff"))
    with pytest.raises(DragomanError, match=message):
        LanguageModel.load(tmp_path / "model.gz")


def use(model):
    assert not np.isnan(model.ln_probabilities(PROBES)).any()
    assert not math.isnan(model.ln_probability(PROBES[0]))
    model.next_words("a")
    model.sample(2, max_length=5)
    model.tables()


def test_fuzzed_arpa(load):
    chance, loaded = random.Random(0), 0
    pieces = ["", "\n", " ", "\t", "\r", "\\", "-", "e", "9" * 400, "inf", ".", "\0", "a", "<s>"]
    for _ in range(500):
        text = ARPA
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randint(0, 3) :]
        with suppress(DragomanError):
            use(load(text))
            loaded += 1
    assert 20 < loaded < 480


def test_damaged_binary(tmp_path):
    path, chance, used = tmp_path / "model.lm", random.Random(0), 0
    text = [chance.choices(["a", "überlänge", *"bcdefgh"], k=5) for _ in range(12)]
    LanguageModel.train(text, 3).save(path)
    whole = path.read_bytes()
    for _ in range(400):
        fields = np.frombuffer(whole, np.int32).copy()
        for _ in range(chance.choice([1, 3, 40])):
            values = [0, -1, 2**31 - 1, chance.randrange(900), chance.randrange(-(2**31), 2**31)]
            fields[chance.randrange(chance.choice([0, 100, 100]), len(fields))] = chance.choice(
                values
            )
        path.unlink()
        path.write_bytes(
            resealed(fields.tobytes()[: chance.choice([None] * 9 + [len(whole) // 2])])
        )
        with suppress(DragomanError):
            use(LanguageModel.load(path))
            used += 1
    assert 20 < used < 380


def test_binary_converts_back_to_the_same_arpa(data, tmp_path):
    LanguageModel.load(data / "oracles/lm.arpa").save(tmp_path / "model.lm")
    LanguageModel.load(tmp_path / "model.lm").save(tmp_path / "model.arpa.gz")
    ours = arpa_entries(gzip.decompress((tmp_path / "model.arpa.gz").read_bytes()).decode())
    theirs = arpa_entries((data / "oracles/lm.arpa").read_text(encoding="utf-8"))
    assert ours.keys() == theirs.keys()
    assert np.allclose([ours[key] for key in theirs], list(theirs.values()), rtol=0, atol=1e-6)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_kenlm_loads_our_arpa(tmp_path, smoothing):
    kenlm = pytest.importorskip("kenlm")
    text = ["the cat sat", "the dog sat down", "a cat", ""]
    model = LanguageModel.train(text, 4, smoothing)
    model.save(tmp_path / "model.arpa")
    theirs = kenlm.Model(str(tmp_path / "model.arpa"))
    for line in text if smoothing == "mle" else [*text, "a dog ran down"]:
        assert model.ln_probability(line) / LN_10 == pytest.approx(theirs.score(line), abs=1e-5)


def test_a_model_remembers_how_to_split_text(tmp_path):
    model = LanguageModel.train(["L'été, oui."], 2, language="fr", lowercase=True)
    expected = model.ln_probability(["l'", "été", ",", "oui", "."])
    model.save(tmp_path / "model.lm")
    model.save(tmp_path / "model.arpa")
    models = [model, *map(LanguageModel.load, tmp_path.iterdir())]
    for each in [*models, *pickle.loads(pickle.dumps(models))]:
        assert each.ln_probability("L’ÉTÉ, oui.") == pytest.approx(expected, abs=1e-5)


def test_a_token_with_a_space_is_kept_out_of_arpa(tmp_path):
    with pytest.raises(DragomanError, match="'New York'"):
        LanguageModel.train([["New York"]]).save(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())

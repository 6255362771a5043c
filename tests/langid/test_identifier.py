import json
import math
import pickle
import random
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from damage import resealed
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError, LanguageIdentifier, LanguageModel
from dragoman.langid import estimation, markov, profiles
from dragoman.langid.evaluation import evaluate
from dragoman.langid.features import FeatureTable
from dragoman.langid.labelled import read_labelled
from dragoman.langid.letters import Alphabet, Spelled
from dragoman.langid.settings import Method

PACKAGE = Path(dragoman.__file__).parent
SENTENCES = {
    "en": "The committee will meet again when the weather has improved.",
    "fr": "Le comité se réunira de nouveau quand le temps sera meilleur.",
    "de": "Der Ausschuss tritt wieder zusammen, wenn das Wetter besser wird.",
    "ru": "Комитет соберётся снова, когда погода улучшится.",
    "ja": "天気がよくなったら、委員会はまた集まります。",
    "zh": "天气好转以后，我们的委员会将再次开会。",
}


@pytest.fixture(scope="module")
def default():
    return LanguageIdentifier.load()


@pytest.fixture(scope="module")
def texts():
    rows = [row.split("\t") for row in (PACKAGE / "sample/train.tsv").read_text().splitlines()]
    return {"fr": [row[0] for row in rows], "en": [row[1] for row in rows]}


@pytest.fixture(scope="module")
def folder(texts, tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled")
    for name, lines in texts.items():
        (path / f"{name}.txt").write_text("\n".join(lines[:300]))
    return path


@pytest.mark.parametrize("method", list(Method))
def test_each_method_names_the_language(default, method):
    found = default.detect_all(SENTENCES.values(), method)
    assert [each.language for each in found] == list(SENTENCES)


def test_the_default_model_is_small_and_knows_short_text(default):
    assert (PACKAGE / "langid/default.langid").stat().st_size < 15_000_000
    queries = {"cheap flights": "en", "recette de crêpes": "fr", "Wetterbericht": "de"}
    assert [default.detect(query).language for query in queries] == list(queries.values())


@pytest.mark.parametrize("method", list(Method))
def test_no_evidence_is_und(default, method):
    texts = ["", " ", "12:30 — 45%", "🙂", "https://example.org/the/page", "me@example.org", "ᚠᚢᚦ"]
    assert set(default.detect_all(texts, method)) == {("und", 0)}
    assert default.detect_all([], method) == []


def test_case_and_composition_make_no_difference(default):
    text = "déjà été"
    forms = [text, text.upper(), unicodedata.normalize("NFD", text), "déjà\u00a0été\r"]
    assert len(set(default.detect_all(forms))) == 1


def test_restriction_and_prior(default):
    two = default.restricted(["FR-CA", "en"])
    assert two.languages == ["en", "fr"]
    assert two.detect("Wetterbericht").language in two.languages
    assert two.detect(SENTENCES["zh"]).language == "und"
    even, tilted = (each.probabilities(["table"])[0] for each in (two, two.with_prior({"fr": 0.9})))
    assert tilted[1] / tilted[0] == pytest.approx(9 * even[1] / even[0], rel=1e-4)
    assert default.with_prior({"fr": 0.5, "de": 0.5}).languages == ["de", "fr"]
    for bad in ({"fr": 2}, {"fr": -0.1}, {"fr": math.nan}, {"xx": 0.5}):
        with pytest.raises(DragomanError):
            default.with_prior(bad)
    with pytest.raises(TypeError):
        default.detect_all("one string")


@given(st.lists(st.text(st.characters() | st.sampled_from("ab @:/\n中é"), max_size=30), max_size=5))
def test_any_texts_give_the_same_alone_and_together(default, texts):
    together = default.detect_all(texts)
    assert together == [default.detect(text) for text in texts]
    assert all(0 <= each.confidence <= 1 for each in together)


@pytest.mark.parametrize("copies", [1, 20])
def test_the_weights_add_up_to_the_back_off_model(texts, copies):
    words = sorted(set(Alphabet.of(texts["en"]).spell(texts["en"]).words()))
    reference = LanguageModel.train([list(w) for w in words], 5, tokenized=True, warn=False)
    features = estimation._ngram_features(Spelled.of_words(words), 10**6)
    table = FeatureTable.pack([features] * copies)  # many copies make rows
    probes = [*words[::40], "tdsgb", "unhappiest"]
    spelled, scores = Spelled.of_words(probes), np.zeros((len(probes), 32), np.int32)
    room, keys = markov.room_for_ngrams(spelled), np.zeros(len(probes), int)
    estimation._score_words(table, spelled, room, keys, scores)
    for probe, score in zip(probes, scores[:, 0] / markov.STEPS_PER_NAT):
        logp = score + estimation._UNKNOWN_LETTER * (len(probe) + 1)
        rounding = 0.4 * math.sqrt(len(probe))
        assert logp == pytest.approx(reference.ln_probability(list(probe)), abs=rounding)


def test_rank_order_and_relative_entropy_against_brute_force():
    def ngrams(words):
        marked = [f"<{word}>" for word in words]
        found = (w[i : i + n] for w in marked for n in range(1, 5) for i in range(len(w) - n + 1))
        return Counter(ngram for ngram in found if ngram not in "<>")

    def key(ngram):
        keys = np.zeros(1, np.int64)
        for letter in ngram:
            estimation.extend_keys(keys, np.array([ord(letter)], np.int32))
        return keys[0]

    def ranked(counts):
        return sorted(counts, key=lambda ngram: (-counts[ngram], key(ngram)))

    languages, text = [["abab", "baba", "cab"], ["cca", "acc", "b"]], ["abc", "cab", "ab"]
    learned = [profiles.profile(Spelled.of_words(words), np.ones(3)) for words in languages]
    model = profiles.Profiles(*map(np.stack, zip(*learned)))
    spelled, allowed = Alphabet("abc").spell([" ".join(text)]), np.ones(2, bool)
    for language, counts in enumerate(map(ngrams, languages)):
        ranks = {ngram: rank for rank, ngram in enumerate(ranked(counts))}
        distance = sum(
            abs(ranks[ngram] - rank) if ngram in ranks else 400
            for rank, ngram in enumerate(ranked(ngrams(text)))
        )
        entropy = sum(
            count * math.log(counts[ngram] / counts.total() or 2e-5)
            for ngram, count in ngrams(text).items()
        )
        for method, expected in ((Method.RANK, -distance / 400), (Method.ENTROPY, entropy)):
            score = model.score_texts(spelled, allowed, method)[0, language]
            assert score == pytest.approx(expected, rel=1e-5)


def test_stopping_early_samples_the_whole_text(default):
    def scores(text):
        return default._model.scores(default._alphabet.spell([text]), default._allowed, "combined")

    whole = sum(map(scores, SENTENCES["ru"].split())) * 101
    sampled = scores(f"{SENTENCES['ru']} " * 101)
    assert sampled.argmax() == whole.argmax()
    assert not np.allclose(sampled, whole)
    assert sampled.mean() == pytest.approx(whole.mean(), rel=0.2)
    assert scores("Geschwindigkeitsbegrenzung immédiatement") == pytest.approx(
        scores("Geschwindigkeitsbegrenzung") + scores("immédiatement"), abs=1e-4
    )
    assert default.detect(f"{SENTENCES['en']} " * 30 + f"{SENTENCES['de']} " * 70).language == "de"


def test_monte_carlo_stops_early(default):
    spelled = default._alphabet.spell([SENTENCES["de"] * 200])
    sampled, whole = (
        default._model.scores(spelled, default._allowed, method)[0]
        for method in (Method.MONTE_CARLO, Method.ENTROPY)
    )
    assert sampled.argmax() == whole.argmax()
    assert abs(sampled.max()) < abs(whole.max()) / 10


def test_training_saving_and_pickling(texts, tmp_path):
    for threads in (1, 2):
        model = LanguageIdentifier.train({k: v[:800] for k, v in texts.items()}, threads=threads)
        model.save(tmp_path / f"{threads}")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    words = {name: " ".join(lines[800:]).split() for name, lines in texts.items()}
    result = evaluate(model, words, ["combined"], [])["combined"]
    assert result.accuracy > 0.85
    assert result.calibration_error < 0.05
    for copy in (LanguageIdentifier.load(tmp_path / "1"), pickle.loads(pickle.dumps(model))):
        assert copy.detect_all(words["fr"]) == model.detect_all(words["fr"])


def test_the_least_training_text():
    assert LanguageIdentifier.train({"a": ["a"], "b": ["b"]}).detect("b").language == "b"
    for texts in ({"a": ["a"]}, {"a": ["a"], "b": ["123"]}):
        with pytest.raises(DragomanError):
            LanguageIdentifier.train(texts)


def test_a_damaged_model_is_refused_or_harmless(texts, tmp_path):
    path, rng = tmp_path / "model", random.Random(0)
    LanguageIdentifier.train({name: lines[:20] for name, lines in texts.items()}).save(path)
    whole, refused = path.read_bytes(), 0
    for trial in range(150):
        broken = bytearray(whole)
        for _ in range(4):
            broken[rng.randrange(len(broken))] = rng.randrange(256)
        (path := tmp_path / f"{trial}").write_bytes(resealed(broken))
        try:
            model = LanguageIdentifier.load(path)
        except DragomanError:
            refused += 1
            continue
        assert all(0 <= model.detect(texts["fr"][0], m).confidence <= 1 for m in Method)
    assert 0 < refused < 150


def test_detect_from_the_command_line(cli):
    rows = cli("langid", "detect", stdin=f"{SENTENCES['fr']}\n\na\u2028b").stdout.split("\n")
    assert [row[:6] for row in rows[:2]] == ["fr\t1.0", "und\t0."]
    assert len(rows) == 4
    options = "--languages", "fr,en", "--prior", "fr=0.999"
    assert cli("langid", "detect", *options, stdin="table").stdout.startswith("fr\t")
    assert "fr=0.6" in cli("langid", "detect", "--prior", "fr", status=1).stderr


def test_train_and_evaluate_from_the_command_line(cli, folder, tmp_path):
    model, plot = tmp_path / "model", tmp_path / "plot.svg"
    cli("langid", "train", folder, "--output", model)
    assert cli("langid", "languages", "--model", model).stdout == "en fr\n"
    printed = cli("langid", "evaluate", folder, "--model", model, "--plot", plot, "--json").stdout
    results = json.loads(printed)
    assert list(results) == list(Method)
    assert all(each["by_length"]["5"] < each["accuracy"] for each in results.values())
    assert "monte-carlo" in plot.read_text()
    assert "fr.txt" in cli("langid", "train", tmp_path, "-o", model, status=1).stderr


def test_accuracy_on_public_text(default, data):
    trained = {path.name.split(".")[0].split("-")[0] for path in (data / "langid/train").iterdir()}
    texts = read_labelled(data / "langid/test/word-pairs")
    assert {*texts, *trained} == set(default.languages)
    result = evaluate(default, {k: texts[k] for k in texts if k in trained}, ["combined"], [])
    assert result["combined"].accuracy > 0.92

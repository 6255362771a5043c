import gzip
import math
import pickle
import random
from collections import Counter, defaultdict
from itertools import pairwise, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import sentence_bleu

from dragoman import DragomanError, LanguageModel
from dragoman.course import (
    BLEU_score,
    align_ibm1,
    decode,
    lm_prob,
    lm_train,
    log_prob,
    perplexity,
    preprocess,
)
from dragoman.course.decoding import word_decoder
from dragoman.course.em import enumerated_counts


@pytest.fixture(scope="module")
def english(hansard):
    return lm_train(hansard / "Training", "e", None)


def sentences(folder, language):
    paths = sorted(folder.glob(f"*.{language}"))
    return [preprocess(s, language) for p in paths for s in p.read_text("utf-8").splitlines()]


def formula(sentence, LM, delta=0, size=0):
    total = 0
    for first, second in pairwise(sentence.split()):
        count = LM["bi"].get(first, {}).get(second, 0) + delta
        total += math.log2(count / (LM["uni"].get(first, 0) + delta * size)) if count else -math.inf
    return total


def folder_of(path, **files):
    for name, text in files.items():
        (path / name.replace("_", ".")).write_bytes(text.encode())
    return path


def test_counts_are_plain_dictionaries_and_are_exported(hansard, tmp_path):
    LM = lm_train(hansard / "Training", "french", tmp_path / "lm.f")
    text = [sentence.split() for sentence in sentences(hansard / "Training", "f")]
    assert LM["uni"] == Counter(word for words in text for word in words)
    bigrams = {(a, b): count for a, row in LM["bi"].items() for b, count in row.items()}
    assert bigrams == Counter(pair for words in text for pair in pairwise(words))
    saved = (tmp_path / "lm.f.pickle").read_bytes()
    assert pickle.loads(saved) == LM
    assert not any(name in saved for name in (b"numpy", b"collections", b"dragoman"))


def test_files_as_people_save_them(tmp_path):
    (clean := tmp_path / "clean").mkdir()
    folder_of(clean, a_e="A b.\nC\n", a_f="X y.\nZ\n", b_e="D\n", b_f="W\n")
    folder_of(tmp_path, a_E="\ufeffA b.\r\n\r\nC\r\n\r\n", a_f="X y.\n\nZ", b_f="W\n", _a_e="junk")
    (tmp_path / "b.e.gz").write_bytes(gzip.compress(b"D\n"))
    assert lm_train(tmp_path, "e", None) == lm_train(clean, "e", None)
    assert align_ibm1(tmp_path, 3, 2, None) == align_ibm1(clean, 3, 2, None)


WORDS = st.sampled_from(["SENTSTART", "SENTEND", "a", "b", "c"])


@given(st.data(), st.sampled_from([0, 0.001, 0.5, 1]), st.integers(1, 50))
def test_lm_prob_is_the_formula(data, delta, size):
    """Also where `bi` holds only some bigrams, and where markers are missing or misplaced."""
    rows = st.dictionaries(WORDS.filter(lambda word: word != "SENTSTART"), st.integers(0, 5))
    bi = data.draw(st.dictionaries(WORDS, rows))
    uni = {word: sum(row.values()) + data.draw(st.integers(0, 3)) for word, row in bi.items()}
    LM = {"uni": uni | {"z": 1}, "bi": bi}
    sentence = " ".join(data.draw(st.lists(WORDS | st.just("new"), max_size=4)))
    expected = formula(sentence, LM, delta, size)
    assert log_prob(sentence, LM, delta > 0, delta, size) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("delta", [0, 0.1])
def test_both_conventions_of_perplexity(hansard, english, delta):
    text = sentences(hansard / "Testing", "e")
    logs = np.array([formula(sentence, english, delta, len(english["uni"])) for sentence in text])
    lengths, kept = np.array([len(sentence.split()) for sentence in text]), logs > -math.inf
    assert kept.any()
    assert kept.all() == (delta > 0)
    arguments = english, hansard / "Testing", "e", delta > 0, delta
    assert perplexity(*arguments) == pytest.approx(2 ** (-logs.sum() / (lengths - 1).sum()))
    course = 2 ** (-logs[kept].sum() / lengths[kept].sum())
    assert perplexity(*arguments, convention="course") == pytest.approx(course)


@pytest.mark.parametrize("name", ["good-turing", "kneser-ney", "witten-bell"])
def test_named_smoothers_are_those_of_the_language_model(hansard, english, name):
    train, test = (
        [sentence.split()[1:-1] for sentence in sentences(hansard / part, "e")]
        for part in ("Training", "Testing")
    )
    expected = LanguageModel.train(train, 2, name).perplexity(test).perplexity
    assert perplexity(english, hansard / "Testing", "e", name) == pytest.approx(expected)


def test_model1_starts_uniform_over_the_words_seen_together(tmp_path):
    folder_of(tmp_path, a_e="the house\nhouse of commons", a_f="la maison\nchambre des communes")
    AM = align_ibm1(tmp_path, 1000, 0, tmp_path / "am")
    assert AM["house"] == dict.fromkeys(["la", "maison", "chambre", "des", "communes"], 0.2)
    assert (AM["SENTSTART"], AM["SENTEND"]) == ({"SENTSTART": 1}, {"SENTEND": 1})
    assert pickle.loads((tmp_path / "am.pickle").read_bytes()) == AM


@pytest.mark.parametrize("null", [[], ["NULL"]])
def test_an_iteration_agrees_with_enumeration(tmp_path, null):
    folder_of(tmp_path, b_e="b c\nd", b_f="y w z\nv", a_e="a b c\na b a", a_f="x y z\nx y y")
    pairs = [([*null, *e], list(f)) for e, f in (("abc", "xyz"), ("aba", "xyy"), ("bc", "ywz"))]
    before, after = (align_ibm1(tmp_path, 3, n, None, null_word=bool(null)) for n in (2, 3))
    assert after.keys() == {"a", "b", "c", "SENTSTART", "SENTEND", *null}
    counts = enumerated_counts(pairs, before)
    for (e, f), count in counts.items():
        total = sum(counts[e, other] for other in after[e])
        assert after[e][f] == pytest.approx(count / total, rel=1e-5)


def test_model2_learns_from_positions_what_model1_cannot(tmp_path):
    folder_of(tmp_path, a_e="a b\na c\nd b\nm n", a_f="x y\nx z\nw y\np q")
    assert align_ibm1(tmp_path, 4, 10, None)["m"]["p"] == pytest.approx(0.5)
    assert align_ibm1(tmp_path, 4, 10, None, model="model2")["m"]["p"] > 0.9


@pytest.mark.parametrize("seed", range(10))
def test_decode_finds_the_best_of_all_sentences(seed):
    rng, words = random.Random(seed), ["a", "b", "c"]
    bi = {a: {b: rng.randint(0, 9) for b in [*words, "SENTEND"]} for a in ["SENTSTART", *words]}
    LM = {"uni": {word: sum(row.values()) for word, row in bi.items()}, "bi": bi}
    AM = {e: {f: rng.uniform(0.01, 1) for f in "wxyz"} for e in words}

    def score(candidate):
        order, english = candidate
        channel = sum(math.log2(AM[e][f]) for e, f in zip(english, order))
        return channel + 2 * formula(f"SENTSTART {' '.join(english)} SENTEND", LM, 0.5, 4)

    candidates = list(product(permutations("wxyz"), product(words, repeat=4)))
    found = decode("w x y z", LM, AM, True, 0.5, weights={"lm": 2, "distortion": 0}).split()
    achieved = max(score((order, found)) for order in permutations("wxyz"))
    assert achieved == pytest.approx(max(map(score, candidates)), abs=1e-4)


@pytest.mark.parametrize("smoothing", [False, "witten-bell", "kneser-ney", "good-turing"])
def test_decode_takes_a_students_dictionaries(smoothing, caplog):
    LM = {"uni": Counter(), "bi": defaultdict(Counter)}
    for a, b in list(pairwise(preprocess("the blue house", "e").split())) * 20:
        LM["uni"][b] += 1  # so SENTSTART is never counted
        LM["bi"][a][b] += 1
    AM = defaultdict(dict, the={"la": 1, "maison": 0}, house={"maison": 0.9}, blue={"bleue": 1.0})
    french = "SENTSTART la maison bleue SENTEND"
    assert decode(french, LM, AM, smoothing) == "SENTSTART the blue house SENTEND"
    assert "such as 'SENTSTART'" in caplog.text
    assert decode("la zut", LM, AM, smoothing) == "the zut"
    assert decode("SENTSTART SENTEND", LM, AM, smoothing) == "SENTSTART SENTEND"
    assert (len(AM), len(LM["bi"])) == (3, 4)


def test_dictionaries_are_converted_once_and_again_after_an_edit():
    LM = {"uni": {"a": 4}, "bi": {"a": {"a": 2}}}
    AM = {"a": {"x": 1.0}, "b": {"x": 0.0}}
    first, second = word_decoder(LM, AM), word_decoder(LM, AM)
    assert first.table is second.table
    assert first.word_model is second.word_model
    assert decode("x", LM, AM) == "a"
    AM["a"]["x"], AM["b"]["x"] = 0.0, 1.0
    assert decode("x", LM, AM) == "b"
    LM["uni"] |= {str(number): 1 for number in range(30_000)}  # too many to compare each time
    assert lm_prob("a a", LM) == pytest.approx(-1)
    LM["bi"]["a"]["a"] = 1
    assert lm_prob("a a", LM) == pytest.approx(-2)


TEXT = st.lists(st.sampled_from("abc"), max_size=8)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(TEXT, st.lists(TEXT, min_size=1, max_size=3), st.integers(1, 4))
def test_bleu_agrees_with_nltk(candidate, references, n):
    expected = sentence_bleu(references, candidate, [1 / n] * n)
    found = BLEU_score(" ".join(candidate), list(map(" ".join, references)), n)
    assert found == pytest.approx(expected, abs=1e-12)


def test_bleu_can_leave_the_markers_out():
    arguments = "SENTSTART a b SENTEND", ["SENTSTART a c SENTEND"], 1
    assert (BLEU_score(*arguments), BLEU_score(*arguments, markers=False)) == (0.75, 0.5)


def test_bad_input_is_explained(tmp_path, english):
    folder_of(tmp_path, a_e="one\ntwo\n", a_f="un\n")
    (empty := tmp_path / "empty").mkdir()
    for message, call in {
        "2 lines, but .* has 1": lambda: align_ibm1(tmp_path, 5, 1, None),
        "num_sentences is 0": lambda: align_ibm1(tmp_path, 0, 1, None),
        "no file ends in .e": lambda: lm_train(empty, "e", None),
        "cannot read": lambda: lm_train(tmp_path / "absent", "e", None),
        "cannot write": lambda: lm_train(tmp_path, "e", tmp_path / "absent" / "lm"),
        "delta is 0": lambda: lm_prob("a b", english, True),
        "delta is 2": lambda: perplexity(english, tmp_path, "e", True, 2),
        "unknown convention": lambda: perplexity(english, tmp_path, "e", convention="mine"),
        "LM must hold": lambda: lm_prob("a b", {"a": {"b": 1}}),
        "AM must hold": lambda: decode("x", english, {"a": 1}),
        "AM has no": lambda: decode("x", english, {}),
        r"AM\['a'\]\['x'\] is -2": lambda: decode("x", english, {"a": {"x": -2}}),
        "no feature": lambda: decode("x", english, {"a": {"x": 1}}, weights={"tm": 1}),
        "n is 0": lambda: BLEU_score("a", ["a"], 0),
        "references are missing": lambda: BLEU_score("a", [], 1),
    }.items():
        with pytest.raises(DragomanError, match=message):
            call()


def test_bleu_on_the_assignment(data):
    train, test = data / "hansard/Training", data / "hansard/Testing"
    LM, AM = lm_train(train, "e", None), align_ibm1(train, 30_000, 10, None)
    french, *references = (
        [preprocess(line, name[-1]) for line in (test / name).read_text().splitlines()]
        for name in ("Task5.f", "Task5.e", "Task5.google.e")
    )
    output = [decode(sentence, LM, AM) for sentence in french]
    for n, least in enumerate((0.65, 0.47, 0.33), 1):
        scores = [
            BLEU_score(ours, both, n, markers=False) for ours, *both in zip(output, *references)
        ]
        assert np.mean(scores) >= least

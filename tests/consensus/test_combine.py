import contextlib
import gzip
import json
import pickle

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError, Voting, combine, learn_voting
from dragoman.consensus.regression import Claims, fit, sigmoid
from dragoman.core.input import read_lines
from dragoman.formats.candidates import read_candidates


def bleu(lines, references):
    return sacrebleu.corpus_bleu(lines, [references]).score


@pytest.fixture(scope="module")
def task(sample):
    """References, and systems: two that err now and then, and three that share many errors."""
    references = [f"{a[1]} {b[1]}" for a, b in zip(sample["train"][:200], sample["train"][500:])]
    random = np.random.default_rng(0)

    def spoiled(lines, rate):
        return [
            " ".join(f"x{random.integers(999)}" if random.random() < rate else w for w in s.split())
            for s in lines
        ]

    shared = spoiled(references, 0.3)
    return references, [spoiled(shared, 0.02) for _ in range(3)] + [
        spoiled(references, 0.12) for _ in range(2)
    ]


@pytest.fixture(scope="module")
def voting(task):
    return learn_voting(task[1], task[0][:100])


def test_learning_overrules_a_wrong_majority_and_splicing_beats_every_system(task, voting):
    references, systems = task[0][100:], [lines[100:] for lines in task[1]]
    best = max(bleu(lines, references) for lines in systems)
    whole = combine(systems, voting=voting, splice=False)
    assert all(text in candidates for text, candidates in zip(whole, zip(*systems)))
    assert bleu(combine(systems), references) < best < bleu(whole, references)
    assert bleu(combine(systems, voting=voting), references) > bleu(whole, references) + 3
    assert voting.agreement.shape == voting.disagreement.shape == (5, 4)
    assert voting.agreement[3:].min() > voting.agreement[:3].max()


def test_weights_save_pickle_and_ignore_threads(task, voting, tmp_path):
    references, systems = task
    expected = combine(systems, references[:100], threads=3)
    voting.save(tmp_path / "weights")
    for copy in Voting.load(tmp_path / "weights"), pickle.loads(pickle.dumps(voting)):
        assert combine(systems, voting=copy, threads=1) == expected
    with pytest.raises(DragomanError, match="for 5 systems, but there are 2"):
        combine(systems[:2], voting=voting)
    Voting(**{**vars(voting), "weights": voting.weights[:2]}).save(tmp_path / "weights")
    with pytest.raises(DragomanError, match="damaged"):
        Voting.load(tmp_path / "weights")


def test_the_references_marks_are_learnt_saved_and_checked(tmp_path):
    systems = [[f'{n} said "it\'s so" - twice' for n in range(6)]] * 2
    references = np.array([f"{n} said „it’s so“ – twice" for n in range(6)])
    assert combine(systems, references[:4]) == list(references)
    voting = learn_voting(systems, references[:4])
    voting.save(tmp_path / "weights")
    assert combine(systems, voting=Voting.load(tmp_path / "weights")) == list(references)
    for bad in 7, "\n":
        Voting(**{**vars(voting), "marks": {"inner dash -": bad}}).save(tmp_path / "weights")
        with pytest.raises(DragomanError, match="damaged"):
            Voting.load(tmp_path / "weights")


def test_the_regression_recovers_the_chances_behind_its_data():
    random, count = np.random.default_rng(0), 40_000
    features = random.normal(size=(count, 3)).astype(np.float32)
    terms = random.integers(-1, 6, (count, 2), np.int32)
    claims = Claims(features, random.integers(4, size=count), terms)
    chances = sigmoid(claims.logits(random.normal(size=(4, 3)), random.normal(size=6)))
    found = fit(claims, random.random(count) < chances, 0, 6)
    assert np.abs(sigmoid(claims.logits(*found)) - chances).mean() < 0.015


@pytest.mark.parametrize("systems", [[["", ""]], [["a", ""], ["a", ""]], [["a", "b"], [[], "c d"]]])
def test_learning_from_next_to_nothing_gives_a_line_for_each(systems):
    assert len(combine(systems, ["a b"])) == 2


def test_each_system_has_one_vote_however_many_its_candidates():
    assert combine([[["a"] * 9], ["b"], [[("b", -1.0), ("c", -9.0)]]]) == ["b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[]], "no systems"),
        ([[["a"], ["a", "b"]]], "1 translations and another 2"),
        ([[[[]]]], "sentence 1 has no candidates"),
        ([[["a"]], ["a", "b"]], "references for 2 sentences"),
        ([[["a"]], [" "]], "no references"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(DragomanError, match=message):
        combine(*arguments)


@pytest.mark.parametrize(
    "text",
    [
        "0 ||| a &amp; b ||| LM0= -1 ||| -1\n0 ||| c ||| LM0= -2 ||| -2\n",
        '[{"text": "a & b", "score": -1}, {"Text": "c", "Score": -2.0}]\r\n\r\n',
        '\ufeff\n{"id": 7, "candidates": ["a & b", "c"], "scores": [-1, -2]}',
        '{"translations": [{"text": "a & b", "score": -1}, {"text": "c", "score": -2}]}',
    ],
)
def test_lists_are_known_by_their_content(tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    assert read_candidates(tmp_path / "list") == [[("a & b", -1), ("c", -2)]]


@pytest.mark.parametrize("line", ["[Applause]", "{name} left", '["Yes"] she said', "12 | 3"])
def test_text_that_looks_a_little_like_a_list_is_text(tmp_path, line):
    (tmp_path / "text").write_text(line)
    assert read_candidates(tmp_path / "text") == [[(line, 0)]]


def test_a_title_above_a_list_is_refused(tmp_path):
    (tmp_path / "list").write_text("My list\n0 ||| a ||| LM0= -1 ||| -1\n")
    with pytest.raises(DragomanError, match="line 1"):
        read_candidates(tmp_path / "list")


keys = st.sampled_from(["text", "score", "candidates", "scores"])
leaves = st.none() | st.floats() | st.integers() | st.sampled_from(["a", "\ud800", 10**400])


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner)))
def test_any_json_is_read_or_refused(tmp_path_factory, record):
    path = tmp_path_factory.getbasetemp() / "fuzz.jsonl"
    path.write_text(json.dumps(record))
    with contextlib.suppress(DragomanError):
        (scored,) = read_candidates(path)
        assert all(isinstance(text, str) and np.isfinite(score) for text, score in scored)


def test_the_command(cli, task, voting, tmp_path):
    references, systems = task
    paths = [tmp_path / f"{n}.gz" for n in range(len(systems))]
    for path, lines in zip(paths, systems):
        path.write_bytes(gzip.compress("\r\n".join(lines).encode()))
    assert cli("combine", *paths).stdout.splitlines() == combine(systems)
    saved, known = tmp_path / "weights", "\n".join(references[:100])
    learned = cli("combine", *paths, "--reference", "-", "--save", saved, stdin=known).stdout
    assert learned.splitlines() == combine(systems, voting=voting)
    assert cli("combine", *paths, "--load", saved).stdout == learned
    assert "2 lines, but" in cli("combine", paths[0], "-", stdin="a\nb\n", status=1).stderr
    samples = '["x", "a\\nb", "a b"]\n'
    assert cli("combine", "-", stdin=samples).stdout == "a b\n"
    assert cli("combine", "-", "--json", stdin=samples).stdout == '"a\\nb"\n'
    assert "line 2" in cli("combine", "-", stdin=samples + "[]\n", status=1).stderr


def test_the_consensus_of_wmt_systems_beats_the_best_of_them(data):
    folder = data / "wmt/wmt21.de-en"
    systems = [list(read_lines(path)) for path in sorted(folder.glob("hyp.*"))]
    assert bleu(combine(systems), list(read_lines(folder / "ref.A.en.gz"))) > 35.05

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError, choose, expected_utilities

SENTENCE_SCORES = {
    "bleu": sacrebleu.BLEU(tokenize="none", effective_order=True).sentence_score,
    "chrf": sacrebleu.CHRF().sentence_score,
}
texts = st.lists(st.sampled_from(["a", "bb", "ab", "é"]), max_size=8).map(" ".join)
lists = st.lists(st.lists(texts, min_size=1, max_size=5), min_size=1, max_size=3)


@pytest.mark.parametrize("name", SENTENCE_SCORES)
@given(lists)
def test_pairwise_utilities_equal_sacrebleu(name, candidates):
    def utility(one, other):
        return SENTENCE_SCORES[name](one, [other]).score

    scores = [[-len(text) / 3 for text in each] for each in candidates]
    compiled = expected_utilities(candidates, scores, utility=name, pairwise=True, scale=0.5)
    called = expected_utilities(candidates, scores, utility=utility, scale=0.5)
    for each, row, *found in zip(candidates, scores, compiled, called):
        weights = np.exp(0.5 * np.array(row))
        expected = [np.average([utility(a, b) for b in each], weights=weights) for a in each]
        assert found == [pytest.approx(expected)] * 2


def test_fast_consensus_matches_against_expected_counts():
    # Expected: a 1.5, b 1, "a a" 0.5, "a b" 1, "a a b" 0.5, and a length of 2.5.
    (found,) = expected_utilities([["a a b", "a b"]], pairwise=False)
    assert found == pytest.approx([100 * (2.5 / 3 * 1.5 / 2 * 0.5) ** (1 / 3), 100 * np.exp(-0.25)])


def test_chrf_equals_fastchrf(sample):
    fastchrf = pytest.importorskip("fastchrf")
    lines = [target for _, target in sample["train"][:60]]
    batch = [lines[:30], lines[30:]]
    found = expected_utilities(batch, utility="chrf", pairwise=False)
    assert np.allclose(found, fastchrf.aggregate_chrf(batch, batch))


def test_repeats_add_weight_and_ties_go_to_the_first():
    assert choose([["a", "b", "b"], ["a", "b"], [""], ["", "", "c"]]) == ["b", "a", "", "c"]
    assert choose([["a", "b", "b"]], [[0, -1, -1]]) == ["a"]
    assert choose([["a", "b", "b"]], [[0, -1, -1]], scale=0) == ["b"]
    assert choose([]) == []


def test_a_sentence_scores_the_same_in_any_company_and_on_any_threads(sample):
    lines = [target for _, target in sample["train"]]
    batch = [lines[:700], lines[:5], lines[5:200], lines[200:264]] * 3
    for pairwise in None, True:
        together = expected_utilities(batch, pairwise=pairwise, threads=3)
        for each, found in zip(batch[:4], together):
            assert np.allclose(expected_utilities([each], pairwise=pairwise, threads=1), found)


@pytest.mark.parametrize(
    ("candidates", "settings", "message"),
    [
        ([["a"], []], {}, "sentence 2 has no candidates"),
        ([["a"]], {"scores": [[1, 2]]}, "one for each"),
        ([["a"]], {"scores": [[np.nan]]}, "finite"),
        ([["a"]], {"scale": -1}, "the scale"),
        ([["a"]], {"utility": "ter"}, "bleu, chrf"),
        ([["a"]], {"utility": lambda a, b: np.nan}, "NaN"),
        ([["a"]], {"utility": lambda a, b: 1, "pairwise": False}, "pairs"),
        ([list(map(str, range(20_001)))], {"pairwise": True}, "up to 20,000"),
    ],
)
def test_bad_input_is_refused(candidates, settings, message):
    with pytest.raises(DragomanError, match=message):
        choose(candidates, **settings)


def test_a_string_is_not_a_list_of_candidates():
    with pytest.raises(TypeError):
        choose(["a cat", "the cat"])

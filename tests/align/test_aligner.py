import pickle
from dataclasses import replace

import numpy as np
import pytest
from damage import resealed
from hypothesis import given
from hypothesis import strategies as st

from dragoman import Aligner, DragomanError
from dragoman.align.alignments import Alignments
from dragoman.align.drawing import AlignedPair
from dragoman.align.settings import Decoding, Training
from dragoman.align.symmetrize import symmetrize

TRAININGS = [
    Training(),
    Training("model2", agreement=False),
    Training("diagonal", direction="reverse", null_word=False),
    Training.textbook(),
]
each_training = pytest.mark.parametrize("training", TRAININGS, ids=lambda training: training.model)


def everything(alignments):
    return list(alignments), alignments.confidences.tolist(), alignments.scores.tolist()


@each_training
def test_training_loading_pickling_and_single_pairs_all_give_the_same(invented, training, tmp_path):
    source = [*invented[0], invented[0][0], ["S1", "s2x"], []]
    target = [*invented[1], invented[1][0], ["TB", "tdx"], ["ta"]]
    aligner, found = Aligner.train_and_align(source, target, training, decoding=Decoding(0.2))
    aligner.save(tmp_path / "aligner")
    loaded = Aligner.load(tmp_path / "aligner")
    assert (loaded.training, loaded.history) == (training, aligner.history)
    for copy in (aligner, loaded, pickle.loads(pickle.dumps(loaded))):
        assert everything(copy.align(source, target)) == everything(found)
    singles = list(map(loaded.align_pair, source, target))
    assert [pair.links for pair in singles] == list(found)
    assert [pair.score for pair in singles] == pytest.approx(found.scores.tolist())


@each_training
def test_unseen_words_get_finite_scores_and_change_nothing(invented, training):
    aligner = Aligner.train(*invented[:2], training)
    before = everything(aligner.align(*invented[:2]))
    found = aligner.align([["new", "", "s1"], ["?"] * 40], [["neu", "tb"], ["!"] * 33])
    assert np.isfinite(found.confidences).all()
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
    assert everything(aligner.align(*invented[:2])) == before


def test_unseen_words_are_linked_by_spelling_across_scripts(aligner):
    source, target = ["Ottawa", "s1", "Москва", "1984"], ["1984", "moskva", "tb", "OTTAWA"]
    assert aligner.align_pair(source, target).links == [(0, 3), (1, 2), (2, 1), (3, 0)]


def test_an_unseen_form_is_linked_by_its_prefix(invented):
    source, target = ([[f"{word:_<4}" for word in line] for line in side] for side in invented[:2])
    found = Aligner.train(source, target).align_pair(["s1__ing", "s2__ed"], ["td__o", "tb__a"])
    assert found.links == [(0, 1), (1, 0)]


def test_case_is_folded_unless_asked(aligner):
    assert aligner.align_pair(["S1", "S2"], ["TD", "TB"]).links == [(0, 1), (1, 0)]
    cased = Aligner.train([["A", "a"]], [["x"]], Training(fold_case=False))
    assert cased.translation_table().source_vocabulary.words == ["A", "a"]


def test_empty_sides_leave_other_pairs_alone_and_score_worst(invented, caplog):
    source, target, _ = invented
    _, clean = Aligner.train_and_align(source, target)
    _, found = Aligner.train_and_align([[], ["s1"], [], *source], [["new"], [], [], *target])
    assert list(found) == [[], [], [], *clean]
    assert found.scores.tolist() == [0, 0, 0, *clean.scores.tolist()]
    assert caplog.text.count("No links for 3 pairs") == 1


@pytest.mark.parametrize("name", ["<eps>", "NULL", "<NULL>", "|||"])
def test_no_word_is_special(invented, name):
    source = [[name if word == "s1" else word for word in words] for words in invented[0]]
    aligner = Aligner.train(source, invented[1])
    assert aligner.translation_table().to_dict()[name.lower()]["tb"] > 0.95


@pytest.mark.parametrize("length", [101, 1030])
def test_long_sentences_are_aligned_to_their_end(aligner, invented, length):
    source, target, links = [], [], set()
    for more_source, more_target, more_links in zip(*invented):
        if len(source) < length:
            links |= {(len(source) + i, len(target) + j) for i, j in more_links}
            source, target = source + more_source, target + more_target
    found = set(aligner.align_pair(source, target).links)
    assert len(found ^ links) < 0.05 * length
    assert max(links) in found


def test_one_token_against_200(aligner):
    source, target = ["s1"], ["td"] * 199 + ["tb"]
    assert aligner.align_pair(source, target).links == [(0, 199)]
    _, found = Aligner.train_and_align([source, target], [target, source])
    assert np.isfinite(found.scores).all()


def test_the_cap_on_length_is_an_option_and_is_reported(aligner, caplog):
    found = aligner.align([["s1"], ["s1"] * 33_000], [["tb"], ["tb"] * 33_000])
    assert (list(found), found.scores[1]) == ([[(0, 0)], []], 0)
    assert "line 2" in caplog.text
    assert "--max-length" in caplog.text
    wide = Aligner.train([["s1"]], [["tb"]], Training(max_length=3000))
    assert wide.align_pair(["x"] * 2999 + ["s1"], ["tb"]).score > 0


def test_one_pair_and_more_threads_than_pairs():
    _, found = Aligner.train_and_align([["la", "maison"]], [["the", "house"]], threads=8)
    assert list(found) == [[(0, 0), (1, 1)]]


def test_nothing_to_learn_from_or_unequal_sides(aligner):
    with pytest.raises(DragomanError, match="no pair"):
        Aligner.train([[], ["a"]], [["x"], []])
    with pytest.raises(DragomanError, match=r"2 sentences.* 1"):
        aligner.align([["a"], ["b"]], [["x"]])
    assert len(aligner.align([], [])) == 0


def test_strings_are_not_taken_for_lists_of_tokens(aligner):
    with pytest.raises(TypeError):
        aligner.align(["s1 s2"], ["tb td"])
    with pytest.raises(TypeError):
        aligner.align_pair("s1 s2", "tb td")


def test_generators_are_read_once_and_batches_lazily(aligner, invented):
    source, target, links = invented
    assert list(Aligner.train_and_align(iter(source), iter(target))[1]) == links
    batches = iter([(source[:2], target[:2]), (source[2:], target[2:])])
    assert list(next(aligner.align_batches(batches))) == links[:2]
    assert len(list(batches)) == 1


def test_scores_put_mismatched_pairs_last(invented):
    source, target, _ = invented
    _, found = Aligner.train_and_align(source, target[1:20] + target[:1] + target[20:])
    assert set(found.scores.argsort()[:20].tolist()) == set(range(20))


@pytest.fixture(scope="module")
def noisy(invented):
    """Pairs on which the directions disagree."""
    source, target, _ = invented
    return [a + b[:2] for a, b in zip(source, source[2:])], [a[1:] + a[-1:] for a in target[:-2]]


def test_the_threshold_applies_to_the_confidences(aligner, noisy):
    loose, strict = (aligner.align(*noisy, decoding=Decoding(value)) for value in (0.05, 0.8))
    assert len(strict.links) < len(loose.links)
    assert list(loose.keep(loose.confidences > 0.8)) == list(strict)


def test_confidence_is_the_agreed_posterior_grown_to_neighbours(aligner, noisy):
    for source, target in list(zip(*noisy))[:30]:
        found = aligner.align_pair(source, target, decoding=Decoding(0.1))
        alone = (
            replace(aligner.model, directions={side: parameters})
            for side, parameters in aligner.model.directions.items()
        )
        forward, reverse = np.zeros((2, len(source) + 1, len(target) + 1))  # with a blank edge
        for posteriors, model in zip((forward, reverse), alone):
            one = Aligner(model).align_pair(source, target, decoding=Decoding(0))
            posteriors[tuple(zip(*one.links))] = one.confidences
        agreed = np.sqrt(forward * reverse)
        for (i, j), confidence in zip(found.links, found.confidences):
            beside = forward[i, j] * max(agreed[i, j - 1], agreed[i, j + 1])
            below = reverse[i, j] * max(agreed[i - 1, j], agreed[i + 1, j])
            wanted = agreed[i, j] + (1 - agreed[i, j]) * 0.75 * max(beside, below)
            assert confidence == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("viterbi", [False, True])
@pytest.mark.parametrize("heuristic", ["intersect", "union", "grow-diag-final"])
def test_heuristics_merge_the_two_directions(aligner, noisy, viterbi, heuristic):
    forward, reverse, merged = (
        aligner.align(*noisy, decoding=Decoding(0.5, way, viterbi))
        for way in ("forward", "reverse", heuristic)
    )
    assert list(forward) != list(reverse)
    assert all(len({j for _, j in links}) == len(links) for links in forward)
    assert all(len({i for i, _ in links}) == len(links) for links in reverse)
    assert list(merged) == list(symmetrize(forward, reverse, heuristic))


def test_a_missing_direction_is_refused(invented):
    with pytest.raises(DragomanError, match="only the forward direction"):
        Aligner.train(*invented[:2], Training.textbook(), decoding=Decoding(combine="union"))
    with pytest.raises(DragomanError, match="only the forward direction"):
        Aligner.train(*invented[:2], Training.textbook()).translation_table(reverse=True)


sentences = st.lists(st.text("aB1é中 ", max_size=5), max_size=20)


@given(
    st.lists(st.tuples(sentences, sentences), max_size=6), st.sampled_from(TRAININGS), st.booleans()
)
def test_any_text_gets_links_that_fit_it(pairs, training, viterbi):
    source, target = zip((["a"], ["b"]), *pairs)
    _, found = Aligner.train_and_align(source, target, training, decoding=Decoding(viterbi=viterbi))
    found.require_within(*(np.array(list(map(len, side))) for side in (source, target)))
    assert list(found) == list(Alignments.from_lists(found))
    for values in (found.confidences, found.scores):
        assert ((values >= 0) & (values <= 1)).all()


@each_training
def test_a_damaged_file_is_refused_or_harmless(invented, training, tmp_path):
    source, target = (side[:5] for side in invented[:2])
    Aligner.train(source, target, training).save(tmp_path / "whole")
    whole, generator, refused = (tmp_path / "whole").read_bytes(), np.random.default_rng(0), 0
    for trial in range(150):
        damaged = np.frombuffer(whole, np.uint8).copy()
        places = generator.integers(0, min(len(whole), 4000 << trial % 6), 2)
        damaged[places] = generator.choice([*b"019", 127, 255])
        (tmp_path / str(trial)).write_bytes(resealed(damaged[: None if trial else -100].tobytes()))
        try:
            aligner = Aligner.load(tmp_path / str(trial))
        except DragomanError:
            refused += 1
            continue
        found = aligner.align(source, target, decoding=Decoding(viterbi=trial % 2 == 0))
        assert np.isfinite(found.scores).all()
        list(aligner.translation_table(reverse=training.direction == "reverse").rows())
    assert refused > 20


def test_drawings_keep_words_as_text(tmp_path):
    pair = AlignedPair(["<b>", "中文"], ["$\\bad{$", "&"], [(0, 1)], [0.5])
    assert str(pair).splitlines()[2:] == [" <b> · ■", "中文 · ·"]
    assert "<b>" not in pair._repr_html_()
    assert pair._repr_html_().count("/0.50") == 1
    AlignedPair(["<b>"], pair.target, pair.links).save_image(tmp_path / "pair.png")
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(DragomanError, match="png"):
        pair.save_image(tmp_path / "pair.doc")

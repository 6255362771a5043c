"""Collaborative decoding: its features by their definition, its search, and its interfaces."""

import json
import pickle
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

import dragoman
from dragoman import DragomanError, Forest
from dragoman.core.weights import Weights
from dragoman.decode.options import Source
from dragoman.text.corpus import Corpus
from dragoman.translator.ensemble.agreement import Agreement, feature_names
from dragoman.translator.ensemble.members import AGREEMENT, Member


@pytest.fixture(scope="module")
def ensemble(translator, hiero):
    return dragoman.train_ensemble([translator, hiero], None)


@pytest.fixture(scope="module")
def sources(sample):
    return ["", "zzz", *(source for source, _ in sample["test"][:12])]


def words_of(translator, sentence):
    return Source(translator.texts.source_words(translator.texts.source_tokens(sentence)))


def ngrams_ending_at_each_word(words, n):
    padded = ["<s>", *words, "</s>"]
    return [tuple(padded[max(end - n, 0) : end]) for end in range(2, len(padded) + 1)]


@pytest.mark.parametrize("seed", range(12))
def test_features_follow_their_definition_and_the_model_adds_them_up(seed):
    rng, order = random.Random(seed), 1 + seed % 4
    lists = [[rng.sample("abcd", rng.randint(0, 4)) for _ in range(4)] for _ in range(3)]
    chances = [0.6, 0.25, 0.14, 0.01]
    forests = [Forest.from_candidates(each, np.log(chances)[:, None] + seed) for each in lists]
    agreement = Agreement.gather(forests, order)
    candidates = [*lists[0], *(rng.choices("abcdz", k=length) for length in range(7))]

    def expected(words):
        row = [len(words) + 1]
        for hypotheses in lists:
            posteriors = [
                [
                    sum(
                        chance
                        for chance, other in zip(chances, hypotheses)
                        if ngram in ngrams_ending_at_each_word(other, n)
                    )
                    for ngram in ngrams_ending_at_each_word(words, n)
                ]
                for n in range(1, order + 1)
            ]
            row += [*np.sum(posteriors, axis=1), *np.sum(np.less(posteriors, 0.02), axis=1)]
        return row

    features = agreement.features(Corpus.from_sentences(candidates))
    np.testing.assert_allclose(features, list(map(expected, candidates)), atol=1e-4)
    weights = np.array([rng.uniform(-1, 1) for _ in feature_names(3, order)])
    model = agreement.language_model(weights)
    scores = [model.ln_probability(words) for words in candidates]
    np.testing.assert_allclose(scores, features @ weights, atol=1e-3)


@pytest.mark.parametrize("number", [0, 1])
def test_each_search_scores_its_hypotheses_by_those_features(ensemble, sources, number):
    engine = ensemble.decoder
    member = engine.members[number]
    for sentence in sources[1:]:
        source = words_of(ensemble, sentence)
        agreement = engine.agreement([next(each.alone([source])) for each in engine.members])
        turn = member.advised(source, agreement)
        found, text, _ = turn.listed(20)
        column = found.features[:, list(turn.weights).index(AGREEMENT)]
        np.testing.assert_allclose(
            column, agreement.features(text) @ member.weights.vector, atol=1e-3
        )


@pytest.mark.parametrize("number", [0, 1])
def test_agreement_saves_hypotheses_that_pruning_would_drop(ensemble, sources, number):
    """The partner proposes a translation that the member's narrow search never reaches alone."""
    decoder = ensemble.decoder.members[number].decoder
    weights = Weights({name: 3.0 * ("_agree" in name) for name in feature_names(1, 3)})
    member = Member(decoder.with_search(beam=20), 1.0, weights.updated({"words": -6}))
    rescued = 0
    for source in (words_of(ensemble, sentence) for sentence in sources[2:]):
        alone = next(member.alone([source])).space.forest.kbest(decoder.weights, 20_000)
        if len(alone) == 20_000:
            continue
        reached = {tuple(found.words) for found in alone}
        wider = next(decoder.lattices([source])).forest.kbest(decoder.weights, 200)
        lost = next((found.words for found in wider if tuple(found.words) not in reached), None)
        if lost:
            turn = member.advised(
                source, Agreement.gather([Forest.from_candidates([lost], [[0]])], 3)
            )
            rescued += turn.space.forest.best(turn.weights).words == lost
    assert rescued >= 3


def test_a_member_scores_any_translation_by_its_class_model(ensemble):
    member = ensemble.decoder.members[1]
    model, class_of_word = member.decoder.readers["class_lm"]
    ids = member.decoder.table.target_vocabulary.ids
    texts = [["it", "is"], ["is", "the", "the"], [], ["it", "zzz", "is"]]

    def known_logs(words):
        classes = [model.vocabulary.words[class_of_word[ids[w]]] if w in ids else w for w in words]
        scores = zip([*words, ""], model.score_words(classes))
        return np.array([score.ln_probability for word, score in scores if word != "zzz"])

    logs = list(map(known_logs, texts))
    expected = [(each - np.concatenate(logs).mean()).sum() for each in logs]
    found = member.class_scores(Corpus.from_sentences(texts))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert found[0] > found[1]


def test_a_member_may_lack_a_class_model(sample, translator):
    words = dragoman.train(sample["train"][:200], "fr", "en", model="word")
    assert dragoman.train_ensemble([words, translator], None).translate("la maison")


def test_with_no_weight_on_agreement_a_member_translates_as_it_does_alone(ensemble, sources):
    engine = ensemble.decoder
    deaf = tuple(
        replace(m, weights=m.weights.with_vector(0 * m.weights.vector)) for m in engine.members
    )
    batch = [words_of(ensemble, sentence) for sentence in sources]

    def scores(turns, _):
        return [turn.space.forest.best(turn.weights).score for turn in turns]

    alone = np.array(list(replace(engine, rounds=0).confer(batch, scores, 1)))
    advised = np.array(list(replace(engine, members=deaf, rounds=2).confer(batch, scores, 1)))
    # Longer contexts keep more hypotheses apart, so pruning may now and then differ.
    assert np.isclose(alone, advised, atol=1e-3).mean() > 0.85


def test_explanations_terms_and_decision_rules_work(ensemble, sources):
    for rule in ("viterbi", "lattice-mbr"):
        model = ensemble.with_decision(rule).with_search(beam=30)
        lists = list(model.stream_nbest(sources, 3))
        assert [listed[0].text for listed in lists] == model.translate(sources)
        for found in (each for listed in lists for each in listed):
            spans = [step.target_span for step in found.steps if step.depth == 0]
            assert [n for span in spans for n in range(*span)] == [*range(len(found.target_tokens))]
    assert "Xyzzy" in ensemble.translate("la maison", terms={"maison": "Xyzzy"})
    assert ensemble.complete("la maison", "Our").startswith("Our")


def test_it_takes_lessons(translator, hiero):
    model = dragoman.train_ensemble([translator, hiero], None)
    model.learn("la maison", "The homestead")
    assert model.translate(["la maison", "zzz"]) == ["The homestead", "zzz"]


def test_members_may_have_a_language_model_of_extra_text(sample, translator):
    pairs = sample["train"][:200]
    extra = dragoman.train(pairs, "fr", "en", monolingual=[target for _, target in pairs])
    assert dragoman.train_ensemble([extra, translator], None).translate("la maison")


def test_it_saves_pickles_and_ignores_the_thread_count(ensemble, sample, tmp_path):
    sources = [source for source, _ in sample["train"][:120]]
    expected = ensemble.translate(sources, threads=1)
    ensemble.save(tmp_path / "model")
    assert dragoman.load(tmp_path / "model").translate(sources, threads=3) == expected
    assert pickle.loads(pickle.dumps(ensemble)).translate(sources[:9]) == expected[:9]

    path = tmp_path / "model" / "manifest.json"
    manifest = json.loads(path.read_text())
    first, second = manifest["members"]
    for change in (
        {"order": 3},
        {"rounds": "1"},
        {"members": 2},
        {"members": [first]},
        {"members": [first, second | {"scale": -1}]},
        {"members": [second, first]},
    ):
        path.write_text(json.dumps(manifest | change))
        with pytest.raises(DragomanError, match=r"manifest\.json"):
            dragoman.load(tmp_path / "model")
    path.write_text(json.dumps(manifest))
    shutil.rmtree(tmp_path / "model" / "arrays2")
    with pytest.raises(DragomanError, match="arrays2"):
        dragoman.load(tmp_path / "model")


def test_bad_requests_are_refused(ensemble, translator, sample, tmp_path):
    other = replace(translator, texts=replace(translator.texts, target_language="de"))
    pair = [translator, translator]
    attempts = {
        "number of models is 1": lambda: dragoman.train_ensemble([translator], None),
        "order is 0": lambda: dragoman.train_ensemble(pair, None, order=0),
        "another raw fr to de": lambda: dragoman.train_ensemble([translator, other], None),
        "cannot join": lambda: dragoman.train_ensemble([translator, ensemble], None),
        "50 usable pairs": lambda: dragoman.train_ensemble(pair, sample["test"]),
        "cannot search exactly": lambda: ensemble.with_search(exact=True),
        "ensemble cannot search": lambda: ensemble.search_errors(["la maison"]),
        "cannot be exported": lambda: dragoman.export_moses(ensemble, tmp_path / "moses"),
    }
    for message, attempt in attempts.items():
        with pytest.raises(DragomanError, match=message):
            attempt()


def test_one_command_tunes_an_ensemble_to_heed_its_better_member(cli, sample, tmp_path):
    dev, rest = sample["train"][:200], sample["train"][200:]
    for name, pairs in (("weak", rest[:150]), ("strong", rest)):
        dragoman.train(pairs, "fr", "en", output=tmp_path / name)
    files = tmp_path / "dev.fr", tmp_path / "dev.en"
    for file, lines in zip(files, zip(*dev)):
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    members, model = (tmp_path / "weak", tmp_path / "strong"), tmp_path / "both"
    cli("ensemble", *members, "--dev", *files, "--order", 2, "--output", model)
    sources, references = map(list, zip(*dev))
    untuned = dragoman.train_ensemble(members, None, order=2).translate(sources)
    tuned = cli("translate", model, files[0]).stdout.splitlines()
    assert dragoman.evaluate(tuned, references).bleu > dragoman.evaluate(untuned, references).bleu
    assert " ||| Ensemble0= " in cli("translate", model, "--nbest", 2, stdin="la maison\n").stdout

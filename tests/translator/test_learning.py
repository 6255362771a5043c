import itertools
import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.decode.options import Source
from dragoman.translator.learning import company, retrieval, rewards
from dragoman.translator.learning.clues import Clues
from dragoman.translator.learning.counts import ORDER, NgramCounts
from dragoman.translator.learning.examples import Side, linked_words
from dragoman.translator.learning.experience import Relevant
from dragoman.translator.learning.lessons import Notebook
from dragoman.translator.learning.linking import link
from dragoman.translator.learning.uses import gather
from dragoman.translator.sentences import Sentence

SOURCE, CORRECTION = "Le chien dort sous la table.", "The hound is kipping beneath the table."
SIMILAR, ADOPTED = "Le chien dort sous la chaise.", "The hound is kipping beneath the chair."


def fresh(translator):
    return replace(translator, notebook=Notebook())


@pytest.fixture
def learner(translator):
    return fresh(translator)


@pytest.fixture(scope="module")
def kinds(translator, hiero, sample):
    def train(**options):
        return dragoman.train(sample["train"], "fr", "en", tune=False, **options)

    english = [target for _, target in sample["train"]]
    return {
        "phrase": translator,
        "hiero": hiero,
        "word": train(model="word"),
        "extra": train(monolingual=english),
    }


@pytest.mark.parametrize("kind", ["phrase", "hiero", "word", "extra"])
def test_every_kind_of_model_recalls_adopts_repairs_and_forgets(kinds, kind):
    learner = fresh(kinds[kind])
    before = learner.nbest(SIMILAR, 5)
    lesson = learner.learn(SOURCE, CORRECTION)
    assert learner.lessons == [lesson] == [(1, SOURCE, CORRECTION)]
    assert learner.translate([SOURCE, "", SIMILAR]) == [CORRECTION, "", ADOPTED]
    assert learner.explain(SOURCE).text == CORRECTION
    assert learner.explain(SIMILAR).text == ADOPTED
    assert "stool" in learner.translate(SIMILAR, terms={"chaise": "stool"})
    assert learner.unlearn(lesson.id) == lesson
    assert learner.nbest(SIMILAR, 5) == before
    assert learner.repair(SIMILAR, SOURCE, CORRECTION).text == ADOPTED


def test_a_repeat_comes_back_letter_for_letter(learner):
    correction = "  tHE dog’s  asleep\u00a0… "
    learner.learn("L'été dort.", correction)
    assert learner.translate(" L’e\u0301té  dort. ") == correction
    found = learner.nbest("L'été dort.", 3)
    assert [each.text for each in found].count(correction) == 1
    assert (found[0].text, found[0].target_tokens[:2]) == (correction, ["tHE", "dog"])
    assert learner.complete("L'été dort.", "  tHE ") == correction


def test_new_words_on_both_sides_reach_other_sentences(learner):
    learner.learn("Je vois le zorglub.", "I see the snark.")
    assert "snark" in learner.translate("Mon frère aime le zorglub et le chien.")


def test_a_swapped_word_is_learnt_for_its_own_source(learner):
    learner.learn("Le chat noir dort.", "The black moggy kips.")
    assert learner.translate("Le chat blanc dort.") == "The white moggy kips."
    assert learner.translate("Le chien noir dort.") == "The black dog kips."


def test_completion_and_decision_rules_use_lessons(learner):
    learner.learn(SOURCE, CORRECTION)
    assert learner.complete(SIMILAR, "The hound") == ADOPTED
    assert learner.complete(SOURCE, "The pooch").endswith("is kipping beneath the table.")
    assert learner.with_decision("lattice-mbr").translate(SIMILAR) == ADOPTED
    assert learner.with_search(exact=True).translate("Le chien dort.") == "The hound is kipping."


def test_an_explanation_adds_up(learner):
    learner.learn(SOURCE, CORRECTION)
    found = learner.explain(SIMILAR)
    assert sum(step.score for step in found.steps) == pytest.approx(found.score, abs=1e-2)
    assert found.features["lesson_new"] > 0
    assert ("chien", "hound") in [
        (found.source_tokens[i], found.target_tokens[j]) for i, j in found.links
    ]


def test_terms_overrule_a_lesson_only_if_it_lacks_them(learner):
    learner.learn("Les chiens dorment.", "Hounds kip!")
    assert learner.translate("Les chiens dorment.", terms={"chiens": "hound"}) == "Hounds kip!"
    assert "curs" in learner.translate("Les chiens dorment.", terms={"chiens": "curs"}).lower()


def test_the_latest_correction_wins_until_it_is_undone(learner):
    learner.learn(SOURCE, CORRECTION)
    assert learner.translate(SIMILAR) == ADOPTED
    later = learner.learn(SOURCE, "The pooch naps under the table.")
    assert learner.translate(SOURCE) == later.correction
    assert learner.translate(SIMILAR) == "The pooch naps under the chair."
    learner.unlearn(later.id)
    assert learner.translate([SOURCE, SIMILAR]) == [CORRECTION, ADOPTED]


def test_results_depend_only_on_the_list_of_lessons(translator, sample):
    pairs, sources = sample["test"][:30], [source for source, _ in sample["test"][30:]]
    stepwise, at_once = fresh(translator), fresh(translator)
    mistake = stepwise.learn(sources[0], "Utter nonsense.")
    for number, pair in enumerate(pairs):
        stepwise.learn(*pair)
        stepwise.translate(sources[number % len(sources)])
        if number == 3:
            stepwise.unlearn(mistake.id)
    at_once.notebook.add(pairs)
    lists = list(stepwise.stream_nbest(sources, 2, threads=1))
    assert lists == list(at_once.stream_nbest(sources, 2, threads=3))
    copy = pickle.loads(pickle.dumps(stepwise))
    assert copy.translate(sources) == [found[0].text for found in lists]


def test_post_editing_a_small_model_gains_bleu(sample):
    learner = dragoman.train(sample["train"][::10], "fr", "en")
    sources, references = zip(*sample["train"][5::7])
    static, learning = learner.translate(sources), []
    for source, reference in zip(sources, references):
        learning.append(learner.translate(source))
        learner.learn(source, reference)
    before, after = (dragoman.evaluate(texts, references).bleu for texts in (static, learning))
    assert after > before + 3


def test_threads_learn_and_translate_together(learner, sample):
    def work(pair):
        lesson = learner.learn(*pair)
        learner.translate(SIMILAR)
        return lesson.id, learner.translate(pair[0])

    with ThreadPoolExecutor(4) as pool:
        ids, texts = zip(*pool.map(work, sample["test"]))
    assert sorted(ids) == list(range(1, 51))
    assert list(texts) == [target for _, target in sample["test"]]


def test_the_report_gives_all_three_verdicts(learner):
    usual = learner.translate("Où est la gare ?")
    pairs = [
        (SOURCE, CORRECTION),
        ("Où est la gare ?", usual),
        ("Le chat noir mange.", "The black moggy scoffs."),
        ("Le chat noir mange.", "The black moggy dines."),
        ("Merci", "Ta"),
        ("Merci", "Cheers"),
    ]
    report = learner.learn_all(pairs)
    assert [each.lesson for each in report] == learner.lessons
    verdicts = ["fully", "fully", "partly", "fully", "not at all", "fully"]
    assert [each.verdict for each in report] == verdicts
    assert (report[0].before != CORRECTION, report[0].after) == (True, CORRECTION)


def test_a_long_lesson_is_recalled(learner):
    learner.learn("le chien " * 150, "woof " * 300)
    assert learner.translate("le chien " * 150) == "woof " * 300
    assert learner.explain("le chien " * 150).target_tokens == ["woof"] * 300


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Le chien blanc dort sous la table !",
            "The white hound’s kipping  under the table\u00a0!",
        ),
        ("Le chien dort sous la table !", "The hound’s kipping  under the table\u00a0!"),
        (
            "Le chien noir dort sous la chaise !",
            "The black hound’s kipping  under the chair\u00a0!",
        ),
        (
            "Hier, le chien noir dort sous la table !",
            "Yesterday, the black hound’s kipping  under the table\u00a0!",
        ),
        ("Le chien noir dort sous la table !", "The black hound’s kipping  under the table\u00a0!"),
        ("", ""),
    ],
)
def test_repair_changes_only_what_differs(translator, sentence, expected):
    match = (
        "Le chien noir dort sous la table !",
        "The black hound’s kipping  under the table\u00a0!",
    )
    assert translator.repair(sentence, *match).text == expected


def test_repair_changes_numbers_and_obeys_terms(translator):
    match = "Il a 20 livres et 3 chiens.", "He owns 3 dogs and 20 tomes."
    found = translator.repair("Il a 25 livres et 3 chiens.", *match, terms={"chiens": "curs"})
    assert found.text == "He owns 3 curs and 25 tomes."
    links = {(found.source_tokens[i], found.target_tokens[j]) for i, j in found.links}
    assert {("25", "25"), ("3", "3"), ("chiens", "curs")} <= links


@pytest.mark.parametrize("noun", ["table", "bench", "dresser"])
def test_repair_puts_an_adjective_before_its_noun_and_keeps_the_noun(translator, noun):
    match = "Le chien dort sous la table !", f"The hound kips under the {noun}!"
    found = translator.repair("Le chien dort sous la table rouge !", *match)
    assert found.text == f"The hound kips under the red {noun}!"


@pytest.mark.parametrize("noun", ["dog’s", "kitchen-table"])
def test_repair_never_puts_a_word_inside_another(sample, noun):
    small = dragoman.train(sample["train"][::4], "fr", "en", tune=False)
    for old, new in ("Le chien dort.", "Le chien noir dort."), ("La table.", "La table rouge."):
        assert noun in small.repair(new, old, f"The {noun} here.").text


def test_repair_mends_the_article(translator):
    found = translator.repair("Je veux une pomme.", "Je veux une voiture.", "I crave a car.")
    assert found.text == "I crave an apple."


WORDS = ["le", "chien", "Chat", "dort", "l'", "zorg", "the", "dog", ",", ".", "7", "<s>", "</s>"]
TEXTS = st.lists(st.sampled_from([*WORDS, "[1]", "￭", "é’a", "\u00a0", "日本"]), max_size=8).map(
    " ".join
)


@given(TEXTS, TEXTS, TEXTS, st.sampled_from([None, {"le chien": "Rex"}]))
def test_any_lesson_or_match_gives_a_sound_translation(translator, sentence, source, target, terms):
    learner = fresh(translator)
    results = [learner.repair(sentence, source, target, terms=terms)]
    if source.strip() and target.strip():
        learner.learn(source, target)
        assert learner.translate([source]) == [target]
        assert learner.repair(source, source, target).text == target.strip()
        results += [learner.explain(sentence, terms=terms), learner.explain(source)]
    for found in results:
        assert len(found.confidences) == len(found.target_tokens)
        assert math.isfinite(found.score)
        assert all(i < len(found.source_tokens) for i, _ in found.links)
        assert all(j < len(found.target_tokens) for _, j in found.links)


def test_links_follow_the_table_the_spelling_and_the_neighbours(translator):
    source = ["la", "voiture", "rouge", "de", "zbigniew", "est", "flibustée", "."]
    target = ["Zbigniew", "￭'s", "red", "car", "is", "scuppered", "￭."]
    links = set(
        map(tuple, np.argwhere(link(Clues.of(translator.decoder, source, target))).tolist())
    )
    assert {(1, 3), (2, 2), (4, 0), (5, 4), (6, 5), (7, 6)} <= links


@given(st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4))))
def test_phrase_pairs_are_those_of_brute_force(links):
    strengths = np.zeros((5, 5))
    for cell in links:
        strengths[cell] = 1
    spans, linked = list(itertools.combinations(range(6), 2)), {j for _, j in links}
    consistent = {
        ("abcde"[a:b], "vwxyz"[c:d]): {c, d - 1} <= linked
        for (a, b), (c, d) in itertools.product(spans, spans)
        if any(a <= i < b for i, _ in links) and all((a <= i < b) == (c <= j < d) for i, j in links)
    }
    ids, ones = np.arange(5, dtype=np.int32), np.ones(1)
    sides = [Side.joined([linked_words(ids, each)]) for each in (strengths, strengths.T)]
    relevant = Relevant(ids, *sides, ones, ones, ids, np.ones((1, 1)), np.ones((1, 1), int), 0)
    phrases = {}
    uses = gather(Sentence([], Source("abcde"), list(range(6))), relevant, phrases)
    found = set()
    for phrase, (a, b) in zip(uses.pairs["phrase"], itertools.pairwise(uses.first_word)):
        source, words = "".join(list(phrases)[phrase]), uses.words[a:b].tolist()
        found.add((source, "".join("vwxyz"[word] for word in words)))
        start = "abcde".index(source)
        expected = [sum(1 << i - start for i, j in links if j == word) for word in words]
        assert uses.links[a:b].tolist() == expected
    assert len(found) == len(uses.pairs)
    assert uses.seen.tolist() == [1] * 15
    assert {pair for pair, is_tight in consistent.items() if is_tight} <= found <= set(consistent)


def test_rewards_are_the_ratio_of_the_formula(learner, monkeypatch):
    monkeypatch.setattr(rewards, "_BOOST", 0.0)
    targets = ["the dog sleeps", "the dog eats the snark", "a dog sleeps here"]
    learner.notebook.add((f"chien {n}", target) for n, target in enumerate(targets))
    student, base = learner._pipeline.student, learner.decoder.word_model
    student.decoder_for(learner._pipeline.preparer().prepare("chien"))
    known = student._experience.target_words
    ids = np.unique(np.array(known.encode(" ".join(targets).split()), np.int32))
    model = rewards.reward_model(known.decode(ids), ids, student._experience.relevant(["chien"]))
    framed = [("<s>", *target.split(), "</s>") for target in targets]
    counts = Counter(
        row[a:b] for row in framed for a, b in itertools.combinations(range(len(row) + 1), 2)
    )
    counts[()] = sum(len(row) - 1 for row in framed)

    def ratio(context, word):
        state = base.begin_state if context[:1] == ("<s>",) else base.empty_state
        for earlier in context[context[:1] == ("<s>",) :]:
            state = base.advance(state, earlier)[1]
        trust = rewards._trust(float(counts[context]), len(context))
        share = counts[*context, word] / max(counts[context], 1)
        shorter = ratio(context[1:], word) if context else 1
        return trust * share / math.exp(base.advance(state, word)[0]) + (1 - trust) * shorter

    for sentence in (*targets, "the snark sleeps", "a dog eats the dog sleeps here"):
        row = ("<s>", *sentence.split(), "</s>")
        logs = (math.log(ratio(row[max(n - ORDER + 1, 0) : n], row[n])) for n in range(1, len(row)))
        assert model.ln_probability(list(row[1:-1])) == pytest.approx(sum(logs), abs=1e-3)


SENTENCES = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=6), min_size=1)


@given(SENTENCES)
def test_ngram_counts_follow_additions_and_removals(sentences):
    counts, rows = NgramCounts(), [np.array([*map(ord, each)], np.int32) for each in sentences]
    for row in rows:
        counts.add(row, 1)
    counts.add(rows[0], -1)
    text, others = "".join(sentences[0]), " ".join(map("".join, sentences[1:]))
    for (last, start), count in np.ndenumerate(counts.starting_at(rows[0])):
        ngram = text[start : start + last + 1]
        expected = sum(others.startswith(ngram, place) for place in range(len(others)))
        assert count == expected * (start + last < len(text))


def test_company_is_the_correlation_in_the_lessons_nearby(monkeypatch):
    monkeypatch.setattr(company, "_BLOCK", 4)
    random, found = np.random.default_rng(0), company.Company()
    present = random.random((19, 2, 3)) < 0.6  # lessons, sides, words
    for lesson in present:
        found.add(*(np.flatnonzero(side).tolist() for side in lesson))
    for number, first, stop in (1, 0, 8), (9, 4, 12), (15, 8, 16), (17, 12, 18):
        sources, targets = np.delete(present[first:stop], number - first, 0).swapaxes(0, 1)
        covariances = np.cov(sources.T, targets.T, ddof=0) * len(sources)
        variances = covariances.diagonal() + 1
        expected = covariances[:3, 3:].clip(0) ** 2 / np.outer(variances[:3], variances[3:])
        assert found.of(number, range(3), range(3)) == pytest.approx(expected)


def test_an_old_close_lesson_is_chosen_among_many(monkeypatch):
    monkeypatch.setattr(retrieval, "_LATEST", 50)
    index = retrieval.SourceIndex()
    for source in ["le chien dort", "le chien dort", *(f"le {n} dort" for n in range(500))]:
        index.add(source.split())
    index.retire(1)
    assert index.choose(["le", "chien", "dort"]).tolist() == [0, *range(491, 502)]
    assert index.choose(["chat"]).tolist() == index.choose([]).tolist() == []

"""The searches against enumeration of every derivation of small random models."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from dragoman import DragomanError, LanguageModel
from dragoman.align.alignments import Alignments
from dragoman.core.weights import Weights
from dragoman.decode.astar import BudgetError
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.decode.options import Source
from dragoman.decode.search_errors import count_search_errors
from dragoman.rules.build import Extraction, build_table
from dragoman.text.corpus import Corpus


def random_decoder(seed):
    rng = random.Random(seed)
    sources = [rng.choices("abcd", k=rng.randint(1, 3)) for _ in range(7)]
    targets = [rng.choices("wxyz", k=rng.randint(1, 3)) for _ in range(7)]
    links = [
        [cell for cell in product(range(len(s)), range(len(t))) if rng.random() < 0.4]
        for s, t in zip(sources, targets)
    ]
    sides = [Corpus.from_sentences(side) for side in (sources, targets)]
    table = build_table(*sides, Alignments.from_lists(links), Extraction(2))
    readers = {}
    for name, order in (("lm", 3), ("other", 2)):
        text = [rng.choices("wxyz", k=5) for _ in range(15)]
        model = LanguageModel.train(text, order, warn=False)
        readers[name] = Reader(model, model.encode(table.target_vocabulary.words))
    weights = {name: rng.uniform(-0.3, 1) for name in feature_names(table, readers)}
    weights |= {"lm": rng.random(), "other": rng.random(), "unknown": 1}
    search = Search(beam=20_000, distortion_limit=rng.choice([0, 2, 3, 6]), table_limit=100)
    source = Source(rng.choices("abcd?", [3, 3, 3, 3, 1], k=4))
    return Decoder(table, readers, Weights(weights), search), source


def derivations(decoder, words, done=()):
    """Every sequence of (start, end, rule) within the distortion limit. No rule is a copy."""
    covered = {n for start, end, _ in done for n in range(start, end)}
    if len(covered) == len(words):
        yield done
        return
    gap, limit = min(set(range(len(words))) - covered), decoder.search.distortion_limit
    for start, end in product(range(len(words)), range(1, len(words) + 1)):
        if start >= end or covered & set(range(start, end)):
            continue
        if abs(start - (done[-1][1] if done else 0)) > limit or (start > gap and end - gap > limit):
            continue
        rules = decoder.table.translations(words[start:end])
        for rule in rules or [None] * (end - start == 1):
            yield from derivations(decoder, words, (*done, (start, end, rule)))


def describe(decoder, words, derivation):
    """The words and feature values of a derivation, worked out from their definitions."""
    table, reordering = np.zeros(len(decoder.table.feature_names)), np.zeros(6)
    output, last, jumps, copies = [], (0, 0, None), 0, 0
    for start, end, rule in derivation:
        turn = 0 if start == last[1] else 1 if end == last[0] else 2
        if rule:
            table += rule.features
            reordering[turn] += rule.reordering[turn]
        if last[2]:
            reordering[3 + turn] += last[2].reordering[3 + turn]
        output += rule.target if rule else [words[start]]
        copies += rule is None
        jumps += abs(start - last[1])
        last = (start, end, rule)
    models = [reader.model.ln_probability(output) for reader in decoder.readers.values()]
    penalties = [-len(output), len(derivation), -100 * copies]
    return tuple(output), np.array([*table, *penalties, *reordering, *models, -jumps])


def best_of_each_output(decoder, source):
    best = {}
    for derivation in derivations(decoder, source.words):
        output, features = describe(decoder, source.words, derivation)
        best[output] = max(best.get(output, -np.inf), features @ decoder.weights.vector)
    return best


@pytest.mark.parametrize("seed", range(20))
def test_searches_and_lattice_equal_enumeration(seed):
    decoder, source = random_decoder(seed)
    expected = best_of_each_output(decoder, source)
    top = pytest.approx(max(expected.values()), abs=1e-3)
    assert next(decoder.best([source])).score == top

    exact = replace(decoder, search=replace(decoder.search, beam=1, exact=True))
    found = next(exact.best([source]))
    assert found.score == top
    assert expected[tuple(found.words)] == top
    assert next(exact.lattices([source])).forest.best(decoder.weights).score == top

    listed = next(decoder.lattices([source])).forest.kbest(decoder.weights, len(expected) + 1)
    assert {tuple(each.words): each.score for each in listed} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_each_derivation_has_the_features_of_its_phrases(seed):
    decoder, source = random_decoder(seed)
    lattice = next(decoder.lattices([source]))
    for found in lattice.forest.kbest(decoder.weights, 20, distinct=False):
        steps = []
        for phrase in lattice.phrases(found.edges):
            rules = decoder.table.translations(source.words[phrase.start : phrase.end])
            rule = next((rule for rule in rules if rule.target == phrase.words), None)
            steps.append((phrase.start, phrase.end, rule))
        assert found.features == pytest.approx(describe(decoder, source.words, steps)[1], abs=1e-3)


def test_a_narrow_beam_still_covers_every_word_once():
    decoder, _ = random_decoder(3)
    source = Source(random.Random(0).choices("abcd?", k=300))
    for beam, limit in product((1, 3), (0, 6, 40)):
        lattice = next(replace(decoder, search=Search(beam, limit)).lattices([source]))
        phrases = lattice.phrases(lattice.forest.best(decoder.weights).edges)
        assert sorted(n for p in phrases for n in range(p.start, p.end)) == list(range(300))


def test_exact_search_stops_at_its_budget():
    decoder, _ = random_decoder(2)
    tight = replace(decoder, search=Search(beam=1, exact=True, budget=5))
    with pytest.raises(BudgetError, match="budget of 5 hypotheses"):
        next(tight.best([Source(list("abcdabcd"))]))


def test_search_errors_are_counted_against_the_exact_score():
    decoder, _ = random_decoder(3)
    weights = decoder.weights.updated({"lm": 5, "distortion": 0})
    decoder = replace(decoder, weights=weights, search=replace(decoder.search, distortion_limit=6))
    rng = random.Random(0)
    sources = [Source(rng.choices("abcd", k=length)) for length in [4] * 8 + [9]]
    report = count_search_errors(decoder, sources, [1, 20_000], 4, 2)
    narrow = replace(decoder, search=replace(decoder.search, beam=1)).best(sources[:8])
    optima = [max(best_of_each_output(decoder, source).values()) for source in sources[:8]]
    missed = sum(found.score < best - 1e-3 for found, best in zip(narrow, optima))
    assert (report.solved, report.too_long) == (8, 1)
    assert report.errors == {1: missed, 20_000: 0}
    assert missed > 0


def test_a_pinned_forced_word_comes_first():
    decoder, _ = random_decoder(1)
    eager = replace(decoder, weights=decoder.weights.updated({"distortion": -5}), search=Search())
    found = next(eager.best([Source(list("abcd"), forced={0: ["new", "words"]}, pinned=True)]))
    assert found.words[:2] == ["new", "words"]


@pytest.mark.parametrize("setting", [{"beam": 0}, {"distortion_limit": 41}, {"beam": 2.5}])
def test_search_settings_are_checked(setting):
    with pytest.raises(DragomanError, match="choose from"):
        Search(**setting)

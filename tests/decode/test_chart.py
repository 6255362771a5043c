"""The chart decoder against enumeration of every derivation of small random grammars."""

import random
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from dragoman import DragomanError, LanguageModel
from dragoman.align.alignments import Alignments
from dragoman.core.weights import Weights
from dragoman.decode.chart import matches
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.decode.options import Source
from dragoman.rules.build import Extraction
from dragoman.rules.gapped.build import build_grammar
from dragoman.rules.table import GAP
from dragoman.text.corpus import Corpus


def random_decoder(seed):
    rng = random.Random(seed)
    sources = [rng.choices("abc", k=rng.randint(2, 4)) for _ in range(4)]
    targets = [rng.choices("wxyz", k=len(source) + rng.randint(0, 1)) for source in sources]
    links = [
        list(enumerate(rng.sample(range(len(target)), len(source))))
        for source, target in zip(sources, targets)
    ]
    sides = map(Corpus.from_sentences, (sources, targets))
    table = build_grammar(*sides, Alignments.from_lists(links), Extraction(2, prune=False))
    readers = {}
    for name, order in (("lm", 3 + seed % 3), ("other", 1 + seed % 2)):
        text = [rng.choices("wxyz", k=5) for _ in range(15)]
        model = LanguageModel.train(text, order, prune=[0, 0, 1][: order * (seed > 7)], warn=False)
        readers[name] = Reader(model, model.encode(table.target_vocabulary.words))
    weights = {name: rng.uniform(-0.3, 1) for name in feature_names(table, readers)}
    weights |= {"lm": 1 + rng.random(), "other": 1 + rng.random(), "unknown": 0.02}
    search = Search(beam=100_000, distortion_limit=[10, 3, 10, 0][seed % 4], table_limit=100)
    source = Source(rng.choices("abc?", [4, 4, 4, 1], k=4))
    return Decoder(table, readers, Weights(weights), search=search), source


def enumerate_derivations(decoder, words):
    """The words and feature values of every derivation, worked out from their definitions."""
    width = len(decoder.table.feature_names)

    @cache
    def of_span(start, end):
        found = []
        inner = [span for span in combinations(range(start, end + 1), 2) if span != (start, end)]
        for arity in range(3 if end - start <= decoder.search.distortion_limit else 1):
            for gaps in combinations(inner, arity):
                if arity == 2 and gaps[0][1] >= gaps[1][0]:
                    continue
                side = list(words[start:end])
                for first, stop in reversed(gaps):
                    side[first - start : stop - start] = [GAP]
                rules = decoder.table.translations(side)
                for rule, *fills in product(rules, *(of_span(*gap) for gap in gaps)):
                    filled = {f"[{n}]": fill[0] for n, fill in enumerate(fills, 1)}
                    output = [word for each in rule.target for word in filled.get(each, [each])]
                    features = np.array([*rule.features, 1, 0]) + sum(fill[1] for fill in fills)
                    found.append((output, features))
        copy = [words[start]], np.array([0] * width + [1, -100])
        return found or [copy] * (end - start == 1)

    def glued(end):
        if end == 0:
            yield [], 0, 0
        for start in range(end):
            for (before, total, pieces), last in product(glued(start), of_span(start, end)):
                yield before + last[0], total + last[1], pieces + 1

    for output, total, pieces in glued(len(words)):
        models = [reader.model.ln_probability(output) for reader in decoder.readers.values()]
        yield (
            tuple(output),
            np.array([*total[:width], -len(output), *total[width:], *models, pieces]),
        )


@pytest.mark.parametrize("seed", range(16))
def test_the_forest_holds_exactly_the_derivations_of_the_grammar(seed):
    decoder, source = random_decoder(seed)
    expected = list(enumerate_derivations(decoder, source.words))
    weights = decoder.weights.vector
    best = next(decoder.best([source]))
    top = pytest.approx(max(features @ weights for _, features in expected), abs=1e-3)
    assert best.score == top
    assert max(f @ weights for words, f in expected if words == tuple(best.words)) == top

    forest = next(decoder.lattices([source])).forest
    listed = forest.kbest(weights, len(expected) + 1, distinct=False)
    assert Counter(tuple(each.words) for each in listed) == Counter(words for words, _ in expected)
    found = [(tuple(each.words), each.features) for each in listed]
    in_order = [
        [features for _, features in sorted(side, key=lambda each: (each[0], each[1] @ weights))]
        for side in (found, expected)
    ]
    np.testing.assert_allclose(*in_order, atol=1e-3)


def walk(phrases):
    for phrase in phrases:
        yield phrase
        yield from walk(phrase.gaps)


def test_trees_account_for_the_words_and_the_score():
    gaps = Counter()
    for seed in range(8):
        decoder, source = random_decoder(seed)
        space = next(decoder.lattices([source]))
        for found in space.forest.kbest(decoder.weights, 200, distinct=False):
            phrases = list(walk(space.phrases(found.edges)))
            assert sum(each.score for each in phrases) == pytest.approx(found.score, abs=1e-3)
            for phrase in phrases:
                assert found.words[phrase.target_start :][: len(phrase.words)] == phrase.words
                gaps[len(phrase.gaps)] += 1
            # In these grammars every source word has one link.
            linked = [(p.start + i, p.target_start + j) for p in phrases for i, j in p.links]
            assert sorted(i for i, _ in linked) == list(range(len(source.words)))
            assert len({j for _, j in linked}) == len(linked)
    assert gaps[1] > 0 < gaps[2]


def test_a_long_sentence_is_covered_by_a_forest_of_linear_size():
    decoder, _ = random_decoder(2)
    source = Source(random.Random(0).choices("abc?", k=2_000))
    for beam, limit in product((1, 10), (0, 10, 40)):
        space = next(replace(decoder, search=Search(beam, limit)).lattices([source]))
        phrases = space.phrases(space.forest.best(decoder.weights).edges)
        assert [n for p in phrases for n in range(p.start, p.end)] == list(range(2_000))
        assert len(space.forest.arrays.labels) <= 1 + 2_000 * beam * (1 + max(limit, 5))


def test_a_batch_gives_what_each_sentence_gives_alone(monkeypatch):
    decoder, _ = random_decoder(0)
    decoder, rng = replace(decoder, search=Search(10, 10)), random.Random(0)
    sources = [Source(rng.choices("abc?", k=length)) for length in (5, 0, 12, 1, 0, 7)]
    together = list(decoder.best(sources))
    monkeypatch.setattr(matches, "_USUAL_MATCHES_PER_WORD", 0)
    assert together == [next(decoder.best([source])) for source in sources]
    assert (
        together[1].words
        == next(decoder.lattices([Source([])])).forest.best(decoder.weights).words
        == []
    )


def test_forced_words_may_fill_gaps_and_may_be_empty():
    decoder, _ = random_decoder(0)
    source = Source(list("abca"), forced={1: ["new", "words"], 2: []})
    listed = next(decoder.lattices([source])).forest.kbest(decoder.weights, 1_000, distinct=False)
    assert any(found.features[list(decoder.weights).index("glue")] < 4 for found in listed)
    for found in listed:
        assert "new words" in " ".join(found.words)
        expected = decoder.word_model.ln_probability(found.words)
        assert found.features[list(decoder.weights).index("lm")] == pytest.approx(
            expected, abs=1e-3
        )


def test_too_much_work_is_refused():
    decoder, _ = random_decoder(0)
    with pytest.raises(DragomanError, match="the limit is"):
        decoder.best([Source(["a"] * 100)])

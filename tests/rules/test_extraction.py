"""Extraction against its definition, on small random bitexts."""

import math
import random
from collections import Counter, defaultdict
from itertools import combinations, product

import numpy as np
import pytest

from dragoman.align.alignments import Alignments
from dragoman.core.workers import Workers
from dragoman.rules.build import Extraction, build_table
from dragoman.rules.symbols import Symbols
from dragoman.rules.words import linked_word_table
from dragoman.text.corpus import Corpus

PLAIN = Extraction(3, reliability=False, prune=False)


def random_bitext(seed, pairs=12):
    rng = random.Random(seed)
    sources = [rng.choices("abc", k=rng.randint(0, 6)) for _ in range(pairs)]
    targets = [rng.choices("xyz", k=rng.randint(0, 6)) for _ in range(pairs)]
    links = [
        [cell for cell in product(range(len(s)), range(len(t))) if rng.random() < 0.2]
        for s, t in zip(sources, targets)
    ]
    return sources, targets, links


def table_of(sources, targets, links, settings, **options):
    sides = map(Corpus.from_sentences, (sources, targets))
    return build_table(*sides, Alignments.from_lists(links), settings, **options)


def blocks(source, target, links):
    """Every consistent (start, end, target start, target end)."""
    for (a, b), (c, d) in product(*(combinations(range(len(x) + 1), 2) for x in (source, target))):
        sides = [(a <= i < b, c <= j < d) for i, j in links]
        if (True, True) in sides and all(left == right for left, right in sides):
            yield a, b, c, d


def corner_orientations(block, source, target, links):
    a, b, c, d = block
    points = {*links, (-1, -1), (len(source), len(target))}
    corners = [((a - 1, c - 1), (b, c - 1)), ((b, d), (a - 1, d))]
    return [
        {(True, False): 0, (False, True): 1}.get((inline in points, crossed in points), 2)
        for inline, crossed in corners
    ]


@pytest.mark.parametrize("seed", range(15))
def test_pairs_probabilities_and_orientations_match_enumeration(seed):
    bitext = random_bitext(seed)
    counts, orientations = Counter(), defaultdict(lambda: np.full(6, 0.5))
    for source, target, links in zip(*bitext):
        for a, b, c, d in blocks(source, target, links):
            if b - a <= 3 and d - c <= 3:
                pair = (tuple(source[a:b]), tuple(target[c:d]))
                counts[pair] += 1
                before, after = corner_orientations((a, b, c, d), source, target, links)
                orientations[pair][[before, 3 + after]] += 1
    rules = {(tuple(r.source), tuple(r.target)): r for r in table_of(*bitext, PLAIN)}
    assert rules.keys() == counts.keys()
    for (source, target), rule in rules.items():
        count = counts[source, target]
        totals = [
            sum(n for pair, n in counts.items() if pair[side] == phrase)
            for side, phrase in ((1, target), (0, source))
        ]
        assert np.exp(rule.features[::2]) == pytest.approx([count / n for n in totals], rel=1e-5)
        expected = orientations[source, target] / (count + 1.5)
        assert np.exp(rule.reordering) == pytest.approx(expected, rel=1e-5)


def test_lexical_weights_average_links_and_use_the_null_word():
    table = table_of([["a", "b"], ["a"]], [["x", "y"], ["z"]], [[(0, 0), (1, 0)], [(0, 0)]], PLAIN)
    rule = next(rule for rule in table.translations(["a", "b"]) if rule.target == ["x", "y"])
    assert rule.links == [(0, 0), (1, 0)]
    assert math.exp(rule.features[1]) == pytest.approx(1 / 2 * 1 / 2)  # w(a|x) w(b|x)
    assert math.exp(rule.features[3]) == pytest.approx((1 / 2 + 1) / 2 * 1)  # and w(y|null)


def test_a_table_for_some_sentences_has_their_rules_unchanged():
    bitext = random_bitext(1, 40)
    whole = table_of(*bitext, Extraction(3))
    part = table_of(*bitext, Extraction(3), only_for=Corpus.from_sentences([list("ab?c"), ["a"]]))
    assert list(part) == [rule for rule in whole if "".join(rule.source) in ("a", "b", "c", "ab")]


def test_pruning_drops_pairs_that_alter_a_placeholder_or_a_number():
    sources = [["{0}"], ["{0}"], ["1987"], ["1987"], ["10", "000"], *[["14"]] * 3]
    targets = [["{1}"], ["{0}"], ["1988"], ["1987"], ["10,000"], *[["2"]] * 3]
    links = [[(i, 0) for i in range(len(source))] for source in sources]
    kept = {
        (*rule.source, *rule.target) for rule in table_of(sources, targets, links, Extraction())
    }
    assert kept == {("{0}", "{0}"), ("1987", "1987"), ("10", "000", "10,000"), ("14", "2")}


def test_pruning_keeps_the_commonest_translations():
    targets = [[f"w{chr(97 + n)}"] for n in range(26) for _ in range(n + 1)]
    table = table_of([["a"]] * len(targets), targets, [[(0, 0)]] * len(targets), Extraction())
    assert {rule.target[0] for rule in table} == {f"w{chr(97 + n)}" for n in range(6, 26)}


def test_bilingual_symbols_tell_a_word_apart_by_its_source():
    source = Corpus.from_sentences([["a"], ["a"], ["b"], ["b"], ["c"]])
    target = Corpus.from_sentences([["x"]] * 5)
    symbols = Symbols.bilingual(source, target, Alignments.from_lists([[(0, 0)]] * 5), Workers())
    first, second, third, fourth, once = symbols.tokens.tolist()
    assert first == second != third == fourth
    assert once == 0 < min(first, third)
    assert symbols.word_of_symbol.tolist() == [0, 0, 0]


def test_the_word_table_holds_the_channel_probability():
    source = Corpus.from_sentences([["a"], ["a"], ["b"]])
    target = Corpus.from_sentences([["x"]] * 3)
    table = linked_word_table(source, target, Alignments.from_lists([[(0, 0)]] * 3), Workers())
    assert {rule.source[0]: math.exp(rule.features[0]) for rule in table} == pytest.approx(
        {"a": 2 / 3, "b": 1 / 3}
    )

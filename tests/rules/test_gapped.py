"""Rules with gaps against Chiang's definition, worked out on small random bitexts."""

import math
import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from dragoman import DragomanError
from dragoman.align.alignments import Alignments
from dragoman.core.workers import Workers
from dragoman.rules.build import Extraction, build_table
from dragoman.rules.gapped import count
from dragoman.rules.gapped.build import build_grammar
from dragoman.rules.table import FIRST_GAP, GAP, SECOND_GAP, RuleTable
from dragoman.text.corpus import Corpus

UNPRUNED = Extraction(prune=False)


def random_bitext(seed):
    rng, pairs = random.Random(seed), []
    for _ in range(8):
        source = rng.choices("abc", k=rng.randint(1, 13))
        order = sorted(range(len(source)), key=lambda n: n + rng.gauss(0, 1))
        links = [(i, j) for j, i in enumerate(order) if rng.random() < 0.85]
        links += [(rng.randrange(len(source)), len(source))] * (rng.random() < 0.3)
        pairs.append((source, rng.choices("xy", k=len(source) + 1), sorted(links)))
    return pairs


def build(pairs, settings=UNPRUNED, builder=build_grammar, **options):
    sources, targets, links = zip(*pairs)
    sides = map(Corpus.from_sentences, (sources, targets))
    return builder(*sides, Alignments.from_lists(links), settings, **options)


def blocks_of(source, links):
    blocks = {}
    for start, end in combinations(range(len(source) + 1), 2):
        inside = [(i, j) for i, j in links if start <= i < end]
        if end - start <= 10 and {start, end - 1} <= {i for i, _ in inside}:
            low, high = min(j for _, j in inside), max(j for _, j in inside)
            if all(start <= i < end for i, j in links if low <= j <= high):
                blocks[start, end] = (low, high + 1)
    return blocks


def positions(whole, gaps):
    """Of a side's symbols; a gap stands at its start."""
    return [n for n in range(*whole) if not any(start < n < end for start, end in gaps)]


def rules_by_definition(pairs):
    """For each (source side, target side): the places where it is counted, and its links."""
    places, link_sets = defaultdict(set), defaultdict(list)
    for number, (source, target, links) in enumerate(pairs):
        blocks = blocks_of(source, links)
        for whole, arity in product(blocks, (1, 2)):
            inner = [span for span in blocks if whole[0] <= span[0] and span[1] <= whole[1]]
            for gaps in combinations(inner, arity):
                if arity == 2 and gaps[0][1] >= gaps[1][0]:
                    continue
                holes = [blocks[gap] for gap in gaps]
                left, right = positions(whole, gaps), positions(blocks[whole], holes)
                labels = {hole[0]: f"[{n}]" for n, hole in enumerate(holes, 1)}
                words = [n for n in left if n not in dict(gaps)]
                own = [(i, j) for i, j in links if i in words]
                if own and len(left) <= 5 and len(right) <= 8:
                    rule = (
                        tuple(source[n] if n in words else GAP for n in left),
                        tuple(labels.get(n, target[n]) for n in right),
                    )
                    own += [(gap[0], hole[0]) for gap, hole in zip(gaps, holes)]
                    places[rule].add((number, words[0]))
                    link_sets[rule].append({(left.index(i), right.index(j)) for i, j in own})
    return places, link_sets


def with_gaps(table):
    return {
        (tuple(rule.source), tuple(rule.target)): rule._replace(
            features=dict(zip(table.feature_names, rule.features))
        )
        for rule in table
        if GAP in rule.source
    }


@pytest.mark.parametrize("seed", range(8))
def test_rules_counts_and_links_follow_the_definition(seed):
    pairs = random_bitext(seed)
    places, link_sets = rules_by_definition(pairs)
    found = with_gaps(build(pairs))
    assert found.keys() == places.keys()
    totals = Counter(), Counter()
    for sides, seen in places.items():
        for total, side in zip(totals, sides):
            total[side] += len(seen)
    for (source, target), rule in found.items():
        seen, links = len(places[source, target]), set(rule.links)
        expected = {
            "direct_phrase": math.log(seen / totals[0][source]),
            "inverse_phrase": math.log(seen / totals[1][target]),
            "rarity": 1 / seen,
            "unlinked_source": len(source) - len({i for i, _ in links}),
            "unlinked_target": len(target) - len({j for _, j in links}),
            "one_gap": source.count(GAP) == 1,
            "two_gaps": source.count(GAP) == 2,
        }
        assert {name: rule.features[name] for name in expected} == pytest.approx(
            {name: float(value) for name, value in expected.items()}, abs=1e-5
        )
        assert links in link_sets[source, target]


def test_gaps_cost_no_lexical_weight_and_moving_them_is_marked():
    links = [(0, 2), (1, 1), (2, 0)]
    pairs = [(["p", "of", "q"], ["Q", "'s", "P"], links), (["of"], ["OF"], [(0, 0)])]
    found = with_gaps(build([*pairs, (["r", "s"], ["R", "S"], [(0, 0), (1, 1)])]))
    swap = found[(GAP, "of", GAP), ("[2]", "'s", "[1]")].features
    assert swap["direct_lexical"] == pytest.approx(math.log(1 / 2))
    assert (swap["inverse_lexical"], swap["reorders"]) == (0, 1)
    assert found[("r", GAP), ("R", "[1]")].features["reorders"] == 0


def test_the_phrase_pairs_are_those_of_a_phrase_table():
    pairs = random_bitext(0)
    plain = [(*rule[:3], rule.features[:7]) for rule in build(pairs) if GAP not in rule.source]
    assert plain == [rule[:4] for rule in build(pairs, builder=build_table)]


def test_pruning_drops_rules_seen_once_and_changed_numbers():
    straight = [(0, 0), (1, 1)]
    pairs = [([a, n], [b, n], straight) for a, b in (("a", "A"), ("3", "4")) for n in "pq"]
    found = with_gaps(build([*pairs, (["b", "r"], ["B", "r"], straight)], Extraction()))
    assert {source for source, _ in found} == {("a", GAP), (GAP, "p"), (GAP, "q")}


def test_the_result_does_not_depend_on_threads_shards_or_room(monkeypatch):
    pairs = random_bitext(1)
    expected = list(build(pairs, workers=Workers(1)))
    monkeypatch.setattr("dragoman.rules.gapped.build._ANCHORS_PER_SHARD", 5)
    monkeypatch.setattr(count, "_USUAL_RULES_PER_ANCHOR", 0)
    assert list(build(pairs, workers=Workers(3))) == expected


def test_text_without_links_gives_an_empty_table():
    assert len(build([(["a"], ["x"], [])])) == 0


def test_a_saved_table_loads_unless_its_gaps_disagree(tmp_path):
    table = build(random_bitext(2))
    table.save(tmp_path / "rules")
    assert list(RuleTable.load(tmp_path / "rules")) == list(table)
    for old, new in ((FIRST_GAP, SECOND_GAP), (0, FIRST_GAP), (SECOND_GAP, 0), (FIRST_GAP, -3)):
        symbols = table.rules.symbols.copy()
        symbols[np.argmax(symbols == old)] = new
        replace(table, rules=table.rules._replace(symbols=symbols)).save(tmp_path / "rules")
        with pytest.raises(DragomanError, match="damaged"):
            RuleTable.load(tmp_path / "rules")

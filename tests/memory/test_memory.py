import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError, Memory
from dragoman.memory.comparison import scores, word_diff

WORKED = [
    (
        "Dr. Miller bought a blue bicycle yesterday.",
        "Dr. Miller bought a red bicycle yesterday.",
        (83, 85, 93),
    ),
    (
        "The children are playing in the park.",
        "The children are playing in the garden.",
        (66, 85, 92),
    ),
    ("The printer prints labels.", "The printers printed a label.", (100, 20, 50)),
    ("Take 20 tablets daily.", "Take 2 tablets daily.", (100, 100, 87)),
    ("Click <b0>Save</b0> now.", "Click Save now.", (100, 100, 75)),
    ("Do not open the valve.", "Do open the valve.", (100, 80, 80)),
    ("It is.", "It is!", (0, 100, 75)),
    ("SAVE THE FILE", "Save the file", (100, 100, 100)),
]
WORDS = "the a of is not cat cats dog run running door 12 , . <b0> e-mail été it's blue red"


@pytest.mark.parametrize(("new", "old", "expected"), WORKED)
def test_scores_are_omegats(new, old, expected):
    [match] = Memory("en", "de", [(old, "x")]).matches(new)
    assert match.scores == scores(new, old, "en") == expected
    assert not match.exact


def scan(memory, query, limit, minimum):
    rows = []
    for entry in memory:
        percents = [score - entry.penalty for score in scores(query, entry.source, "en")]
        exact = entry.source == query and not entry.penalty
        if exact or max(percents[:2]) >= minimum:
            rows.append((exact, percents, entry.id))
    best = {}
    for _, percents, id in sorted(rows, reverse=True):
        best.setdefault(memory[id].unit, (id, tuple(max(0, score) for score in percents)))
    return list(best.values())[:limit]


@pytest.mark.parametrize(("size", "longest"), [(40, 9), (2500, 12), (300, 150)])
def test_the_index_finds_what_a_full_scan_finds(size, longest):
    rng = random.Random(size)

    def sentence():
        return " ".join(rng.choices(WORDS.split(), k=rng.randint(0, longest)))

    memory = Memory("en", "de", [(sentence(), rng.choice("xy")) for _ in range(size)])
    for step in range(30):
        memory.add(f"{sentence()} new{'x' * step}", "z", penalty=rng.choice([0, 0, 20]))
        memory.remove(rng.choice(list(memory)).id)
        query = rng.choice([sentence(), rng.choice(list(memory)).source])
        limit, minimum = rng.choice([1, 5]), rng.choice([1, 30, 60])
        found = [(match.entry.id, match.scores) for match in memory.matches(query, limit, minimum)]
        assert found == scan(memory, query, limit, minimum)


def test_other_languages_are_stemmed_where_snowball_can():
    assert scores("Die roten Häuser", "Das rote Haus", "de-AT").stems == 100
    assert scores("l’école ouverte", "les écoles ouvertes", "fr").stems == 100
    assert scores("nyumba kubwa", "nyumba kubwas", "sw").stems == 50
    assert scores("我喜欢猫", "我喜欢狗", "zh").words == 75


def test_changed_numbers_and_negation_are_flagged():
    memory = Memory("en", "de", [("Do open valve 2.", "x")])
    flags = [
        memory.matches(query)[0].cautions
        for query in ("Do open valve 2!", "Do open valve 20.", "Don't open valve 2.")
    ]
    assert flags == [[], ["number"], ["negation"]]


def test_only_an_identical_source_is_exact():
    memory = Memory(
        "fr", "en", [("Café", "old"), ("Café", "new"), ("café", "lower"), ("12", "XII")]
    )
    assert [entry.target for entry in memory.exact("Cafe\u0301")] == ["new", "old"]
    assert [match.exact for match in memory.matches("Café")] == [True, True, False]
    assert memory.matches("12")[0].target == "XII"
    memory.remove(1)
    assert [entry.target for entry in memory.exact("Café")] == ["old"]
    with pytest.raises(DragomanError, match="no entry 1"):
        memory.remove(1)


@given(st.text("ab .<>0\n", max_size=20), st.text("ab .<>0\n", max_size=20))
def test_a_diff_holds_both_texts(old, new):
    changes = word_diff(old, new)
    assert "".join(text for kind, text in changes if kind != "added") == old
    assert "".join(text for kind, text in changes if kind != "removed") == new


def test_concordance_marks_the_phrase_and_its_linked_words():
    memory = Memory("en", "de", [("A <b0>Big</b0>  street", "Eine große Straße"), ("No", "Nein")])
    links = [((0, 1), (0, 4)), ((6, 9), (5, 10)), ((16, 22), (11, 17))]
    [hit] = memory.concordance("big street", link=lambda *_: links)
    assert (hit.source_spans, hit.target_spans) == ([(6, 22)], [(5, 17)])
    [hit] = memory.concordance("STRASSE", in_target=True, link=lambda *_: links)
    assert (hit.source_spans, hit.target_spans) == ([(16, 22)], [(11, 17)])
    assert memory.concordance(" ") == []


def test_a_memory_pickles_reverses_and_writes(tmp_path):
    memory = Memory("en", "de", [("one cat", "eine Katze"), ("gone", "weg")])
    memory.matches("cat")
    memory.remove(1)
    pickle.loads(pickle.dumps(memory)).reversed().write(tmp_path / "back.tmx.gz")
    back = Memory.read(tmp_path / "back.tmx.gz")
    assert (back.languages, len(back)) == (("de", "en"), 1)
    assert back.matches("Katzen")[0].target == "one cat"

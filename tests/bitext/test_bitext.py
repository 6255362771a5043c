import math
import random
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import align_sentences, check_pairs, mine_pairs
from dragoman.bitext import beads, evidence
from dragoman.bitext.cognates import find_cognates
from dragoman.bitext.lexicon import Lexicon
from dragoman.bitext.link_counts import Tally
from dragoman.bitext.links import Links
from dragoman.bitext.matching import STEM_BACK_OFF, WORD_BACK_OFF, Matches, match
from dragoman.bitext.mistakes import find_shift, looks_swapped
from dragoman.bitext.sides import Side
from dragoman.core.ragged import value_positions
from dragoman.formats.parallel_text import ParallelText

SAMPLE = Path(dragoman.__file__).parent / "sample/train.tsv"
PAIRS = [tuple(row.split("\t")) for row in SAMPLE.read_text().splitlines()]
random.Random(0).shuffle(PAIRS)
FRENCH, ENGLISH = map(list, zip(*PAIRS))
LANGUAGES = "--source", "fr", "--target", "en"
lines = st.lists(st.text("ab1 .é中", max_size=12), max_size=12)


def write(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


@given(st.integers(0, 6), st.integers(0, 6), st.integers(0, 99))
def test_the_path_is_the_best_of_all(rows, columns, seed):
    table = np.random.default_rng(seed).normal(0, 4, (7, 7, 7, 7))

    @cache
    def best(i, j):
        steps = [
            best(i - a, j - b) + math.log(prior) + (table[i - a, i, j - b, j] if a and b else 0)
            for a, b, prior in beads._SHAPES_AND_PRIORS
            if a <= i and b <= j
        ]
        return max(steps, default=0)

    guide = np.array([[0, 0], [rows, columns]])
    path = beads.best_path(guide, 1, lambda source, target: table[*source, *target], 1)
    assert path.score == pytest.approx(best(rows, columns), abs=1e-4)


def test_odds_are_model_1_over_word_frequencies():
    sides = Side.of(FRENCH[:200]).stems, Side.of(ENGLISH[:200]).stems
    lexicon = Lexicon.learn(*sides, np.arange(200).repeat(2).reshape(-1, 2), 1)

    def one_way(given, pair):
        table, other = lexicon.tables[given], sides[1 - given]
        frequency = other.word_counts() / len(other.tokens)
        rows = []
        for word in sides[given].ids(pair[given]):
            entries = slice(*table.starts[word : word + 2])
            row = np.bincount(table.words[entries], table.probabilities[entries], len(frequency))
            rows.append(row + table.rests[word] * frequency)
        assert np.sum(rows, axis=1) == pytest.approx(1, abs=1e-5)
        return np.log(np.mean(rows, axis=0) / frequency)[other.ids(pair[1 - given])].sum()

    pairs = np.random.default_rng(0).integers(0, 8, (40, 2))
    expected = [(one_way(0, pair) + one_way(1, pair)) / 2 for pair in pairs]
    assert lexicon.pair_odds(pairs) == pytest.approx(expected, abs=1e-4)


def test_cognates():
    sides = (
        Side.of(["Президент Москва 1984 дом"]).words,
        Side.of(["house, Moskva 1984 president"]).words,
    )
    found = find_cognates(*sides, 1)
    pairs = zip(*(side.vocabulary.decode(ids) for side, ids in zip(sides, found.words)))
    assert set(pairs) == {("президент", "president"), ("москва", "moskva"), ("1984", "1984")}


def test_matching_leaves_out_the_links_of_both_sentences():
    sides = Side.of(FRENCH[:150]).words, Side.of(ENGLISH[:150]).words
    links = Links.find(sides, np.arange(100).repeat(2).reshape(-1, 2), 1, np.linspace(0.2, 1, 100))
    cognates = find_cognates(*sides, 1)
    counts = Tally(sides, links, cognates).leaving_one_out((150, 150))
    pairs = np.array([(n, n) for n in range(90, 110)] + [(n, n + 1) for n in range(90, 110)])
    found = [Matches.room(*value_positions(side.offsets, n)) for side, n in zip(sides, pairs.T)]
    match(counts, counts, pairs, *found)

    expected, (source, target) = [], counts.tokens
    for row, pair in enumerate(pairs):
        others = Counter(dict(zip(zip(*cognates.words), cognates.weights)))
        owners = np.arange(len(links.pairs)).repeat(links.sizes)
        for owner, (e, f), confidence in zip(owners, links.ends, links.confidences):
            if (links.pairs[owner] != pair).all():
                others[source.words[e], target.words[f]] += confidence * links.trust[owner]
        given, generated = (side.positions[slice(*side.offsets[row : row + 2])] for side in found)
        seen = source.seen[given]
        shares = (1 + WORD_BACK_OFF / (seen + STEM_BACK_OFF)) / (seen + WORD_BACK_OFF)
        for f in generated:
            linked = [others[word, target.words[f]] for word in source.words[given]]
            expected.append(linked @ shares / target.frequencies[f])
    assert found[1].summed_lifts == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert np.count_nonzero(found[0].lifts) > 50
    assert sorted(found[0].lifts[found[0].lifts > 0]) == sorted(found[1].lifts[found[1].lifts > 0])


def test_a_long_pair_is_aligned_but_not_learned_from():
    texts = [[*side[:400], " ".join(side[400:450])] for side in (FRENCH, ENGLISH)]
    sides = Side.of(texts[0]).words, Side.of(texts[1]).words
    assert Links.find(sides, np.array([[0, 0], [400, 400]]), 1).pairs.tolist() == [[0, 0]]
    assert align_sentences(*texts)[-1][2:] == ((400,), (400,))


def test_mining_leaves_out_overlong_lines(caplog):
    texts = [[*side[:50], " ".join(side[:400])] for side in (FRENCH, ENGLISH)]
    assert all(pair.source_line < 50 for pair in mine_pairs(*texts))
    assert "over 1000 words, left out: 1" in caplog.text


def test_merges_splits_and_omissions():
    source, target = FRENCH[:400], ENGLISH[:400]
    source[300:302], target[100:102] = [" ".join(source[300:302])], [" ".join(target[100:102])]
    target[200] = ""
    found = align_sentences(source, target, threads=1)
    odd = [bead[2:] for bead in found if (len(bead[2]), len(bead[3])) != (1, 1)]
    assert odd == [((100, 101), (100,)), ((201,), ()), ((300,), (299, 300))]
    assert found == align_sentences(source, target, threads=2)


def test_a_missing_chapter():
    found = align_sentences(FRENCH, ENGLISH[:300] + ENGLISH[500:])
    assert len({bead[:2] for bead in found} & set(PAIRS)) > 780


@given(lines, lines)
def test_alignment_loses_nothing(source, target):
    found = align_sentences(source, target)
    for side, text in enumerate((source, target)):
        numbers = [number for bead in found for number in bead[2 + side]]
        assert numbers == [number for number, line in enumerate(text) if line.strip()]


@given(lines, lines)
def test_mining_and_cleaning_take_any_text(source, target):
    found = mine_pairs(source, target)
    assert len({pair.source_line for pair in found}) == len(found)
    assert len(check_pairs(zip(source, target), "fr", "en")) == min(len(source), len(target))


def test_mining_finds_the_overlap(caplog):
    found = mine_pairs(FRENCH[:200], ENGLISH[100:300][::-1], PAIRS[300:])
    right = {pair[:2] for pair in found} & set(PAIRS)
    assert len(right) > 0.85 * max(len(found), 100)
    assert "Almost nothing" not in caplog.text


def test_mining_without_known_pairs(monkeypatch):
    monkeypatch.setattr(evidence, "_CELLS_PER_CALL", 5000)
    found = mine_pairs(FRENCH[:700], ENGLISH[300:], threads=1)
    right = {pair[:2] for pair in found} & set(PAIRS)
    assert len(right) > 0.85 * max(len(found), 400)
    assert found == mine_pairs(FRENCH[:700], ENGLISH[300:], threads=2)


def test_mining_says_when_nothing_is_parallel(caplog):
    weather = [f"Rain is expected in region {n} on most afternoons." for n in range(500, 600)]
    assert mine_pairs(FRENCH[:100], weather, PAIRS[300:]) == []
    assert "Almost nothing here is parallel" in caplog.text


def test_each_reason():
    longest = sorted(PAIRS, key=lambda pair: len(pair[0]))[-2:]
    cases = {
        ("", "Hello."): "empty",
        (FRENCH[0].upper(), ENGLISH[0] + " "): "duplicate",
        ("The train is late.", "The train is late"): "untranslated",
        ("Der Zug hat heute Verspätung.", "The train is late today."): "wrong-language",
        ("The door is open.", "La porte est ouverte."): "wrong-language",
        (longest[0][0], longest[1][1]): "misaligned",
        ("M. Jean-Pierre Lefebvre", "Mr. Jean-Pierre Lefebvre"): None,
        ("2024", "2024"): None,
    }
    reasons = check_pairs([*PAIRS, *cases])
    assert reasons[len(PAIRS) :] == list(cases.values())
    assert reasons[: len(PAIRS)].count(None) > 0.98 * len(PAIRS)


def test_swaps_and_shifts():
    clean = ParallelText.from_pairs(PAIRS)
    assert not looks_swapped(clean, ("fr", "en"))
    assert not looks_swapped(clean, ("xx", "yy"))
    assert looks_swapped(clean, ("en", "fr"))
    assert find_shift(clean) is None
    first, shift = find_shift(ParallelText.from_pairs(zip(FRENCH, ENGLISH[:600] + ENGLISH[601:])))
    assert (first, shift) == (pytest.approx(600, abs=15), -1)


def test_train_warns(caplog):
    dragoman.train(
        list(zip(ENGLISH, ["Titre", *FRENCH]))[:300], "fr", "en", model="word", tune=False
    )
    assert "look swapped" in caplog.text
    assert "1 line below" in caplog.text


def test_align_from_the_command_line(cli, tmp_path):
    files = write(tmp_path / "fr/a.fr", FRENCH[:50]), write(tmp_path / "en/a.en", ENGLISH[:49])
    result = cli("corpus", "align", *files, "--details")
    assert result.stdout.splitlines()[-1] == f"{FRENCH[48]}\t{ENGLISH[48]}\t49\t49"
    assert "no translation: 1 source, 0 target" in result.stderr
    folders = [file.parent for file in files]
    cli("corpus", "align", *folders, "--output", tmp_path / "a.tmx")
    tmx = (tmp_path / "a.tmx").read_text()
    assert tmx.count('lang="en"') == 49
    assert 'srclang="fr"' in tmx
    write(tmp_path / "fr/b.fr", ["Seul."])
    assert "b.fr: this has no counterpart" in cli("corpus", "align", *folders, status=1).stderr


def test_align_paragraphs(cli, tmp_path):
    french = write(tmp_path / "fr", ["M. Roy prend le train. Il arrive à Lyon vers midi."])
    rows = cli(
        "corpus",
        "align",
        french,
        "-",
        "--split",
        stdin="Mr. Roy takes the train. He reaches Lyon at noon.",
    )
    assert rows.stdout.splitlines()[0] == "M. Roy prend le train.\tMr. Roy takes the train."


def test_mine_from_the_command_line(cli, tmp_path):
    files = write(tmp_path / "fr", FRENCH[:60]), write(tmp_path / "en", ENGLISH[30:90])
    seed = write(tmp_path / "seed.tsv", map("\t".join, PAIRS[100:]))
    rows = cli("corpus", "mine", *files, "--known", seed, "--details").stdout.splitlines()
    numbers = [tuple(map(int, row.split("\t")[2:4])) for row in rows]
    assert sum(source == target + 30 for source, target in numbers) > 24


def test_clean_from_the_command_line(cli, tmp_path):
    rows = list(map("\t".join, [*PAIRS[:99], PAIRS[0]]))
    corpus, output = write(tmp_path / "pairs.tsv", rows), tmp_path / "clean.tsv"
    cli("corpus", "clean", corpus, *LANGUAGES, "--output", output)
    rejected = (tmp_path / "clean.tsv.rejected.tsv").read_text().splitlines()
    assert rejected[-1] == f"{rows[0]}\tduplicate\t{corpus}, line 100"
    assert len(rejected) + len(output.read_text().splitlines()) == 100
    cli("corpus", "clean", corpus, *LANGUAGES, "--rejected", corpus, status=1)

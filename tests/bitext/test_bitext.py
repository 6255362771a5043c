import math
import random
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import align_sentences, check_pairs, mine_pairs
from dragoman.bitext import beads
from dragoman.bitext.lexicon import Lexicon
from dragoman.bitext.mistakes import find_shift, looks_swapped
from dragoman.bitext.sides import Side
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

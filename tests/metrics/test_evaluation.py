import gzip
import json
import pickle
import random

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

import dragoman
from dragoman import DragomanError

WORDS = ["The", "the", "cat", "sat", "on", "a", "mat,", "été", "(3.5)", "dog's", "end."]


def garbled(noise, seed):
    text, errors = random.Random(0), random.Random(seed)
    lines = [text.choices(WORDS, k=text.randrange(12)) for _ in range(40)]
    return [" ".join(word for word in line if errors.random() > noise) for line in lines]


FIRST, SECOND = garbled(0, 0), garbled(0.1, 1)
GOOD, SIMILAR, BAD = garbled(0.2, 2), garbled(0.2, 3), garbled(0.6, 4)


@pytest.fixture
def save(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("references", [[FIRST], [FIRST, SECOND]])
def test_scores_and_signatures_are_sacrebleus(references):
    result = pickle.loads(pickle.dumps(dragoman.evaluate(iter(GOOD), map(iter, references))))
    bleu, chrf = sacrebleu.BLEU(), sacrebleu.CHRF()
    assert result.bleu == bleu.corpus_score(GOOD, references).score
    assert result.chrf == chrf.corpus_score(GOOD, references).score
    assert result.bleu_signature == str(bleu.get_signature())
    assert result.chrf_signature == str(chrf.get_signature())
    rows = list(zip(GOOD, zip(*references)))
    bleus = [sacrebleu.sentence_bleu(*row).score for row in rows]
    assert result.sentence_bleu == pytest.approx(bleus)
    assert result.sentence_chrf == [sacrebleu.sentence_chrf(*row).score for row in rows]


def test_a_flat_list_is_one_reference_for_each_sentence():
    assert dragoman.evaluate(GOOD, FIRST) == dragoman.evaluate(GOOD, [FIRST])


def test_significance_is_sacrebleus():
    systems = [GOOD, SIMILAR, BAD]
    metrics = {"BLEU": sacrebleu.BLEU(), "chrF2": sacrebleu.CHRF()}
    _, expected = PairedTest(list(zip("abc", systems)), metrics, [FIRST], "bs")()
    for ours, bleu, chrf in zip(dragoman.compare(systems, FIRST), *map(expected.get, metrics)):
        assert (ours.bleu_p_value, ours.chrf_p_value) == (bleu.p_value, chrf.p_value)
        assert (ours.bleu_margin, ours.chrf_margin) == pytest.approx((bleu.ci, chrf.ci), abs=1e-3)


def test_a_copy_is_not_significantly_different():
    assert dragoman.compare([GOOD, GOOD], FIRST)[1].bleu_p_value == 1


@pytest.mark.parametrize(
    ("hypotheses", "references", "error", "message"),
    [
        (GOOD, list(zip(FIRST, SECOND)), DragomanError, "not by sentence"),
        (GOOD, [[line] for line in FIRST], DragomanError, "not by sentence"),
        (GOOD, FIRST[:-1], DragomanError, "40 hypotheses but 39 references"),
        (GOOD, [FIRST, [*SECOND, "more"]], DragomanError, "40 hypotheses but 41 references"),
        ([], [], DragomanError, "no references"),
        ([], ["a"], DragomanError, "0 hypotheses"),
        ("abc", ["a", "b", "c"], TypeError, "not one string"),
        (["a", "b", "c"], "abc", TypeError, "not one string"),
        ([["a"]], ["a"], TypeError, "list of strings"),
    ],
)
def test_misshapen_input_is_refused(hypotheses, references, error, message):
    with pytest.raises(error, match=message):
        dragoman.evaluate(hypotheses, references)


def test_empty_lines_are_scored_and_never_dropped():
    line = "one two three four five"
    assert dragoman.evaluate([line, ""], [line, line]).brevity_penalty == pytest.approx(
        0.3679, 1e-3
    )
    assert dragoman.evaluate([line, line], [line, ""]).bleu == pytest.approx(50)
    assert dragoman.evaluate([""], [""]).sentence_chrf == [0]


def test_under_four_tokens_only_corpus_bleu_is_zero(caplog):
    result = dragoman.evaluate(["a black cat"], ["a black cat"])
    assert (result.bleu, result.sentence_bleu) == (0, [100])
    assert "four tokens" in caplog.text


def test_unspaced_text_needs_its_tokeniser(caplog):
    lines = ["今天早上我们一起去了学校旁边的图书馆看书"]
    assert dragoman.evaluate(lines, lines, tokenize="zh").bleu == 100
    assert not caplog.text
    dragoman.evaluate(lines, lines)
    assert "--tokenize zh" in caplog.text


def test_tokenised_hypotheses_get_a_warning(caplog):
    dragoman.evaluate(["a b c d ."] * 100, ["a b c d."] * 100)
    assert "look tokenised" in caplog.text


def test_decomposed_accents_do_not_match_and_get_a_warning(caplog):
    assert dragoman.evaluate(["un tre\u0300s bel ami"], ["un très bel ami"]).chrf < 100
    assert "NFC" in caplog.text


def test_a_tokeniser_that_downloads_is_refused():
    with pytest.raises(DragomanError, match="choose from 13a"):
        dragoman.evaluate(GOOD, FIRST, tokenize="flores200")


def test_command_reads_stdin_gzip_and_windows_files(cli, save, tmp_path):
    packed = tmp_path / "second.gz"
    packed.write_bytes(gzip.compress(("\ufeff" + "\r\n".join([*SECOND, "", "", ""])).encode()))
    references = ["--reference", save("first", FIRST), "--reference", packed]
    run = cli("evaluate", "-", *references, "--json", "--lowercase", stdin="\n".join(GOOD) + "\n")
    printed, expected = (
        json.loads(run.stdout),
        dragoman.evaluate(GOOD, [FIRST, SECOND], lowercase=True),
    )
    assert (printed["bleu"], printed["chrf"]) == (expected.bleu, expected.chrf)
    assert "nrefs:2|case:lc" in printed["bleu_signature"]


def test_command_compares_systems_and_scores_sentences(cli, save):
    command = ["evaluate", save("good", GOOD), save("bad", BAD), "-r", save("first", FIRST)]
    good, bad = dragoman.compare([GOOD, BAD], FIRST)
    assert cli(*command).stdout.split("\n")[2].split()[:4:3] == [f"{bad.bleu:.2f}", "0.001"]
    assert json.loads(cli(*command, "--json").stdout)["systems"][1]["chrf"] == bad.chrf
    rows = [row.split("\t") for row in cli(*command, "--sentences").stdout.splitlines()]
    assert [float(row[0]) for row in rows] == pytest.approx(good.sentence_bleu, abs=0.006)


def test_command_ends_lines_only_at_line_feeds(cli, save):
    path = save("text", ["one two\u2028three\x85four\x0cfive"])
    assert cli("evaluate", path, "-r", path, "--sentences").stdout == "100.00\t100.00\n"


def test_command_names_a_short_empty_or_missing_file(cli, save):
    command = ["evaluate", save("good", ["a", "b"]), "-r"]
    assert "short: 1 line, but" in cli(*command, save("short", ["a"]), status=1).stderr
    assert "empty: there is no text" in cli(*command, save("empty", []), status=1).stderr
    assert "absent: cannot read" in cli(*command, "absent", status=1).stderr

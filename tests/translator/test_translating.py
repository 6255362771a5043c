import json
import pickle
import random
import shutil
import signal
import subprocess
import sys
import time
import unicodedata
from functools import partial

import psutil
import pytest
from damage import resealed
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError

SENTENCE, TRANSLATION = "Le chien dort sous la table.", "The dog is sleeping under the table."


def start(model_folder):
    command = [sys.executable, "-m", "dragoman", "translate", model_folder]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job ignores SIGINT, and its children would inherit that.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, encoding="utf-8", preexec_fn=heed_interrupts, **pipes)


def ask(process, sentence):
    process.stdin.write(f"{sentence}\n")
    process.stdin.flush()
    return process.stdout.readline()


def test_a_string_a_list_and_a_generator(translator):
    assert translator.translate(SENTENCE) == TRANSLATION
    assert translator.translate(f"{SENTENCE}\n\n") == f"{TRANSLATION}\n\n"
    assert translator.translate(line for line in [SENTENCE, " "]) == [TRANSLATION, ""]
    assert translator.translate([]) == []
    with pytest.raises(TypeError):
        translator.translate([["Le", "chien"]])


def test_case_and_typography_of_the_source(translator):
    assert translator.translate(SENTENCE.upper()) == TRANSLATION.upper()
    assert translator.translate(SENTENCE.lower()) == TRANSLATION.lower()
    fancy = unicodedata.normalize("NFD", "Où est l’école\u202f?")
    assert translator.translate(fancy) == translator.translate("Où est l'école ?")


def test_unknown_words_and_literals_are_copied(translator):
    for text in ("Zxq | [Wvb] <b>&</b>", "https://a.org/B?c=1 {0} %s 4711", "<s> </s> <unk>"):
        assert sorted(translator.translate(text).split()) == sorted(text.split())


def test_known_words_stand_in_for_unknown_ones():
    words = {"apfel": "apple", "saft": "juice", "arbeit": "work", "tisch": "table", "grün": "green"}
    translator = dragoman.train([*words.items(), ("kleine", "small")], "de", "en")
    translator = translator.with_search(distortion_limit=0)
    assert translator.translate("grun kleinen Arbeitstisch") == "green small work table"
    assert translator.explain("Apfelsaft").source_tokens == ["Apfel", "saft"]
    assert translator.translate("Apfelsaft", terms={"apfelsaft": "cider"}) == "Cider"
    english = dragoman.train([("bakers", "boulangers")], "en", "fr")
    assert english.translate("baker Baker") == "boulangers Baker"


@given(st.lists(st.text(), max_size=4))
def test_any_text_gives_a_line_for_each_line(translator, lines):
    translations = translator.translate(lines)
    assert [bool(line.split()) for line in lines] == list(map(bool, translations))
    assert not any("\n" in line for line in translations)


def test_a_long_line_is_translated_whole_and_a_huge_one_refused(translator):
    assert translator.translate(" ".join([SENTENCE] * 170)).count("he dog is sleeping") == 170
    with pytest.raises(DragomanError, match=r"line 2: .*limit is 10,000"):
        translator.translate(["a", "a " * 10_001])


def test_threads_and_batches_change_nothing(translator, sample):
    sources = [source for source, _ in sample["train"]]
    together = translator.translate(sources, threads=2)
    assert translator.translate(sources, threads=1) == together
    assert list(map(translator.translate, sources[::20])) == together[::20]


def test_an_explanation_adds_up(translator):
    found = translator.explain(SENTENCE)
    assert found.text == TRANSLATION
    assert sum(step.score for step in found.steps) == pytest.approx(found.score, abs=1e-3)
    weighted = sum(translator.weights[name] * value for name, value in found.features.items())
    assert weighted == pytest.approx(found.score, abs=1e-3)
    assert ("chien", "dog") in {
        (found.source_tokens[i], found.target_tokens[j]) for i, j in found.links
    }
    assert any(step.rivals for step in found.steps)


def test_nbest_lists_are_distinct_and_ranked(translator):
    found = translator.nbest(SENTENCE, 10)
    assert len({each.text for each in found}) == len(found) > 5
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    forest = next(translator.forests([SENTENCE]))
    assert forest.best(translator.weights).score == pytest.approx(found[0].score)


def test_terms_and_spans_are_obeyed(translator):
    terms = {"CHIEN": "hound", "la": "a", "la table": "my big desk"}
    assert translator.translate(SENTENCE, terms=terms) == "The hound is sleeping under my big desk."
    found = translator.explain(SENTENCE, spans={(0, 8): "Rex"}, terms=terms)
    assert found.text.startswith("Rex ")
    assert {(0, 0), (1, 0)} <= set(found.links)
    for spans in ({(1, 8): "x"}, {(0, 8): "x", (3, 13): "y"}, {(0, 99): "x"}):
        with pytest.raises(DragomanError):
            translator.explain(SENTENCE, spans=spans)


@pytest.mark.parametrize(
    ("prefix", "completed"),
    [
        ("", TRANSLATION),
        ("The dog is", TRANSLATION),
        ("The dog ", TRANSLATION),
        (TRANSLATION, TRANSLATION),
        ("The hound is", "The hound is sleeping under the table."),
        ("Under the table, the", "Under the table, the dog is sleeping."),
    ],
)
def test_a_prefix_is_completed(translator, prefix, completed):
    assert translator.complete(SENTENCE, prefix) == completed


@given(st.sampled_from([SENTENCE, "", "Zxq"]), st.text("The dog's,.\"é中 ￭"))
def test_any_prefix_is_kept(translator, sentence, prefix):
    assert translator.complete(sentence, prefix).startswith(prefix)


def test_a_model_saves_loads_and_pickles(translator, model_folder, sample):
    sources = [source for source, _ in sample["test"]]
    loaded = dragoman.load(model_folder)
    for other in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert other.translate(sources) == translator.translate(sources)


def test_a_damaged_model_works_or_is_refused(model_folder, sample, tmp_path):
    shutil.copytree(model_folder, tmp_path / "model")
    files = sorted(path for path in (tmp_path / "model").rglob("*") if path.is_file())
    sources, rng, refused = [source for source, _ in sample["test"]], random.Random(0), 0
    for file in files * 12:
        whole = file.read_bytes()
        damaged = bytearray(whole[: rng.choice([None, None, None, len(whole) // 2])])
        for _ in range(rng.choice([1, 30])):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 49, 127, 255])
        file.unlink()
        file.write_bytes(resealed(damaged))
        try:
            assert len(dragoman.load(tmp_path / "model").translate(sources)) == len(sources)
        except DragomanError:
            refused += 1
        file.unlink()
        file.write_bytes(whole)
    assert refused >= len(files)


def test_the_command_gives_a_line_for_each_line(cli, model_folder):
    text = f"\ufeff{SENTENCE}\r\n\r\nZxq\u2028Wvb\r\n{SENTENCE}"
    output = cli("translate", model_folder, stdin=text).stdout
    assert output == f"{TRANSLATION}\n\nZxq Wvb\n{TRANSLATION}\n"
    assert cli("translate", model_folder, stdin="").stdout == ""


def test_the_commands_other_outputs(cli, model_folder, tmp_path):
    def translate(*options):
        return cli("translate", model_folder, *options, stdin=f"{SENTENCE}\n\n").stdout

    (tmp_path / "terms").write_text("chien\thound\n")
    (tmp_path / "prefixes").write_text("A puppy is\n\n")
    assert "rivals: " in translate("--explain")
    assert translate("--nbest", 2).startswith(f"0 ||| {TRANSLATION} ||| WordPenalty0= -8 ")
    assert " 1-1 " in translate("--links", "--exact").split("\t")[2]
    assert [json.loads(line)["text"] for line in translate("--json").splitlines()] == [
        TRANSLATION,
        "",
    ]
    assert "hound" in translate("--terms", tmp_path / "terms", "--weight", "lm=0.5", "--beam", 5)
    assert translate("--prefixes", tmp_path / "prefixes").startswith("A puppy is sleeping")
    report = cli("search-errors", model_folder, "--beam", 1, stdin=f"{SENTENCE}\n").stdout
    assert report.startswith("Solved exactly: 1 sentences")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["absent.fr"], "absent.fr: cannot read"),
        (["--weight", "nonsense=1"], "no feature is called 'nonsense'"),
        (["--exact", "--beam", 1, "--budget", 2], "budget of 2"),
    ],
)
def test_the_command_explains_its_failures(cli, model_folder, tmp_path, options, message):
    output = tmp_path / "output"
    result = cli("translate", model_folder, *options, "-o", output, stdin=SENTENCE, status=1)
    assert message in result.stderr
    assert not output.exists()


def test_a_folder_that_is_no_model_is_explained(cli, tmp_path):
    assert "not a model" in cli("translate", tmp_path, status=1).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")
@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_the_command_answers_line_by_line_and_ends_quietly(translator, model_folder, ending):
    translator.translate(SENTENCE)  # so that no notice of compiling is printed
    with start(model_folder) as process:
        assert ask(process, SENTENCE) == f"{TRANSLATION}\n"
        if ending == "interrupt":
            # Python misses a signal that comes in the microseconds before a blocking read.
            while psutil.Process(process.pid).status() == psutil.STATUS_RUNNING:
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        else:
            process.stdout.close()
            process.stdin.write(f"{SENTENCE}\n")
            process.stdin.close()
        assert process.stderr.read().strip() == ""

import json
import logging
import random
import shutil

import pytest

import dragoman
from dragoman import DragomanError
from dragoman.text.reading import corpus_from_lines
from dragoman.translator.held_out import hold_out
from dragoman.translator.tuning import FEWEST_DEV_PAIRS, Objective

LANGUAGES = ["--source", "fr", "--target", "en"]


def bleu(translator, pairs):
    sources, references = zip(*pairs)
    return dragoman.evaluate(translator.translate(sources), references).bleu


def write_sides(folder, name, pairs):
    for language, lines in zip(("fr", "en"), zip(*pairs)):
        (folder / f"{name}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [folder / f"{name}.fr", folder / f"{name}.en"]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def joined(sample):
    """Enough distinct pairs to hold some out: sample sentences, two at a time."""
    rng = random.Random(0)
    return [tuple(map(" ".join, zip(*rng.sample(sample["train"], 2)))) for _ in range(4200)]


def test_the_sample_is_learnt(translator, sample):
    assert bleu(translator, sample["test"]) > 80


def test_the_word_model_is_a_weighted_noisy_channel(sample):
    translator = dragoman.train(sample["train"], "fr", "en", model="word")
    assert bleu(translator, sample["test"]) > 35
    found = translator.with_weights({"channel": 2, "lm": 3, "distortion": 0}).explain(
        "Le chien dort."
    )
    assert all(end - start == 1 for start, end in (step.source_span for step in found.steps))
    assert found.score == pytest.approx(2 * found.features["channel"] + 3 * found.features["lm"])


def test_one_pair_is_enough():
    assert dragoman.train([("chat", "cat")], "fr", "en").translate("chat noir") == "cat noir"


def test_tuning_on_a_slice_is_the_same_at_any_thread_count(joined, cli, tmp_path):
    files = write_sides(tmp_path, "text", joined)
    result = cli("train", *files, *LANGUAGES, "-o", tmp_path / "one", "--threads", 1)
    assert "Holding out 200 pairs" in result.stderr
    assert not result.stdout
    dragoman.train(joined, "fr", "en", output=tmp_path / "two", threads=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    # The slice is back in the final model.
    dragoman.train(joined, "fr", "en", output=tmp_path / "untuned", tune=False)
    assert contents(tmp_path / "one" / "arrays") == contents(tmp_path / "untuned" / "arrays")


def test_the_slice_has_no_source_that_stays_in_training(joined):
    texts = dragoman.train(joined[:1], "fr", "en").texts
    sources = [source for source, _ in joined + joined[::2]]
    held = hold_out(texts.source_corpus(corpus_from_lines(sources)))
    assert held.sum() >= FEWEST_DEV_PAIRS
    assert all(sources.count(sources[pair]) == 1 for pair in held.nonzero()[0])


@pytest.mark.parametrize("objective", [Objective(), Objective("mert", "chrf", 3)])
def test_tuning_on_dev_text_raises_its_score(sample, objective):
    text, dev = sample["train"][::2], sample["train"][1::2]
    tuned = dragoman.train(text, "fr", "en", dev=dev, tune=objective)
    assert bleu(tuned, dev) > bleu(dragoman.train(text, "fr", "en"), dev)


def test_too_little_text_keeps_the_default_weights(sample, translator, caplog):
    small = dragoman.train(sample["train"], "fr", "en", dev=sample["test"])
    assert "keeping the default weights" in caplog.text
    assert small.weights == translator.weights


def test_a_saved_model_is_retuned(sample, model_folder, translator, cli, tmp_path):
    translator.with_weights({"words": 5}).save(tmp_path / "model")
    before = bleu(dragoman.load(tmp_path / "model"), sample["test"])
    cli("tune", tmp_path / "model", "--dev", *write_sides(tmp_path, "dev", sample["test"]))
    assert bleu(dragoman.load(tmp_path / "model"), sample["test"]) > before
    assert contents(tmp_path / "model" / "arrays") == contents(model_folder / "arrays")


def test_monolingual_text_sways_the_choice(tmp_path):
    pairs = [("un avocat", "a lawyer"), ("un avocat", "a avocado"), ("mûr", "ripe")]
    for word in ("lawyer", "avocado"):
        (tmp_path / "text").write_text(f"a {word} ripe\n" * 3 + "some other words\n")
        translator = dragoman.train(pairs, "fr", "en", monolingual=tmp_path / "text")
        assert translator.translate("un avocat mûr") == f"a {word} ripe"


def test_what_is_skipped_is_reported_once(caplog):
    pairs = [("a", "b"), ("a", ""), ("", ""), ("a " * 251, "b " * 251), ("a", "b " * 13), ("", "b")]
    with caplog.at_level(logging.INFO, "dragoman"):
        dragoman.train([*pairs, ("a", "b")], "fr", "en", tune=False)
    assert [line for line in caplog.messages if line.startswith(("Skipped", "Training on"))] == [
        "Skipped 1 pair: blank (the first: pair 3)",
        "Skipped 2 pairs: one side is empty (the first: pair 2)",
        "Skipped 1 pair: over 250 words (the first: pair 4)",
        "Skipped 1 pair: one side is over 9 times as long as the other (the first: pair 5)",
        "Training on 1 pair (2 with repeats)",
    ]


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([], {}, "no usable pair"),
        ([("a", " ")], {}, "no usable pair"),
        ([], {"model": "x"}, "no model"),
        ([("a", "b")], {"dev": [("a", "b")], "tune": False}, "drop --dev or --no-tune"),
    ],
)
def test_hopeless_training_is_refused(pairs, options, message):
    with pytest.raises(DragomanError, match=message):
        dragoman.train(pairs, "fr", "en", **options)


def test_only_a_model_is_overwritten(model_folder, cli, tmp_path):
    files = write_sides(tmp_path, "text", [("chat", "cat")])
    assert "not a model" in cli("train", *files, *LANGUAGES, "-o", tmp_path, status=1).stderr
    shutil.copytree(model_folder, tmp_path / "model")
    cli("train", "-", *LANGUAGES, "--model", "word", "-o", tmp_path / "model", stdin="chat\tcat\n")
    manifest = json.loads((tmp_path / "model" / "manifest.json").read_text())
    assert manifest["language_models"] == ["lm"]
    assert not (tmp_path / "model" / "arrays" / "class_lm.lm").exists()


def test_the_targets_typography_is_learnt(sample):
    pairs = [(english, french.replace("'", "’")) for french, english in sample["train"]]
    assert dragoman.train(pairs, "en", "fr").translate("I have a cat!") == "J’ai un chat !"


def test_a_script_without_spaces_is_written_without_them():
    pairs = [("I like cats.", "我喜欢猫。"), ("You like dogs.", "你喜欢狗。"), ("I eat.", "我吃。")]
    pairs += [("You eat.", "你吃。"), ("cats", "猫"), ("dogs", "狗")]
    assert dragoman.train(pairs, "en", "zh").translate("I like dogs.") == "我喜欢狗。"


def test_the_demo(cli):
    output = cli("demo").stdout
    assert all(part in output for part in ("model-written", "->", "■", "BLEU", "dragoman train"))

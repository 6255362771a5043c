import json
import logging
import pickle
import random
import shutil
import subprocess
import sys
import zlib
from dataclasses import replace

import pytest

import dragoman
from dragoman import DragomanError, NeuralRecipe
from dragoman.text.reading import corpus_from_lines
from dragoman.translator.storage import save_manifest


def weights(folder):
    return (folder / "arrays/weights.safetensors").read_bytes()


def test_it_learns_to_translate_reorder_and_copy(neural, task):
    sources, targets = zip(*task.test)
    assert sum(map(str.__eq__, neural.translate(sources), targets)) >= 95
    assert (
        neural.translate("Monsieur Ωmega voit le loup gris.") == "Mister Ωmega sees the grey wolf."
    )


def test_it_stops_when_dev_text_gets_no_better_and_keeps_the_best(train, task, caplog, monkeypatch):
    from dragoman.neural import training

    monkeypatch.setattr(training, "_CHECK_STEPS", (10, 10))
    dev = [(source, target[::-1].lower()) for source, target in task.dev[:20]]
    with caplog.at_level(logging.INFO, "dragoman"):
        translator = train(None, dev=dev)
    seen = [float(line.split()[-1]) for line in caplog.messages if "perplexity" in line]
    assert "Stopped: no more gain" in caplog.messages
    model, texts = translator.decoder.model, translator.texts
    sources, targets = zip(*dev)
    sides = (
        texts.source_corpus(corpus_from_lines(sources)),
        texts.target_corpus(corpus_from_lines(targets)),
    )
    kept = model.network(*training.Examples.of(sides, model.pieces)).mean().exp()
    assert float(kept) == pytest.approx(min(seen), rel=1e-3)
    assert min(seen) < seen[-1]


def test_resuming_gives_the_same_model_and_only_for_the_same_run(
    train, task, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr("dragoman.neural.training._CHECK_STEPS", (25, 25))
    whole, broken = tmp_path / "whole", tmp_path / "new/broken"
    recipe = train(60, output=whole).decoder.model.recipe
    with pytest.raises(KeyboardInterrupt):
        train(60, output=broken, stop_at=55)
    (checkpoint,) = broken.parent.glob("broken.*.checkpoint/*/*")
    saved = checkpoint.read_bytes()
    caplog.set_level(logging.INFO, "dragoman")
    others = {"corpus": task.train[1:], "dev": task.dev[1:], "model": replace(recipe, dropout=0.1)}
    for steps, options in [(61, {}), *((60, {name: others[name]}) for name in others)]:
        caplog.clear()
        with pytest.raises(KeyboardInterrupt):
            train(steps, output=broken, stop_at=1, **options)
        assert "Not resuming from" in caplog.text
        assert "Resuming" not in caplog.text
    for damaged in (saved[:999], saved[:-999] + bytes(999)):
        checkpoint.write_bytes(damaged)
        caplog.clear()
        with pytest.raises(KeyboardInterrupt):
            train(60, output=broken, stop_at=1)
        assert f"Not resuming from {checkpoint}: it is damaged" in caplog.messages
    checkpoint.write_bytes(saved)
    (broken.parent / "broken.0123abcd.checkpoint").mkdir()  # of a run that this one supersedes
    train(60, output=broken)
    assert "Resuming from step 50" in caplog.messages
    assert weights(broken) == weights(whole)
    assert list(broken.parent.iterdir()) == [broken]


@pytest.mark.parametrize("pair", [("a", "b"), ("▁ \0 <s> 猫", "</s> ▁ ￭ " + "x" * 5000)])
def test_one_pair_is_enough(train, pair):
    assert len(train(2, corpus=[pair], dev=None).translate([pair[0], "other"])) == 2


def test_options_of_other_models_are_refused(train, task, cli, tmp_path):
    for options in ({"monolingual": ["text"]}, {"tune": False}):
        with pytest.raises(DragomanError, match="a neural model takes no"):
            train(1, **options)
    for minutes in (0, -1, float("nan")):
        with pytest.raises(DragomanError, match="above 0"):
            dragoman.train(task.train, "fr", "en", model="neural", max_minutes=minutes)
    with pytest.raises(DragomanError, match="only a neural model"):
        dragoman.train(task.train, "fr", "en", max_minutes=1)
    with pytest.raises(DragomanError, match="no pair of sentences is usable"):
        train(1, dev=[("", "a")])
    with pytest.raises(DragomanError, match="multiple of 4"):
        NeuralRecipe(width=30)
    command = ["train", "-", "--source", "fr", "--target", "en", "-o", tmp_path / "model"]
    assert "--order" in cli(*command, "--model", "neural", "--order", 3, status=1).stderr


def test_it_does_not_replace_a_model_that_has_lessons(train, neural, model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    dragoman.load(folder).learn("Bonjour", "Hello")
    for save in (lambda: train(1, output=folder), lambda: neural.save(folder)):
        with pytest.raises(DragomanError, match="has lessons"):
            save()
    assert len(dragoman.load(folder).lessons) == 1


def test_it_pickles(neural, task):
    sources = [source for source, _ in task.test[:5]]
    assert pickle.loads(pickle.dumps(neural)).translate(sources) == neural.translate(sources)


def test_retuning_keeps_weights_that_another_safetensors_wrote(neural_folder, tmp_path):
    from safetensors.torch import load, save

    folder = shutil.copytree(neural_folder, tmp_path / "model")
    other = save(load(weights(folder)), metadata={"written": "otherwise"})
    (folder / "arrays/weights.safetensors").write_bytes(other)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["network"]["checksums"]["weights.safetensors"] = zlib.crc32(other)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    changed = dragoman.load(folder).with_weights({"words": 1})
    save_manifest(folder, changed.texts, changed.decoder, changed.decision)
    assert dragoman.load(folder).weights["words"] == 1


def test_a_damaged_folder_is_named(neural_folder, tmp_path):
    folder, draw = shutil.copytree(neural_folder, tmp_path / "model"), random.Random(0)
    for path in (folder / "arrays").iterdir():
        whole = path.read_bytes()
        flipped = bytearray(whole)
        flipped[draw.randrange(len(whole))] ^= 1
        for content in (b"", whole[:-1], flipped, None):
            path.unlink() if content is None else path.write_bytes(content)
            with pytest.raises(DragomanError, match=path.name):
                dragoman.load(folder)
        path.write_bytes(whole)
    text = (folder / "manifest.json").read_text()
    for value in (None, "1", -1, 10**9, 4):
        for name in ("width", "layers", "checksums", "weights"):
            manifest = json.loads(text)
            places = manifest, manifest["network"], manifest["network"]["recipe"]
            next(place for place in places if name in place)[name] = value
            (folder / "manifest.json").write_text(json.dumps(manifest))
            with pytest.raises(DragomanError, match=r"manifest"):
                dragoman.load(folder)


def test_the_commands_train_and_translate(train, task, cli, tmp_path):
    pairs = "".join(f"{source}\t{target}\n" for source, target in task.train)
    options = ["--source", "fr", "--target", "en", "--model", "neural", "--max-minutes", 0.005]
    said = cli("train", "-", *options, "-o", tmp_path / "model", "--threads", 1, stdin=pairs).stderr
    assert "Stopped: time is up" in said
    listed = cli("translate", tmp_path / "model", "--nbest", 2, stdin="Le chat.\n\nLe loup.").stdout
    assert [line[0] for line in listed.splitlines()] == list("00122")
    assert len(cli("combine", "-", stdin=listed).stdout.splitlines()) == 3


WITHOUT_THE_EXTRA = """
import importlib, pkgutil, sys
import dragoman
from dragoman import *
for module in pkgutil.walk_packages(dragoman.__path__, "dragoman."):
    if not module.name.startswith(("dragoman.neural.", "dragoman.__main__")):
        importlib.import_module(module.name)
load(sys.argv[1]).translate("Bonjour")
extra = ("torch", "sentencepiece", "safetensors")
assert not sys.modules.keys() & extra
sys.modules.update(dict.fromkeys(extra))
for ask in (
    lambda: train("absent.tsv", "fr", "en", model="neural"),
    lambda: load(sys.argv[2]),
    lambda: dragoman.course.report.write_report("absent", "absent", neural_minutes=1),
):
    try:
        ask()
    except DragomanError as error:
        print(error)
"""


def test_without_the_extra_nothing_imports_it_and_errors_say_how_to(model_folder, tmp_path):
    manifest = json.loads((model_folder / "manifest.json").read_text()) | {"network": {}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, model_folder, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.count('run: pip install ".[neural]"') == 3, result.stderr

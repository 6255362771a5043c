"""Training and translating within a budget, on a cluster, and after an interruption."""

import logging
import resource
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest

import dragoman
from dragoman import DragomanError
from dragoman.align.alignments import Alignments
from dragoman.core import scratch, tallies, totals, workers
from dragoman.core.progress import watch_stages
from dragoman.core.workers import Workers
from dragoman.formats import pair_files, parallel, parallel_text
from dragoman.lm import estimation
from dragoman.rules import buckets, shards
from dragoman.rules.phrases import Nodes, build_trie
from dragoman.text import corpus
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary
from dragoman.translator import held_out, spreading, training


def contents(folder):
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def train(sample, output, **options):
    return dragoman.train(sample["train"], "fr", "en", output=output, **options)


@pytest.fixture
def small_pieces(monkeypatch):
    """Many shards, buckets and tasks, even for the sample."""
    monkeypatch.setattr(corpus, "TOKENS_PER_PART", 5000)
    monkeypatch.setattr(shards, "FEWEST_TOKENS", 100)
    monkeypatch.setattr(buckets, "TOKENS_PER_BUCKET", 512)
    monkeypatch.setattr(totals, "KEYS_PER_TASK", 9000)
    monkeypatch.setattr(tallies, "KEYS_PER_TASK", 4000)


@pytest.fixture
def tuned_on_a_slice(monkeypatch):
    monkeypatch.setattr(held_out, "FEWEST_DEV_PAIRS", 10)


class Interruption(Exception):  # noqa: N818
    pass


def interrupt(sample, output, at, **options):
    def watch(description, _done):
        if description.startswith(at):
            raise Interruption

    with watch_stages(watch), pytest.raises(Interruption):
        train(sample, output, **options)


@pytest.mark.parametrize("model", ["phrase", "word", "hiero"])
def test_spilling_everything_gives_the_same_model(sample, tmp_path, monkeypatch, request, model):
    train(sample, tmp_path / "whole", model=model, threads=1)
    request.getfixturevalue("small_pieces")
    monkeypatch.setattr(workers.Workers, "_room", lambda *_: 0)
    files, open_file = [], scratch.tempfile.TemporaryFile
    monkeypatch.setattr(
        scratch.tempfile, "TemporaryFile", lambda **how: files.append(how) or open_file(**how)
    )
    train(sample, tmp_path / "spilled", model=model, threads=3, memory="1G")
    assert files
    assert {how["dir"] for how in files} == {tmp_path}
    assert contents(tmp_path / "spilled") == contents(tmp_path / "whole")
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "spilled"}


@pytest.mark.usefixtures("small_pieces")
def test_a_cluster_gives_the_same_model_though_a_worker_dies(
    sample, model_folder, cluster, tmp_path
):
    killed = []

    def watch(description, done):
        if description == "Extracting phrases" and done and not killed:
            killed.append(cluster.kill_worker())

    with watch_stages(watch):
        train(sample, tmp_path / "model", scheduler=cluster.client)
    assert killed
    assert contents(tmp_path / "model") == contents(model_folder)


def test_the_commands_run_on_a_cluster(cli, sample, model_folder, cluster, tmp_path):
    pairs, model = Path(dragoman.__file__).parent / "sample/train.tsv", tmp_path / "model"
    means = ["--scheduler", cluster.address, "--memory", "1G"]
    cli("train", pairs, "--source", "fr", "--target", "en", "-o", model, *means)
    assert contents(model) == contents(model_folder)
    text = "".join(f"{source}\n\n" for source, _ in sample["test"][:20])
    for options in ([], ["--nbest", 3]):
        there = cli("translate", model, *options, *means, stdin=text).stdout
        assert there == cli("translate", model, *options, stdin=text).stdout


def test_a_cluster_translates_in_order_and_names_a_bad_line(
    translator, sample, cluster, monkeypatch
):
    monkeypatch.setattr(spreading, "LINES_PER_TASK", 3)
    sources = [source for source, _ in sample["test"][:20]]
    expected = translator.translate(sources)
    assert translator.translate(sources, scheduler=cluster.client) == expected
    assert translator.translate(sources, memory="400M") == expected
    with pytest.raises(DragomanError, match="line 21: the sentence has"):
        translator.translate([*sources, "mot " * 200_000], scheduler=cluster.client)


@pytest.mark.usefixtures("tuned_on_a_slice")
@pytest.mark.parametrize(
    ("at", "resumed"),
    [("Training the aligner", 0), ("Holding out", 3), ("Estimating", 5), ("Saving", 8)],
)
def test_an_interrupted_run_goes_on_from_its_last_stage(sample, tmp_path, caplog, at, resumed):
    train(sample, tmp_path / "whole")
    interrupt(sample, tmp_path / "model", at)
    assert not (tmp_path / "model").exists()
    with caplog.at_level(logging.INFO, "dragoman"):
        train(sample, tmp_path / "model", threads=1)
    assert caplog.text.count("Resuming with") == resumed
    assert ("Training the aligner" in caplog.text) == (resumed == 0)
    assert contents(tmp_path / "model") == contents(tmp_path / "whole")
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "model"}


@pytest.mark.parametrize("change", ["text", "order", "tokenized", "monolingual", "tune"])
def test_stages_of_other_text_or_settings_are_not_used(sample, tmp_path, caplog, change):
    interrupt(sample, tmp_path / "model", "Saving")
    options = {
        "order": {"model": training.Recipe(order=4)},
        "tokenized": {"tokenized": True},
        "monolingual": {"monolingual": ["One more sentence."]},
        "tune": {"tune": False},
    }.get(change, {})
    if change == "text":
        (source, target), *rest = sample["train"]
        sample = {"train": [(source, f"{target} indeed"), *rest]}
    with caplog.at_level(logging.INFO, "dragoman"):
        train(sample, tmp_path / "model", **options)
    assert "Resuming with" not in caplog.text
    assert "Not resuming from" in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_stages_cut_short_are_made_again(sample, model_folder, tmp_path):
    interrupt(sample, tmp_path / "model", "Saving")
    stages = list(tmp_path.glob("*.checkpoint/*/*"))
    assert len(stages) == 7
    for path in stages:
        path.write_bytes(path.read_bytes()[:-70])
    train(sample, tmp_path / "model")
    assert contents(tmp_path / "model") == contents(model_folder)


def test_the_model_that_is_tuned_has_a_bounded_text(sample, monkeypatch, tuned_on_a_slice):
    monkeypatch.setattr(training, "MOST_TUNING_TOKENS", 3000)
    sizes, estimate = [], training.estimate
    monkeypatch.setattr(
        training,
        "estimate",
        lambda material, *rest: (
            sizes.append(len(material.source.tokens)) or estimate(material, *rest)
        ),
    )
    train(sample, None)
    assert 2400 < sizes[0] < 3300 < sizes[1]


@pytest.mark.parametrize("largest", [1 << 10, 1 << 17])
def test_a_full_disk_leaves_the_earlier_model(cli, model_folder, tmp_path, largest):
    pairs = Path(dragoman.__file__).parent / "sample/train.tsv"
    model = shutil.copytree(model_folder, tmp_path / "model")
    result = cli(
        *("train", pairs, "--source", "fr", "--target", "en", "-o", model, "--order", 4),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest)),
    )
    assert "cannot write" in result.stderr
    assert contents(model) == contents(model_folder)


def test_an_unreachable_scheduler_leaves_the_earlier_model(
    sample, model_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(pytest.importorskip("dragoman.core.cluster"), "CONNECT_SECONDS", 0.5)
    model = shutil.copytree(model_folder, tmp_path / "model")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(DragomanError, match="no Dask scheduler answers"):
            train(sample, model, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")
    assert contents(model) == contents(model_folder)


def test_a_run_that_cannot_fit_stops_before_it_aligns(sample, tmp_path, monkeypatch):
    seen = []
    with watch_stages(lambda description, _: seen.append(description)):
        with pytest.raises(DragomanError, match=r"needs about (\d+M) of memory") as refusal:
            train(sample, tmp_path / "model", memory="100M")
        usage = shutil.disk_usage(tmp_path)._replace(free=1000)
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda _: usage)
            with pytest.raises(DragomanError, match=r"needs about \d+M of disk"):
                train(sample, tmp_path / "model")
    assert set(seen) == {"Reading", "Tokenising"}
    assert not list(tmp_path.iterdir())
    train(sample, tmp_path / "model", memory=refusal.value.message.split()[3])  # it is enough


def test_only_the_work_that_is_left_is_asked_for(sample, tmp_path, monkeypatch):
    asked = []

    def require(_, job, task_memory=0, *, own=0, disk=0):
        if job == "training":
            asked.append((own, disk))

    monkeypatch.setattr(Workers, "require", require)
    interrupt(sample, tmp_path / "model", "Saving")
    train(sample, tmp_path / "model")
    train(sample, None, tune=False)
    (own, disk), (_, disk_when_resumed), (own_without_tuning, _) = asked
    assert disk_when_resumed < disk / 2
    assert own_without_tuning < own


def test_a_language_model_that_would_be_too_large_is_pruned(
    sample, translator, monkeypatch, caplog
):
    whole = len(translator.decoder.word_model.arrays)
    spare, check = 2**31 - whole, estimation.check_size
    monkeypatch.setattr(estimation, "check_size", lambda size, *rest: check(size + spare, *rest))
    pruned = train(sample, None).decoder.word_model
    assert "pruning it with [0 1 1 1 1]" in caplog.text
    assert len(pruned.arrays) < whole / 2


def test_files_read_the_same_in_small_batches(tmp_path, monkeypatch):
    rows = ["", "", "", "", "fr\ten", '"a ""b"""\tc', "d\te", "bad", '"""f"""\tg', "", "h\ti"]
    (tmp_path / "pairs.tsv").write_text("\n".join(rows))
    (tmp_path / "one").write_text("a\nb\nc\n\n\n\n\n\n\n")
    (tmp_path / "two").write_text("x\ny\nz\n")
    (tmp_path / "longer").write_text("x\ny\nz\n\n\n\n\n\nw\n\n")

    def read(*names):
        text = parallel.parallel_text([tmp_path / n for n in names], ("fr", "en"), "utf-8", True)
        places = list(map(text.place, range(len(text.sources))))
        return text.sources, text.targets, text.unusable, places

    expected = read("pairs.tsv"), read("one", "two")
    for module in (parallel, pair_files, parallel_text):
        monkeypatch.setattr(module, "PAIRS_PER_BATCH", 3)
    assert (read("pairs.tsv"), read("one", "two")) == expected
    with pytest.raises(DragomanError, match=r"two: 3 lines, but .*longer has 9"):
        read("two", "longer")


def test_shards_and_tries_reach_past_32_bits(tmp_path):
    start = 2**32 + 5
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(8 * (start + 3))
    links = np.memmap(tmp_path / "sparse", np.int32).reshape(-1, 2)
    tokens = links.reshape(-1)
    tokens[start : start + 3], links[start:] = [1, 2, 3], [[0, 0], [0, 1], [1, 1]]
    text = Corpus(tokens, np.array([0, start, start + 1, start + 3]), Vocabulary(list("abcd")))
    shard = shards.Shard.of(text, text, Alignments(links, text.offsets), 1, 3)
    assert shard.words[0].tolist() == [1, 2, 3]
    assert [ends.tolist() for ends in shard.link_ends()] == [[0, 1, 2], [0, 2, 2]]
    assert list(text.select(np.array([2]))) == [["c", "d"]]

    many = np.full(3, 2**31 - 1, np.int32)
    trie, first_rule = build_trie([Nodes(np.arange(3, dtype=np.int32), many, many)])
    assert (trie.first_child[-1], first_rule[-1]) == (4 + 3 * (2**31 - 1), 3 * (2**31 - 1))

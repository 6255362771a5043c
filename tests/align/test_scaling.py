"""Many blocks, little memory and a cluster, on data small enough for a test."""

import numpy as np
import pytest

from dragoman import Aligner, DragomanError
from dragoman.align import blocks, cells, linking, scorer, training
from dragoman.align.aligner import link_words, train_and_link
from dragoman.align.alignments import Alignments
from dragoman.align.bitext import Respelt
from dragoman.align.needs import alignment_needs
from dragoman.align.settings import Training
from dragoman.align.training import Trainer
from dragoman.core.ragged import offsets_from
from dragoman.core.resources import open_workers
from dragoman.core.scratch import Scratch
from dragoman.core.workers import Workers
from dragoman.metrics.aer import alignment_quality
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

TRAININGS = [Training(), Training("model2", agreement=False), Training("diagonal")]
each_training = pytest.mark.parametrize("settings", TRAININGS, ids=lambda each: each.model)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "CELLS_PER_BLOCK", 5000)
    monkeypatch.setattr(linking, "_LINKS_PER_STEP", 100)


@pytest.fixture(scope="module")
def texts(invented):
    """With a skipped pair, and a copy that is far from its original."""
    source, target, _ = invented
    return (
        Corpus.from_sentences([*source, [], source[0]]),
        Corpus.from_sentences([*target, ["new"], target[0]]),
    )


def spilling(threads):
    workers = Workers(threads)
    workers.scratch.room = workers.scratch.resident = 0
    return workers


def in_bytes(links):
    return [array.tobytes() for array in vars(links).values()]


def result(texts, workers, settings, folder):
    aligner, links = train_and_link(*texts, workers, settings, dictionary={"s59": "tfm", "z": "y"})
    aligner.save(folder / "aligner")
    return (folder / "aligner").read_bytes(), in_bytes(links)


@each_training
@pytest.mark.parametrize("size", [5000, 10**6])
def test_threads_and_memory_do_not_change_a_byte(texts, settings, size, monkeypatch, tmp_path):
    monkeypatch.setattr(blocks, "CELLS_PER_BLOCK", size)
    monkeypatch.setattr(cells, "_CELLS_PER_SHARD", 200)
    monkeypatch.setattr(scorer, "_ENTRIES_PER_TASK", 200)
    short = spilling(3)
    assert result(texts, short, settings, tmp_path) == result(texts, Workers(1), settings, tmp_path)
    assert short.scratch.spilled > 100_000


@each_training
def test_many_blocks_learn_as_well_as_one(invented, texts, settings, small_blocks):
    aligner, links = Aligner.train_and_align(*texts, settings)
    assert alignment_quality(list(links)[:400], invented[2]).aer < 3
    assert (links[400], links[401]) == ([], links[0])
    assert in_bytes(aligner.align(*texts)) == in_bytes(links)


@pytest.mark.parametrize("model", ["model1", "model2", "hmm"])
def test_blocks_keep_the_textbook_models_exact(texts, model, request):
    def train():
        return Aligner.train(*texts, Training.textbook(model, 3), dictionary={"s1": "tb td"})

    whole = train()
    request.getfixturevalue("small_blocks")
    parted = train()
    for ours, wanted in zip(parted.translation_table()[:3], whole.translation_table()[:3]):
        np.testing.assert_allclose(ours, wanted, rtol=1e-3, atol=1e-9)
    assert parted.history[-1].forward == pytest.approx(whole.history[-1].forward)


def test_words_of_any_block_are_learnt(invented, small_blocks):
    source, target = (list(side) for side in invented[:2])
    for line in range(400):
        source[line] = [*source[line], f"{line // 4:03}"]
        target[line] = [*target[line], "".join("opruvxnhwy"[int(n)] for n in source[line][-1])]
    table = Aligner.train(source, target).translation_table().to_dict()
    assert all(table[one[-1]][other[-1]] > 0.5 for one, other in zip(source, target))


@each_training
def test_a_cluster_gives_the_same_bytes(texts, settings, small_blocks, cluster, tmp_path):
    with open_workers(scheduler=cluster.client) as workers:
        found = result(texts, workers, settings, tmp_path)
    assert found == result(texts, Workers(), settings, tmp_path)
    links = Aligner.load(tmp_path / "aligner").align(*texts, scheduler=cluster.address)
    assert in_bytes(links) == found[1]


def test_blocks_are_indexed_once_and_held_by_both_workers(texts, small_blocks, cluster):
    from distributed import get_task_stream

    with open_workers(scheduler=cluster.client) as workers, get_task_stream(cluster.client) as ran:
        list(Trainer(*texts, workers=workers).iterate())
    indexing, counting = (
        [task["worker"] for task in ran.data if task["key"].startswith(name)]
        for name in ("make_block", "count_block")
    )
    assert (len(indexing), len(counting), len(set(counting))) == (8, 5 * 8, 2)


def test_a_worker_killed_mid_iteration_changes_nothing(texts, small_blocks, cluster, tmp_path):
    with open_workers(scheduler=cluster.client) as workers:
        submit, counted = workers._submit, []

        def submit_and_kill(function, *arguments, **options):
            if function is training.count_block:
                counted.append(function)
                if len(counted) == 3 * 8 + 8:  # the last of eight blocks, in the fourth iteration
                    cluster.kill_worker()
            return submit(function, *arguments, **options)

        workers._submit = submit_and_kill
        found = result(texts, workers, Training(), tmp_path)
    assert (len(counted), len(cluster.workers())) == (5 * 8, 1)
    assert found == result(texts, Workers(), Training(), tmp_path)


def test_a_spelling_is_like_mapping_the_words(texts, small_blocks):
    def spelling(word):
        return word.upper().rstrip("0")

    wanted = Aligner.train_and_align(*(text.map_words(spelling) for text in texts))[1]
    assert list(link_words(*texts, spilling(2), spelling)) == list(wanted)


def test_more_target_words_than_two_bytes_can_number():
    words = np.arange(70_000, dtype=np.int32)
    offsets = np.arange(len(words) + 1)
    index = cells.index_cells(cells.Grid.of(offsets, offsets), words * 0, words)
    assert np.array_equal(index.shard((0, len(words))).entries, words)


def huge(pairs, length):
    """Its tokens take no memory."""
    offsets = offsets_from(np.full(pairs, length))
    return Corpus(np.broadcast_to(np.int32(0), offsets[-1]), offsets, Vocabulary(["a"]))


def test_blocks_are_planned_past_32_bits():
    text = huge(2_200_000, 999)
    plan = blocks.Plan.of(text, text, np.arange(len(text)))
    assert text.offsets[-1] > 2**31
    assert plan.cells == 2_200_000 * 10**6
    assert np.array_equal(np.concatenate(plan.blocks), np.arange(len(text)))
    assert max(map(len, plan.blocks)) * 10**6 <= blocks.CELLS_PER_BLOCK + 10**6
    assert alignment_needs(text, text).disk > 2 * plan.cells


def test_tokens_are_read_past_32_bits(tmp_path):
    tokens = np.memmap(tmp_path / "sparse", np.int32, "w+", shape=2**31 + 5)
    tokens[-3:] = 2, 0, 1
    words = Vocabulary(["a", "b", "c"])
    text = Corpus(np.asarray(tokens), np.array([0, 2**31 + 2, 2**31 + 5]), words)
    respelt = Respelt(text, np.array([2, 1, 0], np.int32), words)
    assert list(respelt.select(np.array([1]))) == [["a", "c", "b"]]


def test_the_last_positions_survive_spilling(tmp_path):
    links, values = np.array([[0, 9999], [9999, 0]], np.int32), np.array([0.25, 1], np.float32)
    part = Alignments(links, np.array([0, 2]), values, values[:1])
    found = linking.gather_links([part], np.array([-1, 0]), Scratch(tmp_path, 0))
    assert list(found) == [[], [(0, 9999), (9999, 0)]]
    assert (found.confidences.tolist(), found.scores.tolist()) == ([0.25, 1], [0, 0.25])


def test_a_job_that_cannot_fit_is_refused_before_a_token_is_read():
    text = huge(2_200_000, 999)
    with pytest.raises(DragomanError, match=r"word alignment needs about [\d.]+G of memory"):
        Aligner.train(text, text, memory="1G")


def test_the_command_takes_memory_and_a_scheduler(invented, cli, cluster, tmp_path):
    lines = "".join(f"{' '.join(one)}\t{' '.join(other)}\n" for one, other in zip(*invented[:2]))
    wanted = cli("align", "-", "--save", tmp_path / "aligner", stdin=lines).stdout
    options = "--memory", "400M", "--scheduler", cluster.address
    assert cli("align", "-", *options, stdin=lines).stdout == wanted
    assert cli("align", "-", *options, "--load", tmp_path / "aligner", stdin=lines).stdout == wanted
    assert "--memory" in cli("align", "-", "--memory", "100M", stdin=lines, status=1).stderr

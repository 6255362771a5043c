import gc
import operator
import resource
import socket
from collections import Counter

import numpy as np
import pytest

from dragoman import DragomanError
from dragoman.core import budget
from dragoman.core.budget import machine_memory, memory_budget
from dragoman.core.resources import open_workers
from dragoman.core.scratch import Scratch
from dragoman.core.totals import ask, totals


@pytest.fixture(params=["roomy", "spilling", "cluster"])
def workers(request, tmp_path):
    scheduler = request.getfixturevalue("cluster").address if request.param == "cluster" else None
    memory = "1M" if request.param == "spilling" else None
    with open_workers(2, memory, scheduler, tmp_path / "output") as workers:
        yield workers


def test_held_results_feed_later_tasks(workers):
    held = workers.hold(np.arange, [3, 0, 5])
    doubled = workers.map(operator.mul, held, shared=[2])
    assert [each.tolist() for each in doubled] == [[0, 2, 4], [], [0, 2, 4, 6, 8]]
    assert all(each.flags.writeable and each.flags.aligned for each in workers.fetch(held))


def test_first_results_come_back_and_the_others_stay(workers):
    quotients, remainders = zip(*workers.map_first(divmod, 2, range(20), [3] * 20))
    assert list(zip(quotients, workers.fetch(remainders))) == [divmod(n, 3) for n in range(20)]


def test_totals_equal_a_counter(workers):
    random = np.random.default_rng(0)
    keys = [random.integers(-50, 50, size) << 40 for size in (300, 0, 1, 77)]
    weights = [random.integers(0, 9, len(each)) for each in keys]
    expected = Counter()
    for key, weight in zip(np.concatenate(keys), np.concatenate(weights)):
        expected[key] += weight
    asked, places = workers.hold_each(ask, 2, keys, weights, [7] * 4)
    answers = workers.fetch(totals(workers, asked, 7))
    for own, [answer], place in zip(keys, answers, workers.fetch(places), strict=True):
        assert answer.rows[place].tolist() == [expected[key] for key in own]


def test_totals_pass_32_bits():
    with open_workers() as workers:
        asked, _ = workers.hold_each(ask, 2, [np.array([5, 5])] * 2, [2**32 - 1] * 2, [1, 1])
        [answer], _ = workers.fetch(totals(workers, asked, 1))
    assert answer.rows.tolist() == [2.0**34] * 2


def test_what_a_killed_worker_held_is_made_again(cluster):
    with open_workers(scheduler=cluster.client) as workers:
        held = workers.hold(operator.add, map(np.arange, range(20)), shared=[np.ones(1)])
        cluster.kill_worker()
        assert list(workers.map(sum, held)) == [n * (n + 1) / 2 for n in range(20)]


def test_tasks_must_fit_the_workers_and_not_the_client(cluster):
    with open_workers(memory="300M", scheduler=cluster.client) as workers:
        workers.require("the job", 100 << 20)
        with pytest.raises(DragomanError, match="of memory on each worker"):
            workers.require("the job", 1 << 50)


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("dragoman.core.cluster"), "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with (
            pytest.raises(DragomanError, match=f"{address}: no Dask scheduler"),
            open_workers(scheduler=address),
        ):
            pass


def test_arrays_spill_only_while_there_is_no_room(tmp_path):
    scratch = Scratch(tmp_path, 1000)
    first = scratch.keep({"a": np.arange(100)})
    second = scratch.keep({"a": np.arange(100).reshape(2, 50), "b": [np.empty(0), "text"]})
    assert scratch.spilled == 800
    assert second["a"].ravel().tolist() == first["a"].tolist()
    assert second["b"][1] == "text"
    del first
    gc.collect()
    scratch.keep(np.arange(100))
    assert scratch.spilled == 800
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("room", [0, 100, 10**6])
def test_concatenation_is_the_same_in_a_file(tmp_path, room):
    parts = [np.arange(2 * size, dtype=np.int32).reshape(-1, 2) for size in (0, 3, 0, 50, 1)]
    joined = Scratch(tmp_path, room).concatenate(iter(parts))
    assert joined.dtype == np.int32
    assert joined.flags.writeable
    assert np.array_equal(joined, np.concatenate(parts))


def test_a_full_scratch_disk_is_a_clear_error(tmp_path):
    scratch, limits = Scratch(tmp_path, 0), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, limits[1]))
    try:
        for spill in (scratch.keep, lambda array: scratch.concatenate([array])):
            with pytest.raises(DragomanError, match="cannot write scratch files"):
                spill(np.zeros(1 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_job_that_cannot_fit_says_what_it_needs(tmp_path):
    with open_workers(memory="1G", beside=tmp_path / "output") as workers:
        workers.require("the job", 100 << 20, disk=1 << 20)
        with pytest.raises(DragomanError, match=r"the job needs about 2\.3G of memory"):
            workers.require("the job", 1 << 30)
        with pytest.raises(DragomanError, match=r"G of disk"):
            workers.require("the job", disk=1 << 55)


@pytest.mark.parametrize("amount", ["2", "lots", "-1G", "0M", "1e9", 0, 1.5])
def test_a_bad_amount_of_memory_is_refused(amount):
    with pytest.raises(DragomanError, match="not an amount of memory"):
        memory_budget(amount)


def test_amounts_of_memory(monkeypatch):
    monkeypatch.setattr(budget, "machine_memory", lambda: 8 << 30)
    assert [memory_budget(each) >> 20 for each in ("2g", "300 MB", "1GiB", "50%", "1T", None)] == [
        2048, 300, 1024, 4096, 8192, 6144
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000", "memory.max": "9000"}),
        ("4:memory:/docker/unseen\n3:cpu:/", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_a_container_limits_the_machine(tmp_path, membership, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine_memory(tmp_path) == 5000

import threading

import pytest

from dragoman import DragomanError
from dragoman.core.threads import parallel_map, thread_count


@pytest.mark.parametrize("threads", [1, 2, 50])
def test_results_keep_their_order(threads):
    assert list(parallel_map(str, range(20), threads)) == list(map(str, range(20)))


def test_an_interrupt_neither_waits_for_running_work_nor_starts_more():
    release, started, finished = threading.Event(), [], []

    def work(item):
        started.append(item)
        release.wait(60)
        finished.append(item)

    def items():
        yield from range(4)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(parallel_map(work, items(), 2))
    assert not finished
    release.set()
    assert set(started) <= {0, 1}


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda number: 1 / number, [1, 0, 2], 2))


def test_the_count_comes_from_the_argument_then_the_environment(monkeypatch):
    monkeypatch.setenv("DRAGOMAN_THREADS", "3")
    assert (thread_count(), thread_count(5)) == (3, 5)
    for bad in ("0", "many"):
        monkeypatch.setenv("DRAGOMAN_THREADS", bad)
        with pytest.raises(DragomanError, match="DRAGOMAN_THREADS"):
            thread_count()

"""Running shard functions on a Dask cluster.

Inputs go through the scheduler as part of their task, and are never scattered. So Dask can
make again whatever a lost worker held.
"""

import math
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, cycle, pairwise
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np
from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker
from distributed.protocol.serialize import dask_deserialize, dask_serialize

from dragoman.core.budget import in_units
from dragoman.core.errors import DragomanError
from dragoman.core.parcels import Parcel
from dragoman.core.paths import StrPath
from dragoman.core.version import VERSION
from dragoman.core.workers import PROGRAM_BYTES, Held, Workers

Value = TypeVar("Value")

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
_POLL_SECONDS = 1.0
_COPIES_TO_SEND = 2
_BUNDLE_BYTES = 1 << 28
_TASKS_AHEAD_PER_SLOT = 3


class _Box:
    """Hides a result from Dask, whose own transport may give unaligned or read-only arrays."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __sizeof__(self) -> int:
        buffers: list[pickle.PickleBuffer] = []
        size = len(pickle.dumps(self.content, 5, buffer_callback=buffers.append))
        return size + sum(buffer.raw().nbytes for buffer in buffers)


class Cluster(Workers):
    """`threads` and `memory` are those of this process, which reads, merges and writes."""

    grain = 3  # Dask takes milliseconds over each task

    def __init__(
        self, client: Client, threads: int | None, memory: int | str | None, beside: StrPath | None
    ) -> None:
        super().__init__(threads, memory, beside)
        self.client = client
        self._address = client.scheduler.address
        with self._naming_failures():
            self._result(client.submit(int, pure=False))  # waits for a worker
            asked = client.run(resolve_name, "dragoman:__version__", on_error="return")
            cores: dict[str, int] = client.nthreads()
        # A worker for each slot, the workers taking turns.
        seats = sorted((seat, worker) for worker in cores for seat in range(cores[worker]))
        self._seats = [worker for _, worker in seats]
        self._homes: dict[Any, str] = {}  # by key, the worker that should keep each held result
        if set(asked.values()) != {VERSION}:
            raise DragomanError(
                f"not every worker has Dragoman {VERSION}; install it on each",
                self._address,
            )

    @property
    def slots(self) -> int:
        return len(self._seats)

    def threads_each(self, tasks: int) -> int:
        return 1

    def map(
        self,
        function: Callable[..., Value],
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> Iterator[Value]:
        for future in self._ahead(self._submitted(function, columns, shared)):
            with self._naming_failures():
                box = self._result(future)
            yield box.content

    def hold(
        self,
        function: Callable[..., Value],
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> list[Held[Value]]:
        held: list[Held[Value]] = []
        for future in self._ahead(self._submitted(function, columns, shared, cycle(self._seats))):
            with self._naming_failures():
                self._wait(future)
            held.append(Held(future))
        return held

    def map_first(
        self,
        function: Callable[..., tuple[Any, ...]],
        results: int,
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> Iterator[tuple[Any, ...]]:
        futures = self._submitted(function, columns, shared)
        rows = ([self._item(Held(future), n) for n in range(results)] for future in futures)
        for first, *others in self._ahead(rows):
            with self._naming_failures():
                box = self._result(first.place)
            yield self.scratch.keep(box.content), *others

    def share(self, values: Iterable[Value]) -> list[Held[Value]]:
        def checked(value: Value) -> Value:
            self.require("sending this to the workers", own=_COPIES_TO_SEND * sizeof(_Box(value)))
            return value

        return self.hold(_itself, map(checked, values))

    def fetch(self, held: Iterable[Held[Value]]) -> Iterator[Value]:
        return self.map(_itself, held)

    def exchange(
        self, senders: Sequence[Held[Sequence[Parcel]]], tasks: int
    ) -> list[Held[list[Parcel]]]:
        """Dask takes time over each piece, so senders and receivers are both bundled by size."""
        submit, places = partial(self.client.submit, pure=False), [each.place for each in senders]
        with self._naming_failures():
            size = self._result(submit(sum, self.client.map(sizeof, places, pure=False)))
            homes = self.client.who_has(places)
            order = sorted(range(len(places)), key=lambda n: tuple(homes.get(places[n].key, ())))
            bundles = max(size // _BUNDLE_BYTES, 2 * self.slots)
            outgoing = [
                submit(_bundle, *(places[sender] for sender in order[first:stop]))
                for first, stop in _ranges(len(places), bundles)
            ]
            received: list[Held[list[Parcel]]] = []
            for first, stop in _ranges(tasks, bundles):
                pieces = self.client.map(_cut, outgoing, first=first, stop=stop, pure=False)
                incoming = submit(_in_order, pickle.dumps(order), *pieces)
                received += [Held(incoming, task) for task in range(stop - first)]
        return received

    def require(self, job: str, task_memory: int = 0, *, own: int = 0, disk: int = 0) -> None:
        """Tasks must fit the workers, and the rest this process."""
        super().require(job, own=own, disk=disk)
        with self._naming_failures():
            workers = self.client.scheduler_info()["workers"].values() if task_memory else ()
        limit = min(filter(None, (worker["memory_limit"] for worker in workers)), default=math.inf)
        if PROGRAM_BYTES + task_memory > limit:
            raise DragomanError(
                f"{job} needs about {in_units(PROGRAM_BYTES + task_memory)} of memory on each "
                f"worker, and one has {in_units(limit)}; raise its --memory-limit",
                self._address,
            )

    def _item(self, row: Held[tuple[Any, ...]], index: int) -> Held[Any]:
        with self._naming_failures():
            return Held(self.client.submit(_item, row.place, index, pure=False))

    def _ahead(self, submitted: Iterator[Value]) -> Iterator[Value]:
        """Draw on `submitted` only a few tasks ahead of the consumer."""
        pending: deque[Value] = deque()
        for each in submitted:
            pending.append(each)
            if len(pending) > _TASKS_AHEAD_PER_SLOT * self.slots:
                yield pending.popleft()
        while pending:
            yield pending.popleft()

    def _submitted(
        self,
        function: Callable[..., Any],
        columns: Sequence[Iterable[Any]],
        shared: Sequence[Any],
        seats: Iterator[str] | None = None,
    ) -> Iterator[Future]:
        """Submit a task for each row, as its future is asked for.

        A task goes to the home of its shard, or else to the next of the `seats`. Left to itself,
        Dask would move many shards in each pass; now it moves one only to a worker that is idle.
        """
        common = [
            value if isinstance(value, Held) else Held(self._submit(_itself, [value]))
            for value in shared
        ]
        for row in zip(*columns):
            keys = [value.place.key for value in row if isinstance(value, Held)]
            home = next(filter(None, map(self._homes.get, keys)), None)
            if seats and not keys:
                home = next(seats)
            future = self._submit(function, [*common, *row], home)
            if seats and home:
                self._homes[future.key] = home
            yield future

    def _submit(
        self, function: Callable[..., Any], arguments: Sequence[Any], home: str | None = None
    ) -> Future:
        places = [value.place for value in arguments if isinstance(value, Held)]
        rest: list[Any] = [
            Held(None, value.task) if isinstance(value, Held) else value for value in arguments
        ]
        key = f"{function.__name__.strip('_')}-{self.client.id[-12:]}{time.monotonic_ns():x}"
        with self._naming_failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            task = pickle.dumps((function, rest), 5)
            return self.client.submit(
                _call, task, *places, key=key, workers=home, allow_other_workers=bool(home)
            )

    def _result(self, future: Future) -> Any:
        while True:
            self._wait(future)
            with suppress(TimeoutError):  # it was lost with its worker
                return future.result(NO_WORKER_SECONDS)

    def _wait(self, future: Future) -> None:
        """Until the task is done, leaving its result where it is. Raises what the task raised."""
        last_seen = time.monotonic()
        while True:
            try:
                error = future.exception(_POLL_SECONDS)
                break
            except TimeoutError:
                if self.client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > NO_WORKER_SECONDS:
                    raise DragomanError(
                        f"the cluster has had no worker for {NO_WORKER_SECONDS} seconds; "
                        "start some with `dask worker`",
                        self._address,
                    ) from None
        if error or future.cancelled():
            future.result()

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise DragomanError(
                "one task has ended several workers; give them more memory, and see their logs",
                self._address,
            ) from None
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise DragomanError(
                f"the cluster failed ({error or type(error).__name__}); "
                "check the scheduler and the workers' disks, then run this again",
                self._address,
            ) from None


@contextmanager
def connect(scheduler: Any) -> Iterator[Client]:
    """A client for an address, closed afterwards; or the client that is given, left open."""
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise DragomanError(
            "no Dask scheduler answers here; start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://HOST:8786",
            str(scheduler),
        ) from None
    with client:
        yield client


def _call(task: bytes, *boxes: _Box) -> _Box:
    function, arguments = pickle.loads(task)
    contents = (box.content for box in boxes)
    opened = [each.open(next(contents)) if isinstance(each, Held) else each for each in arguments]
    return _Box(function(*opened))


def _dump(box: _Box) -> tuple[dict[str, Any], list[Any]]:
    """All the arrays go in one frame, as Dask takes time over each."""
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(box.content, 5, buffer_callback=buffers.append)
    arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    sizes = np.array(list(map(len, arrays)), np.int64)
    return {}, [skeleton, sizes.data, np.concatenate([sizes[:0].view(np.uint8), *arrays]).data]


def _load(_header: dict[str, Any], frames: list[Any]) -> _Box:
    ends = np.frombuffer(frames[1], np.int64).cumsum()
    arrays = np.split(np.frombuffer(frames[2], np.uint8), ends)[:-1]
    return _Box(pickle.loads(frames[0], buffers=map(np.copy, arrays)))


dask_serialize.register(_Box, _dump)
dask_deserialize.register(_Box, _load)


def _itself(value: Value) -> Value:
    return value


def _item(box: _Box, index: int) -> _Box:
    return _Box(box.content[index])


def _ranges(items: int, most: int) -> Iterator[tuple[int, int]]:
    count = min(items, most)
    return pairwise(items * number // count for number in range(count + 1))


def _bundle(*senders: _Box) -> _Box:
    return _Box([sender.content for sender in senders])


def _cut(bundle: _Box, first: int, stop: int) -> _Box:
    return _Box([[parcel.to(first, stop) for parcel in sender] for sender in bundle.content])


def _in_order(order: bytes, *pieces: _Box) -> _Box:
    senders = dict(zip(pickle.loads(order), chain.from_iterable(each.content for each in pieces)))
    return _Box([senders[number] for number in range(len(senders))])

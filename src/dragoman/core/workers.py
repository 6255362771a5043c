"""Where shard functions run: on this machine's threads or, in `cluster`, on Dask's workers.

A shard function stands at module level, has no effect but its result, and changes no argument.
Its arguments and result must pickle. It may be run twice.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from dragoman.core.budget import in_units, memory_budget
from dragoman.core.errors import DragomanError
from dragoman.core.parcels import Parcel, collect
from dragoman.core.paths import StrPath
from dragoman.core.scratch import Scratch
from dragoman.core.threads import parallel_map, thread_count

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)

PROGRAM_BYTES = 250 << 20  # Python, NumPy and Numba
# Shares of the rest of the budget. What they leave is for vocabularies and the allocator's slack.
_KEPT_SHARE, _TASKS_SHARE = 0.2, 0.5
_LARGEST_KEPT_SHARE, _AMPLE_TASK_BYTES = 0.8, 1 << 30


@dataclass(frozen=True, eq=False)
class Held(Generic[Value_co]):
    """A result that stays where it was made. A shard function that is given it gets the result."""

    place: Any  # the result itself, or a Dask future
    task: int | None = None  # if the place has many senders' parcels, whose share of them this is

    def open(self, content: Any) -> Any:
        return content if self.task is None else collect(content, self.task)


class Needs(NamedTuple):
    """Bytes, as `Workers.require` takes them."""

    task_memory: int
    own: int
    disk: int


class _Allowance:
    """Bytes that tasks take and give back. A task that is alone always gets its own."""

    def __init__(self, size: int) -> None:
        self._size, self._taken, self._changed = size, 0, threading.Condition()

    @contextmanager
    def taking(self, size: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._taken or self._taken + size <= self._size)
            self._taken += size
        try:
            yield
        finally:
            with self._changed:
                self._taken -= size
                self._changed.notify_all()


class Workers:
    """Threads, within a budget of memory."""

    grain = 1  # how many times larger to make tasks whose size cannot change the result

    def __init__(
        self,
        threads: int | None = None,
        memory: int | str | None = None,
        beside: StrPath | None = None,
    ) -> None:
        """Scratch files go in DRAGOMAN_SCRATCH, else `beside` a path, else in the system's."""
        self.threads, self.memory = thread_count(threads), memory_budget(memory)
        spare = max(self.memory - PROGRAM_BYTES, 0)
        self.task_memory = int(_TASKS_SHARE * spare)  # for all running tasks together
        self.scratch = Scratch(_scratch_folder(beside), self._room(0))

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        return self.threads

    def threads_each(self, tasks: int) -> int:
        """The threads that each of so many tasks may use itself, so that none is idle."""
        return -(-self.threads // tasks)

    def map(
        self,
        function: Callable[..., Value],
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> Iterator[Value]:
        """Yield `function(*shared, *row)` for each row of the columns, in order.

        `memory` is the bytes that every call takes, or each. A call waits until they are free.
        """
        allowance = _Allowance(self.task_memory)

        def call(task: tuple[tuple[Any, ...], int]) -> Value:
            with allowance.taking(task[1]):
                return function(*map(_opened, (*shared, *task[0])))

        if isinstance(memory, Iterable):
            return parallel_map(call, zip(zip(*columns), memory), self.threads)
        threads = max(1, min(self.threads, self.task_memory // max(memory, 1)))
        return parallel_map(call, zip(zip(*columns), repeat(0)), threads)

    def hold(
        self,
        function: Callable[..., Value],
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> list[Held[Value]]:
        """Like `map`, but the results stay with the workers, spilled to disk if need be."""

        def kept(*arguments: Any) -> Held[Value]:
            return Held(self.scratch.keep(function(*arguments)))

        return list(self.map(kept, *columns, shared=shared, memory=memory))

    def hold_each(
        self,
        function: Callable[..., tuple[Any, ...]],
        results: int,
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> list[list[Held[Any]]]:
        """Like `hold`, for a function with several results: a list for each, to be freed apart."""
        rows = self.hold(function, *columns, shared=shared, memory=memory)
        return [[self._item(row, index) for row in rows] for index in range(results)]

    def map_first(
        self,
        function: Callable[..., tuple[Any, ...]],
        results: int,
        *columns: Iterable[Any],
        shared: Sequence[Any] = (),
        memory: int | Iterable[int] = 0,
    ) -> Iterator[tuple[Any, ...]]:
        """For a function with several results: each call's first, in `scratch`, and the rest held.

        A cluster sends the first results back while later calls run.
        """
        for row in self.hold(function, *columns, shared=shared, memory=memory):
            yield row.place[0], *(self._item(row, index) for index in range(1, results))

    def share(self, values: Iterable[Value]) -> list[Held[Value]]:
        """Hand values over once, for several passes."""
        return list(map(Held, values))

    def fetch(self, held: Iterable[Held[Value]]) -> Iterator[Value]:
        return map(_opened, held)

    def exchange(
        self, senders: Sequence[Held[Sequence[Parcel]]], tasks: int
    ) -> list[Held[list[Parcel]]]:
        """What each of so many tasks receives. Sent on with the same offsets, rows go home."""
        contents = [sender.place for sender in senders]
        return [Held(contents, task) for task in range(tasks)]

    def require(self, job: str, task_memory: int = 0, *, own: int = 0, disk: int = 0) -> None:
        """Refuse a job, before it starts, that cannot fit.

        Args:
            task_memory: The bytes of its largest task.
            own: The bytes that it keeps beside its tasks and cannot spill, such as vocabularies.
            disk: The most bytes that it holds at once, in memory or in scratch files.
        """
        spare = max(task_memory / _TASKS_SHARE, (task_memory + own) / (1 - _KEPT_SHARE))
        if PROGRAM_BYTES + spare > self.memory:
            raise DragomanError(
                f"{job} needs about {in_units(PROGRAM_BYTES + spare)} of memory, and has "
                f"{in_units(self.memory)}; raise --memory if the machine has more, or use less text"
            )
        self.scratch.room = min(self.scratch.room, self._room(task_memory + own))
        if disk > self.scratch.room:
            require_disk(job, self.scratch.folder, disk - self.scratch.room)

    def _room(self, reserved: int) -> int:
        """A share of the budget, or all that a large one leaves over."""
        spare = max(self.memory - PROGRAM_BYTES, 0)
        left = _LARGEST_KEPT_SHARE * spare - self.threads * _AMPLE_TASK_BYTES - reserved
        return int(max(_KEPT_SHARE * spare, left))

    def _item(self, row: Held[tuple[Any, ...]], index: int) -> Held[Any]:
        return Held(row.place[index])


def require_disk(job: str, folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise DragomanError(
            f"{job} needs about {in_units(size)} of disk, and {in_units(free)} is free here; "
            "make room, or use another disk (DRAGOMAN_SCRATCH moves the scratch files)",
            folder,
        )


def _opened(argument: Any) -> Any:
    return argument.open(argument.place) if isinstance(argument, Held) else argument


def _scratch_folder(beside: StrPath | None) -> Path:
    if named := os.environ.get("DRAGOMAN_SCRATCH"):
        if not Path(named).is_dir():
            raise DragomanError("DRAGOMAN_SCRATCH names no folder; create it first", named)
        return Path(named)
    # The system's folder comes last, because it is often in memory itself.
    if beside is None or str(beside) == "-" or Path(beside).is_char_device():
        return Path(tempfile.gettempdir())
    output = Path(beside).absolute()
    return next(folder for folder in (output, *output.parents) if folder.is_dir())

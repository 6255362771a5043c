"""Remembering what a student's dictionaries were converted to. They cannot be hashed."""

from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any, Generic, NamedTuple, TypeVar

Nested = Mapping[str, Any]
Result = TypeVar("Result")

_COMPARED_IN_FULL = 20_000  # entries
_REMEMBERED = 8


class _Entry(NamedTuple):
    original: Nested  # held so that its id is not given to another
    snapshot: Nested
    size: int
    result: Any


class Conversions(Generic[Result]):
    """The results of `convert` for the dictionaries that were used last."""

    def __init__(self, convert: Callable[[Nested], Result]) -> None:
        self._convert = convert
        self._entries: dict[int, _Entry] = {}
        self._lock = Lock()

    def get(self, model: Nested, view: Callable[[Nested], object]) -> Result:
        """Converts again if the model was edited. Of a large one, only the `view` is compared."""
        with self._lock:
            entry = self._entries.pop(id(model), None)
            if entry is None or _was_edited(entry, view):
                result = self._convert(model)
                entry = _Entry(model, *_copy(model), result)
            self._entries[id(model)] = entry
            if len(self._entries) > _REMEMBERED:
                del self._entries[next(iter(self._entries))]
            return entry.result


def _was_edited(entry: _Entry, view: Callable[[Nested], object]) -> bool:
    if entry.size <= _COMPARED_IN_FULL:
        return entry.snapshot != entry.original
    return view(entry.snapshot) != view(entry.original)


def _copy(model: Nested) -> tuple[Nested, int]:
    """A copy of nested dictionaries, and how many numbers they hold."""
    if not any(issubclass(kind, Mapping) for kind in set(map(type, model.values()))):
        return dict(model), len(model)
    rows = {key: _copy(row) if isinstance(row, Mapping) else (row, 1) for key, row in model.items()}
    return {key: row for key, (row, _) in rows.items()}, sum(size for _, size in rows.values())

"""Array files: a JSON header, then raw little-endian arrays that are mapped rather than read.

    DRAGOMAN | header length (8 bytes) | header | arrays, each aligned to 64 bytes | CRC-32

Loading runs no code from the file. The checksum finds accidents, but anyone can forge one. So
loading also checks that every array lies inside the file; what the arrays must hold is for the
owner of each kind to check, with `Stored.require`.
"""

import json
import math
import mmap
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from dragoman.core.checksums import SummingWriter, is_intact
from dragoman.core.errors import DragomanError, unreadable
from dragoman.core.mappings import releasable, release
from dragoman.core.output import atomic_file
from dragoman.core.paths import StrPath
from dragoman.core.types import Array

Value = TypeVar("Value")

MAGIC = b"DRAGOMAN"
_PREAMBLE_BYTES = len(MAGIC) + 8
_ALIGNMENT = 64
_BYTES_PER_WRITE = 1 << 26
_NUMERIC = re.compile(r"[<>|][biuf]\d+")


@dataclass(frozen=True)
class Format:
    """A kind of saved thing, and the newest version of it that this program knows."""

    kind: str
    version: int

    def check(self, header: Mapping[str, Any], path: StrPath) -> None:
        """Refuse a header of another kind, or from a later program."""
        if header["kind"] != self.kind:
            raise DragomanError(f"expected a saved {self.kind}, found {header['kind']!r}", path)
        if header["version"] > self.version:
            raise DragomanError(
                f"this {self.kind} has format version {header['version']}, "
                f"and this program reads up to {self.version}; upgrade Dragoman",
                path,
            )


@dataclass(frozen=True)
class Stored:
    """The contents of an array file. Its getters refuse a missing or mistyped entry."""

    path: StrPath
    version: int
    fields: dict[str, Any]
    arrays: dict[str, Array]

    def array(self, name: str, dtype: DTypeLike, dimensions: int = 1) -> Array:
        array = self.arrays.get(name)
        if array is None or array.dtype != dtype or array.ndim != dimensions:
            raise damaged(self.path, name)
        return array

    def field(self, name: str, kind: type[Value]) -> Value:
        value = self.fields.get(name)
        if not isinstance(value, kind):
            raise damaged(self.path, name)
        return value

    def strings(self, name: str) -> list[str]:
        strings = self.field(name, list)
        self.require(set(map(type, strings)) <= {str}, name)
        return strings

    def require(self, condition: object, part: str) -> None:
        if not condition:
            raise damaged(self.path, part)


def damaged(path: StrPath, part: str) -> DragomanError:
    return DragomanError(f"the file is damaged ({part}); copy it again, or train again", path)


@dataclass(frozen=True)
class Pieces:
    """An array that can be saved without ever being whole."""

    length: int
    pieces: Iterable[Array]  # at least one


def save_arrays(
    path: StrPath, format: Format, fields: Mapping[str, Any], arrays: Mapping[str, Array | Pieces]
) -> None:
    """Write JSON-like fields and numeric arrays to one file, atomically."""
    layout, size, contents = {}, 0, []
    for name, array in arrays.items():
        pieces = iter(array.pieces if isinstance(array, Pieces) else [array])
        first = next(pieces)
        shape = (array.length, *first.shape[1:]) if isinstance(array, Pieces) else array.shape
        layout[name] = {"dtype": first.dtype.str, "shape": shape, "offset": size}
        contents.append((chain([first], pieces), math.prod(shape) * first.itemsize))
        size += _aligned(contents[-1][1])
    header = json.dumps(
        {"kind": format.kind, "version": format.version, "arrays": layout, "fields": fields},
        separators=(",", ":"),
    ).encode()
    header = header.ljust(_aligned(_PREAMBLE_BYTES + len(header)) - _PREAMBLE_BYTES)
    with atomic_file(path) as draft:
        file = SummingWriter(draft)
        file.write(MAGIC + len(header).to_bytes(8, "little") + header)
        for parts, size in contents:
            written = sum(_write(file, part) for part in parts)
            assert written == size
            file.write(bytes(_aligned(size) - size))
        file.finish()


def _write(file: SummingWriter, array: Array) -> int:
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    for start in range(0, len(content), _BYTES_PER_WRITE):
        if start:
            release(array)
        file.write(content[start : start + _BYTES_PER_WRITE])
    return len(content)


def load_arrays(path: StrPath, format: Format, *, read_only: bool = False) -> Stored:
    """Map a file that `save_arrays` wrote.

    Only a `read_only` mapping can be larger than memory. Kernels compile anew for read-only arrays,
    so their owner should `freeze` those that it gets in other ways.
    """
    try:
        with Path(path).open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DragomanError(f"not a {format.kind} saved by Dragoman; check the path", path)
            if read_only:
                mapped = releasable(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            else:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            intact = is_intact(file)
    except OSError as error:
        raise unreadable(error, path) from None
    start = _PREAMBLE_BYTES + int.from_bytes(mapped[len(MAGIC) : _PREAMBLE_BYTES], "little")
    try:
        header = json.loads(mapped[_PREAMBLE_BYTES : min(start, len(mapped))])
        format.check(header, path)
        arrays = {name: _map(mapped, start, **entry) for name, entry in header["arrays"].items()}
        stored = Stored(path, header["version"], dict(header["fields"]), arrays)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise damaged(path, "cut short, or a bad header") from None
    stored.require(intact, "its checksum differs")
    return stored


def freeze(*arrays: Array) -> None:
    for array in arrays:
        array.flags.writeable = False


def _map(mapped: mmap.mmap, start: int, dtype: str, shape: list[int], offset: int) -> Array:
    if not _NUMERIC.fullmatch(dtype) or min([offset, *shape]) < 0 or (start | offset) % _ALIGNMENT:
        raise ValueError("not an aligned numeric array")
    return np.frombuffer(mapped, dtype, math.prod(shape), start + offset).reshape(shape)


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT

"""`omegat/dragoman.cache`: a large `tm/`, parsed and indexed, so that it opens quickly next time.

The file names all that it was made from. One that is out of date or damaged is made again.
"""

import logging
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.ragged import are_within
from dragoman.core.storage import Format, Stored, load_arrays, save_arrays
from dragoman.formats.bilingual.units import Unit
from dragoman.memory.memory import Memory
from dragoman.project.journal import unit_from_json
from dragoman.project.references import References
from dragoman.project.settings import Settings, make_folder

FILE_NAME = "dragoman.cache"
LEAST_ENTRIES = 10_000  # fewer are read in a moment
_FORMAT = Format("memory cache", 1)

log = logging.getLogger(__name__)


def read_memories(references: References, settings: Settings, may_write: bool) -> Memory:
    """The entries of `tm/`."""
    path, digest = settings.internal / FILE_NAME, references.digest()
    with suppress(DragomanError, ValueError, TypeError):
        stored = load_arrays(path, _FORMAT)
        if stored.field("digest", str) == digest:
            return _restored(stored, references, settings)
    memory, is_whole = Memory(*settings.languages), True
    for file in references.files:
        try:
            units = list(references.units(file, every_variant=True))
        except DragomanError as error:  # a file that gives only suggestions is no reason to stop
            log.warning("Skipped %s", error)
            is_whole = False
        else:
            memory.extend(units, origin=file.origin, penalty=file.penalty)
    if may_write:
        with suppress(DragomanError, OSError):  # without it, only time is lost
            path.unlink(missing_ok=True)
            if is_whole and len(memory) >= LEAST_ENTRIES and references.digest() == digest:
                _save(path, memory, digest)
    return memory


def _save(path: Path, memory: Memory, digest: str) -> None:
    units = [entry.unit for entry in memory]
    details: dict[tuple[object, ...], int] = {}  # what units have besides their texts
    detail_of_unit = [details.setdefault(unit[2:], len(details)) for unit in units]
    words, arrays = memory.prepare().saved()
    fields = {
        "digest": digest,
        "sizes": Counter(entry.origin for entry in memory),
        "sources": [unit.source for unit in units],
        "targets": [unit.target for unit in units],
        "details": list(details),
    }
    make_folder(path.parent)
    save_arrays(
        path, _FORMAT, fields | words, arrays | {"details": np.array(detail_of_unit, np.int32)}
    )


def _restored(stored: Stored, references: References, settings: Settings) -> Memory:
    details = [unit_from_json(["", "", *fields])[2:] for fields in stored.field("details", list)]
    detail_of_unit = stored.array("details", np.int32)
    stored.require(are_within(detail_of_unit, len(details)), "details")
    rows = zip(stored.strings("sources"), stored.strings("targets"), detail_of_unit.tolist())
    units = (Unit(source, target, *details[detail]) for source, target, detail in rows)
    memory, sizes = Memory(*settings.languages), stored.field("sizes", dict)
    for file in references.files:
        own = islice(units, sizes.get(file.origin, 0))
        memory.extend(own, origin=file.origin, penalty=file.penalty)
    memory.restore_index(stored)
    return memory

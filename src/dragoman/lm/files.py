"""A model on disk: which of the two forms a file has or gets, and the binary one."""

import gzip
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath, is_gzipped
from dragoman.core.progress import stage
from dragoman.core.resources import Memory
from dragoman.core.storage import MAGIC, Format, damaged, load_arrays, save_arrays
from dragoman.core.types import Ids, Singles
from dragoman.core.workers import Workers
from dragoman.lm.arpa import read_arpa, write_arpa
from dragoman.lm.automaton import Table, best_logps, pack
from dragoman.lm.listing import Listing
from dragoman.lm.printing import Printer
from dragoman.lm.query import ARC_SIZE, HEADER_SIZE, MAX_ORDER, SPECIAL_WORDS
from dragoman.lm.splitting import Splitter
from dragoman.text.vocabulary import Vocabulary

FORMAT = Format("language model", 1)
_KENLM_MAGIC = b"mmap lm "


class Contents(NamedTuple):
    """All that a model is made of."""

    arrays: Ids  # the automaton
    bounds: Singles  # (words,) a log probability that no context exceeds
    order: int
    vocabulary: Vocabulary
    splitter: Splitter

    @classmethod
    def from_tables(
        cls, tables: list[Table], vocabulary: Vocabulary, splitter: Splitter, threads: int | None
    ) -> "Contents":
        return cls(pack(tables, threads), best_logps(tables), len(tables), vocabulary, splitter)


def read_model(path: StrPath, encoding: str, threads: int | None) -> Contents:
    start = _first_bytes(path)
    if start == _KENLM_MAGIC:
        raise DragomanError(
            "this is a KenLM binary; give the ARPA file that it was built from", path
        )
    if start != MAGIC:
        with stage("Reading the ARPA file"):
            return Contents.from_tables(*read_arpa(path, encoding, threads), threads)
    if is_gzipped(path):
        raise DragomanError("a binary model is mapped as it lies on disk; unzip it", path)
    return _map_binary(path)


def write_model(path: StrPath, model: Contents, threads: int | None, memory: Memory) -> None:
    if str(path) == "-" or is_gzipped(path) or str(path).lower().endswith(".arpa"):
        with stage("Writing the ARPA file"):
            printer, workers = Printer(model.vocabulary), Workers(threads, memory, path)
            write_arpa(path, Listing(model.arrays, model.order, printer, workers), model.splitter)
    else:
        fields = {"order": model.order, **asdict(model.splitter), "words": model.vocabulary.words}
        save_arrays(path, FORMAT, fields, {"automaton": model.arrays, "bounds": model.bounds})


def _map_binary(path: StrPath) -> Contents:
    stored = load_arrays(path, FORMAT, read_only=True)
    arrays, bounds = stored.array("automaton", np.int32), stored.array("bounds", np.float32)
    order, words = stored.field("order", int), stored.strings("words")
    stored.require(1 <= order <= MAX_ORDER, "order")
    stored.require(tuple(words[:3]) == SPECIAL_WORDS and len(words) == len(bounds), "words")
    stored.require(len(arrays) >= HEADER_SIZE + ARC_SIZE * len(words), "automaton")
    splitter = Splitter.from_fields(stored.fields)
    if splitter is None:
        raise damaged(path, "settings")
    return Contents(arrays, bounds, order, Vocabulary(words), splitter)


def _first_bytes(path: StrPath) -> bytes:
    """Nothing for a pipe, which can be read only once, or for what the reader will refuse."""
    with suppress(OSError, EOFError, zlib.error):
        if str(path) != "-" and Path(path).is_file():
            with gzip.open(path) if is_gzipped(path) else Path(path).open("rb") as file:
                return file.read(len(MAGIC))
    return b""

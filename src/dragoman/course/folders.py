"""Folders of `.e` and `.f` files, read in sorted order, and the pickles that are exported."""

import logging
import os
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from dragoman.core.errors import DragomanError, unreadable
from dragoman.core.input import read_lines
from dragoman.core.output import atomic_file
from dragoman.core.paths import StrPath
from dragoman.course.preprocessing import ENGLISH, FRENCH, preprocess_lines, side_of
from dragoman.formats.parallel import read_sides
from dragoman.formats.parallel_text import ParallelText
from dragoman.text.corpus import Corpus

log = logging.getLogger(__name__)


def entries(folder: StrPath) -> dict[str, Path]:
    """What a folder holds, sorted, by lower-case name without `.gz`."""
    try:
        paths = sorted(Path(folder).iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise unreadable(error, folder, "give a folder") from None
    found: dict[str, Path] = {}
    for path in paths:
        name = path.name.lower().removesuffix(".gz")
        if not name.startswith(".") and found.setdefault(name, path) != path:
            raise DragomanError(f"{found[name].name} and {path.name} clash; keep one", folder)
    return found


def read_language(
    folder: StrPath, language: str, encoding: str = "utf-8", threads: int | None = None
) -> Corpus:
    """The preprocessed sentences of one language. A blank line is no sentence."""
    paths = _files(folder, side_of(language)).values()
    lines = (line for path in paths for line in read_lines(path, encoding) if line.strip())
    corpus = preprocess_lines(lines, language, threads)
    if not len(corpus):
        raise DragomanError(f"the .{side_of(language)} files are empty; check them", folder)
    return corpus


def paired_files(folder: StrPath) -> list[tuple[Path, Path]]:
    """Each English file with its French one."""
    english, french = _files(folder, ENGLISH), _files(folder, FRENCH)
    if not english.keys() & french.keys():
        raise DragomanError("no paired files; name the two sides NAME.e and NAME.f", folder)
    for stem, path in (english | french).items():
        if (stem not in english or stem not in french) and stem != "task5.google":
            log.warning("Skipped %s, which has no file in the other language.", path)
    return [(path, french[stem]) for stem, path in english.items() if stem in french]


def read_pairs(
    files: Iterable[tuple[StrPath, StrPath]],
    limit: int | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> tuple[Corpus, Corpus]:
    """The first pairs, preprocessed: English, then French. Two blank lines are no pair."""

    def pairs() -> Iterator[tuple[str, str]]:
        for sides in files:
            text = ParallelText(read_sides(*sides, encoding))  # all of it, to check the lengths
            yield from (pair for pair in zip(text.sources, text.targets) if "".join(pair).strip())

    taken = list(islice(pairs(), limit))
    return (
        preprocess_lines((english for english, _ in taken), ENGLISH, threads),
        preprocess_lines((french for _, french in taken), FRENCH, threads),
    )


def export(model: object, name: StrPath | None) -> None:
    """Write `name + '.pickle'`, unless there is no name."""
    if name is not None:
        with atomic_file(f"{os.fspath(name)}.pickle") as file:
            pickle.dump(model, file, protocol=4)


def _files(folder: StrPath, side: str) -> dict[str, Path]:
    files = {name[:-2]: path for name, path in entries(folder).items() if name.endswith(f".{side}")}
    if not files:
        raise DragomanError(f"no file ends in .{side}; give the folder that holds them", folder)
    return files

"""The text files around an aligner: tokenised pairs and dictionaries in, a lexicon out."""

import csv
import io
import logging
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from dragoman.align.lexicon import look_up, pack_words
from dragoman.align.model import Model
from dragoman.core.errors import DragomanError
from dragoman.core.input import read_batches, read_lines
from dragoman.core.output import open_output
from dragoman.core.types import StrPath
from dragoman.formats.pairs import TAB, separator_of, split_pair
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines

_LINES_PER_BATCH = 100_000
_LEAST_LISTED_COUNT = 0.5
_NO_SEPARATOR = "no tab or ' ||| ' between source and target; put one there"

log = logging.getLogger(__name__)


def read_bitext(
    source: StrPath,
    target: StrPath | None = None,
    *,
    skip_bad_lines: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Iterator[tuple[Corpus, Corpus]]:
    """Batches of tokenised pairs from two files, or from one with a tab or ||| on each line."""
    if target is None:
        batches = _joint_lines(source, skip_bad_lines, encoding)
    else:
        batches = _parallel_lines(source, target, encoding)
    empty = True
    for sources, targets in batches:
        empty = False
        yield corpus_from_lines(sources, threads), corpus_from_lines(targets, threads)
    if empty:
        raise DragomanError("the file is empty; give one sentence on each line", source)


def join_batches(batches: Iterator[tuple[Corpus, Corpus]]) -> tuple[Corpus, Corpus]:
    sources, targets = zip(*batches)
    return Corpus.concatenate(sources), Corpus.concatenate(targets)


def read_dictionary(path: StrPath, encoding: str = "utf-8") -> list[tuple[str, str]]:
    """A word or phrase, a tab or |||, and its translation on each line."""
    batches = _joint_lines(path, False, encoding)
    entries = [entry for sides in batches for entry in zip(*sides) if any(entry)]
    if not entries:
        raise DragomanError("the dictionary is empty; give a word and its translation", path)
    return entries


def _parallel_lines(
    source: StrPath, target: StrPath, encoding: str
) -> Iterator[tuple[list[str], list[str]]]:
    if str(source) == str(target) == "-":
        raise DragomanError("only one side can come from standard input; name a file for the other")
    files = read_lines(source, encoding), read_lines(target, encoding)
    pairs_read = 0
    while True:
        sides = [list(islice(lines, _LINES_PER_BATCH)) for lines in files]
        pairs = min(map(len, sides))
        if pairs < _LINES_PER_BATCH:
            counts, surplus_text = [], False
            for side, lines in zip(sides, files):
                counts.append(pairs_read + pairs)
                for line in chain(side[pairs:], lines):
                    counts[-1] += 1
                    surplus_text |= bool(line.strip())
            if surplus_text:
                raise DragomanError(
                    f"{counts[0]:,} lines, but {target} has {counts[1]:,}; "
                    "give each sentence and its translation the same line number",
                    source,
                )
        if pairs == 0:
            return
        pairs_read += pairs
        yield sides[0][:pairs], sides[1][:pairs]


def _joint_lines(
    path: StrPath, skip_bad_lines: bool, encoding: str
) -> Iterator[tuple[list[str], list[str]]]:
    """The first line with a separator decides which one the file uses."""
    separator, number, bad = None, 0, []
    for lines in read_batches(path, encoding):
        separator = separator or next(filter(None, map(separator_of, lines)), None)
        sources, targets = [], []
        for number, line in enumerate(lines, number + 1):  # noqa: B020
            try:
                source, target = split_pair(line, separator or TAB)
            except DragomanError as error:
                cause = error.message if separator else _NO_SEPARATOR
                if not skip_bad_lines:
                    raise DragomanError(cause, path, number) from None
                source = target = ""
                bad.append(number)
            sources.append(source)
            targets.append(target)
        yield sources, targets
    if bad:
        log.warning("Read %d bad lines as empty pairs (the first is line %d).", len(bad), bad[0])


def write_lexicon(path: StrPath, model: Model) -> None:
    """The words that are linked at least half a time, likeliest translations first, as TSV."""
    names = {0: "p(target|source)", 1: "p(source|target)"}
    tables = [model.translation_table(bool(side)) for side in model.directions]
    first = tables[0]
    counts = model.lexicons[next(iter(model.directions))].word_counts
    listed = np.flatnonzero(counts >= _LEAST_LISTED_COUNT)
    listed = listed[np.lexsort((-counts[listed], first.source[listed]))]
    keys = [pack_words(table.source, table.target) for table in tables]
    columns = [
        map(_as_text, first.source_vocabulary.decode(first.source[listed])),
        map(_as_text, first.target_vocabulary.decode(first.target[listed])),
    ]
    for table, known in zip(tables, keys):
        columns.append(map("{:.4g}".format, look_up(known, table.probability, keys[0][listed])))
    columns.append(map("{:.1f}".format, counts[listed]))
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    writer.writerow(["source", "target", *map(names.get, model.directions), "count"])
    writer.writerows(zip(*columns))
    with open_output(path) as file:
        file.write(text.getvalue().encode())


def _as_text(word: str) -> str:
    """An apostrophe stops a spreadsheet from running a word as a formula."""
    return f"'{word}" if len(word) > 1 and word.startswith(("=", "+", "-", "@")) else word

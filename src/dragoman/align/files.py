"""The text files around an aligner: pairs and dictionaries in, links and a lexicon out."""

import csv
import io
import logging
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.model import Model
from dragoman.core.errors import DragomanError
from dragoman.core.input import read_batches, read_blocks
from dragoman.core.keys import pack_keys
from dragoman.core.output import open_output, write_lines
from dragoman.core.paths import StrPath
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.threads import parallel_map
from dragoman.core.types import Longs, Singles
from dragoman.formats.aligned import unequal_lengths
from dragoman.formats.pairs import TAB, separator_of, split_pair
from dragoman.formats.terms import read_pair_list
from dragoman.text.corpus import Corpus
from dragoman.text.reading import CorpusBuilder, corpus_from_lines, join_parts, split_block

_LINES_PER_BATCH = 100_000
_LEAST_LISTED_COUNT = 0.5
_NO_SEPARATOR = "no tab or ' ||| ' between source and target; put one there, or give two files"

log = logging.getLogger(__name__)


def read_bitext(
    source: StrPath,
    target: StrPath | None = None,
    *,
    skip_bad_lines: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
    scratch: Scratch = IN_MEMORY,
) -> tuple[Corpus, Corpus]:
    """Tokenised pairs from two files, or from one with a tab or ||| on each line."""
    builders = CorpusBuilder(scratch), CorpusBuilder(scratch)
    for batch in stream_bitext(
        source, target, skip_bad_lines=skip_bad_lines, encoding=encoding, threads=threads
    ):
        for builder, text in zip(builders, batch):
            builder.add(text)
    return builders[0].finish(), builders[1].finish()


def stream_bitext(
    source: StrPath,
    target: StrPath | None = None,
    *,
    skip_bad_lines: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Iterator[tuple[Corpus, Corpus]]:
    """The same in batches. Those of a joint file are yielded as soon as they arrive."""
    batches: Iterator[tuple[Corpus, Corpus]]
    if target is None:
        joint = _joint_lines(source, skip_bad_lines, encoding)
        batches = ((corpus_from_lines(one), corpus_from_lines(other)) for one, other in joint)
    else:
        batches = _parallel_batches(source, target, encoding, threads)
    if (first := next(batches, None)) is None:
        raise DragomanError("the file is empty; give one sentence on each line", source)
    yield first
    yield from batches


def read_dictionary(path: StrPath, encoding: str = "utf-8") -> list[tuple[str, str]]:
    """A word or phrase, a tab or |||, and its translation on each line.

    A header that names the columns `source` and `target` allows others, as a lexicon has.
    """
    return [entry for entry in read_pair_list(path, ("source", "target"), encoding) if any(entry)]


def _parallel_batches(
    source: StrPath, target: StrPath, encoding: str, threads: int | None
) -> Iterator[tuple[Corpus, Corpus]]:
    """Blank lines at the end of one side do not count."""
    if str(source) == str(target) == "-":
        raise DragomanError("only one side can come from standard input; name a file for the other")
    files = [
        parallel_map(split_block, read_blocks(path, encoding), threads) for path in (source, target)
    ]
    surplus, pairs_read = [join_parts([])] * 2, 0
    while True:
        sides = [_filled(start, blocks) for start, blocks in zip(surplus, files)]
        pairs = min(map(len, sides))
        surplus = [side.part(pairs, len(side)).compact() for side in sides]
        pairs_read += pairs
        if pairs < _LINES_PER_BATCH:
            lengths = [
                np.concatenate([part.lengths for part in chain([start], blocks)])
                for start, blocks in zip(surplus, files)
            ]
            if lengths[0].any() or lengths[1].any():
                totals = [pairs_read + len(side) for side in lengths]
                raise unequal_lengths(source, totals[0], target, totals[1])
        if pairs == 0:
            return
        yield sides[0].part(0, pairs), sides[1].part(0, pairs)


def _filled(start: Corpus, blocks: Iterator[Corpus]) -> Corpus:
    parts = [start]
    while sum(map(len, parts)) < _LINES_PER_BATCH and (block := next(blocks, None)) is not None:
        parts.append(block)
    return join_parts(parts)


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


def write_results(
    results: Iterable[Alignments], links: StrPath, scores: StrPath | None, confidences: bool
) -> None:
    """Write each batch's links as it arrives, and then all the scores."""
    held: list[Singles] = []
    with open_output(links) as file:
        for result in results:
            file.writelines(result.format(confidences=confidences))
            if str(links) == "-":
                file.flush()
            if scores and result.scores is not None:
                held.append(result.scores)
    if scores:
        write_lines(scores, (f"{score:.6f}" for batch in held for score in batch.tolist()))


def write_lexicon(path: StrPath, model: Model) -> None:
    """The words that are linked at least half a time, likeliest translations first, as TSV."""
    names = {0: "p(target|source)", 1: "p(source|target)"}
    tables = [model.translation_table(bool(side)) for side in model.directions]
    first = tables[0]
    counts = model.lexicons[next(iter(model.directions))].word_counts
    listed = np.flatnonzero(counts >= _LEAST_LISTED_COUNT)
    listed = listed[np.lexsort((-counts[listed], first.source[listed]))]
    keys = [pack_keys(table.source, table.target) for table in tables]
    columns = [
        map(_as_text, first.source_vocabulary.decode(first.source[listed])),
        map(_as_text, first.target_vocabulary.decode(first.target[listed])),
    ]
    for table, known in zip(tables, keys):
        columns.append(map("{:.4g}".format, _look_up(known, table.probability, keys[0][listed])))
    columns.append(map("{:.1f}".format, counts[listed]))
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    writer.writerow(["source", "target", *map(names.get, model.directions), "count"])
    writer.writerows(zip(*columns))
    with open_output(path) as file:
        file.write(text.getvalue().encode())


def _look_up(known: Longs, values: Singles, keys: Longs) -> Singles:
    """Each key's value, or 0."""
    if not len(known):
        return np.zeros(len(keys), np.float32)
    slots = known[:-1].searchsorted(keys)
    return values[slots] * (known[slots] == keys)


def _as_text(word: str) -> str:
    """An apostrophe stops a spreadsheet from running a word as a formula."""
    return f"'{word}" if len(word) > 1 and word.startswith(("=", "+", "-", "@")) else word

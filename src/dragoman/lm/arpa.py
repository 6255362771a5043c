"""ARPA files, the text form of a back-off model. Their logarithms are to base 10."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain, groupby
from operator import itemgetter

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_blocks
from dragoman.core.output import open_output
from dragoman.core.paths import StrPath
from dragoman.core.threads import parallel_map
from dragoman.core.types import Singles
from dragoman.lm.arpa_entries import (
    BAD_NUMBER,
    EXTRA_FIELD,
    LN_10,
    TOO_FEW_WORDS,
    UNLISTED_WORD,
    Entries,
    parse_entries,
)
from dragoman.lm.automaton import MAX_WORDS, Table
from dragoman.lm.encoding import Lexicon, new_lexicon
from dragoman.lm.indexing import index_ngrams
from dragoman.lm.listing import Listing
from dragoman.lm.query import BEGIN_WORD, END_WORD, MAX_ORDER, SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.lm.splitting import Splitter
from dragoman.text.vocabulary import Vocabulary

_PLAIN = Splitter(tokenized=True)
_SETTINGS_COMMENT = "# Dragoman splits text with "
_MISSING_LOG10 = -100
_HEADING = re.compile(r"\n[ \t]*(\\[^\n]*)")
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", re.IGNORECASE)
_SECOND_FIELD = re.compile(r"^[ \t\r]*[^ \t\r\n]+[ \t\r]+([^ \t\r\n]+)", re.MULTILINE)
_PROBLEMS = {
    BAD_NUMBER: "a logarithm is not a number, or is too large",
    TOO_FEW_WORDS: "expected a logarithm and {length} words",
    UNLISTED_WORD: "a word is not among the 1-grams, or is missing",
    EXTRA_FIELD: "too many fields for a {length}-gram",
}

log = logging.getLogger(__name__)


def write_arpa(path: StrPath, listing: Listing, splitter: Splitter) -> None:
    header = [] if splitter == _PLAIN else [_SETTINGS_COMMENT + json.dumps(asdict(splitter))]
    header += ["\\data\\", *(f"ngram {n}={size}" for n, size in enumerate(listing.sizes, 1))]
    with open_output(path) as file:
        file.write(("\n".join(header) + "\n").encode())
        for length, blocks in enumerate(listing.sections(), 1):
            file.write(f"\n\\{length}-grams:\n".encode())
            file.writelines(blocks)
        file.write(b"\n\\end\\\n")


def read_arpa(
    path: StrPath, encoding: str = "utf-8", threads: int | None = None
) -> tuple[list[Table], Vocabulary, Splitter]:
    reader = _Reader(path, encoding, threads)
    splitter = reader.preamble()
    counts = reader.counts()
    unigram_lines = list(reader.section("\\1-grams:"))
    spellings = _words_in(unigram_lines)
    if len(spellings) > MAX_WORDS:
        raise reader.error(f"more than {MAX_WORDS:,} words", "limit the model's vocabulary")
    lexicon = new_lexicon(spellings)
    sections = [reader.entries(unigram_lines, 1, counts, lexicon)]
    for length in range(2, len(counts) + 1):
        lines = reader.section(f"\\{length}-grams:", optional=counts[length - 1] == 0)
        sections.append(reader.entries(lines, length, counts, lexicon))
    reader.section("\\end\\")
    vocabulary = Vocabulary([*SPECIAL_WORDS, *spellings[len(SPECIAL_WORDS) :]])
    return _tables(sections, vocabulary, path, threads), vocabulary, splitter


class _Reader:
    """Reads a file's sections in order, and knows the line that it has reached."""

    def __init__(self, path: StrPath, encoding: str, threads: int | None) -> None:
        self._path, self._threads = path, threads
        self._sections = groupby(_under_headings(read_blocks(path, encoding)), itemgetter(0))
        self._lines_read = 0
        self._heading: str | None = None  # found, but not yet asked for
        self._body: Iterator[str] = iter(())

    def error(self, cause: str, remedy: str = "mend it, or make the file again") -> DragomanError:
        return DragomanError(f"{cause}; {remedy}", self._path, self._lines_read + 1)

    def preamble(self) -> Splitter:
        """Skip whatever stands before `\\data\\`, except our own comment."""
        splitter: Splitter | None = _PLAIN
        while self._next_heading() != "\\data\\":
            if self._heading is None:
                raise DragomanError(
                    "not a language model: it has no \\data\\ line, as an ARPA file would; "
                    "check the path, or make one with `dragoman lm train`",
                    self._path,
                )
            self._lines_read += bool(self._heading)
            self._heading = None
            for line in self._lines():
                if line.startswith(_SETTINGS_COMMENT):
                    splitter = _splitter_from(line.removeprefix(_SETTINGS_COMMENT))
                    if splitter is None:
                        raise self.error("the comment is damaged")
        return splitter or _PLAIN

    def counts(self) -> list[int]:
        self.section("\\data\\")
        counts: list[int] = []
        for line in filter(None, self._lines()):
            found = _COUNT.fullmatch(line)
            if not found or int(found[1]) != len(counts) + 1:
                raise self.error(f"expected `ngram {len(counts) + 1}=COUNT`")
            if len(counts) == MAX_ORDER:
                raise self.error(f"the order is above {MAX_ORDER}", "use a model of lower order")
            counts.append(int(found[2]))
        if not counts:
            raise self.error("expected `ngram 1=COUNT`")
        return counts

    def section(self, heading: str, optional: bool = False) -> Iterator[str]:
        """The blocks of lines under the next heading, which must be this one."""
        if self._next_heading() == heading:
            self._heading = None
            self._lines_read += 1
            return self._body
        if optional:
            return iter(())
        if self._heading is None:
            raise self.error(f"the file ends before {heading}", "it is cut short, so copy it again")
        raise self.error(f"expected {heading}")

    def entries(
        self, blocks: Iterable[str], length: int, counts: list[int], lexicon: Lexicon
    ) -> Entries:
        parts = []
        for parsed in parallel_map(
            lambda block: parse_entries(block, length, length == len(counts), lexicon),
            chain([""], blocks),
            self._threads,
        ):
            self._lines_read += parsed.lines
            if parsed.problem:
                raise self.error(_PROBLEMS[parsed.problem].format(length=length))
            parts.append(parsed.entries)
        entries = Entries(*map(np.concatenate, zip(*parts)))
        if len(entries.rows) != counts[length - 1]:
            raise self.error(
                f"the {length}-grams end after {len(entries.rows):,}, "
                f"but the header counts {counts[length - 1]:,}",
                "if the file is cut short, copy it again",
            )
        return entries

    def _next_heading(self) -> str | None:
        if self._heading is None:
            (_, self._heading), pieces = next(self._sections, ((0, None), iter(())))
            self._body = map(itemgetter(1), pieces)
        return self._heading

    def _lines(self) -> Iterator[str]:
        for block in self._body:
            for line in block.split("\n")[:-1]:
                yield line.strip()
                self._lines_read += 1


def _under_headings(blocks: Iterable[str]) -> Iterator[tuple[tuple[int, str], str]]:
    """Blocks of lines, each with the number and text of the last line to start with a backslash."""
    number, heading = 0, ""
    for block in blocks:
        start = 0
        for found in _HEADING.finditer("\n" + block) if "\\" in block else ():
            yield (number, heading), block[start : found.start()]
            number, heading, start = number + 1, found[1].rstrip().lower(), found.end()
        yield (number, heading), block[start:]


def _splitter_from(settings: str) -> Splitter | None:
    try:
        return Splitter.from_fields(json.loads(settings))
    except (ValueError, RecursionError):
        return None


def _words_in(unigram_blocks: list[str]) -> list[str]:
    """The distinct words, starting with the special ones as this file spells them."""
    words = dict.fromkeys(chain.from_iterable(map(_SECOND_FIELD.findall, unigram_blocks)))
    special = [
        word.upper() if word not in words and word.upper() in words else word
        for word in SPECIAL_WORDS
    ]
    return list(dict.fromkeys(special) | words)


def _tables(
    sections: list[Entries], vocabulary: Vocabulary, path: StrPath, threads: int | None
) -> list[Table]:
    levels, places = index_ngrams([entries.rows for entries in sections], len(vocabulary), threads)
    tables: list[Table] = []
    backoffs = np.zeros(1, np.float32)
    for level, place, entries in zip(levels, places, sections):
        logps = np.full(len(level.words), np.nan, np.float32)
        logps[place] = np.minimum(entries.logps, 0)
        added = np.flatnonzero(np.isnan(logps))
        if len(logps) - len(added) < len(place):
            ngram = " ".join(vocabulary.decode(entries.rows[np.bincount(place)[place].argmax()]))
            raise DragomanError(f"the n-gram {ngram!r} is listed twice; delete one", path)
        if tables:  # a context or suffix that the file lacks scores as it would by backing off
            shorter = tables[-1].logps[level.suffixes[added]]
            logps[added] = backoffs[level.contexts[added]] + shorter
        else:
            _mend_special_words(logps, path)
        tables.append(Table(level, logps, backoffs))
        backoffs = np.zeros(len(logps), np.float32)
        backoffs[place] = entries.backoffs
    if positive := sum(np.count_nonzero(entries.logps > 0) for entries in sections):
        log.warning("%s: positive log probabilities were taken as 0 (%d of them).", path, positive)
    return tables


def _mend_special_words(logps: Singles, path: StrPath) -> None:
    logps[BEGIN_WORD] = -np.inf
    for word in (UNKNOWN_WORD, END_WORD):
        if np.isnan(logps[word]):
            message = "%s has no %s; giving it a log10 probability of %d."
            log.warning(message, path, SPECIAL_WORDS[word], _MISSING_LOG10)
            logps[word] = _MISSING_LOG10 * LN_10

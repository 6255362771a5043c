"""Moses's n-best lists: `sentence ||| text ||| Name= values ... ||| total [||| links]`."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath
from dragoman.formats.moses_text import escape, unescape
from dragoman.formats.pairs import BARS

MAX_SKIPPED_SENTENCES = 10_000  # by which a sentence's number may run ahead of its line's


class Entry(NamedTuple):
    text: str
    features: Mapping[str, Sequence[float]]
    score: float


def format_entry(sentence: int, entry: Entry) -> str:
    """
    >>> format_entry(0, Entry("a | b", {"LM0": [-3.5]}, -1.75))
    '0 ||| a &#124; b ||| LM0= -3.5 ||| -1.75'
    """
    features = " ".join(
        " ".join([f"{name}=", *(f"{value:.6g}" for value in values)])
        for name, values in entry.features.items()
    )
    return f" {BARS} ".join([str(sentence), escape(entry.text), features, f"{entry.score:.6g}"])


def read_nbest(path: StrPath, encoding: str = "utf-8") -> Iterator[list[Entry]]:
    """Yield the entries of sentence 0, 1 and so on. A sentence that is left out has none."""
    return parse_nbest(read_lines(path, encoding), path)


def parse_nbest(lines: Iterable[str], path: StrPath) -> Iterator[list[Entry]]:
    current, entries = 0, list[Entry]()
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            sentence, entry = _parse(text)
        except ValueError:
            layout = "expected 'number ||| text ||| Name= values ||| total'; mend the line"
            raise DragomanError(layout, path, line) from None
        if not current <= sentence <= line + MAX_SKIPPED_SENTENCES:
            message = (
                f"sentence {sentence} follows sentence {current}; number them 0, 1, 2 in order"
            )
            raise DragomanError(message, path, line)
        while current < sentence:
            yield entries
            current, entries = current + 1, []
        entries.append(entry)
    if entries:
        yield entries


def _parse(line: str) -> tuple[int, Entry]:
    sentence, text, listed, total = line.split(BARS)[:4]
    features: dict[str, list[float]] = {}
    name = ""
    for word in listed.split():
        if word.endswith(("=", ":")):
            name = word[:-1]
        else:
            features.setdefault(name, []).append(_finite(word))
    return int(sentence), Entry(unescape(text.strip()), features, _finite(total))


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(word)
    return number

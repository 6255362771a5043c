"""Reading the text to train on, and choosing the model's words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.ragged import shards, sum_by
from dragoman.core.scratch import Scratch
from dragoman.core.strings import not_a_string
from dragoman.core.types import Ids, Longs
from dragoman.core.workers import Workers
from dragoman.lm.query import BEGIN_WORD, END_WORD, MAX_ORDER, SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.lm.settings import Markers, choose
from dragoman.lm.splitting import Splitter, Text, sources
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary


@dataclass
class WordChoice:
    """Which words a model is to know, checked before any text is read."""

    allowed: Iterable[str] | None = None
    max_words: int | None = None
    min_count: int = 1
    markers: str = Markers.REFUSE

    def __post_init__(self) -> None:
        choose(Markers, self.markers)
        if self.min_count < 1 or (self.max_words is not None and self.max_words < 1):
            raise DragomanError("--min-count and --max-words must be at least 1")
        not_a_string(self.allowed, "the vocabulary as a list of words")
        self.allowed = None if self.allowed is None else list(self.allowed)
        if self.allowed == []:
            raise DragomanError("the vocabulary is empty; list its words, one a line")

    def apply(self, seen: Vocabulary, counts: Longs, lowercase: bool) -> tuple[Vocabulary, Ids]:
        """The model's words, and the id among them of each word that was seen."""
        words, least = seen.words, self.min_count
        places: Ids = np.arange(len(seen), dtype=np.int32)
        if self.allowed is not None:
            # Sorted, so that a set gives the same bytes in every run.
            words = sorted(set(map(str.lower, self.allowed) if lowercase else self.allowed))
            places, least = seen.encode(words, len(seen)), least if least > 1 else 0
        counts = np.append(counts, 0)[places]
        counts[_marker_ids(words)] = -1
        # The commonest first: small ids are found first, and share pages.
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
        kept = kept[: self.max_words]
        new_ids = np.full(len(seen) + 1, UNKNOWN_WORD, np.int32)
        new_ids[places[kept]] = len(SPECIAL_WORDS) + np.arange(len(kept))
        return Vocabulary([*SPECIAL_WORDS, *map(words.__getitem__, kept.tolist())]), new_ids[:-1]


class MarkedText(NamedTuple):
    """A corpus, and all that it takes to put any part of it in a model's ids, between markers."""

    corpus: Corpus
    new_ids: Ids  # for each token of the corpus
    vocabulary: Vocabulary  # the model's
    counts: Longs  # (words,) with those of the markers

    @classmethod
    def of(
        cls, corpus: Corpus, choice: WordChoice, lowercase: bool = False, groups: Ids | None = None
    ) -> "MarkedText":
        """With `groups`, a token `t` stands for the word `groups[t]` of the corpus's vocabulary."""
        if not len(corpus.tokens):
            raise _no_words()
        groups = np.arange(len(corpus.vocabulary), dtype=np.int32) if groups is None else groups
        by_token = np.zeros(len(groups), np.int64)
        for part in corpus.parts():
            np.add.at(by_token, part.tokens, 1)
        by_word = sum_by(groups, by_token, len(corpus.vocabulary)).astype(np.int64)
        vocabulary, new_ids = choice.apply(corpus.vocabulary, by_word, lowercase)
        counts = sum_by(new_ids, by_word, len(vocabulary)).astype(np.int64)
        counts[[BEGIN_WORD, END_WORD]] = len(corpus)
        return cls(corpus, new_ids.take(groups), vocabulary, counts)

    def shards(self, size: int) -> Iterator[tuple[Ids, Longs]]:
        """Views of the tokens and offsets of sentences that end about so many n-grams."""
        tokens, offsets = self.corpus.tokens, self.corpus.offsets
        for first, stop in shards(offsets + np.arange(len(offsets)), size):
            yield tokens[offsets[first] : offsets[stop]], offsets[first : stop + 1]


def read_training_text(
    text: Text, splitter: Splitter, choice: WordChoice, encoding: str, workers: Workers
) -> MarkedText:
    with stage("Reading the text"):
        parts, path, scratch = [], None, workers.scratch
        for batches, path in sources(text, encoding):
            part = splitter.corpus(batches, workers.threads, scratch)
            parts.append(_without_markers(part, choice.markers, path, scratch))
        corpus = parts[0] if len(parts) == 1 else Corpus.concatenate(parts, scratch)
        if not len(corpus.tokens):
            raise _no_words(path)
        return MarkedText.of(corpus, choice, splitter.lowercase)


def check_order(order: int) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise DragomanError(f"the order is {order}; choose one from 1 to {MAX_ORDER}")


def _without_markers(corpus: Corpus, policy: str, path: StrPath | None, scratch: Scratch) -> Corpus:
    ids = _marker_ids(corpus.vocabulary.words)
    if not ids or policy == Markers.UNKNOWN:
        return corpus
    if policy == Markers.DROP:
        return corpus.split_words(lambda word: [] if word in SPECIAL_WORDS else [word], scratch)
    lines = 0
    for part in corpus.parts():
        if len(positions := np.flatnonzero(np.isin(part.tokens, ids))):
            raise DragomanError(
                f"{corpus.vocabulary.words[part.tokens[positions[0]]]} is reserved, and the model "
                "adds it itself; use --markers drop, or --markers unknown to count it as <unk>",
                path,
                lines + int(np.searchsorted(part.offsets, positions[0], "right")),
            )
        lines += len(part)
    return corpus


def _marker_ids(words: list[str]) -> list[int]:
    return [words.index(marker) for marker in SPECIAL_WORDS if marker in words]


def _no_words(path: StrPath | None = None) -> DragomanError:
    return DragomanError("there are no words to train on; give one sentence a line", path)

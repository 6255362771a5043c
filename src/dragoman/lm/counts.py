"""The n-gram counts of sentences between `<s>` and `</s>`: what every smoother starts from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.output import open_output
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.types import Longs
from dragoman.core.workers import Workers
from dragoman.lm.encoding import mark
from dragoman.lm.estimation import SMALLEST_SHARD
from dragoman.lm.indexing import index_ngrams
from dragoman.lm.merging import merge_windows
from dragoman.lm.printing import LINES_PER_BLOCK, Printer
from dragoman.lm.query import BEGIN_WORD, END_WORD, SPECIAL_WORDS
from dragoman.lm.settings import Markers
from dragoman.lm.smoothing import Layer
from dragoman.lm.splitting import Splitter, Text
from dragoman.lm.training_text import MarkedText, WordChoice, check_order, read_training_text
from dragoman.lm.windows import Packing, count_windows
from dragoman.text.corpus import Corpus
from dragoman.text.ngrams import Level, spell, unigram_level
from dragoman.text.vocabulary import Vocabulary

MAX_COUNT = 10**11 - 1  # as many digits as the printer takes


@dataclass(frozen=True, eq=False, repr=False)
class NgramCounts:
    """How often each n-gram occurs."""

    vocabulary: Vocabulary  # starts with SPECIAL_WORDS
    levels: tuple[Level, ...]  # from the unigrams up
    counts: tuple[Longs, ...]  # for each level, (n-grams,)
    splitter: Splitter

    def __repr__(self) -> str:
        return f"<NgramCounts of order {self.order}, {sum(map(len, self.counts)):,} n-grams>"

    @classmethod
    def from_text(
        cls,
        text: Text,
        order: int = 5,
        *,
        tokenized: bool = False,
        language: str = "",
        lowercase: bool = False,
        characters: bool = False,
        vocabulary: Iterable[str] | None = None,
        max_words: int | None = None,
        min_count: int = 1,
        markers: str = Markers.REFUSE,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "NgramCounts":
        """Count the n-grams of every length up to `order`.

        Args:
            text: A path, a list of `Path`s, a `Corpus`, or any iterable of lines or token lists.
            tokenized: Split lines on ASCII whitespace only, and not with `Tokenizer(language)`.
            characters: Count characters, with `<space>` between words.
            vocabulary: The model's words, seen or not. Any other is counted as `<unk>`.
            max_words: Keep only this many words, the most frequent.
            min_count: Keep only words that occur this often.
            markers: `refuse` or `drop` the tokens `<s>`, `</s>` and `<unk>` in the text,
                or count them as `unknown` words.
        """
        check_order(order)
        splitter = Splitter(tokenized, language, lowercase, characters)
        choice = WordChoice(vocabulary, max_words, min_count, markers)
        marked = read_training_text(text, splitter, choice, encoding, Workers(threads))
        with stage("Counting n-grams"):
            return cls(marked.vocabulary, *_count(marked, order, threads), splitter)

    @classmethod
    def from_dict(cls, counts: Mapping[tuple[str, ...], int]) -> "NgramCounts":
        """Counts made elsewhere, keyed by tuples of tokens. Sentences lie between `<s>` and `</s>`.

        >>> counts = NgramCounts.from_dict({("a",): 3, ("a", "b"): 2})
        >>> counts.order, counts["a", "b"], counts["b"]
        (2, 2, 0)
        """
        ngrams = Corpus.from_sentences([SPECIAL_WORDS, *counts])
        lengths, values = ngrams.lengths[1:], np.array(list(counts.values()))
        if not len(lengths) or not lengths.all():
            raise DragomanError("expected at least one n-gram, and at least one word in each")
        check_order(lengths.max())
        if values.dtype.kind not in "iuf" or (values != values.clip(0, MAX_COUNT).round()).any():
            raise DragomanError(f"counts must be whole numbers from 0 to {MAX_COUNT:,}")
        chosen = [np.flatnonzero(lengths == length) for length in range(1, lengths.max() + 1)]
        rows = [
            ngrams.select(keys + 1).tokens.reshape(-1, length)
            for length, keys in enumerate(chosen, 1)
        ]
        levels, places = index_ngrams(rows, len(ngrams.vocabulary))
        totals = [np.zeros(len(level.words), np.int64) for level in levels]
        for total, place, keys in zip(totals, places, chosen):
            total[place] = values[keys]
        return cls(ngrams.vocabulary, tuple(levels), tuple(totals), Splitter(tokenized=True))

    @property
    def order(self) -> int:
        return len(self.levels)

    def __getitem__(self, ngram: str | Sequence[str]) -> int:
        """The count of a word, or of a tuple of words; 0 if it never occurs."""
        words = self.vocabulary.encode([ngram] if isinstance(ngram, str) else ngram)
        self._check_length(len(words))
        index = 0
        for level, word in zip(self.levels, words):
            start, stop = level.contexts.searchsorted(np.array([index, index + 1], np.int32))
            index = start + level.words[start:stop].searchsorted(word)
            if index == stop or level.words[index] != word:
                return 0
        return int(self.counts[len(words) - 1][index])

    def most_common(self, length: int, top: int | None = None) -> list[tuple[tuple[str, ...], int]]:
        """The n-grams of one length that occur, with their counts, the most frequent first."""
        self._check_length(length)
        counts = self.counts[length - 1]
        ngrams = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:top]
        columns = map(self.vocabulary.decode, spell(self.levels[:length], ngrams).T)
        return list(zip(zip(*columns), counts[ngrams].tolist()))

    def up_to(self, order: int) -> "NgramCounts":
        """The same counts, without the longer n-grams."""
        self._check_length(order)
        return replace(self, levels=self.levels[:order], counts=self.counts[:order])

    def save(self, path: StrPath, threads: int | None = None) -> None:
        """Write a line for each n-gram that occurs: its words, a tab and its count."""
        printer = Printer(self.vocabulary)

        def lines(task: tuple[int, int]) -> list[memoryview]:
            length, start = task
            counts = self.counts[length - 1]
            seen = start + np.flatnonzero(counts[start : start + LINES_PER_BLOCK])
            ngrams = spell(self.levels[:length], seen)
            return printer.blocks(ngrams, np.empty(0), counts[seen].astype(np.float64))

        tasks = [
            (length, start)
            for length, counts in enumerate(self.counts, 1)
            for start in range(0, len(counts), LINES_PER_BLOCK)
        ]
        with open_output(path) as file:
            file.writelines(chain.from_iterable(parallel_map(lines, tasks, threads)))

    def layers(self) -> list[Layer]:
        """The counts as a smoother takes them."""
        layers, context_suffixes, opening = [], np.zeros(1, np.int32), (BEGIN_WORD, BEGIN_WORD + 1)
        for length, (level, counts) in enumerate(zip(self.levels, self.counts), 1):
            if length > 1:
                opening = tuple(level.contexts.searchsorted(np.array(opening, np.int32)).tolist())
            longer = self.levels[length].suffixes if length < self.order else None
            layers.append(Layer(length, level, counts, context_suffixes, opening, longer))
            context_suffixes = level.suffixes
        return layers

    def _check_length(self, length: int) -> None:
        if not 1 <= length <= self.order:
            raise DragomanError(f"n-grams of 1 to {self.order} words were counted, not of {length}")


def _count(
    text: MarkedText, order: int, threads: int | None
) -> tuple[tuple[Level, ...], tuple[Longs, ...]]:
    """As one bucket, whose contexts are the n-grams one level down that do not end a sentence."""
    words = len(text.vocabulary)
    levels, counts = [unigram_level(words)], [text.counts]
    packing, homes = Packing.of(order, words), (np.arange(words) == END_WORD).astype(np.uint16)
    parcels = parallel_map(
        lambda shard: count_windows(mark(text.new_ids, *shard), packing, homes),
        text.shards(SMALLEST_SHARD),
        threads,
    )
    rows = np.concatenate([parcel.rows for parcel in parcels])
    for layer in merge_windows(rows, packing, words)[0].layers():
        contexts, last_words, suffixes = layer.level
        followed = np.flatnonzero((levels[-1].words != END_WORD) & (counts[-1] > 0))
        suffixes = last_words if layer.length == 2 else suffixes
        levels.append(Level(followed.astype(np.int32).take(contexts), last_words, suffixes))
        counts.append(layer.counts)
    return tuple(levels), tuple(counts)

"""The n-gram counts of sentences between `<s>` and `</s>`: what every smoother starts from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.output import open_output
from dragoman.core.progress import stage
from dragoman.core.types import Array, StrPath
from dragoman.lm.encoding import between_markers
from dragoman.lm.indexing import index_ngrams
from dragoman.lm.printing import Printer
from dragoman.lm.query import MAX_ORDER, SPECIAL_WORDS
from dragoman.lm.settings import Markers, choose
from dragoman.lm.splitting import Splitter, Text, sources
from dragoman.text.corpus import Corpus
from dragoman.text.ngrams import MAX_TOKENS, Level, count_ngrams, spell
from dragoman.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False, repr=False)
class NgramCounts:
    """How often each n-gram occurs."""

    vocabulary: Vocabulary  # starts with SPECIAL_WORDS
    levels: tuple[Level, ...]  # from the unigrams up
    counts: tuple[Array, ...]  # for each level, (n-grams,)
    splitter: Splitter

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
        if min_count < 1 or (max_words is not None and max_words < 1):
            raise DragomanError("--min-count and --max-words must be at least 1")
        allowed = None if vocabulary is None else _allowed_words(vocabulary, lowercase)
        policy = choose(Markers, markers)
        splitter = Splitter(tokenized, language, lowercase, characters)
        with stage("Reading the text"):
            parts, path = [], None
            for batches, path in sources(text, encoding):
                parts.append(_without_markers(splitter.corpus(batches, threads), policy, path))
            corpus = parts[0] if len(parts) == 1 else Corpus.concatenate(parts)
            del parts
        if not len(corpus.tokens):
            raise DragomanError("there are no words to train on; give one sentence a line", path)
        with stage("Counting n-grams"):
            words = _kept_words(corpus, allowed, max_words, min_count)
            corpus = between_markers(corpus, words)
            levels, counts = zip(*count_ngrams(corpus, order))
        return cls(words, levels, counts, splitter)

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
        if values.dtype.kind not in "iuf" or (values != values.clip(0, MAX_TOKENS).round()).any():
            raise DragomanError(f"counts must be whole numbers from 0 to {MAX_TOKENS:,}")
        chosen = [np.flatnonzero(lengths == length) for length in range(1, lengths.max() + 1)]
        rows = [
            ngrams.select(keys + 1).tokens.reshape(-1, length)
            for length, keys in enumerate(chosen, 1)
        ]
        levels, places = index_ngrams(rows, len(ngrams.vocabulary))
        totals = [np.zeros(len(level.words), np.int32) for level in levels]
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
        printer = Printer(self.vocabulary, threads)
        with open_output(path) as file:
            for length, counts in enumerate(self.counts, 1):
                seen = np.flatnonzero(counts)
                file.writelines(printer.lines(self.levels[:length], seen, after=counts))

    def _check_length(self, length: int) -> None:
        if not 1 <= length <= self.order:
            raise DragomanError(f"n-grams of 1 to {self.order} words were counted, not of {length}")


def check_order(order: int) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise DragomanError(f"the order is {order}; choose one from 1 to {MAX_ORDER}")


def _without_markers(corpus: Corpus, policy: Markers, path: StrPath | None) -> Corpus:
    ids = [corpus.vocabulary.ids[word] for word in SPECIAL_WORDS if word in corpus.vocabulary]
    if not ids or policy == Markers.UNKNOWN:
        return corpus
    positions = np.flatnonzero(np.isin(corpus.tokens, ids))
    if len(positions) and policy == Markers.REFUSE:
        raise DragomanError(
            f"{corpus.vocabulary.words[corpus.tokens[positions[0]]]} is reserved, and the model "
            "adds it itself; use --markers drop, or --markers unknown to count it as <unk>",
            path,
            int(np.searchsorted(corpus.offsets, positions[0], "right")),
        )
    offsets = corpus.offsets - np.searchsorted(positions, corpus.offsets)
    return Corpus(np.delete(corpus.tokens, positions), offsets, corpus.vocabulary)


def _allowed_words(vocabulary: Iterable[str], lowercase: bool) -> list[str]:
    if isinstance(vocabulary, str):
        raise TypeError("expected the vocabulary as a list of words, not as one string")
    # Sorted, so that a set gives the same bytes in every run.
    words = sorted(map(str.lower, vocabulary) if lowercase else vocabulary)
    if not words:
        raise DragomanError("the vocabulary is empty; list its words, one a line")
    return words


def _kept_words(
    corpus: Corpus, allowed: list[str] | None, max_words: int | None, min_count: int
) -> Vocabulary:
    counts = dict(zip(corpus.vocabulary.words, corpus.word_counts().tolist()))
    if allowed is not None:
        counts = {word: counts.get(word, 0) for word in allowed}
    least = 0 if allowed is not None and min_count == 1 else min_count
    words = [word for word, count in counts.items() if count >= least and word not in SPECIAL_WORDS]
    words.sort(key=counts.__getitem__, reverse=True)  # small ids are found first, and share pages
    return Vocabulary([*SPECIAL_WORDS, *words[:max_words]])

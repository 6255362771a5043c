"""The n-gram counts of sentences between `<s>` and `</s>`: what every smoother starts from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.types import Array, Ids, Longs, StrPath
from dragoman.lm.query import BEGIN_WORD, END_WORD, MAX_ORDER, SPECIAL_WORDS, UNKNOWN_WORD
from dragoman.lm.settings import Markers, choose
from dragoman.lm.splitting import Splitter, Text
from dragoman.text.corpus import Corpus
from dragoman.text.ngrams import Level, count_ngrams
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
        policy = choose(Markers, markers)
        splitter = Splitter(tokenized, language, lowercase, characters)
        with stage("Reading the text"):
            parts = [
                _without_markers(part, policy, path)
                for part, path in splitter.read(text, encoding, threads)
            ]
            corpus = parts.pop() if len(parts) == 1 else Corpus.concatenate(parts)
        if not len(corpus.tokens):
            path = text if isinstance(text, str) else None
            raise DragomanError("there are no words to train on; give one sentence a line", path)
        with stage("Counting n-grams"):
            corpus = _between_markers(corpus, _kept_words(corpus, vocabulary, max_words, min_count))
            levels, counts = zip(*count_ngrams(corpus, order))
        return cls(corpus.vocabulary, levels, counts, splitter)

    @property
    def order(self) -> int:
        return len(self.levels)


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


def _kept_words(
    corpus: Corpus, allowed: Iterable[str] | None, max_words: int | None, min_count: int
) -> Vocabulary:
    if min_count < 1 or (max_words is not None and max_words < 1):
        raise DragomanError("--min-count and --max-words must be at least 1")
    if isinstance(allowed, str):
        raise TypeError("expected the vocabulary as a list of words, not as one string")
    counts = dict(zip(corpus.vocabulary.words, corpus.word_counts().tolist()))
    if allowed is not None:
        # Sorted, so that a set gives the same bytes in every run.
        counts = {word: counts.get(word, 0) for word in sorted(allowed)}
    least = 0 if allowed is not None and min_count == 1 else min_count
    words = [word for word, count in counts.items() if count >= least and word not in SPECIAL_WORDS]
    words.sort(key=counts.__getitem__, reverse=True)  # small ids are found first, and share pages
    return Vocabulary([*SPECIAL_WORDS, *words[:max_words]])


def _between_markers(corpus: Corpus, vocabulary: Vocabulary) -> Corpus:
    new_ids = vocabulary.encode(corpus.vocabulary.words, UNKNOWN_WORD)
    new_ids[new_ids < len(SPECIAL_WORDS)] = UNKNOWN_WORD
    offsets = corpus.offsets + 2 * np.arange(len(corpus) + 1)
    tokens = np.empty(offsets[-1], np.int32)
    _add_markers(new_ids.take(corpus.tokens), offsets, tokens)
    return Corpus(tokens, offsets, vocabulary)


@kernel
def _add_markers(words: Ids, offsets: Longs, tokens: Ids) -> None:
    for sentence in range(len(offsets) - 1):
        begin, end = offsets[sentence], offsets[sentence + 1] - 1
        tokens[begin], tokens[end] = BEGIN_WORD, END_WORD
        for position in range(begin + 1, end):
            tokens[position] = words[position - 2 * sentence - 1]

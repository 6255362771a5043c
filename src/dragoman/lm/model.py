"""The language model that users hold."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.resources import Memory, Scheduler, open_workers
from dragoman.core.storage import freeze
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats, Ids, Singles
from dragoman.core.workers import Workers
from dragoman.lm.automaton import Table, TooLargeError
from dragoman.lm.counts import NgramCounts
from dragoman.lm.encoding import Lexicon, between_markers, encode_block, new_lexicon, to_bytes
from dragoman.lm.estimation import estimate
from dragoman.lm.files import Contents, read_model, write_model
from dragoman.lm.perplexity import Perplexity
from dragoman.lm.query import (
    ARC_SIZE,
    BEGIN_WORD,
    END_WORD,
    HEADER_SIZE,
    MAX_STATE,
    NEXT,
    UNKNOWN_WORD,
)
from dragoman.lm.scoring import (
    TokenScores,
    advance_all,
    advance_one,
    draw_word,
    score_line,
    score_tokens,
)
from dragoman.lm.settings import Markers, Smoothing
from dragoman.lm.smoothing import Smoother
from dragoman.lm.splitting import Batch, Sentence, Splitter, Text, small_batches
from dragoman.lm.training_text import MarkedText, WordChoice, check_order, read_training_text
from dragoman.lm.unpacking import damaged_model, unpack
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)


class WordScore(NamedTuple):
    word: str
    ln_probability: float
    length: int  # of the n-gram that matched
    unknown: bool


class LanguageModel:
    """An n-gram model. Make one with `train`, `from_counts` or `load`. Logarithms are natural.

    A string is split as the training text was, and a list of tokens is taken as it is.

    >>> model = LanguageModel.train(["a b", "a c"], order=2, smoothing="mle")
    >>> round(math.exp(model.ln_probability("a b")), 3)
    0.5
    """

    end_word = END_WORD
    empty_state = 0

    def __init__(
        self, arrays: Ids, bounds: Singles, order: int, vocabulary: Vocabulary, splitter: Splitter
    ) -> None:
        freeze(arrays)
        self.arrays = arrays  # what the kernels of `dragoman.lm.query` take
        self.order = order
        self.vocabulary = vocabulary
        self.splitter = splitter
        self.begin_state = int(arrays[HEADER_SIZE + ARC_SIZE * BEGIN_WORD + NEXT]) & MAX_STATE
        self._bounds = bounds

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self.arrays)  # pickling may have thawed it

    @classmethod
    def train(
        cls,
        text: Text,
        order: int = 5,
        smoothing: str = Smoothing.KNESER_NEY,
        *,
        delta: float | None = None,
        prune: Sequence[int] = (),
        warn: bool = True,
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
        memory: Memory = None,
        scheduler: Scheduler = None,
        beside: StrPath | None = None,
    ) -> "LanguageModel":
        """The model that `NgramCounts.from_text` and `from_counts` give, for text of any size.

        Args:
            memory: The bytes to use, or an amount such as "2G". The rest goes to scratch files.
            scheduler: The address of a Dask scheduler to run on, or a `distributed.Client`.
            beside: A path on the disk that is to take the scratch files, such as the model's.
        """
        check_order(order)
        smoother = Smoother(smoothing, delta, tuple(prune), warn=warn)
        splitter = Splitter(tokenized, language, lowercase, characters)
        choice = WordChoice(vocabulary, max_words, min_count, markers)
        with open_workers(threads, memory, scheduler, beside) as workers:
            marked = read_training_text(text, splitter, choice, encoding, workers)
            arrays, bounds = estimate(marked, order, smoother, workers)
        return cls(arrays, bounds, order, marked.vocabulary, splitter)

    @classmethod
    def from_counts(
        cls,
        counts: NgramCounts,
        smoothing: str = Smoothing.KNESER_NEY,
        *,
        delta: float | None = None,
        prune: Sequence[int] = (),
        vocabulary_size: int | None = None,
        warn: bool = True,
        threads: int | None = None,
    ) -> "LanguageModel":
        """Smooth counts into a model of their order.

        Args:
            smoothing: `kneser-ney`, `witten-bell`, `good-turing`, `add-delta` or `mle`.
            delta: What `add-delta` adds to each count; 1 if not given.
            prune: For each order, drop n-grams seen this often or less. The last value repeats.
            vocabulary_size: The V of the uniform distribution, if not every word but `<s>`.
            warn: Log a warning when the counts do not determine the discounts.
        """
        with stage("Smoothing"):
            smoother = Smoother(smoothing, delta, prune, vocabulary_size, warn)
            tables = smoother.estimate(counts.layers(), threads)
            return cls.from_tables(tables, counts.vocabulary, counts.splitter, threads)

    @classmethod
    def from_tables(
        cls, tables: list[Table], vocabulary: Vocabulary, splitter: Splitter, threads: int | None
    ) -> "LanguageModel":
        return cls(*Contents.from_tables(tables, vocabulary, splitter, threads))

    @classmethod
    def load(
        cls, path: StrPath, *, encoding: str = "utf-8", threads: int | None = None
    ) -> "LanguageModel":
        """Map a binary model, or read an ARPA file in the given encoding."""
        return cls(*read_model(path, encoding, threads))

    def save(self, path: StrPath, threads: int | None = None, *, memory: Memory = None) -> None:
        """Write ARPA if the name ends in `.arpa` or `.gz`, or is `-`; otherwise the binary form."""
        contents = Contents(self.arrays, self._bounds, self.order, self.vocabulary, self.splitter)
        write_model(path, contents, threads, memory)

    def tables(self) -> list[Table]:
        return unpack(self.arrays, self.order, len(self.vocabulary))

    def for_text(self, *, tokenized: bool) -> "LanguageModel":
        """The same model, for strings that are already tokenised, or for raw ones."""
        splitter = replace(self.splitter, tokenized=tokenized)
        return type(self)(self.arrays, self._bounds, self.order, self.vocabulary, splitter)

    def __repr__(self) -> str:
        return f"<LanguageModel of order {self.order}, {len(self.vocabulary):,} words>"

    def __contains__(self, word: str) -> bool:
        return word in self.vocabulary

    def encode(self, words: Iterable[str]) -> Ids:
        """Word ids. Unknown words get that of `<unk>`, as does `<s>`, which nothing predicts."""
        ids = self.vocabulary.encode(words, UNKNOWN_WORD)
        ids[ids == BEGIN_WORD] = UNKNOWN_WORD
        return ids

    def upper_bounds(self) -> Singles:
        """For each word id, a natural log probability that no context exceeds."""
        return self._bounds

    def ln_probability(self, sentence: Sentence, *, begin: bool = True, end: bool = True) -> float:
        """Of one sentence, after `<s>` if `begin`, and with `</s>` if `end`."""
        if not isinstance(sentence, str):
            scores = self.score_words(sentence, begin=begin, end=end)
            return math.fsum(score.ln_probability for score in scores)
        if not self.splitter.only_splits:
            sentence = " ".join(self.splitter.tokens(sentence))
        table, spellings = self._lexicon
        state = self.begin_state if begin else 0
        total = score_line(self.arrays, table, spellings, to_bytes(sentence), state, end)
        if not total < math.inf:
            raise damaged_model()
        return total

    def ln_probabilities(
        self, sentences: Text, *, begin: bool = True, end: bool = True, threads: int | None = None
    ) -> Floats:
        """`ln_probability` of each of many sentences, on several threads and without the GIL."""
        if isinstance(sentences, str):
            raise TypeError("expected a list of sentences or a Path; for one, use ln_probability")
        totals = [np.empty(0)]
        for scores in self.score_batches(sentences, begin=begin, threads=threads):
            if not end:
                scores.ln_probabilities[scores.offsets[1:] - 1] = 0
            totals.append(scores.sentence_totals())
        return np.concatenate(totals)

    def score_batches(
        self, text: Text, *, begin: bool = True, encoding: str = "utf-8", threads: int | None = None
    ) -> Iterator[TokenScores]:
        """The score of every token of a text, as arrays, a batch of sentences at a time."""
        batches = small_batches(text, encoding)
        return parallel_map(partial(self.score_batch, begin=begin), batches, threads)

    def score_batch(self, batch: Batch, *, begin: bool = True) -> TokenScores:
        """The score of every token of a corpus, or of the lines in a string."""
        if isinstance(batch, str) and batch and not batch.endswith("\n"):
            batch += "\n"
        if isinstance(batch, str) and self.splitter.only_splits:
            tokens = encode_block(batch, self._lexicon)
        else:
            tokens = between_markers(self.splitter.corpus([batch]), self.vocabulary).tokens
        return score_tokens(self.arrays, self.begin_state if begin else 0, tokens)

    def score_words(
        self, sentence: Sentence, *, begin: bool = True, end: bool = True
    ) -> list[WordScore]:
        """The score of each token of a sentence."""
        state = self.begin_state if begin else 0
        scores = []
        for word, number in chain(self._numbered(sentence), [("</s>", END_WORD)] if end else []):
            logp, state, length = self._match(state, number)
            scores.append(WordScore(word, logp, length, number == UNKNOWN_WORD))
        return scores

    def perplexity(
        self, text: Text, *, encoding: str = "utf-8", threads: int | None = None
    ) -> Perplexity:
        """Of a file, or of anything else that `train` takes."""
        path = text if isinstance(text, str | PathLike) else None
        return Perplexity.of(self.score_batches(text, encoding=encoding, threads=threads), path)

    def advance(self, state: int, word: str) -> tuple[float, int]:
        """A word's natural log probability, and the next state. Equal states score alike.

        Start from `begin_state` or `empty_state`, and end a sentence with the word `</s>`.
        """
        number = self.vocabulary.ids.get(word, UNKNOWN_WORD)
        return self._match(state, UNKNOWN_WORD if number == BEGIN_WORD else number)[:2]

    def next_words(
        self, start: Sentence = (), top: int | None = 10, *, begin: bool = True
    ) -> list[tuple[str, float]]:
        """The likeliest words after the start of a sentence, with natural log probabilities."""
        state = self._state_after(self.splitter.tokens(start), begin)
        words = np.delete(np.arange(len(self.vocabulary), dtype=np.int32), BEGIN_WORD)
        logps, _ = advance_all(self.arrays, np.full_like(words, state), words)
        best = np.argsort(-logps, kind="stable")[: np.count_nonzero(logps > -np.inf)][:top]
        return list(zip(self.vocabulary.decode(words[best]), logps[best].tolist()))

    def sample(
        self, count: int = 1, *, start: Sentence = (), seed: int = 0, max_length: int = 200
    ) -> list[str]:
        """Random sentences that begin with `start`, cut off after `max_length` further tokens."""
        random = np.random.default_rng(seed)
        opening = self.splitter.tokens(start)
        opening_state, sentences = self._state_after(opening, begin=True), []
        for _ in range(count):
            words, state = list(opening), opening_state
            for _ in range(max_length):
                number = draw_word(self.arrays, state, len(self.vocabulary), random.random())
                if number == END_WORD:
                    break
                words.append(self.vocabulary.words[number])
                state = self._match(state, number)[1]
            sentences.append(self.splitter.join(words))
        return sentences

    @cached_property
    def _lexicon(self) -> Lexicon:
        return new_lexicon(self.vocabulary.words)

    def _numbered(self, sentence: Sentence) -> list[tuple[str, int]]:
        """Each token with its id. Markers in a sentence are unknown words."""
        ids = self.vocabulary.ids
        return [
            (word, number if (number := ids.get(word, 0)) > END_WORD else UNKNOWN_WORD)
            for word in self.splitter.tokens(sentence)
        ]

    def _match(self, state: int, word: int) -> tuple[float, int, int]:
        found = advance_one(self.arrays, state, word)
        if not found[0] < math.inf:
            raise damaged_model()
        return found

    def _state_after(self, tokens: list[str], begin: bool) -> int:
        state = self.begin_state if begin else 0
        for _, number in self._numbered(tokens):
            state = self._match(state, number)[1]
        return state


def estimate_model(
    corpus: Corpus,
    order: int,
    workers: Workers,
    *,
    prune: Sequence[int] = (),
    groups: Ids | None = None,
) -> LanguageModel:
    """A Kneser-Ney model, without warnings, of a corpus in which any marker is an unknown word.

    With `groups`, a token `t` stands for the word `groups[t]` of the corpus's vocabulary.
    A model that would be too large is pruned, and then further, until it is not.
    """
    check_order(order)
    marked = MarkedText.of(corpus, WordChoice(), groups=groups)
    smoother = Smoother(prune=tuple(prune), warn=False)
    while True:
        try:
            arrays, bounds = estimate(marked, order, smoother, workers)
            return LanguageModel(arrays, bounds, order, marked.vocabulary, Splitter())
        except TooLargeError:
            harder = (0, *(2 * smoother.threshold(length) + 1 for length in range(2, order + 1)))
            smoother = replace(smoother, prune=harder)
            log.warning(
                "The language model would exceed 8 GB; pruning it with %s", np.array(harder)
            )

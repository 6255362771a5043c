"""The language model that users hold."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from dragoman.core.progress import stage
from dragoman.core.storage import Format, load_arrays, save_arrays
from dragoman.core.types import Ids, Singles, StrPath
from dragoman.lm.automaton import Table, best_logps, pack
from dragoman.lm.counts import NgramCounts
from dragoman.lm.query import (
    ARC_SIZE,
    BEGIN_WORD,
    END_WORD,
    HEADER_SIZE,
    MAX_ORDER,
    MAX_STATE,
    NEXT,
    SPECIAL_WORDS,
    UNKNOWN_WORD,
)
from dragoman.lm.settings import Smoothing
from dragoman.lm.smoothing import Smoother
from dragoman.lm.splitting import Splitter, Text
from dragoman.text.vocabulary import Vocabulary

FORMAT = Format("language model", 1)


class LanguageModel:
    """An n-gram model. Make one with `train`, `from_counts` or `load`."""

    end_word = END_WORD

    def __init__(
        self, arrays: Ids, bounds: Singles, order: int, vocabulary: Vocabulary, splitter: Splitter
    ) -> None:
        self.arrays = arrays  # what the kernels of `dragoman.lm.query` take
        self.order = order
        self.vocabulary = vocabulary
        self.splitter = splitter
        self.begin_state = int(arrays[HEADER_SIZE + ARC_SIZE * BEGIN_WORD + NEXT]) & MAX_STATE
        self._bounds = bounds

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
        threads: int | None = None,
        **counting: Any,
    ) -> "LanguageModel":
        """`NgramCounts.from_text`, which takes the further keywords, and then `from_counts`."""
        smoother = Smoother(smoothing, delta, prune, None, warn)
        counts = NgramCounts.from_text(text, order, threads=threads, **counting)
        with stage("Smoothing"):
            tables = smoother.estimate(counts, threads)
            return cls._from_tables(tables, counts.vocabulary, counts.splitter, threads)

    @classmethod
    def _from_tables(
        cls, tables: list[Table], vocabulary: Vocabulary, splitter: Splitter, threads: int | None
    ) -> "LanguageModel":
        return cls(pack(tables, threads), best_logps(tables), len(tables), vocabulary, splitter)

    @classmethod
    def load(cls, path: StrPath) -> "LanguageModel":
        """Map a binary model."""
        stored = load_arrays(path, FORMAT)
        arrays, bounds = stored.array("automaton", np.int32), stored.array("bounds", np.float32)
        order, words = stored.field("order", int), stored.strings("words")
        stored.require(1 <= order <= MAX_ORDER, "order")
        stored.require(tuple(words[:3]) == SPECIAL_WORDS and len(words) == len(bounds), "words")
        stored.require(len(arrays) >= HEADER_SIZE + ARC_SIZE * len(words), "automaton")
        settings = {
            name: stored.field(name, type(default)) for name, default in asdict(Splitter()).items()
        }
        return cls(arrays, bounds, order, Vocabulary(words), Splitter(**settings))

    def save(self, path: StrPath) -> None:
        """Write the binary form."""
        fields = {"order": self.order, **asdict(self.splitter), "words": self.vocabulary.words}
        save_arrays(path, FORMAT, fields, {"automaton": self.arrays, "bounds": self._bounds})

    def encode(self, words: Iterable[str]) -> Ids:
        """Word ids. Unknown words get that of `<unk>`, as does `<s>`, which nothing predicts."""
        ids = self.vocabulary.encode(words, UNKNOWN_WORD)
        ids[ids == BEGIN_WORD] = UNKNOWN_WORD
        return ids

    def upper_bounds(self) -> Singles:
        """For each word id, a natural log probability that no context exceeds."""
        return self._bounds

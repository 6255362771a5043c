"""Perplexity, from the scores of tokens."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.lm.query import UNKNOWN_WORD
from dragoman.lm.scoring import TokenScores


@dataclass(frozen=True)
class Perplexity:
    """How well a model predicts a text. One impossible sentence makes `perplexity` infinite."""

    perplexity: float
    perplexity_without_unknown: float
    ln_probability: float
    sentences: int
    tokens: int  # words, and a `</s>` for each sentence
    unknown_words: int
    impossible_sentences: int  # whose probability is zero

    @classmethod
    def of(cls, batches: Iterable[TokenScores], path: StrPath | None = None) -> "Perplexity":
        total = known_total = 0.0
        sentences = tokens = unknown = impossible = 0
        for scores in batches:
            totals, is_known = scores.sentence_totals(), scores.tokens != UNKNOWN_WORD
            total += float(totals.sum())
            known_total += float(scores.ln_probabilities[is_known].sum(dtype=np.float64))
            sentences += len(totals)
            tokens += len(scores.tokens) - len(totals)
            unknown += len(is_known) - int(np.count_nonzero(is_known))
            impossible += int(np.count_nonzero(totals == -np.inf))
        if not sentences:
            raise DragomanError("there is no text to score; give one sentence a line", path)
        with np.errstate(over="ignore"):
            both = np.exp([-total / tokens, -known_total / (tokens - unknown)]).tolist()
        return cls(both[0], both[1], total, sentences, tokens, unknown, impossible)

    def __str__(self) -> str:
        lines = [
            f"Perplexity: {self.perplexity:.3f}",
            f"Perplexity without unknown words: {self.perplexity_without_unknown:.3f}",
            f"Unknown words: {self.unknown_words}",
            f"Tokens, with </s>: {self.tokens}",
            f"Sentences: {self.sentences}",
            f"Log probability, base e: {self.ln_probability:.3f}",
        ]
        if self.impossible_sentences:
            lines.append(
                f"The perplexity is infinite: the model gives {self.impossible_sentences} of "
                f"{self.sentences} sentences a probability of zero."
            )
        return "\n".join(lines)

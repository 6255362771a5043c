"""Sentences as the pair scorers see them: plain words, crude stems, and lengths in characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from dragoman.core.ragged import offsets_from
from dragoman.core.strings import normalized
from dragoman.core.types import Floats
from dragoman.search.analysis import WORD
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines

_STEM_LETTERS = 5
_PIECE = regex.compile(rf"{WORD.pattern}|[?!:(%$€]", regex.V1)
_DIGITS_OR_NOT = regex.compile(r"\d+|\D+")
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370))


@dataclass(frozen=True, eq=False)
class Side:
    words: Corpus
    ends: Floats  # (sentences + 1,) characters before each sentence, without spaces

    @classmethod
    def of(cls, sentences: Sequence[str], threads: int | None = None) -> "Side":
        chunks = corpus_from_lines(sentences, threads)
        chunks = chunks.map_words(lambda chunk: normalized("NFC", chunk))
        sizes = np.array(list(map(len, chunks.vocabulary.words)), np.int64)
        ends = offsets_from(sizes[chunks.tokens])[chunks.offsets]
        return cls(chunks.split_words(_words), ends.astype(np.float64))

    @property
    def lengths(self) -> Floats:
        return np.diff(self.ends)

    @cached_property
    def stems(self) -> Corpus:
        return self.words.map_words(lambda word: stem(word, _STEM_LETTERS))


def stem(word: str, letters: int) -> str:
    return word if word.isdigit() else word[:letters]


def plain_words(text: str) -> list[str]:
    """Words, numbers and telling punctuation, without case or accents.

    >>> plain_words("L’Été 2024, déjà ?")
    ['l', 'ete', '2024', 'deja', '?']
    """
    if not text.isascii():
        bare = normalized("NFKD", text).translate(_WITHOUT_ACCENTS)
        text = normalized("NFC", bare)
    elif text.isalnum():
        return [text.lower()]
    return _PIECE.findall(text.casefold())


def _words(chunk: str) -> list[str]:
    """
    >>> _words("36e,")
    ['36', 'e', ',']
    """
    if chunk.isascii() and chunk.isalpha():
        return [chunk.lower()]
    words = [run for word in plain_words(chunk) for run in _DIGITS_OR_NOT.findall(word)]
    return [*words, ","] if chunk.endswith(",") else words

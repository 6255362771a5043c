"""Between words and the subwords that the network reads and writes.

A small network garbles names and numbers that it has not seen. So those become one special piece,
and are copied (after Luong et al. 2015).
"""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import bare, is_literal

PADDING, UNKNOWN, END, COPY = range(4)  # END also starts the decoder
LONGEST_WORD = 40  # in characters; only this many are read
_WORD_START = "▁"
_RARE = 10  # a name seen no more often than this is copied too
_CACHED_WORDS = 1 << 16


class Input(NamedTuple):
    words: Sequence[str]
    copies: Mapping[int, Sequence[str]]  # positions, and the words that each must become


class Output(NamedTuple):
    words: list[str]
    origins: list[int]  # for each word, the source word that it attended to most
    score: float  # the log probability
    pieces: int  # how many that is spread over


class Subwords:
    """One language's SentencePiece model."""

    def __init__(self, model: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        self.model = model
        processor = SentencePieceProcessor(model_proto=model)
        self._spellings: list[str] = processor.id_to_piece(list(range(len(processor))))
        self._split = lru_cache(_CACHED_WORDS)(processor.encode)

    def __reduce__(self) -> tuple[type["Subwords"], tuple[bytes]]:
        return Subwords, (self.model,)

    def __len__(self) -> int:
        return len(self._spellings)

    @classmethod
    def train(cls, corpus: Corpus, size: int) -> "Subwords":
        from sentencepiece import SentencePieceTrainer

        counts, model = _counts(corpus), io.BytesIO()
        SentencePieceTrainer.train(
            sentence_iterator=(f"{word[:LONGEST_WORD]}\t{n}" for word, n in sorted(counts.items())),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=size + len(set(_WORD_START.join(["", *counts]))) + COPY + 1,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            split_by_unicode_script=False,  # a joiner stays with its word
            pad_id=PADDING,
            unk_id=UNKNOWN,
            eos_id=END,
            bos_id=COPY,
            num_threads=1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    def split(self, word: str) -> list[int]:
        return self._split(word[:LONGEST_WORD].encode(errors="replace")) or [UNKNOWN]

    def words(self, pieces: Sequence[int]) -> list[tuple[int, str | None]]:
        """Each word's first position in `pieces`, and its spelling, or None for a copy."""
        found: list[tuple[int, str | None]] = []
        for position, piece in enumerate(pieces):
            spelling = self._spellings[piece]
            if piece == COPY:
                found.append((position, None))
            elif not found or found[-1][1] is None or spelling.startswith(_WORD_START):
                found.append((position, spelling.removeprefix(_WORD_START)))
            else:
                found[-1] = found[-1][0], found[-1][1] + spelling
        return [(position, word) for position, word in found if word is None or bare(word)]


@dataclass(frozen=True, eq=False)
class Pieces:
    source: Subwords
    target: Subwords
    known: frozenset[str]  # the source words that are translated rather than copied

    @classmethod
    def train(cls, source: Corpus, target: Corpus, size: int) -> "Pieces":
        copied = Counter(
            word
            for words, names in zip(source, map(_names, target))
            for word in words
            if names and _folded(word) in names
        )
        known = (
            word
            for word, count in _counts(source).items()
            if 2 * copied[word] <= count or (count > _RARE and not _is_figure(word))
        )
        return cls(Subwords.train(source, size), Subwords.train(target, size), frozenset(known))

    def must_copy(self, word: str, token: str) -> bool:
        """Whether to copy a source word, which its sentence spells as `token`."""
        return word not in self.known and (
            _is_name(token) or len(word) > LONGEST_WORD or UNKNOWN in self.source.split(word)
        )

    def of_pair(self, source: Sequence[str], target: Sequence[str]) -> tuple[list[int], list[int]]:
        """For training. A word is copied only if the target has it too."""
        names = _names(target)
        copied = (n for n, w in enumerate(source) if w not in self.known and _folded(w) in names)
        given = Input(source, {position: [source[position]] for position in copied})
        return self.of_source(given)[0], self.of_target(target, given)

    def of_source(self, source: Input) -> tuple[list[int], list[int]]:
        """The pieces, then END; and the position of the word that each comes from."""
        pieces, positions = [], []
        for position, word in enumerate(source.words):
            split = [COPY] if position in source.copies else self.source.split(word)
            pieces += split
            positions += [position] * len(split)
        return [*pieces, END], positions

    def of_target(self, words: Sequence[str], source: Input) -> list[int]:
        """The pieces, then END."""
        waiting = [list(map(_folded, copy)) for copy in source.copies.values() if copy]
        folded = list(map(_folded, words)) if waiting else []
        pieces, start = [], 0
        while start < len(words):
            copy = next((c for c in waiting if c == folded[start : start + len(c)]), None)
            if copy:
                waiting.remove(copy)
            pieces += [COPY] if copy else self.target.split(words[start])
            start += len(copy) if copy else 1
        return [*pieces, END]


def _counts(corpus: Corpus) -> dict[str, int]:
    counts = zip(corpus.vocabulary.words, corpus.word_counts().tolist())
    return {word: count for word, count in counts if count}


def _names(words: Sequence[str]) -> set[str]:
    return set(map(_folded, filter(_is_name, words)))


@lru_cache(_CACHED_WORDS)
def _is_name(token: str) -> bool:
    return token != token.lower() or _is_figure(token)


def _is_figure(token: str) -> bool:
    """A number, address or placeholder."""
    return any(map(str.isdigit, token)) or is_literal(token)


def _folded(word: str) -> str:
    return bare(word).lower()

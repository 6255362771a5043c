"""From tokens, or straight from the bytes of tokenised text, to a model's word ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, mix, new_table, set_default
from dragoman.core.intrinsics import load_long, trailing_zeros
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Ids, Longs
from dragoman.lm.query import BEGIN_WORD, END_WORD, UNKNOWN_WORD
from dragoman.text.corpus import Corpus
from dragoman.text.spellings import NEWLINE, is_space
from dragoman.text.vocabulary import Vocabulary

# Sets of bytes, as bits. KenLM's words may hold a form feed or a vertical tab.
ARPA_SEPARATORS = sum(1 << byte for byte in b" \t\r\n")
_WHITESPACE = sum(1 << byte for byte in b" \t\r\n\f\v")
_SPACE = ord(" ")
_ONES = 0x0101010101010101
_HIGH_BITS = ~(0x7F * _ONES)
_ID_BITS = 26
_ID_MASK = (1 << _ID_BITS) - 1
_SIGN = -(1 << 63)


class Lexicon(NamedTuple):
    """A vocabulary that kernels can search."""

    table: Longs  # from a word's key to its offset in `spellings` and its id
    spellings: bytes  # UTF-8 words, each ended by LF


def spell_out(words: Sequence[str]) -> tuple[bytes, Longs]:
    """The words' UTF-8, each ended by LF, and their offsets."""
    spellings = [to_bytes(word) + b"\n" for word in words]
    return b"".join(spellings), offsets_from(list(map(len, spellings)))


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def new_lexicon(words: Sequence[str]) -> Lexicon:
    spellings, offsets = spell_out(words)
    lexicon = Lexicon(new_table(len(words)), spellings)
    _insert_words(lexicon, offsets)
    return lexicon


def between_markers(corpus: Corpus, vocabulary: Vocabulary) -> Corpus:
    """A corpus in a model's ids, between `<s>` and `</s>`. Markers in the text are unknown."""
    new_ids = vocabulary.encode(corpus.vocabulary.words, UNKNOWN_WORD)
    new_ids[new_ids <= END_WORD] = UNKNOWN_WORD
    offsets = corpus.offsets + 2 * np.arange(len(corpus) + 1)
    return Corpus(mark(new_ids, corpus.tokens, corpus.offsets), offsets, vocabulary)


def mark(new_ids: Ids, tokens: Ids, offsets: Longs) -> Ids:
    """The new ids of the tokens, with `<s>` and `</s>` around each sentence."""
    marked_offsets = offsets - offsets[0] + 2 * np.arange(len(offsets))
    marked = np.empty(marked_offsets[-1], np.int32)
    _add_markers(new_ids.take(tokens), marked_offsets, marked)
    return marked


def encode_block(block: str, lexicon: Lexicon) -> Ids:
    """The tokens that `between_markers` would give for lines of tokenised text."""
    text = to_bytes(block)
    tokens = np.empty(2 * len(text) + 1, np.int32)
    return tokens[: _encode_lines(text, lexicon, tokens)]


@kernel(inline=True)
def find_word(lexicon: Lexicon, text: bytes, start: int, separators: int) -> tuple[int, int]:
    """The id of the word at a position or MISSING, and the position after it."""
    key, stop = _scan_word(text, start, separators)
    entry = find(lexicon.table, key)
    while key < 0 and entry != MISSING and not _spells(lexicon, entry, text, start, stop):
        key = (key + 1) | _SIGN  # two words share a hash
        entry = find(lexicon.table, key)
    return MISSING if entry == MISSING else entry & _ID_MASK, stop


@kernel(inline=True)
def read_word(lexicon: Lexicon, text: bytes, start: int) -> tuple[int, int]:
    """As `find_word`, in a sentence, where markers are unknown words."""
    word, stop = find_word(lexicon, text, start, _WHITESPACE)
    return word if word > END_WORD else UNKNOWN_WORD, stop


@kernel(inline=True)
def is_separator(byte: int, separators: int) -> bool:
    return byte <= _SPACE and (separators >> byte) & 1 == 1


@kernel(inline=True)
def _scan_word(text: bytes, start: int, separators: int) -> tuple[int, int]:
    """A word's key and end. Up to seven bytes are their own key; more give a negative hash."""
    key, position = 0, start
    while True:
        chunk = _eight_bytes(text, position)
        # The lowest bit set is in the first byte that is a space or below it.
        plain = trailing_zeros((chunk - (_SPACE + 1) * _ONES) & ~chunk & _HIGH_BITS) >> 3
        if plain < 8 and is_separator((chunk >> 8 * plain) & 0xFF, separators):
            tail = _first_bytes(chunk, plain) | 1 << 8 * plain
            return tail if position == start else mix(key, tail) | _SIGN, position + plain
        key = mix(key, chunk if plain >= 7 else _first_bytes(chunk, plain + 1))
        position += min(plain + 1, 8)


@kernel(inline=True)
def _spells(lexicon: Lexicon, entry: int, text: bytes, start: int, stop: int) -> bool:
    spelling = entry >> _ID_BITS
    while stop - start >= 8:
        if _eight_bytes(text, start) != _eight_bytes(lexicon.spellings, spelling):
            return False
        start, spelling = start + 8, spelling + 8
    rest = _first_bytes(_eight_bytes(text, start), stop - start) | NEWLINE << 8 * (stop - start)
    return (rest ^ _eight_bytes(lexicon.spellings, spelling)) << 8 * (7 - stop + start) == 0


@kernel(inline=True)
def _eight_bytes(text: bytes, start: int) -> int:
    """As one integer, the first lowest. Past the end of the text are LFs."""
    if start + 8 <= len(text):
        return load_long(text, start)
    chunk = NEWLINE * _ONES
    for position in range(len(text) - 1, start - 1, -1):
        chunk = chunk << 8 | text[position]
    return chunk


@kernel(inline=True)
def _first_bytes(chunk: int, count: int) -> int:
    return chunk & ((1 << 8 * count) - 1)


@kernel
def _insert_words(lexicon: Lexicon, offsets: Longs) -> None:
    for word in range(len(offsets) - 1):
        key, stop = _scan_word(lexicon.spellings, offsets[word], ARPA_SEPARATORS)
        if stop == offsets[word + 1] - 1:  # no text can hold a word with a separator in it
            entry = offsets[word] << _ID_BITS | word
            while set_default(lexicon.table, key, entry) != entry and key < 0:
                key = (key + 1) | _SIGN


@kernel
def _encode_lines(text: bytes, lexicon: Lexicon, tokens: Ids) -> int:
    size, position = 1, 0
    tokens[0] = BEGIN_WORD
    while position < len(text):
        if not is_space(text[position]):
            tokens[size], position = read_word(lexicon, text, position)
            size += 1
        if text[position] == NEWLINE:
            tokens[size], tokens[size + 1] = END_WORD, BEGIN_WORD
            size += 2
        position += 1
    return size - 1


@kernel
def _add_markers(words: Ids, offsets: Longs, tokens: Ids) -> None:
    for sentence in range(len(offsets) - 1):
        begin, end = offsets[sentence], offsets[sentence + 1] - 1
        tokens[begin], tokens[end] = BEGIN_WORD, END_WORD
        for position in range(begin + 1, end):
            tokens[position] = words[position - 2 * sentence - 1]

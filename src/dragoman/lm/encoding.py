"""From tokens, or straight from the bytes of tokenised text, to a model's word ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, mix, new_table, set_default
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Ids, Longs
from dragoman.lm.query import BEGIN_WORD, END_WORD, UNKNOWN_WORD
from dragoman.text.corpus import Corpus
from dragoman.text.reading import NEWLINE, is_space
from dragoman.text.vocabulary import Vocabulary

_EXACT_BYTES = 7  # a word this short is its own key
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
    tokens = np.empty(offsets[-1], np.int32)
    _add_markers(new_ids.take(corpus.tokens), offsets, tokens)
    return Corpus(tokens, offsets, vocabulary)


def encode_block(block: str, lexicon: Lexicon) -> Ids:
    """The tokens that `between_markers` would give for lines of tokenised text."""
    text = to_bytes(block)
    tokens = np.empty(2 * len(text) + 1, np.int32)
    return tokens[: _encode_lines(text, lexicon, tokens)]


@kernel(inline=True)
def extend_key(key: int, length: int, byte: int) -> int:
    """The key of a word's first `length` bytes and one more. That of no bytes is 1."""
    return key << 8 | byte if length < _EXACT_BYTES else mix(key, byte) | _SIGN


@kernel(inline=True)
def find_word(lexicon: Lexicon, key: int, text: bytes, start: int, stop: int) -> int:
    """The id of the word that has this key and this place in the text, or MISSING."""
    entry = find(lexicon.table, key)
    while key < 0 and entry != MISSING:
        spelling, position = entry >> _ID_BITS, start
        while position < stop and text[position] == lexicon.spellings[spelling]:
            spelling, position = spelling + 1, position + 1
        if position == stop and lexicon.spellings[spelling] == NEWLINE:
            break
        key = (key + 1) | _SIGN  # two words share a hash
        entry = find(lexicon.table, key)
    return MISSING if entry == MISSING else entry & _ID_MASK


@kernel(inline=True)
def read_word(lexicon: Lexicon, text: bytes, start: int) -> tuple[int, int]:
    """The id of the token at a position of a sentence, and the position after it."""
    key, stop = 1, start
    while stop < len(text) and not is_space(text[np.uint64(stop)]):
        key = extend_key(key, stop - start, text[np.uint64(stop)])
        stop += 1
    word = find_word(lexicon, key, text, start, stop)
    return word if word > END_WORD else UNKNOWN_WORD, stop


@kernel
def _insert_words(lexicon: Lexicon, offsets: Longs) -> None:
    for word in range(len(offsets) - 1):
        start, key = offsets[word], 1
        for position in range(start, offsets[word + 1] - 1):
            key = extend_key(key, position - start, lexicon.spellings[position])
        entry = start << _ID_BITS | word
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

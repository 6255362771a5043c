"""From raw text to what the models see: words of lower-case letters, each between `<` and `>`."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.core.compile import kernel
from dragoman.core.ragged import offsets_from
from dragoman.core.strings import normalized
from dragoman.core.types import Array, Ids, Longs

OPEN, CLOSE = ord("<"), ord(">")
_SEPARATOR, _IGNORED = 0, 1
_NEWLINE, _SPACE, _COLON, _SLASH, _AT = map(ord, "\n :/@")
# Soft hyphen, tatweel, and the vowel points that Hebrew and Arabic mostly do without.
_OPTIONAL_MARKS = [0xAD, 0x640, *range(0x591, 0x5BE), *range(0x64B, 0x653)]
# Romanian is written with either accent.
_VARIANTS = {"İ": "i", "ς": "σ", "ș": "ş", "ț": "ţ"}


class Spelled(NamedTuple):
    letters: Ids  # (letters,) code points, with OPEN and CLOSE around each word
    offsets: Longs  # (texts + 1,) into `letters`

    @classmethod
    def of_words(cls, words: Sequence[str]) -> "Spelled":
        """Words that are spelled already, each as a text of its own."""
        encoded = bytearray(f"<{'><'.join(words)}>", "utf-32-le")
        return cls(np.frombuffer(encoded, np.int32), offsets_from([len(w) + 2 for w in words]))

    def word_counts(self) -> Longs:
        return np.diff(np.flatnonzero(self.letters == OPEN).searchsorted(self.offsets))

    def words(self) -> list[str]:
        text = self.letters.tobytes().decode("utf-32-le")
        return text[1:-1].split("><") if text else []


class Alphabet:
    """A set of letters, in any case. Every other character separates words.

    >>> Alphabet("ablt中").spell(["L’ABBAT, 42", "http://a.b 中中"]).words()
    ['l', 'abbat', '中', '中']
    """

    def __init__(self, characters: Iterable[str]) -> None:
        known = {_folded(each) for each in set(characters) if unicodedata.category(each)[0] in "LM"}
        forms = {*known, *_VARIANTS, *"".join([*known, *_VARIANTS]).upper()}
        folded = {ord(form): ord(_folded(form)) for form in forms if _folded(form) in known}
        self._table = np.zeros(max([*folded, *_OPTIONAL_MARKS]) + 1, np.int32)
        self._table[list(folded)] = list(folded.values())
        self._table[_OPTIONAL_MARKS] = _IGNORED

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Alphabet":
        """All the letters in some texts."""
        return cls(normalized("NFC", " ".join(texts)))

    def spell(self, texts: Sequence[str]) -> Spelled:
        """The words of each text, without links and e-mail addresses."""
        lines = [normalized("NFC", text).replace("\n", " ") for text in texts]
        encoded = "\n".join([*lines, ""]).encode("utf-32-le", "surrogatepass")
        codes = np.frombuffer(encoded, np.int32)
        spelled = Spelled(np.empty(3 * len(codes), np.int32), np.zeros(len(texts) + 1, np.int64))
        _spell(codes, self._table, spelled)
        return Spelled(spelled.letters[: spelled.offsets[-1]], spelled.offsets)


def _folded(character: str) -> str:
    lower = _VARIANTS.get(character) or character.lower()[0]
    return _VARIANTS.get(lower, lower)


@kernel(inline=True)
def _is_ideograph(code: int) -> bool:
    return 0x3400 <= code < 0xA000 or 0x20000 <= code < 0x40000


@kernel
def _spell(codes: Array, table: Ids, spelled: Spelled) -> None:
    """Fill `spelled` from lines of code points. An ideograph is a word by itself."""
    letters, size, line = spelled.letters, 0, 0
    chunk_start, in_word, in_address = 0, False, False
    for position, code in enumerate(codes):
        letter = table[code] if code < len(table) and not in_address else _SEPARATOR
        if letter == _IGNORED:
            continue
        if in_word and (
            letter == _SEPARATOR or _is_ideograph(letter) or _is_ideograph(letters[size - 1])
        ):
            letters[size], size, in_word = CLOSE, size + 1, False
        if letter != _SEPARATOR:
            if not in_word:
                letters[size], size, in_word = OPEN, size + 1, True
            letters[size], size = letter, size + 1
        if code <= _SPACE or code >= 0x800:  # scripts from here up may touch an address
            in_address = False
            chunk_start = size if not in_word else -1
            if code == _NEWLINE:
                line += 1
                spelled.offsets[line] = size
        elif code == _AT or (code == _COLON and codes[position + 1] == _SLASH):
            size, in_address = size if chunk_start < 0 else chunk_start, True

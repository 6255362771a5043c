"""Standing in for a source word that the model has never seen.

In turn: the word with other accents, the parts of a compound, the word with another ending.
A capitalised word may be a name and is left alone, except in German, where every noun is too.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise

from dragoman.core.strings import normalized
from dragoman.formats.language_codes import primary_code
from dragoman.rules.table import RuleTable
from dragoman.text.tokenizer import JOINER
from dragoman.text.vocabulary import Vocabulary
from dragoman.translator.texts import Texts

_COMPOUNDING_LANGUAGES = ("af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv")
_LONGEST_WORD = 60
_SHORTEST_PART = 4
_LINKING_LETTERS = ("", "s", "n", "en", "es", "e")
_SHORTEST_STEM = 5
_LONGEST_ENDING = 2


class StandIns:
    """A trained table numbers its source words by frequency, so a lower id is likelier."""

    def __init__(self, texts: Texts, table: RuleTable | None) -> None:
        # Text that its owner has tokenised is taken as it is.
        self._vocabulary = (
            Vocabulary([]) if texts.tokenized or table is None else table.source_vocabulary
        )
        self._language = primary_code(texts.source_language)

    def replace_unknown(self, token: str, word: str) -> tuple[list[str], list[str]]:
        """The pieces of a token, and the word to look up for each."""
        if word in self._vocabulary.ids or not (parts := self._find(token, word)):
            return [token], [word]
        cuts = [*accumulate((size for size, _ in parts[:-1]), initial=0), len(token)]
        first, *others = (token[start:end] for start, end in pairwise(cuts))
        return [first, *(JOINER + piece for piece in others)], [part for _, part in parts]

    def _find(self, token: str, word: str) -> list[tuple[int, str]]:
        """Known words, each with the number of the token's letters that it stands for."""
        if not token.isalpha() or len(token) > _LONGEST_WORD:
            return []
        may_be_name = token != word
        if not may_be_name and (known := self._by_plain_letters.get(_without_accents(word))):
            return [(len(word), known)]
        if may_be_name and not (self._language == "de" and token.istitle()):
            return []
        if self._language in _COMPOUNDING_LANGUAGES and (splits := list(self._splits(word, 3))):
            return min(splits, key=self._rarity)
        return [(len(word), known)] if (known := self._other_form(word)) else []

    def _splits(self, word: str, most_parts: int) -> Iterator[list[tuple[int, str]]]:
        if word in self._vocabulary:
            yield [(len(word), word)]
        elif most_parts > 1:
            for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 2):
                for link in _LINKING_LETTERS:
                    head = word[:cut].removesuffix(link)
                    if len(head) >= _SHORTEST_PART - 1 and head in self._vocabulary:
                        for rest in self._splits(word[cut:], most_parts - 1):
                            yield [(cut, head), *rest]

    def _rarity(self, parts: list[tuple[int, str]]) -> int:
        """Fewer and commoner parts are better (after Koehn and Knight 2003)."""
        return math.prod(1 + self._vocabulary.ids[word] for _, word in parts)

    def _other_form(self, word: str) -> str | None:
        for cut in range(len(word), max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM) - 1, -1):
            stem = word[:cut]
            first, stop = (bisect_left(self._sorted, end) for end in (stem, stem + "\U0010ffff"))
            forms = [w for w in self._sorted[first:stop] if len(w) <= cut + _LONGEST_ENDING]
            if forms:
                return min(forms, key=self._vocabulary.ids.__getitem__)
        return None

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._vocabulary.words)

    @cached_property
    def _by_plain_letters(self) -> dict[str, str]:
        return {_without_accents(word): word for word in reversed(self._vocabulary.words)}


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    letters = normalized("NFD", word.replace("œ", "oe"))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")

"""From text to terms: stems of case-folded words, and marked stop words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import regex
import Stemmer

from dragoman.core.strings import normalized
from dragoman.formats.language_codes import primary_code
from dragoman.search.stop_words import STOP_WORDS
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines

# Where a script has no spaces, each character is a word, and pairs and phrases do the rest.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
WORD = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+|{_UNSPACED}\p{{M}}*", regex.V1)
STOP_MARK = "_"  # keeps the stop word `can` apart from the stem of `cans`


@dataclass(frozen=True)
class Analyzer:
    """
    >>> Analyzer("en").terms(["The Flying-Machines"])[0]
    ['_the', 'fli', 'machin']
    """

    language: str = "en"
    stem: bool = True

    def terms(self, texts: Iterable[str], threads: int | None = None) -> Corpus:
        words = corpus_from_lines(texts, threads).split_words(_words)
        return words.map_words(self.term_maker())

    def term_maker(self) -> Callable[[str], str]:
        """A function from a word to its term, for one thread."""
        stop_words = frozenset(STOP_WORDS.get(primary_code(self.language), "").casefold().split())
        stemmer = self.stemmer()

        def term(word: str) -> str:
            word = normalized("NFKC", word).casefold()
            if word in stop_words:
                return STOP_MARK + word
            return stemmer.stemWord(word) if stemmer else word

        return term

    def stemmer(self) -> "Stemmer.Stemmer | None":
        """Snowball's, if it has one for the language."""
        code = primary_code(self.language)
        try:
            return Stemmer.Stemmer("no" if code in ("nb", "nn") else code, 0) if self.stem else None
        except (KeyError, UnicodeError):
            return None


def _words(chunk: str) -> list[str]:
    return [chunk] if chunk.isascii() and chunk.isalnum() else WORD.findall(chunk)

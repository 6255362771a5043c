"""The three ways in which OmegaT cuts up a segment to compare it with another."""

import threading
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

import regex
import Stemmer

from dragoman.core.strings import normalized
from dragoman.formats.language_codes import primary_code
from dragoman.formats.tags import TAG
from dragoman.memory.stop_words import NEGATIONS, STOP_WORDS
from dragoman.text.languages import conventions

MAX_TOKENS = 1000  # that a score looks at
SPACE = " "
# What tokens depend on, besides this program.
ANALYSIS = f"{unicodedata.unidata_version} {regex.__version__} {Stemmer.version()}"

_ALONE = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RUN = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d\u00ad]--{_ALONE}]+"
_IN_WORD = r"(?<=\p{L})['’.](?=\p{L})|(?<=\d)[.,](?=\d)"
_WORD = regex.compile(rf"{TAG.pattern}|{_ALONE}\p{{M}}*|{_RUN}(?:(?:{_IN_WORD}){_RUN})*", regex.V1)
_VERBATIM = regex.compile(
    rf"{TAG.pattern}|(?:\p{{Sc}}(?=\d))?{_RUN}(?:(?:{_IN_WORD}|[-&]){_RUN})*|\s+|\X", regex.V1
)
_HAS_DIGIT = regex.compile(r"\d").search
_CHUNK = regex.compile(r"[^ \t-\r]+")
_CACHED_CHUNKS = 1 << 16


class Tokens(NamedTuple):
    """In lower case."""

    stems: list[str]  # without stop words
    words: list[str]  # without numbers and tags
    verbatim: list[str]  # with punctuation and spaces too


class Analyzer:
    """Stems the languages that Snowball covers, and leaves the words of others as they are.

    >>> analyzer("en").tokens("The user's 2 e-mails.").stems
    ['user', 'e', 'mail']
    """

    def __init__(self, language: str) -> None:
        self.language = code = primary_code(language)
        self._stop_words = frozenset(STOP_WORDS.get(code, "").split())
        self._negations = frozenset(NEGATIONS.get(code, "").split())
        self._elision = regex.compile(f"({conventions(code).elision or '(?!)'})'")
        self._stemmer = _stemmer(code)
        self._stemming = threading.Lock()  # a stemmer has state
        self._cached = lru_cache(_CACHED_CHUNKS)(self.chunk_tokens)

    def tokens(self, text: str) -> Tokens:
        stems, words, verbatim = [], [], []
        for chunk in _CHUNK.findall(text):
            tokens = self._cached(chunk)
            stems += tokens.stems
            words += tokens.words
            verbatim += tokens.verbatim
        return Tokens(stems[:MAX_TOKENS], words[:MAX_TOKENS], verbatim[1 : MAX_TOKENS + 1])

    def chunk_tokens(self, chunk: str) -> Tokens:
        """For text between ASCII spaces. Its verbatim tokens start with the space before it."""
        chunk = normalized("NFC", chunk.lower())
        if chunk.isascii() and chunk.isalpha():
            words = verbatim = [chunk]
        else:
            words = [
                word for word in _WORD.findall(chunk.replace("’", "'")) if not _HAS_DIGIT(word)
            ]
            verbatim = _VERBATIM.findall(chunk)
        stems = [self.stem(word) for word in words if self._bare(word) not in self._stop_words]
        return Tokens(stems, words, [SPACE, *verbatim])

    def stem(self, word: str) -> str:
        """Of a word in lower case."""
        word = self._bare(word)
        if self._stemmer is None:
            return word
        with self._stemming:
            return self._stemmer.stemWord(word)

    def negations(self, text: str) -> int:
        """How many words negate."""
        return sum(
            word.endswith("n't") or word.partition("'")[0] in self._negations
            for word in self.tokens(text).words
        )

    def _bare(self, word: str) -> str:
        """Without an elided article or an English possessive."""
        if "'" not in word:
            return word
        elided = self._elision.match(word)
        return word[elided.end() :] if elided else word.removesuffix("'s")


@cache
def analyzer(language: str) -> Analyzer:
    return Analyzer(language)


def verbatim_tokens(text: str) -> list[str]:
    """Tokens that join to give the text back."""
    return _VERBATIM.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where the words and numbers are. Tags do not count."""
    return [word.span() for word in _WORD.finditer(text) if word[0][0] != "<"]


def word_count(text: str) -> int:
    """As OmegaT counts: `e-mail` is one word, a number is one, and a tag is none."""
    return sum(token[-1] != ">" and any(map(str.isalnum, token)) for token in verbatim_tokens(text))


def _stemmer(code: str) -> "Stemmer.Stemmer | None":
    algorithm = {"en": "porter", "nb": "no", "nn": "no"}.get(code, code)  # Porter, as in OmegaT
    try:
        return Stemmer.Stemmer(algorithm, 0)
    except (KeyError, UnicodeError):
        return None

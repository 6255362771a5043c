"""Splitting raw text into tokens, and putting it together again.

A token that touched its neighbour can carry a joiner on that side, so the detokeniser needs no
rules, and a translator learns its target language's spacing from the data.
"""

from collections.abc import Iterable
from functools import lru_cache

import regex

from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.strings import normalized, not_a_string
from dragoman.text.corpus import Corpus
from dragoman.text.languages import COMMON_ABBREVIATIONS, conventions

JOINER = "￭"
# Stands for the joiner character in the text itself. No token can hold it: it is a space.
_ESCAPED_JOINER = "\u200a"
_CACHED_CHUNKS = 1 << 16

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_FIRST_UNSPACED = "\u0e00"  # Thai
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d\u00ad]--{_UNSPACED}]"
_URL_PART = rf"""[[^<>"«»“”\u3000-\u303f\uff00-\uffef]--{_UNSPACED}]"""
# Repeats that can fail are bounded, which keeps the time linear in the length of a chunk.
_LITERAL = rf"""
    (?:(?:https?|ftp)://|www\.)
        (?:{_URL_PART}*\(\w{{1,64}}\) | {_URL_PART}*[[\w/=\#&]--{_UNSPACED}])
  | [a-z0-9][a-z0-9_.+-]{{0,63}}+ @ [a-z0-9-]{{1,63}} (?:\.[a-z0-9-]+)+
  | \{{\{{[^{{}}]{{1,64}}\}}\}} | \$?\{{[\w.:!,\#<>-]{{0,64}}\}}
  | %(?:\d\$|\(\w{{1,64}}\))? [-+\#]? \d{{0,3}} (?:\.\d\d?)? l{{0,2}} [sdifux@] (?!\p{{L}})
  | (?<!\d)%\d(?!\d)
  | </?[a-z][\w:-]{{0,64}}/?>
  | &(?:[a-z]{{2,8}}|\#\d{{2,7}}|\#x[0-9a-f]{{2,6}});
"""
_FLAGS = regex.VERBOSE | regex.IGNORECASE | regex.VERSION1
_IS_LITERAL = regex.compile(_LITERAL, _FLAGS)
_HAS_UNSPACED = regex.compile(_UNSPACED)
_CURLY_APOSTROPHE = regex.compile(r"(?<=[\p{L}\p{N}])’(?=\p{L})")


class Tokenizer:
    """Tokenises one language. Any code works; `text/languages.py` lists those with extra rules.

    >>> french = Tokenizer("fr")
    >>> french.tokenize("L’été, M. Roy paie 3,50 $.")
    ["L'", 'été', ',', 'M.', 'Roy', 'paie', '3,50', '$', '.']
    >>> tokens = french.tokenize("(J'arrive !)", joiners=True)
    >>> tokens
    ['(￭', "J'￭", 'arrive', '!', '￭)']
    >>> french.detokenize(tokens)
    "(J'arrive !)"
    """

    def __init__(self, language: str = "") -> None:
        self.language = language
        self._pattern = _token_pattern(language)
        self._cached_split = lru_cache(_CACHED_CHUNKS)(self._split)

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[str]]:
        return Tokenizer, (self.language,)

    def tokenize(self, text: str, *, joiners: bool = False) -> list[str]:
        """The tokens of a text, in NFC and with straight apostrophes inside words."""
        return [token for chunk in text.split() for token in self._cached_split(chunk, joiners)]

    def corpus(
        self, chunks: Corpus, *, joiners: bool = False, scratch: Scratch = IN_MEMORY
    ) -> Corpus:
        """Tokenise a corpus of raw text that has been split only on whitespace."""
        return chunks.split_words(
            lambda chunk: [token for part in chunk.split() for token in self._split(part, joiners)],
            scratch,
        )

    @staticmethod
    def detokenize(tokens: Iterable[str]) -> str:
        """Put a space between tokens, except at a joiner."""
        not_a_string(tokens, "a list of tokens")
        text = " ".join(tokens).replace(f"{JOINER} ", JOINER).replace(f" {JOINER}", "")
        return text.replace(JOINER, "").replace(_ESCAPED_JOINER, JOINER)

    def _split(self, chunk: str, joiners: bool) -> list[str]:
        if chunk.isascii():
            if chunk.isalnum():
                return [chunk]
        else:
            chunk = _CURLY_APOSTROPHE.sub("'", normalized("NFC", chunk))
            if chunk.isalpha() and max(chunk) < _FIRST_UNSPACED:
                return [chunk]
        pieces: list[str] = self._pattern.findall(chunk)
        return _with_joiners(pieces) if joiners else pieces


def bare(token: str) -> str:
    """A token without its joiners."""
    return token.strip(JOINER)


def is_literal(token: str) -> bool:
    """Whether a token is a URL, address, tag or placeholder, which no translation may alter."""
    return not token.isalnum() and _IS_LITERAL.fullmatch(bare(token)) is not None


def _token_pattern(language: str) -> regex.Pattern[str]:
    rules = conventions(language)
    abbreviations = "|".join(f"{COMMON_ABBREVIATIONS} {rules.abbreviations}".split())
    never = "(?!)"
    clitic = rf"(?:{rules.clitic or never})(?!{_LETTER})"
    return regex.compile(
        rf"""
          [a-z]++ (?=[,;?!]?$) | [,;?!]                             # the commonest, found early
        | {_LITERAL}
        | (?<=[\p{{L}}\p{{N}}.]) {clitic}
        | (?:{rules.elision or never})'(?={_LETTER})
        | (?:(?=\p{{L}}){_LETTER}\.){{2,}}                          # U.S.
        | (?<!-)(?:{abbreviations}|(?-i:\p{{Lu}}))\.(?![.\p{{N}}])  # Mr. and initials
        | {_LETTER} (?: (?!{clitic}) (?: {_LETTER} | '(?={_LETTER}) | (?<=\d)[.,:](?=\d)
                                         | \.(?=(?-i:\p{{Ll}}{{2}})) ) )*   # file.txt
        | \.{{2,}} | -{{2,}}
        | \X
        """,
        _FLAGS,
    )


def _with_joiners(pieces: list[str]) -> list[str]:
    """Mark each seam on the side that is less like a word, so that words keep one spelling."""
    tokens = [piece.replace(JOINER, _ESCAPED_JOINER) for piece in pieces]
    ranks = [_wordiness(piece) for piece in pieces]
    seen_word = False
    for left in range(len(pieces) - 1):
        seen_word = seen_word or ranks[left] > 0
        opening = not seen_word and ranks[left + 1] == 0 and pieces[left] in "([{«“„¿¡\"'"
        if ranks[left] < ranks[left + 1] or opening:
            tokens[left] += JOINER
        else:
            tokens[left + 1] = JOINER + tokens[left + 1]
    return tokens


@lru_cache(_CACHED_CHUNKS)
def _wordiness(piece: str) -> int:
    """0 for punctuation, 2 for a word, and 1 for what else tends to touch a word."""
    if not any(map(str.isalnum, piece)):
        return 0
    is_clitic = piece[0] == "'" or piece[-1] == "'" or piece.lower() == "n't"
    return 1 if is_clitic or _HAS_UNSPACED.match(piece) or is_literal(piece) else 2

"""Between raw text and a model's words, on both sides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import regex

from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.formats.language_codes import primary_code
from dragoman.formats.moses_text import unescape
from dragoman.lm.model import LanguageModel
from dragoman.text.casing import restore_case, truecase
from dragoman.text.corpus import Corpus
from dragoman.text.reading import split_tokens
from dragoman.text.tokenizer import Tokenizer, bare, is_literal

# Their spacing tells an opening quotation mark from a closing one, and a hyphen from a dash.
_SPACING_MATTERS = frozenset("\"'-")
_APOSTROPHES = {mark: regex.compile(rf"(?<=[\p{{L}}\p{{N}}]){mark}(?=\p{{L}})") for mark in "'’"}


@dataclass(frozen=True)
class Texts:
    """A model reads lower-cased source words, and writes truecased target words with joiners.

    A `tokenized` model, such as one from Moses, reads and writes its words as they are.
    """

    source_language: str
    target_language: str
    tokenized: bool = False
    apostrophe: str = "'"  # the one that the target text mostly uses

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_language, self.target_language

    def source_tokens(self, sentence: str) -> list[str]:
        if self.tokenized:
            return list(map(unescape, split_tokens(sentence)))
        return self._source_tokenizer.tokenize(sentence, joiners=True)

    def source_words(self, tokens: Iterable[str]) -> list[str]:
        """Source tokens as the rule table spells them."""
        return list(tokens if self.tokenized else map(_source_word, tokens))

    def target_tokens(self, sentence: str) -> list[str]:
        if self.tokenized:
            return list(map(unescape, split_tokens(sentence)))
        return self._target_tokenizer.tokenize(sentence, joiners=True)

    def target_words(self, text: str, model: LanguageModel) -> list[str]:
        """A translation, or the start of one, with the first word cased as `model` likes best."""
        tokens = self.target_tokens(text)
        if self.tokenized or not tokens:
            return tokens
        if text[-1] in _APOSTROPHES:  # an elision is one only before a letter
            *elided, last = self.target_tokens(text + "a")
            tokens = elided if last == "a" else tokens
        first = next((n for n, token in enumerate(tokens) if any(map(str.isalnum, token))), 0)
        spellings = [word for word in (tokens[first], tokens[first].lower()) if word in model]
        if spellings:
            tokens[first] = max(spellings, key=lambda word: model.advance(model.begin_state, word))
        return tokens

    def source_corpus(self, chunks: Corpus, scratch: Scratch = IN_MEMORY) -> Corpus:
        """From raw text that has been split only on whitespace."""
        if self.tokenized:
            return chunks.map_words(unescape, scratch)
        tokens = self._source_tokenizer.corpus(chunks, joiners=True, scratch=scratch)
        return tokens.map_words(_source_word, scratch)

    def target_corpus(self, chunks: Corpus, scratch: Scratch = IN_MEMORY) -> Corpus:
        if self.tokenized:
            return chunks.map_words(unescape, scratch)
        return truecase(
            self._target_tokenizer.corpus(chunks, joiners=True, scratch=scratch), scratch
        )

    def with_typography_of(self, target_lines: Sequence[str]) -> "Texts":
        sample = "\n".join(target_lines[:: len(target_lines) // 10_000 + 1])
        apostrophe = max(_APOSTROPHES, key=lambda mark: len(_APOSTROPHES[mark].findall(sample)))
        return replace(self, apostrophe=apostrophe)

    def recase(self, words: Sequence[str], source_tokens: Sequence[str]) -> list[str]:
        if self.tokenized:
            return list(words)
        return restore_case(words, source_tokens, primary_code(self.target_language))

    def join(self, tokens: Sequence[str]) -> str:
        """Target tokens as text."""
        if self.tokenized:
            return " ".join(tokens)
        text = Tokenizer.detokenize(tokens)
        return text if self.apostrophe == "'" else _APOSTROPHES["'"].sub(self.apostrophe, text)

    @cached_property
    def _source_tokenizer(self) -> Tokenizer:
        return Tokenizer(self.source_language)

    @cached_property
    def _target_tokenizer(self) -> Tokenizer:
        return Tokenizer(self.target_language)


@lru_cache(1 << 16)
def _source_word(token: str) -> str:
    word = bare(token)
    if word in _SPACING_MATTERS:
        return token
    return word if is_literal(word) else word.replace("İ", "i").lower()

"""A raw sentence made ready for the decoder, with the translations that are forced on it."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.strings import normalized
from dragoman.decode.options import Source
from dragoman.text.tokenizer import bare
from dragoman.translator.texts import Texts
from dragoman.translator.unknown_words import StandIns

Span = tuple[int, int]
_Stretch = tuple[int, list[str] | None]  # where it ends, and its forced translation if any


class Sentence(NamedTuple):
    """A forced span is one word to the decoder, so that it moves as a whole however long it is."""

    tokens: list[str]
    source: Source
    first_token: list[int]  # (source words + 1,) offsets into `tokens`
    text: str = ""


class Preparer:
    """`terms` maps source phrases, in any letter case, to fixed translations. The first wins."""

    def __init__(
        self, texts: Texts, stand_ins: StandIns, terms: Mapping[str, str] | None = None
    ) -> None:
        self._texts = texts
        self._stand_ins = stand_ins
        self._terms = {
            tuple(texts.source_words(texts.source_tokens(phrase))): texts.target_tokens(translation)
            for phrase, translation in reversed(list((terms or {}).items()))
        }
        self._term_lengths = sorted({len(phrase) for phrase in self._terms if phrase}, reverse=True)

    def prepare(self, text: str, spans: Mapping[Span, str] | None = None) -> Sentence:
        """`spans` maps half-open ranges of the text's characters to fixed translations."""
        if not isinstance(text, str):
            raise TypeError(f"expected a sentence as a string, not {type(text).__name__}")
        tokens = self._texts.source_tokens(text)
        words = self._texts.source_words(tokens)
        given: dict[int, _Stretch] = dict(self._token_spans(text, tokens, spans or {}))
        pieces: list[str] = []
        new_words: list[str] = []
        firsts: list[int] = []
        forced, start = {}, 0
        while start < len(words):
            end, translation = (
                given.pop(start) if start in given else self._term_at(words, start, given)
            )
            if translation is None:
                parts, known = self._stand_ins.replace_unknown(tokens[start], words[start])
            else:
                parts, known = tokens[start:end], words[start : start + 1]
                forced[len(new_words)] = translation
            firsts += range(len(pieces), len(pieces) + len(known))
            pieces += parts
            new_words += known
            start = end
        if given or any(end > start for (_, end), (start, _) in pairwise(sorted(spans or ()))):
            raise DragomanError("forced spans overlap; give each word at most one translation")
        source = Source(new_words, [(pieces[first],) for first in firsts], forced)
        return Sentence(pieces, source, [*firsts, len(pieces)], text)

    def _term_at(self, words: list[str], start: int, taken: Mapping[int, object]) -> _Stretch:
        """The end and translation of the longest term here, or else of one free word."""
        for length in self._term_lengths:
            phrase = tuple(words[start : start + length])
            end = start + len(phrase)
            if phrase in self._terms and not any(n in taken for n in range(start, end)):
                return end, self._terms[phrase]
        return start + 1, None

    def _token_spans(
        self, text: str, tokens: list[str], spans: Mapping[Span, str]
    ) -> Iterator[tuple[int, _Stretch]]:
        """Tokens and text are compared by their numbers of visible characters."""
        if not spans:
            return
        written = text.split() if self._texts.tokenized else map(bare, tokens)
        token_at = {size: n for n, size in enumerate(accumulate(map(_size, written), initial=0))}
        for (start, end), translation in spans.items():
            first, stop = token_at.get(_size(text[:start])), token_at.get(_size(text[:end]))
            if first is None or stop is None or first >= stop or start < 0 or end > len(text):
                raise DragomanError(
                    f"the span {start} to {end} is not whole words of the sentence; move its ends"
                )
            yield first, (stop, self._texts.target_tokens(translation))


def _size(text: str) -> int:
    return len("".join(normalized("NFC", text).split()))

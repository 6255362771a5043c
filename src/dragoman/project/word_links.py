"""Which words of a pair translate each other, by what a translator knows of each."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from dragoman.memory.concordance import LinkWords, Span
from dragoman.memory.words import analyzer, word_spans

if TYPE_CHECKING:
    from dragoman.translator.translator import Translator

_CANDIDATES = 12


def word_linker(translator: "Translator") -> LinkWords:
    """Links a source word to the best of its translations that the target has.

    Where that occurs twice, the place nearer the word's own wins.
    """
    target_language = analyzer(translator.texts.target_language)

    def stems(text: str) -> list[str]:
        return [
            target_language.stem(text[a:b].lower().replace("’", "'")) for a, b in word_spans(text)
        ]

    @cache
    def translations(word: str) -> list[list[str]]:
        texts = [each.text for each in translator.nbest(word, _CANDIDATES)]
        return list(filter(None, map(stems, [*texts, word])))

    def link(source: str, target: str) -> Iterator[tuple[Span, Span]]:
        spans, words = word_spans(target), stems(target)
        for start, end in word_spans(source):
            for phrase in translations(source[start:end]):
                places = [n for n in range(len(words)) if words[n : n + len(phrase)] == phrase]
                if places:
                    first = min(
                        places, key=lambda n: abs(spans[n][0] / len(target) - start / len(source))
                    )
                    yield from (((start, end), span) for span in spans[first : first + len(phrase)])
                    break

    return link

"""Translating running text or HTML, outside any project."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dragoman.core.threads import parallel_map
from dragoman.formats.documents.document import Template, Translated
from dragoman.formats.documents.html import with_gaps
from dragoman.project.segmenter import Segmenter, pieces
from dragoman.project.suggestions import translate_tagged
from dragoman.project.tag_placement import TaggedSource

if TYPE_CHECKING:
    from dragoman.translator.translator import Translator


class Passages:
    """Translates sentence by sentence, and keeps the spaces, line breaks and markup between."""

    def __init__(self, translator: "Translator") -> None:
        self._translator = translator
        self._segmenter = Segmenter(translator.texts.source_language)

    def texts(self, texts: Sequence[str], terms: dict[str, str] | None = None) -> list[str]:
        """All their sentences go to the translator in one batch."""
        split = [list(map(self._pieces, text.split("\n"))) for text in texts]
        sentences = [sentence for lines in split for sentence in _sentences(lines)]
        found = iter(self._translator.translate(sentences, terms=terms))
        return ["\n".join(_joined(parts, found) for parts in lines) for lines in split]

    def html(self, markup: str, terms: dict[str, str] | None = None) -> str:
        template = Template()
        frame = with_gaps(markup, template)
        paragraphs = [[] if p.hidden else self._pieces(p.text) for p in template.paragraphs]
        found = parallel_map(
            lambda sentence: translate_tagged(TaggedSource(sentence), self._translator, terms),
            _sentences(paragraphs),
        )
        texts = [Translated(_joined(parts, found)) if parts else None for parts in paragraphs]
        return template.fill(frame, texts)

    def _pieces(self, text: str) -> list[str]:
        return pieces(text, self._segmenter.spans(text))


def _sentences(paragraphs: Sequence[list[str]]) -> list[str]:
    return [sentence for parts in paragraphs for sentence in parts[1::2]]


def _joined(parts: list[str], translations: Iterator[str]) -> str:
    return "".join(next(translations) if n % 2 else piece for n, piece in enumerate(parts))

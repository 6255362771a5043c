"""Translating running text or HTML, outside any project."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from dragoman.core.threads import parallel_map
from dragoman.formats.documents.document import Template, Translated
from dragoman.formats.documents.html import with_gaps
from dragoman.formats.tags import without_tags
from dragoman.project.segmenter import Segmenter
from dragoman.project.suggestions import translate_tagged
from dragoman.project.tag_placement import TaggedSource

if TYPE_CHECKING:
    from dragoman.translator.translator import Translator


class Passages:
    """Translates sentence by sentence, and keeps the spaces, line breaks and markup between."""

    def __init__(self, translator: "Translator") -> None:
        self._translator = translator
        self._segmenter = Segmenter(translator.texts.source_language)

    def text(self, text: str, terms: dict[str, str] | None = None) -> str:
        lines = list(map(self._pieces, text.split("\n")))
        found = iter(self._translator.translate(_sentences(lines), terms=terms))
        return "\n".join(_joined(pieces, found) for pieces in lines)

    def html(self, markup: str, terms: dict[str, str] | None = None) -> str:
        template = Template()
        frame = with_gaps(markup, template)
        paragraphs = [[] if p.hidden else self._pieces(p.text) for p in template.paragraphs]
        found = parallel_map(
            lambda sentence: translate_tagged(TaggedSource(sentence), self._translator, terms),
            _sentences(paragraphs),
        )
        texts = [Translated(_joined(pieces, found)) if pieces else None for pieces in paragraphs]
        return template.fill(frame, texts)

    def _pieces(self, text: str) -> list[str]:
        """What is between sentences, and sentences, in turn."""
        spans = (s for s in self._segmenter.spans(text) if without_tags(text[slice(*s)]).strip())
        cuts = [0, *(cut for span in spans for cut in span), len(text)]
        return [text[start:end] for start, end in pairwise(cuts)]


def _sentences(paragraphs: Sequence[list[str]]) -> list[str]:
    return [sentence for pieces in paragraphs for sentence in pieces[1::2]]


def _joined(pieces: list[str], translations: Iterator[str]) -> str:
    return "".join(next(translations) if n % 2 else piece for n, piece in enumerate(pieces))

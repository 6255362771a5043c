"""The source files, cut into segments, and put together again from their translations."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.strings import normalized
from dragoman.formats.documents.document import Document, Paragraph, Translated
from dragoman.formats.documents.files import read_document
from dragoman.formats.language_codes import primary_code
from dragoman.formats.safe_xml import writable
from dragoman.formats.tags import without_tags
from dragoman.project.segmenter import Segmenter, pieces
from dragoman.project.settings import Settings, files_under
from dragoman.project.store import Key

_UNSPACED = ("zh", "ja", "bo")
_KEYED_WITHOUT_NEIGHBOURS = (".srt", ".po", ".pot")


class Place(NamedTuple):
    """A segment in its file."""

    key: Key
    paragraph: Paragraph
    given: Translated | None  # the file's own translation


class _Cut(NamedTuple):
    places: list[Place]
    between: list[str]  # what stands before each segment, and after the last


@dataclass
class SourceFile:
    name: str  # relative, with slashes
    path: Path
    document: Document | None  # None for a file that is only copied
    _cuts: list[_Cut] = field(default_factory=list)

    @property
    def places(self) -> list[Place]:
        return [place for cut in self._cuts for place in cut.places]

    def translated(
        self, translation_of: Callable[[Place], Translated | None], settings: Settings
    ) -> bytes:
        assert self.document is not None
        paragraphs = [_joined(cut, translation_of, settings) for cut in self._cuts]
        return self.document.render(paragraphs, settings.languages[1])


def read_sources(settings: Settings, known: Container[str]) -> list[SourceFile]:
    """Segments that are `known`, because they have translations, keep their boundaries."""
    if not settings.sources.is_dir():
        raise DragomanError("the folder of source files is missing; make it", settings.sources)
    segmenter = Segmenter(settings.languages[0], settings.rules) if settings.by_sentence else None
    files, breaks = [], settings.text_breaks
    for name, path in files_under(settings.sources).items():
        if not settings.excluded.fullmatch(f"/{name}"):
            document = read_document(path, breaks)
            paragraphs = document.paragraphs if document else []
            parts = [_pieces(each, segmenter, known, settings.remove_tags) for each in paragraphs]
            files.append(SourceFile(name, path, document, list(_cuts(name, paragraphs, parts))))
    return files


def _pieces(
    paragraph: Paragraph, segmenter: Segmenter | None, known: Container[str], remove_tags: bool
) -> list[str]:
    """What is between segments, and segments, in turn."""
    text = without_tags(paragraph.text).strip() if remove_tags else paragraph.text
    text = normalized("NFC", text)
    spans = [(0, len(text))] * bool(text)
    if segmenter and not paragraph.hidden:
        sentences = segmenter.spans(text, known)
        if not paragraph.translation or any(text[start:end] in known for start, end in sentences):
            spans = sentences
    return pieces(text, spans)


def _cuts(name: str, paragraphs: list[Paragraph], cut_up: list[list[str]]) -> Iterator[_Cut]:
    sources = ["", *(writable(source) for parts in cut_up for source in parts[1::2]), ""]
    has_neighbours = not name.lower().endswith(_KEYED_WITHOUT_NEIGHBOURS)
    number = 0
    for paragraph, parts in zip(paragraphs, cut_up):
        places = []
        for _ in parts[1::2]:
            number += 1
            before, after = (
                (sources[number - 1], sources[number + 1]) if has_neighbours else (None, None)
            )
            key = Key(sources[number], name, paragraph.id, before, after, paragraph.path)
            places.append(Place(key, paragraph, paragraph.translation if len(parts) == 3 else None))
        yield _Cut(places, parts[::2])


def _joined(
    cut: _Cut, translation_of: Callable[[Place], Translated | None], settings: Settings
) -> Translated | None:
    translations = [translation_of(place) for place in cut.places]
    if all(new in (None, place.given) for new, place in zip(translations, cut.places)):
        return None
    finished = all(new and new.finished for new in translations)
    if not finished and len(translations) > 1 and cut.places[0].paragraph.translation:
        return None  # half a new translation does not displace a whole old one
    from_unspaced, to_unspaced = (primary_code(code) in _UNSPACED for code in settings.languages)
    parts = []
    for number, (space, place, new) in enumerate(zip(cut.between, cut.places, translations)):
        if number and new and to_unspaced and translations[number - 1]:
            space = space.strip(" ") if "\n" not in space else space
        elif number and new and from_unspaced and not to_unspaced:
            space = space or " "
        parts += [space, new.text if new else place.key.source]
    return Translated("".join([*parts, cut.between[-1]]), finished)

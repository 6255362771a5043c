"""XLIFF 1.2 and 2.0 as documents: targets are filled in, and their states set."""

from collections.abc import Iterator
from copy import deepcopy

from lxml import etree

from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.xliff import (
    UNIT_NAMES,
    XliffSegment,
    marked_segments,
    note_of,
    require_xliff,
    segments_of,
)
from dragoman.formats.documents.document import Paragraph, Translated, Translations, trimmed
from dragoman.formats.safe_xml import (
    XML_LANG,
    Element,
    escape,
    local_name,
    naming_errors,
    parse_xml,
)
from dragoman.formats.tags import without_tags


class Xliff:
    def __init__(self, data: bytes, path: StrPath) -> None:
        self._data, self._path = data, path
        root = parse_xml(data, path)
        require_xliff(root, path)
        with naming_errors(path):
            segments = list(_open_segments(root))
        self.paragraphs = [
            Paragraph(
                segment.inline.text.strip(),
                id=unit.get("id"),
                translation=Translated(text, segment.finished) if text else None,
                note=note_of(unit),
            )
            for unit, segment in segments
            for text in [segment.translation.strip()]
        ]

    def render(self, translations: Translations, language: str) -> bytes:
        if not any(translations):
            return self._data
        root = parse_xml(self._data, self._path)
        unfinished = set()
        for (unit, segment), translation in zip(list(_open_segments(root)), translations):
            if not (translation.finished if translation else segment.translation):
                unfinished.add(unit)
            if translation:
                target = _target_of(segment)
                self._fill(target, segment, translation.text)
                _set_state(unit, target, translation.finished, unit not in unfinished)
        is_first_version = not root.get("version", "1").startswith("2")
        for holder in root.iter("{*}file") if is_first_version else [root]:
            name = "target-language" if is_first_version else "trgLang"
            holder.set(name, holder.get(name) or language)
        return etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8") + b"\n"

    def _fill(self, target: Element, segment: XliffSegment, text: str) -> None:
        before, _, after = trimmed(segment.inline.text)
        content = segment.inline.restore(before + text + after, escape)
        parsed = parse_xml(f"<t>{content}</t>".encode(), self._path)
        target.text, target[:] = parsed.text, list(parsed)


def _open_segments(root: Element) -> Iterator[tuple[Element, XliffSegment]]:
    for unit in root.iter(*(f"{{*}}{name}" for name in UNIT_NAMES)):
        for segment in segments_of(unit):
            if not segment.locked and without_tags(segment.inline.text).strip():
                yield unit, segment


def _target_of(segment: XliffSegment) -> Element:
    """The element for the translation, made if need be."""
    source = segment.source
    if segment.target is not None:
        return segment.target
    if local_name(source) == "source":
        target = etree.Element(source.tag.removesuffix("source") + "target")
        earlier = source.getparent().find("{*}seg-source")
        target.tail = source.tail
        (source if earlier is None else earlier).addnext(target)
        return target
    segmented = next(source.iterancestors("{*}seg-source"))
    whole = segmented.getparent().find("{*}target")
    if source.get("mid") not in marked_segments(whole):
        rebuilt = deepcopy(segmented)
        rebuilt.tag = segmented.tag.removesuffix("seg-source") + "target"
        rebuilt.attrib.pop(XML_LANG, None)
        kept = marked_segments(whole)
        for name, mark in marked_segments(rebuilt).items():
            mark.text, mark[:] = (kept[name].text, list(kept[name])) if name in kept else (None, [])
        if whole is not None:
            whole.getparent().remove(whole)
        segmented.addnext(whole := rebuilt)
    return marked_segments(whole)[source.get("mid")]


def _set_state(unit: Element, target: Element, finished: bool, unit_finished: bool) -> None:
    if local_name(unit) == "unit":
        target.getparent().set("state", "translated" if finished else "initial")
        target.getparent().attrib.pop("subState", None)
        return
    unit.attrib.pop("approved", None)
    details = unit.iterfind("{*}seg-defs/{*}seg")
    if marked := [detail for detail in details if detail.get("id") == target.get("mid")]:
        marked[0].set("conf", "Translated" if finished else "Draft")
    else:
        state = "translated" if unit_finished else "needs-review-translation"
        unit.find("{*}target").set("state", state)

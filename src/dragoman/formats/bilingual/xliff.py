"""The segments of XLIFF 1.2 and 2.0, including those that SDLXLIFF marks inside a unit."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from lxml import etree

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.units import Bilingual, Languages, Unit, is_reversed
from dragoman.formats.inline import CLOSING, OPENING, Code, Inline, Piece, code_pair
from dragoman.formats.safe_xml import (
    XML_LANG,
    Element,
    all_text,
    local_name,
    naming_errors,
    stream_xml,
)
from dragoman.formats.tags import letter_for

UNIT_NAMES = ("trans-unit", "unit")

_WRAPPERS = {"g", "pc", "mrk"}
_STARTS, _ENDS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_UNFINISHED = re.compile("new|initial|needs-.*")
_UNTRANSLATED = ("new", "needs-translation")


class XliffSegment(NamedTuple):
    source: Element
    target: Element | None
    inline: Inline  # of the source
    translation: str  # empty if there is none
    finished: bool
    locked: bool


def open_xliff(chunks: Iterable[bytes], path: StrPath, languages: Languages) -> Bilingual:
    """The finished translations."""
    elements = stream_xml(chunks, (*UNIT_NAMES, "xliff"), path)
    first = next(elements, None)
    require_xliff(None if first is None else first.getroottree().getroot(), path)
    declared = _languages(first)
    if is_reversed(languages, declared):
        declared = declared[1], declared[0]
    languages = languages[0] or declared[0], languages[1] or declared[1]

    def units() -> Iterator[Unit]:
        with naming_errors(path):
            yield from _units(chain([first], elements), path, languages)

    return Bilingual(languages, units())


def require_xliff(root: Element | None, path: StrPath) -> None:
    if root is None or local_name(root) != "xliff":
        raise DragomanError("not an XLIFF file: it has no <xliff> element; check the path", path)


def segments_of(unit: Element) -> Iterator[XliffSegment]:
    marks = (above.get("translate") for above in chain([unit], unit.iterancestors()))
    locked = next(filter(None, marks), "yes") == "no"
    details = {seg.get("id"): seg for seg in unit.iterfind("{*}seg-defs/{*}seg")}
    for source, target, state in _sides(unit):
        letters: dict[object, str] = {}
        inline = Inline(_pieces(source, Counter(), letters))
        translation = (
            "" if target is None else inline.shortened(_pieces(target, Counter(), letters))
        )
        if state in _UNTRANSLATED and translation == inline.text:
            translation = ""
        detail = details.get(source.get("mid"), {})
        is_draft = _UNFINISHED.fullmatch(state) or detail.get("conf") == "Draft"
        finished = not is_draft or (unit.get("approved") == "yes" and state not in _UNTRANSLATED)
        is_locked = locked or detail.get("locked") == "true"
        yield XliffSegment(source, target, inline, translation, finished, is_locked)


def note_of(unit: Element) -> str:
    notes = chain(unit.iterchildren("{*}note"), unit.iterfind("{*}notes/{*}note"))
    return "\n".join(map(all_text, notes))


def marked_segments(parent: Element | None) -> dict[str, Element]:
    marks = () if parent is None else parent.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _units(elements: Iterator[Element], path: StrPath, languages: Languages) -> Iterator[Unit]:
    direction: dict[Languages, bool | None] = {}
    for unit in elements:
        if local_name(unit) not in UNIT_NAMES:
            continue
        found = _languages(unit)
        if found not in direction:
            direction[found] = is_reversed(languages, found)
        for segment in () if direction[found] is None else segments_of(unit):
            if segment.translation and segment.finished:
                read = Unit(segment.inline.text, segment.translation, note_of(unit))
                yield read.reversed() if direction[found] else read
    if set(direction.values()) == {None}:
        raise DragomanError(
            f"the file is in {' and '.join(next(iter(direction)))}, "
            f"not {' and '.join(languages)}; choose those languages",
            path,
        )


def _languages(unit: Element) -> Languages:
    source = target = ""
    for above in chain([unit], unit.iterancestors()):
        source = source or above.get("source-language") or above.get("srcLang") or ""
        target = target or above.get("target-language") or above.get("trgLang") or ""
    if not target and (element := unit.find("{*}target")) is not None:
        target = element.get(XML_LANG, "")
    return source, target


def _sides(unit: Element) -> Iterator[tuple[Element, Element | None, str]]:
    """Each segment's source, target and state."""
    for holder in unit.iterchildren("{*}segment") if local_name(unit) == "unit" else [unit]:
        children = {local_name(child): child for child in holder}
        target = children.get("target")
        state = holder.get("state") or ("" if target is None else target.get("state", ""))
        sources, targets = marked_segments(children.get("seg-source")), marked_segments(target)
        if sources and (targets or target is None or not all_text(target).strip()):
            yield from ((mark, targets.get(name), state) for name, mark in sources.items())
        elif "source" in children:
            yield children["source"], target, state


def _pieces(parent: Element, seen: Counter[object], letters: dict[object, str]) -> Iterator[Piece]:
    """Codes are told apart by their ids, and by their order where ids are missing or repeat."""
    yield parent.text or ""
    for child in parent:
        if name := local_name(child):
            form = OPENING if name in _STARTS else CLOSING if name in _ENDS else "<{}/>"
            label = child.get("rid") or child.get("startRef") or child.get("id") or child.get("i")
            seen[name, label] += 1
            key = (name if form == "<{}/>" else "pair", label, seen[name, label])
            letter = letters.setdefault(key, _letter(name, child))
            if name in _WRAPPERS and child.get("mtype") != "protected":
                shell = etree.Element(child.tag, child.attrib, child.nsmap)
                shell.text = ""
                start, _, end = etree.tostring(shell, encoding="unicode").rpartition("</")
                opening, closing = code_pair(start, f"</{end}", letter, key)
                yield from (opening, *_pieces(child, seen, letters), closing)
            else:
                native = etree.tostring(child, encoding="unicode", with_tail=False)
                yield Code(native, letter, key, form)
        yield child.tail or ""


def _letter(name: str, code: Element) -> str:
    if name in _WRAPPERS:
        return "m" if name == "mrk" else "g"
    return letter_for(f"{code.text or ''}x")

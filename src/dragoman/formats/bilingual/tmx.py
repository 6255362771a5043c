"""Reading TMX 1.1 to 1.4, a unit at a time."""

import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.bilingual.units import (
    UNRELATED,
    Bilingual,
    Fields,
    Languages,
    Unit,
    language_distance,
)
from dragoman.formats.safe_xml import (
    XML_LANG,
    Element,
    all_text,
    local_name,
    naming_errors,
    stream_xml,
)
from dragoman.formats.tags import TAG, letter_for

STAMPS = ("changeid", "changedate", "creationid", "creationdate")

_UNITS_FOR_LANGUAGES = 50

log = logging.getLogger(__name__)


def open_tmx(
    chunks: Iterable[bytes],
    path: StrPath,
    languages: Languages = ("", ""),
    *,
    every_variant: bool = False,
    whole: bool = False,
) -> Bilingual:
    """Languages that are not given are the header's source and the first other one.

    Args:
        every_variant: A unit for each regional variant of the target, not only the closest.
        whole: For a file that will be written back. Keep units without a translation, and refuse
            other languages, which would be lost.
    """
    elements = stream_xml(chunks, ("header", "tu", "tmx"), path)
    ahead = list(islice(elements, _UNITS_FOR_LANGUAGES))
    if not ahead or local_name(ahead[0].getroottree().getroot()) != "tmx":
        raise DragomanError("not a TMX file: it has no <tmx> element; check the path", path)
    header = ahead[0].attrib if local_name(ahead[0]) == "header" else {}
    found = [_language(tuv) for tu in ahead if local_name(tu) == "tu" for tuv in tu.iter("{*}tuv")]
    languages = _completed(languages, header.get("srclang", ""), found)

    def units() -> Iterator[Unit]:
        with naming_errors(path):
            yield from _units(chain(ahead, elements), path, languages, every_variant, whole)

    return Bilingual(languages, units(), header.get("segtype") == "paragraph")


def _completed(given: Languages, declared: str, found: list[str]) -> Languages:
    def other_than(language: str, candidates: list[str]) -> str:
        distances = {code: language_distance(language, code) for code in candidates}
        return max(distances, key=distances.__getitem__, default="")

    source, target = given
    if not source:
        declared_too = found if declared.lower() in ("", "*all*") else [declared, *found]
        source = other_than(target, declared_too)
    return source, target or other_than(source, found)


def _units(
    elements: Iterator[Element],
    path: StrPath,
    languages: Languages,
    every_variant: bool,
    whole: bool,
) -> Iterator[Unit]:
    read = skipped = 0
    others: set[str] = set()
    for tu in elements:
        if not tu.tag.endswith("tu"):
            continue
        variants, codes, details = [], [], []
        for child in tu:
            if child.tag.endswith("tuv"):
                variants.append(child)
                codes.append(_language(child))
            else:
                details.append(child)
        source, targets = _choose(languages, tuple(codes))
        if whole and (source is None or len(codes) > 1 + len(targets)):
            raise DragomanError(
                f"a unit is in {', '.join(codes)}, but the project in {' and '.join(languages)}; "
                "correct the project's languages, or move this file to tm/",
                path,
                tu.sourceline,
            )
        if source is None or not (targets or whole):
            skipped += 1
            others.update(codes)
            continue
        read += 1
        for target in (targets if every_variant else targets[:1]) or (None,):
            yield _unit(tu, variants[source], None if target is None else variants[target], details)
    if skipped and not read and len(others) > 1:
        raise DragomanError(
            f"no unit is in both {languages[0]} and {languages[1]}; "
            f"choose the languages from {', '.join(sorted(others))}",
            path,
        )
    if skipped:
        log.info("%s: skipped %d units that lack %s or %s", path, skipped, *languages)


def _language(tuv: Element) -> str:
    return tuv.get(XML_LANG) or tuv.get("lang") or ""


@lru_cache(1024)
def _choose(languages: Languages, codes: tuple[str, ...]) -> tuple[int | None, tuple[int, ...]]:
    """The source's variant, and the target's from the closest on."""
    distances = [[language_distance(wanted, code) for wanted in languages] for code in codes]
    sources, targets = (
        sorted(
            (n for n, pair in enumerate(distances) if UNRELATED > pair[side] == min(pair)),
            key=lambda n: distances[n][side],
        )
        for side in (0, 1)
    )
    source = sources[0] if sources else None
    return source, tuple(n for n in targets if n != source)


def _unit(tu: Element, source: Element, target: Element | None, details: list[Element]) -> Unit:
    numbers: dict[str, int] = {}
    source_text, target_text = _text(source, numbers), _text(target, numbers)
    if (
        target is not None
        and not details
        and len(tu.attrib) + len(target.attrib) == len(source) == len(target) == 1
    ):  # only the two segments, as in most large memories
        return Unit(source_text, target_text)
    stamped = [each.attrib for each in (tu, target) if each is not None]
    stamps = tuple({key: each[key] for each in stamped for key in each if key in STAMPS}.items())
    for variant in (source, target):
        if variant is not None and len(variant) > 1:
            details = [*details, *variant.iterchildren("{*}note")]
    notes = [all_text(child) for child in details if child.tag.endswith("note")]
    properties: Fields = tuple(
        (child.get("type", ""), all_text(child)) for child in details if child.tag.endswith("prop")
    )
    if "tuid" in tu.attrib and "file" in dict(properties) and "id" not in dict(properties):
        properties += (("id", tu.get("tuid")),)
    return Unit(source_text, target_text, "\n".join(notes), properties, stamps, target is not None)


def _text(tuv: Element | None, numbers: dict[str, int]) -> str:
    for seg in () if tuv is None else tuv:
        if seg.tag.endswith("seg"):
            return "".join(_content(seg, numbers, {})) if len(seg) else seg.text or ""
    return ""


def _content(parent: Element, numbers: dict[str, int], opened: dict[str, str]) -> Iterator[str]:
    """Tags are numbered in the order of the source; `numbers` carries that to the target."""
    yield parent.text or ""
    for child in parent:
        if local_name(child) == "hi":
            yield from _content(child, numbers, opened)
        else:
            yield _shortcut(child, numbers, opened)
        yield child.tail or ""


def _shortcut(code: Element, numbers: dict[str, int], opened: dict[str, str]) -> str:
    """`opened` has the name of each tag so far in this segment, by what pairs it."""
    native, kind = code.text or "", local_name(code)
    if TAG.fullmatch(native):  # OmegaT and Dragoman write the shortcut as the native code
        return native
    pairing = code.get("i") if kind in ("bpt", "ept") else None
    name = opened.get(pairing or "") if kind == "ept" else None
    if name is None:
        letter = letter_for(native + code.get("type", ""))
        number = numbers.setdefault(code.get("x") or pairing or f"#{len(opened)}", len(numbers))
        name = opened[pairing or f"#{len(opened)}"] = f"{letter}{number}"
    if kind == "ept" or code.get("pos") == "end":
        return f"</{name}>"
    return f"<{name}>" if kind in ("bpt", "it") else f"<{name}/>"

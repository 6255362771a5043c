"""Writing TMX that is valid by its schema, in the three forms that OmegaT exports."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import islice

from dragoman.core.output import open_output
from dragoman.core.paths import StrPath
from dragoman.core.version import VERSION
from dragoman.formats.bilingual.units import Languages, Unit
from dragoman.formats.safe_xml import escape, quoted
from dragoman.formats.tags import split_tags, tag_name, without_tags

TMX_END = "  </body>\n</tmx>\n"

_UNITS_PER_WRITE = 1024


class Level(StrEnum):
    OMEGAT = "omegat"  # TMX 1.1, tags as text
    LEVEL1 = "level1"  # TMX 1.1, no tags
    LEVEL2 = "level2"  # TMX 1.4, tags as elements


def write_tmx(
    path: StrPath, units: Iterable[Unit], languages: Languages, level: Level = Level.LEVEL2
) -> int:
    """Write units as they come; return how many."""
    written = 0
    texts = (unit_xml(unit, languages, level) for unit in units)
    with open_output(path) as file:
        file.write(tmx_start(languages, level).encode())
        while batch := list(islice(texts, _UNITS_PER_WRITE)):
            file.write("".join(batch).encode())
            written += len(batch)
        file.write(TMX_END.encode())
    return written


def tmx_start(languages: Languages, level: Level, segment_type: str = "sentence") -> str:
    version = "1.4" if level == Level.LEVEL2 else "1.1"
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<!DOCTYPE tmx SYSTEM "tmx{version.replace(".", "")}.dtd">\n'
        f'<tmx version="{version}">\n'
        f'  <header creationtool="Dragoman" creationtoolversion="{VERSION}" o-tmf="OmegaT TMX"'
        f' adminlang="EN-US" datatype="plaintext" segtype="{segment_type}"'
        f" srclang={quoted(languages[0])}/>\n"
        "  <body>\n"
    )


def unit_xml(unit: Unit, languages: Languages, level: Level) -> str:
    lines = ["    <tu>\n"]
    for name, value in unit.properties:
        lines.append(f"      <prop type={quoted(name)}>{escape(value)}</prop>\n")
    if unit.note:
        lines.append(f"      <note>{escape(unit.note)}</note>\n")
    attribute = "xml:lang" if level == Level.LEVEL2 else "lang"
    stamps = "".join([f" {name}={quoted(value)}" for name, value in unit.stamps])
    variants = [(languages[0], "", unit.source), (languages[1], stamps, unit.target)]
    for language, extra, text in variants[: 1 + unit.translated]:
        lines.append(
            f"      <tuv {attribute}={quoted(language)}{extra}>"
            f"<seg>{_segment_xml(text, level)}</seg></tuv>\n"
        )
    lines.append("    </tu>\n")
    return "".join(lines)


def _segment_xml(text: str, level: Level) -> str:
    if level == Level.OMEGAT or "<" not in text:
        return escape(text)
    return escape(without_tags(text)) if level == Level.LEVEL1 else "".join(_with_elements(text))


def _with_elements(text: str) -> Iterator[str]:
    parts = split_tags(text)
    first: dict[str, int] = {}
    for place, tag in enumerate(parts[1::2]):
        first.setdefault(tag, place)
    yield escape(parts[0])
    for place, (tag, following) in enumerate(zip(parts[1::2], parts[2::2])):
        name, closes = tag_name(tag), tag.startswith("</")
        number = re.sub(r"\D", "", name)
        ends = first.get(f"<{name}>", len(parts)), first.get(f"</{name}>", -1)
        if tag.endswith("/>"):
            element, attributes = "ph", f'x="{number}"'
        elif ends[0] < ends[1] and place in ends:
            element = "ept" if closes else "bpt"
            attributes = f'i="{number}"' + ("" if closes else f' x="{number}"')
        else:
            element, attributes = "it", f'pos="{"end" if closes else "begin"}" x="{number}"'
        yield f"<{element} {attributes}>{escape(tag)}</{element}>{escape(following)}"

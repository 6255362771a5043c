"""What every bilingual file is read into, and how its languages are matched."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from dragoman.formats.language_codes import primary_code

Languages: TypeAlias = tuple[str, str]
Fields: TypeAlias = tuple[tuple[str, str], ...]

# OmegaT's properties that tie a translation to one place in one file.
POSITION = ("file", "id", "prev", "next", "path")
UNRELATED = 9


class Unit(NamedTuple):
    """A source and its translation, with inline tags as `<b0>`."""

    source: str
    target: str
    note: str = ""
    properties: Fields = ()
    stamps: Fields = ()  # TMX's creationid, creationdate, changeid and changedate
    translated: bool = True  # False for a lone note; an empty target can be a translation

    def reversed(self) -> "Unit":
        kept = tuple(field for field in self.properties if field[0] not in POSITION)
        return self._replace(source=self.target, target=self.source, properties=kept)


class Bilingual(NamedTuple):
    """An open file. Its units are read as they are asked for, once."""

    languages: Languages  # empty where neither the caller nor the file names one
    units: Iterator[Unit]
    paragraphs: bool = False  # whether units are declared to be paragraphs


def language_distance(wanted: str, found: str) -> int:
    """0 for the same region, 1 for no region, 2 for another; UNRELATED for another script.

    >>> [language_distance("en_US", found) for found in ("EN-us", "en", "en-GB", "fr")]
    [0, 1, 2, 9]
    """
    (script, region), (found_script, found_region) = _subtags(wanted), _subtags(found)
    if primary_code(wanted) != primary_code(found):
        return UNRELATED
    if script and found_script and script != found_script:
        return UNRELATED
    return 0 if region == found_region else 2 if found_region else 1


def is_reversed(wanted: Languages, found: Languages) -> bool | None:
    """Whether a file's two languages are the wanted ones swapped; None if they are others."""
    straight, swapped = (
        sum(language_distance(*pair) if all(pair) else 1 for pair in zip(wanted, order))
        for order in (found, found[::-1])
    )
    return None if min(straight, swapped) >= UNRELATED else swapped < straight


def _subtags(code: str) -> tuple[str, str]:
    subtags = code.strip().lower().replace("_", "-").split("-")[1:]
    script = next((tag for tag in subtags if len(tag) == 4 and tag.isalpha()), "")
    return script, "-".join(tag for tag in subtags if tag != script)

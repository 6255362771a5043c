"""Opening any bilingual file, by the ending of its name."""

from collections.abc import Iterator
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.core.paths import StrPath
from dragoman.formats.archives import ZIP_ERRORS, member_chunks, open_zip
from dragoman.formats.bilingual.po import open_po
from dragoman.formats.bilingual.tmx import open_tmx
from dragoman.formats.bilingual.units import Bilingual, Languages, Unit
from dragoman.formats.bilingual.xliff import open_xliff
from dragoman.formats.terms import read_pair_list

XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
PO_SUFFIXES = (".po", ".pot")


def kind_of(path: StrPath) -> str | None:
    """`tmx`, `xliff`, `po` or `tsv`, if the name says."""
    name = Path(path).name.lower().removesuffix(".gz")
    endings = {"tmx": (".tmx", ".tmx.zip"), "xliff": XLIFF_SUFFIXES, "po": PO_SUFFIXES}
    return next(
        (kind for kind in (*endings, "tsv") if name.endswith(endings.get(kind, ".tsv"))), None
    )


def open_bilingual(
    path: StrPath,
    languages: Languages = ("", ""),
    *,
    kind: str | None = None,
    encoding: str = "utf-8",
    every_variant: bool = False,
) -> Bilingual:
    """Open TMX, XLIFF, PO or, failing those, TSV, which alone needs `encoding`.

    Units come in the direction of `languages`, whichever way the file runs.
    """
    chunks = _unzipped(path) if str(path).lower().endswith(".zip") else read_chunks(path)
    match kind or kind_of(path):
        case "tmx":
            return open_tmx(chunks, path, languages, every_variant=every_variant)
        case "xliff":
            return open_xliff(chunks, path, languages)
        case "po":
            return open_po(chunks, path, languages)
    pairs = read_pair_list(path, languages, encoding)
    return Bilingual(languages, (Unit(*pair) for pair in pairs if all(pair)))


def _unzipped(path: StrPath) -> Iterator[bytes]:
    """An archive's one file, or its one TMX. Hidden files, such as macOS adds, do not count."""
    try:
        with Path(path).open("rb") as file, open_zip(file, path) as archive:
            members = [
                member
                for member in archive.infolist()
                if not (member.is_dir() or Path(member.filename).name.startswith("."))
            ]
            members = [member for member in members if kind_of(member.filename)] or members
            if len(members) != 1:
                raise DragomanError(f"it holds {len(members)} files, not one; unzip it", path)
            yield from member_chunks(archive, members[0])
    except ZIP_ERRORS as error:
        raise DragomanError(f"cannot unzip ({error}); copy it again", path) from None

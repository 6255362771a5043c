"""Opening any bilingual file, by the ending of its name."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks, read_lines
from dragoman.core.types import StrPath
from dragoman.formats.bilingual.po import open_po
from dragoman.formats.bilingual.tmx import open_tmx
from dragoman.formats.bilingual.units import Bilingual, Languages, Unit
from dragoman.formats.bilingual.xliff import open_xliff
from dragoman.formats.pair_files import read_pair_file

XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
PO_SUFFIXES = (".po", ".pot")
ZIP_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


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
    sources, targets, _ = read_pair_file(path, list(read_lines(path, encoding)), languages)
    return Bilingual(languages, (Unit(*pair) for pair in zip(sources, targets) if all(pair)))


def _unzipped(path: StrPath) -> Iterator[bytes]:
    """The first member of an archive."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(archive.infolist()[0]) as member:
            yield from iter(partial(member.read, 1 << 20), b"")
    except (*ZIP_ERRORS, IndexError) as error:
        raise DragomanError(f"cannot unzip ({error}); copy it again", path) from None

"""Writing a folder so that, whenever the process dies, it holds the old entries or the new.

A new folder is written beside its place and renamed. One that exists is never moved, for it may be
a mount point or a shell's directory, or hold files in use. Its draft is written inside it, and
passes through three names:

    .*.partial           being written, and of no account
    .dragoman-complete   `new/` is whole; the entries that it replaces are being moved to `old/`
    .dragoman-cleared    the entries of `new/` are being moved into place

Any process can take the last two steps, and several can at once.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape
from os.path import isdir, islink
from pathlib import Path

from dragoman.core.errors import DragomanError
from dragoman.core.output import draft_beside, naming_failures
from dragoman.core.paths import StrPath

_COMPLETE, _CLEARED, _NEW, _OLD = ".dragoman-complete", ".dragoman-cleared", "new", "old"
_DRAFT_ENDING = ".????????.partial"
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """An empty folder whose entries take their places in `path` when the block succeeds.

    Other entries of `path` stay. Whoever reads such a folder calls `finish_replacing` first.
    """
    destination = Path(path).resolve()
    with naming_failures(path):
        _delete_abandoned_drafts(destination)
        draft = draft_beside(destination / _NEW if destination.exists() else destination)
        try:
            for part in (_NEW, _OLD):
                (draft / part).mkdir(parents=True)
            yield draft / _NEW
            if destination.exists():
                finish_replacing(destination)
                draft.rename(destination / _COMPLETE)
                finish_replacing(destination)
            else:
                (draft / _NEW).rename(destination)
        except DragomanError as error:
            if error.path is None or not Path(error.path).is_relative_to(draft):
                raise
            raise DragomanError(error.message, path) from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def finish_replacing(path: StrPath) -> None:
    """Put in place the entries that a writer completed, if it has not, or died before it could."""
    folder = Path(path).resolve()
    complete, cleared = folder / _COMPLETE, folder / _CLEARED
    with naming_failures(path):
        if _is_draft(complete):
            for name in _names_in(complete / _NEW):
                _move(folder / name, complete / _OLD / name)
            _move(complete, cleared)
        if _is_draft(cleared):
            for name in _names_in(cleared / _NEW):
                _move(cleared / _NEW / name, folder / name)
            shutil.rmtree(cleared, ignore_errors=True)


def is_vacant(path: StrPath) -> bool:
    """Whether nothing is there but, at most, a folder with the drafts of killed writers."""
    folder = Path(path)
    with naming_failures(path):
        if not folder.is_dir():
            return not folder.exists()
        return all(entry.match(f".*{_DRAFT_ENDING}") for entry in folder.iterdir())


def check_writable(path: StrPath) -> None:
    """Refuse, before long work, a place where no folder can be written."""
    with naming_failures(path):
        folder = Path(path).resolve()
        nearest = next(filter(Path.exists, (folder, *folder.parents)))
        tempfile.TemporaryFile(dir=nearest).close()


def _is_draft(path: Path) -> bool:
    """A link in a stranger's model could have files moved anywhere."""
    return isdir(path) and not any(map(islink, (path, path / _NEW, path / _OLD)))  # noqa: PTH112


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in folder.iterdir())
    except FileNotFoundError:
        return []


def _move(entry: Path, place: Path) -> None:
    with suppress(FileNotFoundError):  # there is none, or another process has taken this step
        entry.rename(place)


def _delete_abandoned_drafts(folder: Path) -> None:
    beside = folder.parent.glob(f".{escape(folder.name)}{_DRAFT_ENDING}")
    for draft in [*beside, *folder.glob(f".{_NEW}{_DRAFT_ENDING}")]:
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(draft)

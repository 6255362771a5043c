"""The finished stages of a training run, kept on disk so that an interrupted one can go on."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import TypeVar

from dragoman.core.errors import DragomanError
from dragoman.core.output import naming_failures
from dragoman.core.paths import StrPath
from dragoman.core.storage import Format
from dragoman.core.version import VERSION
from dragoman.text.corpus import Corpus

Value = TypeVar("Value")

STAGE_FORMAT = Format("training stage", 1)
_KEY_DIGITS = 8  # in the folder's name; a folder inside it has the whole key

log = logging.getLogger(__name__)


class Stages:
    """Without an `output`, nothing is kept. Each stage is one file, which appears when whole."""

    def __init__(
        self, output: StrPath | None = None, corpora: Iterable[Corpus] = (), settings: str = ""
    ) -> None:
        self.folder: Path | None = None
        if output is None:
            return
        key, model = _key(corpora, settings), Path(output).resolve()
        self._place = model.parent, f"{model.name}.", ".checkpoint"
        if model.is_dir() and (model.is_mount() or not os.access(model.parent, os.W_OK)):
            self._place = model, ".stages.", ".partial"
        parent, start, end = self._place
        self.folder = parent / f"{start}{key[:_KEY_DIGITS]}{end}" / key
        for other in sorted(set(self._runs()) - {self.folder.parent}):
            log.warning("Not resuming from %s: it is of other text or settings", other)

    def run(
        self,
        name: str,
        make: Callable[[], Value],
        save: Callable[[Value, Path], None],
        load: Callable[[Path], Value],
        reload: bool = False,
    ) -> Value:
        """A stage's result. With `reload`, a new one is exchanged for the mapping of its file."""
        if (path := self.file(name)) is None:
            return make()
        if path.exists():
            with suppress(DragomanError):
                value = load(path)
                log.info("Resuming with the saved %s", name)
                return value
            with naming_failures(path):
                path.unlink()  # it is damaged
        with naming_failures(path.parents[1]):
            path.parent.mkdir(parents=True, exist_ok=True)
        value = make()
        if path.exists():  # `make` wrote it
            return value
        save(value, path)
        return load(path) if reload else value

    def file(self, name: str) -> Path | None:
        return None if self.folder is None else self.folder / name

    def size(self) -> int:
        """The bytes that finished stages take."""
        files = self.folder.glob("[!.]*") if self.folder else ()
        return sum(file.stat().st_size for file in files)

    def remove(self) -> None:
        """Once the model is saved: these stages, and those of runs that it supersedes."""
        for folder in self._runs() if self.folder else ():
            shutil.rmtree(folder, ignore_errors=True)

    def _runs(self) -> list[Path]:
        parent, start, end = self._place
        found = parent.glob(f"{escape(start)}{'[0-9a-f]' * _KEY_DIGITS}{end}")
        return [path for path in found if path.is_dir()]


def _key(corpora: Iterable[Corpus], settings: str) -> str:
    digest = hashlib.sha256(f"{VERSION} {settings}".encode())
    for corpus in corpora:
        digest.update(f" {len(corpus)} {len(corpus.vocabulary)}\n".encode())
        digest.update(corpus.offsets.data)
        digest.update(corpus.tokens.data)
        digest.update("\n".join(corpus.vocabulary.words).encode())
    return digest.hexdigest()[:32]

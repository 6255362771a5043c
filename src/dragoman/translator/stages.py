"""The finished stages of a training run, kept on disk so that an interrupted one can go on."""

import hashlib
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from dragoman.core.checkpoints import CheckpointFolder
from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.storage import Format
from dragoman.core.version import VERSION
from dragoman.lm.model import LanguageModel
from dragoman.rules.table import RuleTable
from dragoman.text.corpus import Corpus

Value = TypeVar("Value")
Model = TypeVar("Model", LanguageModel, RuleTable)

STAGE_FORMAT = Format("training stage", 1)

log = logging.getLogger(__name__)


class Stages:
    """Without an `output`, nothing is kept. Each stage is one file, which appears when whole."""

    def __init__(
        self, output: StrPath | None = None, corpora: Iterable[Corpus] = (), settings: str = ""
    ) -> None:
        self._kept = None if output is None else CheckpointFolder(output, _key(corpora, settings))

    @property
    def folder(self) -> Path | None:
        return None if self._kept is None else self._kept.path

    def run(
        self,
        name: str,
        make: Callable[[], Value],
        save: Callable[[Value, Path], None],
        load: Callable[[Path], Value],
    ) -> Value:
        """A stage's result, from an earlier run if that finished it."""

        def make_and_save(path: Path | None) -> Value:
            value = make()
            if path is not None:
                save(value, path)
            return value

        return self.run_into(name, make_and_save, load)

    def run_into(
        self, name: str, make: Callable[[Path | None], Value], load: Callable[[Path], Value]
    ) -> Value:
        """The same for a stage that writes its own file, if it is given a path."""
        if self._kept is None:
            return make(None)
        if (path := self._kept.path / name).exists():
            with suppress(DragomanError):  # a damaged one is made again
                value = load(path)
                log.info("Resuming with the saved %s", name)
                return value
        self._kept.create()
        return make(path)

    def has_finished(self, name: str) -> bool:
        return self.folder is not None and (self.folder / name).exists()

    def size(self) -> int:
        """The bytes that finished stages take."""
        files = self.folder.glob("[!.]*") if self.folder else ()
        return sum(file.stat().st_size for file in files)

    def remove(self) -> None:
        if self._kept is not None:
            self._kept.remove()


def mapped(model: Model, path: Path | None) -> Model:
    """Save a model if there is a path, and exchange it for the mapping, which frees its memory."""
    if path is None:
        return model
    model.save(path)
    return type(model).load(path)


def _key(corpora: Iterable[Corpus], settings: str) -> str:
    digest = hashlib.sha256(f"{VERSION} {settings}".encode())
    for corpus in corpora:
        digest.update(f" {len(corpus)} {len(corpus.vocabulary)}\n".encode())
        digest.update(corpus.offsets.data)
        digest.update(corpus.tokens.data)
        digest.update("\n".join(corpus.vocabulary.words).encode())
    return digest.hexdigest()

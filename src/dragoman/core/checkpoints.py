"""Where an unfinished training run keeps its work: `MODEL.KEY.checkpoint`, beside the model."""

import logging
import os
import shutil
from glob import escape
from pathlib import Path

from dragoman.core.output import naming_failures
from dragoman.core.paths import StrPath

_SHORT_KEY, _WHOLE_KEY = 8, 32  # digits in the folder's name, and in that of a folder inside it

log = logging.getLogger(__name__)


class CheckpointFolder:
    """`key` is a hexadecimal digest of the run's text and settings."""

    def __init__(self, output: StrPath, key: str) -> None:
        model = Path(output).resolve()
        self._place = model.parent, f"{model.name}.", ".checkpoint"
        if model.is_dir() and (model.is_mount() or not os.access(model.parent, os.W_OK)):
            self._place = model, ".stages.", ".partial"
        parent, start, end = self._place
        self.path = parent / f"{start}{key[:_SHORT_KEY]}{end}" / key[:_WHOLE_KEY]
        for other in sorted(set(self._runs()) - {self.path.parent}):
            log.warning("Not resuming from %s: it is of other text or settings", other)

    def create(self) -> None:
        with naming_failures(self.path.parent):
            self.path.mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        """Once the model is saved: this run's work, and that of the runs which it supersedes."""
        for folder in self._runs():
            shutil.rmtree(folder, ignore_errors=True)

    def _runs(self) -> list[Path]:
        parent, start, end = self._place
        found = parent.glob(f"{escape(start)}{'[0-9a-f]' * _SHORT_KEY}{end}")
        return [path for path in found if path.is_dir()]

"""The state of an unfinished training run, in a safetensors file beside the model's folder."""

import hashlib
import logging
import math
from dataclasses import astuple, dataclass
from glob import escape
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.core.output import atomic_file

_VERSION = 1
_PROGRESS, _SEAL = "progress", "seal"

log = logging.getLogger(__name__)


@dataclass
class Progress:
    steps: int = 0
    stalls: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf


class Checkpoint:
    """`key` is a hash of the run's text and settings. Without a `destination`, nothing is kept."""

    def __init__(self, destination: Path | None, key: str) -> None:
        self._key, self._path = key, None
        if destination is None:
            return
        folder, name = destination.resolve().parent, destination.resolve().name
        self._path = folder / f"{name}.{key[:8]}.checkpoint"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"cannot write: {error.strerror}; name another folder"
            raise DragomanError(message, folder) from None
        for other in sorted(
            set(folder.glob(f"{escape(name)}.{'?' * 8}.checkpoint")) - {self._path}
        ):
            log.warning("Not resuming from %s: it is of other text or settings", other)

    def read(self) -> tuple[dict[str, Tensor], Progress] | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            tensors = load(b"".join(read_chunks(self._path)))
        except SafetensorError:
            tensors = {}
        if _SEAL not in tensors or tensors.pop(_SEAL).tolist() != self._seal(tensors).tolist():
            raise DragomanError("the checkpoint is damaged; delete it to start afresh", self._path)
        steps, stalls, seconds, best_loss = tensors.pop(_PROGRESS).tolist()
        return tensors, Progress(int(steps), int(stalls), seconds, best_loss)

    def write(self, tensors: dict[str, Tensor], progress: Progress) -> None:
        if self._path is not None:
            tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
            tensors[_PROGRESS] = torch.tensor(astuple(progress), dtype=torch.float64)
            with atomic_file(self._path) as file:
                file.write(save(tensors | {_SEAL: self._seal(tensors)}))

    def remove(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)

    def _seal(self, tensors: dict[str, Tensor]) -> Tensor:
        """Ties the contents to the run."""
        digest = hashlib.sha256(f"{_VERSION} {self._key}".encode() + save(tensors)).digest()
        return torch.tensor(list(digest), dtype=torch.uint8)

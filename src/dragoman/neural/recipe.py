"""The settings of a neural model. They can be made without PyTorch."""

from dataclasses import dataclass
from importlib.util import find_spec

from dragoman.core.errors import DragomanError

HEADS = 4
_RANGES = {
    "width": (8, 2048),
    "layers": (1, 8),
    "pieces": (1, 100_000),
    "batch_pieces": (1, 100_000),
    "seed": (0, 2**31 - 1),
}


@dataclass(frozen=True)
class NeuralRecipe:
    """The defaults suit some tens of thousands of pairs, and minutes on a CPU."""

    width: int = 192  # of embeddings and states
    layers: int = 2  # in the encoder, and in the decoder
    pieces: int = 2500  # the most subwords of each language, besides single characters
    dropout: float = 0.15
    learning_rate: float = 0.003
    batch_pieces: int = 700  # on a batch's longer side, padding included
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not (isinstance(value := getattr(self, name), int) and low <= value <= high):
                raise DragomanError(f"{name} is {value!r}; choose from {low} to {high:,}")
        if self.width % HEADS:
            raise DragomanError(f"the width is {self.width}; choose a multiple of {HEADS}")
        if not (0 <= self.dropout < 1 and 0 < self.learning_rate < 1):
            raise DragomanError("give a dropout and a learning rate between 0 and 1")


def require_extra() -> None:
    """Call this before importing the package's other modules."""
    if not all(map(find_spec, ("torch", "sentencepiece", "safetensors"))):
        raise DragomanError(
            "a neural model needs PyTorch, SentencePiece and safetensors; "
            'in Dragoman\'s folder, run: pip install ".[neural]"'
        )

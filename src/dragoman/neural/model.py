"""A trained model, which translates and scores words; and its files."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from dragoman.core.errors import DragomanError
from dragoman.core.input import read_chunks
from dragoman.core.output import atomic_file
from dragoman.core.ragged import offsets_from
from dragoman.core.storage import damaged
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats
from dragoman.neural.network import Network, best_device, length_batches, torch_threads
from dragoman.neural.pieces import Input, Output, Pieces, Subwords
from dragoman.neural.recipe import NeuralRecipe
from dragoman.neural.search import Hypothesis, beam_search

_WEIGHTS, _WORDS = "weights.safetensors", "words.txt"
_SOURCE, _TARGET = "source.model", "target.model"
_SEARCH_PIECES = 4_000  # in a batch: source pieces times the beam
_SCORING_PIECES = 2_000


@dataclass(frozen=True, eq=False)
class NeuralModel:
    """Batches are fixed by the input and each runs on one thread, so threads change no result."""

    recipe: NeuralRecipe
    pieces: Pieces
    network: Network
    weights_file: bytes  # kept, as another version of safetensors may not write the same checksum

    @classmethod
    def of(cls, recipe: NeuralRecipe, pieces: Pieces, network: Network) -> "NeuralModel":
        weights = {name: tensor.cpu() for name, tensor in network.state_dict().items()}
        return cls(recipe, pieces, network, save(weights))

    def translate(
        self, inputs: Sequence[Input], beam: int, threads: int | None
    ) -> list[list[Output]]:
        """Up to `beam` translations of each input, which must have words; the best comes first."""
        encoded = list(map(self.pieces.of_source, inputs))

        def search(batch: list[int]) -> list[tuple[int, list[Output]]]:
            with _inference():
                lists = beam_search(self.network, [encoded[n][0] for n in batch], beam)
            if not all(lists):
                raise DragomanError("the neural model gives no finite score; train it again")
            return [
                (n, [self._output(each, encoded[n][1], inputs[n]) for each in found])
                for n, found in zip(batch, lists)
            ]

        batches = length_batches([len(pieces) for pieces, _ in encoded], _SEARCH_PIECES // beam)
        outputs = dict(chain.from_iterable(parallel_map(search, batches, threads)))
        return [outputs[n] for n in range(len(inputs))]

    def scores(self, source: Input, translations: Sequence[Sequence[str]]) -> Floats:
        """The log probability of each translation."""
        pieces = self.pieces.of_source(source)[0]
        targets = [self.pieces.of_target(words, source) for words in translations]
        lengths, scores = np.array(list(map(len, targets))), np.empty(len(targets))
        with _inference():
            for batch in length_batches(lengths.tolist(), _SCORING_PIECES):
                found = self.network.log_probabilities(pieces, [targets[n] for n in batch])
                starts = offsets_from(lengths[batch])[:-1]
                scores[batch] = np.add.reduceat(found.cpu().numpy(), starts)
        return scores

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name, content in self._files().items():
            with atomic_file(folder / name) as file:
                file.write(content)

    def entries(self) -> dict[str, Any]:
        """What `load` needs besides the files."""
        checksums = {name: zlib.crc32(content) for name, content in self._files().items()}
        return {"recipe": asdict(self.recipe), "checksums": checksums}

    @classmethod
    def load(cls, folder: Path, entries: Mapping[str, Any]) -> "NeuralModel":
        def content(name: str) -> bytes:
            found = b"".join(read_chunks(folder / name))
            if zlib.crc32(found) != entries["checksums"][name]:
                raise damaged(folder / name, "its checksum is not the manifest's")
            return found

        recipe, weights = NeuralRecipe(**entries["recipe"]), content(_WEIGHTS)
        try:
            known = frozenset(content(_WORDS).decode().split("\n"))
            pieces = Pieces(Subwords(content(_SOURCE)), Subwords(content(_TARGET)), known)
            with torch.random.fork_rng([]):
                network = Network(pieces, recipe)
            network.load_state_dict(load(weights))
        except (RuntimeError, SafetensorError):
            raise damaged(folder / _WEIGHTS, "it does not suit the manifest's recipe") from None
        return cls(recipe, pieces, network.to(best_device()).eval(), weights)

    def _files(self) -> dict[str, bytes]:
        return {
            _WEIGHTS: self.weights_file,
            _SOURCE: self.pieces.source.model,
            _TARGET: self.pieces.target.model,
            _WORDS: "\n".join(sorted(self.pieces.known)).encode(),
        }

    def _output(self, found: Hypothesis, positions: list[int], source: Input) -> Output:
        """Every copy is made exactly once, whatever the network wrote."""
        attention = found.attention[:, : len(positions)]
        nearest, waiting = attention.argmax(axis=1).tolist(), dict(source.copies)
        linked: list[tuple[str, int]] = []
        for step, word in self.pieces.target.words(found.pieces):
            if word is not None:
                linked.append((word, positions[nearest[step]]))
            elif waiting:
                origin = max(waiting, key=lambda n: attention[step, positions.index(n)])
                linked += [(copied, origin) for copied in waiting.pop(origin)]
        words = [(n, word, origin) for n, (word, origin) in enumerate(linked)]
        for origin, copy in waiting.items():
            place = sum(other < origin for _, other in linked)
            while 0 < place < len(linked) and linked[place - 1][1] == linked[place][1]:
                place += 1  # not inside another copy
            words += [(place - 1, word, origin) for word in copy]
        words.sort(key=lambda each: each[0])
        return Output(
            [word for _, word, _ in words],
            [origin for _, _, origin in words],
            found.score,
            len(found.pieces) + 1,
        )


@contextmanager
def _inference() -> Iterator[None]:
    with torch_threads(1), torch.inference_mode():
        yield

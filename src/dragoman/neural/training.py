"""Training: AdamW on batches of like length, until dev text stops improving or time is up.

What is checked and kept is a moving average of the weights.
"""

import copy
import hashlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dragoman.core.checkpoints import CheckpointFolder
from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.storage import Format, load_arrays, save_arrays
from dragoman.core.version import VERSION
from dragoman.neural.model import NeuralModel
from dragoman.neural.network import Network, best_device, length_batches, torch_threads
from dragoman.neural.pieces import Pieces
from dragoman.neural.recipe import NeuralRecipe
from dragoman.text.corpus import Corpus

_STATE_FORMAT, _STATE_FILE = Format("neural training state", 1), "state"
_WARM_UP_STEPS = 150
_COOLING_SHARE = 0.6  # of a time limit, over which the learning rate falls to zero
_SMOOTHING, _WEIGHT_DECAY = 0.1, 0.05
_AVERAGED_SHARE, _MOST_AVERAGED_STEPS = 0.05, 500
_CHECK_STEPS = 100, 500  # a check follows each pass over the text, within these bounds
_LEAST_GAIN = 0.002  # in dev loss a piece; a check with less is a stall
_STALLS = 5  # each halves the learning rate, and the last ends training

log = logging.getLogger(__name__)


class Examples(NamedTuple):
    sources: Sequence[list[int]]
    targets: Sequence[list[int]]

    @classmethod
    def of(cls, sides: tuple[Corpus, Corpus], pieces: Pieces) -> "Examples":
        return cls(*zip(*map(pieces.of_pair, *sides)))

    def select(self, pairs: Sequence[int]) -> "Examples":
        return Examples([self.sources[n] for n in pairs], [self.targets[n] for n in pairs])

    def batches(self, size: int) -> list["Examples"]:
        lengths = [max(map(len, pair)) for pair in zip(*self)]
        return list(map(self.select, length_batches(lengths, size)))


def train_model(
    text: tuple[Corpus, Corpus],
    dev: tuple[Corpus, Corpus],
    recipe: NeuralRecipe,
    max_minutes: float | None,
    output: StrPath | None,
    threads: int,
) -> tuple[NeuralModel, CheckpointFolder | None]:
    """A run for an `output` can be resumed. Remove its checkpoint once the model is saved."""
    with stage("Learning subwords"):
        pieces = Pieces.train(*text, recipe.pieces)
        examples, dev_examples = Examples.of(text, pieces), Examples.of(dev, pieces)
    seconds = 60.0 * (max_minutes or math.inf)
    key = hashlib.sha256(repr((VERSION, recipe, seconds, examples, dev_examples)).encode())
    key.update(pieces.source.model + pieces.target.model)
    checkpoint = None if output is None else CheckpointFolder(output, key.hexdigest())
    with torch_threads(threads), torch.random.fork_rng(), stage("Training"):
        torch.manual_seed(recipe.seed)
        trainer = _Trainer.start(Network(pieces, recipe).to(best_device()), recipe, seconds)
        if checkpoint and (checkpoint.path / _STATE_FILE).exists():
            trainer.resume(checkpoint)
        trainer.run(examples, dev_examples.batches(recipe.batch_pieces), checkpoint)
    return NeuralModel.of(recipe, pieces, trainer.best), checkpoint


@dataclass
class _Progress:
    steps: int = 0
    stalls: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf


@dataclass
class _Trainer:
    recipe: NeuralRecipe
    seconds: float  # allowed
    network: Network
    average: Network
    best: Network
    optimizer: torch.optim.Optimizer
    progress: _Progress

    @classmethod
    def start(cls, network: Network, recipe: NeuralRecipe, seconds: float) -> "_Trainer":
        average, best = (copy.deepcopy(network).eval().requires_grad_(False) for _ in range(2))
        optimizer = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
        )
        return cls(recipe, seconds, network, average, best, optimizer, _Progress())

    def run(
        self, examples: Examples, dev: list[Examples], checkpoint: CheckpointFolder | None
    ) -> None:
        progress, pass_steps = self.progress, len(examples.batches(self.recipe.batch_pieces))
        check_steps = int(np.clip(pass_steps, *_CHECK_STEPS))
        batches = self._batches(examples, *divmod(progress.steps, pass_steps))
        started = time.perf_counter() - progress.seconds
        while progress.stalls < _STALLS and progress.seconds < self.seconds:
            torch.manual_seed((self.recipe.seed << 32) + progress.steps)  # as after resuming
            for batch in islice(batches, check_steps):
                self._step(batch)
                progress.seconds = time.perf_counter() - started
                if progress.seconds >= self.seconds:
                    break
            loss = self._check(dev)
            if checkpoint:
                self._save(checkpoint)
            log.info(
                "Step %s, pass %.1f, %.1f min: dev perplexity %.2f",
                *(f"{progress.steps:,}", progress.steps / pass_steps, progress.seconds / 60),
                math.exp(min(loss, 100)),
            )
        log.info("Stopped: %s", "time is up" if progress.stalls < _STALLS else "no more gain")

    def resume(self, checkpoint: CheckpointFolder) -> None:
        try:
            stored = load_arrays(checkpoint.path / _STATE_FILE, _STATE_FORMAT)
        except DragomanError as error:
            log.warning("Not resuming from %s: it is damaged", error.path)
            return
        self.progress = _Progress(**stored.fields)
        for weight in self.network.parameters():
            weight.grad = torch.zeros_like(weight)
        self.optimizer.step()  # makes the optimiser's tensors
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(stored.arrays[name]))
        log.info("Resuming from step %s", f"{self.progress.steps:,}")

    def _save(self, checkpoint: CheckpointFolder) -> None:
        checkpoint.create()
        arrays = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        save_arrays(checkpoint.path / _STATE_FILE, _STATE_FORMAT, asdict(self.progress), arrays)

    def _batches(self, examples: Examples, first_pass: int, done: int) -> Iterator[Examples]:
        for number in count(first_pass):
            random = np.random.default_rng([self.recipe.seed, number])
            shuffled = examples.select(random.permutation(len(examples.sources)).tolist())
            batches = shuffled.batches(self.recipe.batch_pieces)
            yield from (batches[n] for n in random.permutation(len(batches))[done:])
            done = 0

    def _step(self, batch: Examples) -> None:
        progress = self.progress
        progress.steps += 1
        cooling = (1 - progress.seconds / self.seconds) / _COOLING_SHARE
        share = min(progress.steps / _WARM_UP_STEPS, cooling, 0.5**progress.stalls)
        self.optimizer.param_groups[0]["lr"] = share * self.recipe.learning_rate
        self.optimizer.zero_grad()
        self.network(*batch, _SMOOTHING).mean().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimizer.step()
        span = min(1 + _AVERAGED_SHARE * progress.steps, _MOST_AVERAGED_STEPS)
        for average, weight in zip(self.average.parameters(), self.network.parameters()):
            average.lerp_(weight.detach(), 1 / span)

    def _check(self, dev: list[Examples]) -> float:
        loss = float(torch.cat([self.average(*batch) for batch in dev]).mean())
        if not math.isfinite(loss):
            raise DragomanError("training has diverged; choose a lower learning rate")
        self.progress.stalls += loss > self.progress.best_loss - _LEAST_GAIN
        if loss < self.progress.best_loss:
            self.progress.best_loss = loss
            self.best.load_state_dict(self.average.state_dict())
        return loss

    def _tensors(self) -> dict[str, Tensor]:
        parts = {name: getattr(self, name).state_dict() for name in ("network", "average", "best")}
        parts |= self.optimizer.state_dict()["state"]
        return {f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]}

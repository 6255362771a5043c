"""The network: residual LSTM layers with multi-head attention (after Chen et al. 2018, RNMT+).

The target's embeddings also serve as the output layer (Press and Wolf 2017).
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dragoman.neural.pieces import END, PADDING, Pieces
from dragoman.neural.recipe import HEADS, NeuralRecipe

Rows = Sequence[Sequence[int]]


class Encoded(NamedTuple):
    keys: Tensor  # (sentences, heads, width / heads, source length)
    values: Tensor  # (sentences, heads, source length, width / heads)
    padding: Tensor  # (sentences, source length)


class Decoded(NamedTuple):
    """Rows are grouped by sentence, and every sentence has equally many."""

    states: Tensor  # (rows, steps, width)
    attention: Tensor  # (rows, steps, source length) the mean of the last layer's heads
    memory: Tensor  # (layers, 2, rows, width) what the LSTMs carry to the next step


class _EncoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        # Not one bidirectional LSTM: that needs packed sequences, which are slow on a CPU.
        self.rightwards = nn.LSTM(width, width // 2, batch_first=True)
        self.leftwards = nn.LSTM(width, width // 2, batch_first=True)

    def forward(self, states: Tensor, mirror: Tensor) -> Tensor:
        """`mirror` gives the positions that reverse each row and leave its padding at the end."""
        rows = torch.arange(len(states), device=states.device)[:, None]
        states = self.norm(states)
        leftwards = self.leftwards(states[rows, mirror])[0][rows, mirror]
        return torch.cat([self.rightwards(states)[0], leftwards], dim=2)


class _DecoderLayer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.lstm_norm, self.attention_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        # Not nn.MultiheadAttention: that would project the source again at each step of a search.
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, source: Encoded, memory: Tensor) -> Decoded:
        read, carried = self._read(self.lstm_norm(states), memory)
        states = states + self.dropout(read)
        sentences, _, size, _ = source.keys.shape
        queries = self.query(self.attention_norm(states)).view(sentences, -1, HEADS, size)
        scores = queries.transpose(1, 2) @ source.keys / size**0.5
        attention = scores.masked_fill(source.padding[:, None, None], -torch.inf).softmax(3)
        context = (attention @ source.values).transpose(1, 2).reshape(states.shape)
        states = states + self.dropout(self.output(context))
        return Decoded(states, attention.mean(1).view(*states.shape[:2], -1), carried)

    def _read(self, states: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        if states.shape[1] == 1:  # the cell spares the time that the layer takes to set up
            carried = torch.lstm_cell(states[:, 0], memory.unbind(), *self.lstm.parameters())
            return carried[0][:, None], torch.stack(carried)
        read, carried = self.lstm(states, (memory[:1], memory[1:]))
        return read, torch.cat(carried)


class Network(nn.Module):
    def __init__(self, pieces: Pieces, recipe: NeuralRecipe) -> None:
        super().__init__()
        width, layers = recipe.width, range(recipe.layers)
        self.source = nn.Embedding(len(pieces.source), width)
        self.target = nn.Embedding(len(pieces.target), width)
        for embedding in (self.source, self.target):
            nn.init.normal_(embedding.weight, std=width**-0.5)
        self.encoder = nn.ModuleList(_EncoderLayer(width) for _ in layers)
        self.decoder = nn.ModuleList(_DecoderLayer(width, recipe.dropout) for _ in layers)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.key = nn.Linear(width, width)  # all layers share it; the states are the values
        self.bias = nn.Parameter(torch.zeros(len(pieces.target)))
        self.dropout = nn.Dropout(recipe.dropout)
        self.scale = width**0.5 / 2

    def padded(self, rows: Rows) -> Tensor:
        """(rows, longest) on the network's device."""
        table = np.full((len(rows), max(map(len, rows))), PADDING)
        for line, row in zip(table, rows):
            line[: len(row)] = row
        return torch.as_tensor(table, device=self.bias.device)

    def encode(self, sources: Rows) -> Encoded:
        pieces = self.padded(sources)
        padding = pieces == PADDING
        positions = torch.arange(pieces.shape[1], device=pieces.device)
        mirror = torch.where(padding, positions, (~padding).sum(1, keepdim=True) - 1 - positions)
        states = self.dropout(self.scale * self.source(pieces))
        for layer in self.encoder:
            states = states + self.dropout(layer(states, mirror))
        states = self.encoder_norm(states)
        keys, values = (
            each.unflatten(2, (HEADS, -1)).transpose(1, 2) for each in (self.key(states), states)
        )
        return Encoded(keys.mT.contiguous(), values.contiguous(), padding)

    def decode(self, previous: Tensor, source: Encoded, memory: Tensor | None = None) -> Decoded:
        """Read (rows, steps) target pieces, from the start or from an earlier call's `memory`."""
        states = self.dropout(self.scale * self.target(previous))
        if memory is None:
            memory = states.new_zeros(len(self.decoder), 2, len(states), states.shape[2])
        carried = []
        for layer, before in zip(self.decoder, memory):
            states, attention, after = layer(states, source, before)
            carried.append(after)
        return Decoded(self.decoder_norm(states), attention, torch.stack(carried))

    def logits(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.target.weight, self.bias)

    def forward(self, sources: Rows, targets: Rows, smoothing: float = 0.0) -> Tensor:
        """Minus the log probability of each target piece, row after row."""
        states, pieces = self._before_each_piece(sources, targets)
        return nn.functional.cross_entropy(
            self.logits(states), pieces, reduction="none", label_smoothing=smoothing
        )

    def log_probabilities(self, source: Sequence[int], targets: Rows) -> Tensor:
        """Of each target piece, row after row. The output layer reads a shared prefix only once."""
        states, pieces = self._before_each_piece([source], targets)
        trie: dict[tuple[int, int], int] = {}
        prefixes = []
        for target in targets:
            node = 0
            for piece in target:
                prefixes.append(node)
                node = trie.setdefault((node, piece), len(trie) + 1)
        _, firsts, kinds = np.unique(prefixes, return_index=True, return_inverse=True)
        return self.logits(states[firsts]).log_softmax(1)[kinds, pieces]

    def _before_each_piece(self, sources: Rows, targets: Rows) -> tuple[Tensor, Tensor]:
        """The decoder's states, and the pieces that they should predict, without padding."""
        pieces = self.padded(targets)
        previous = nn.functional.pad(pieces[:, :-1], (1, 0), value=END)
        real = pieces != PADDING
        return self.decode(previous, self.encode(sources)).states[real], pieces[real]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def length_batches(lengths: Sequence[int], size: int) -> list[list[int]]:
    """Indexes in runs of like length, each of at most `size` pieces once padded, or of one row."""
    batches: list[list[int]] = []
    for index in np.argsort(lengths, kind="stable").tolist():
        if not batches or (len(batches[-1]) + 1) * lengths[index] > size:
            batches.append([])
        batches[-1].append(index)
    return batches

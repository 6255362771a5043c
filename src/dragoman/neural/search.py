"""Beam search over a batch of sentences."""

from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.core.types import Singles
from dragoman.neural.network import Encoded, Network, Rows
from dragoman.neural.pieces import END, PADDING, UNKNOWN

_LENGTH_RATIO, _LENGTH_SLACK = 2, 10  # bound a translation's pieces by its source's


class Hypothesis(NamedTuple):
    pieces: list[int]  # without END
    score: float  # the log probability, END included
    attention: Singles  # (pieces, source pieces)


class _Beams(NamedTuple):
    """The unfinished hypotheses. A row that is not in use scores minus infinity."""

    sentences: Tensor  # (sentences,) numbers in the batch
    scores: Tensor  # (sentences, beam)
    pieces: Tensor  # (sentences * beam, steps + 1) starting with END
    attention: Tensor  # (sentences * beam, steps, source length)


def beam_search(network: Network, sources: Rows, beam: int) -> list[list[Hypothesis]]:
    """Up to `beam` hypotheses for each source, best first by log probability a piece.

    A sentence's search ends when it has that many, and the best extension is one that ends.
    """
    source, memory = network.encode(sources), None
    device, length = source.padding.device, source.padding.shape[1]
    limits = _LENGTH_RATIO * (~source.padding).sum(1) + _LENGTH_SLACK
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    beams = _Beams(
        torch.arange(len(sources), device=device),
        torch.zeros(len(sources), 1, device=device),
        torch.full((len(sources), 1), END, device=device),
        torch.zeros(len(sources), 0, length, device=device),
    )
    while len(beams.sentences):
        step = network.decode(beams.pieces[:, -1:], source, memory)
        at_limit = limits[beams.sentences] < beams.pieces.shape[1]
        scores, rows, pieces = _extensions(network.logits(step.states[:, 0]), beams, at_limit, beam)
        ends = (pieces == END) & scores.isfinite()
        for sentence, rank in ends[:, :beam].nonzero().tolist():
            row, score = rows[sentence, rank], float(scores[sentence, rank])
            attention = beams.attention[row].cpu().numpy().copy()
            found = Hypothesis(beams.pieces[row, 1:].tolist(), score, attention)
            finished[int(beams.sentences[sentence])].append(found)
        full = torch.tensor([len(finished[n]) >= beam for n in beams.sentences.tolist()])
        going = ~(at_limit | (full.to(device) & ends[:, 0]))
        scores, kept = scores.masked_fill(ends, -torch.inf)[going].topk(min(beam, ends.shape[1]))
        rows, pieces = (each[going].gather(1, kept).flatten() for each in (rows, pieces))
        beams = _Beams(
            beams.sentences[going],
            scores,
            torch.cat([beams.pieces[rows], pieces[:, None]], dim=1),
            torch.cat([beams.attention[rows], step.attention[rows]], dim=1),
        )
        source = source if going.all() else Encoded(*(each[going] for each in source))
        memory = step.memory[:, :, rows]
    return [
        sorted(found, key=lambda each: -each.score / (len(each.pieces) + 1))[:beam]
        for found in finished
    ]


def _extensions(
    logits: Tensor, beams: _Beams, at_limit: Tensor, beam: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The scores, rows and pieces of each sentence's best: twice the beam, as half may end."""
    (sentences, width), size = beams.scores.shape, logits.shape[1]
    scores = logits.log_softmax(1).view(sentences, width, size).add_(beams.scores[:, :, None])
    scores[:, :, [PADDING, UNKNOWN]] = -torch.inf
    if beams.pieces.shape[1] == 1:
        scores[:, :, END] = -torch.inf
    scores[at_limit, :, END + 1 :] = -torch.inf
    best, places = scores.flatten(1).topk(min(2 * beam, width * size))
    firsts = width * torch.arange(sentences, device=logits.device)[:, None]
    return best, firsts + places // size, places % size

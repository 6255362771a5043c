"""Finishing a translation that someone has begun, whether or not the model could have begun so.

A search over the prefix first decides which source words it accounts for (after Wuebker et al.
2016). The decoder then translates the others, with the prefix as its first phrase.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from dragoman.decode.coverage import prepare_sentence
from dragoman.decode.decoder import Decoder
from dragoman.decode.features import DISTORTION
from dragoman.decode.options import Source

_BEAM = 20
_FINALISTS = 8
_REACH = 30  # how far from the last source word to look for the next
# What a prefix word with no rule costs, in units of the language models' total weight.
_INSERTION_COST = 10.0
_SUBSTITUTION_COST = 12.0


class _Move(NamedTuple):
    start: int  # the source span that it covers
    end: int
    words: list[str]
    score: float  # without the language models or the length, which the decoder adds


class _Reading(NamedTuple):
    """One way to account for the start of the prefix."""

    promise: float  # `score`, plus what it saves of the future cost
    score: float
    covered: int  # bit i: source word i
    end: int
    overhang: tuple[str, ...]  # the words of its last phrase that lie past the prefix


def complete(
    decoder: Decoder, source: Source, prefix: Sequence[str], fold: Callable[[str], str]
) -> list[str]:
    """The words that best follow `prefix`. Words match if they are equal after `fold`."""
    decoder.require_phrases("complete a prefix")
    readings = _PrefixSearch(decoder, source, fold).readings(list(map(fold, prefix)))
    remainders = [_remainder(source, reading, prefix) for reading in readings]

    def total(reading: _Reading, score: float) -> float:
        gap = (~reading.covered & (reading.covered + 1)).bit_length() - 1
        return reading.score + score - decoder.weights[DISTORTION] * abs(reading.end - gap)

    finished = zip(readings, decoder.best(remainders, threads=1))
    _, best = max(finished, key=lambda pair: total(pair[0], pair[1].score))
    return best.words[len(prefix) :]


def _remainder(source: Source, reading: _Reading, prefix: Sequence[str]) -> Source:
    """The open words, behind one pinned word that is forced to be the prefix."""
    kept = [n for n in range(len(source.words)) if not reading.covered >> n & 1]
    forced = {new: source.forced[old] for new, old in enumerate(kept, 1) if old in source.forced}
    return Source(
        ["", *(source.words[n] for n in kept)],
        source.copies and [(), *(source.copies[n] for n in kept)],
        {0: [*prefix, *reading.overhang], **forced},
        pinned=True,
    )


class _PrefixSearch:
    def __init__(self, decoder: Decoder, source: Source, fold: Callable[[str], str]) -> None:
        batch = decoder.options([source])
        options, spans = batch.options.options, batch.spans[0]
        estimates = np.ascontiguousarray(options["estimate"])
        self.future = prepare_sentence(spans, estimates, 0, False).future[:, 0].tolist()
        self.fold = fold
        self.unit = sum(abs(decoder.weights[name]) for name in decoder.readers)
        self.distortion_weight = decoder.weights[DISTORTION]
        scores = options["score"] + decoder.weights["words"] * (options["stop"] - options["first"])
        self.word_scores = scores[spans[:, 0, 0]].tolist()
        self.moves: dict[str, list[_Move]] = defaultdict(list)  # by their first word
        for start, last in np.argwhere(spans[..., 0] < spans[..., 1]).tolist():
            for option in range(*spans[start, last]):
                if words := batch.target(option):
                    move = _Move(start, start + last + 1, words, float(scores[option]))
                    self.moves[fold(words[0])].append(move)

    def readings(self, prefix: list[str]) -> list[_Reading]:
        """The most promising readings of the whole prefix. Stack k has read k of its words."""
        stacks: list[list[_Reading]] = [[] for _ in range(len(prefix) + 1)]
        stacks[0].append(_Reading(0.0, 0.0, 0, 0, ()))
        for position, word in enumerate(prefix):
            matching = [
                move
                for move in self.moves[word]
                if all(
                    self.fold(a) == b
                    for a, b in zip(move.words, prefix[position:][: len(move.words)])
                )
            ]
            for reading in _best_distinct(stacks[position], _BEAM):
                for move in (*matching, *self._fallbacks(reading, word)):
                    bits = (1 << move.end) - (1 << move.start)
                    if not reading.covered & bits and abs(move.start - reading.end) <= _REACH:
                        left = len(prefix) - position
                        stack = stacks[position + min(len(move.words), left)]
                        stack.append(self._apply(reading, move, bits, left))
            stacks[position].clear()
        return _best_distinct(stacks[-1], _FINALISTS)

    def _fallbacks(self, reading: _Reading, word: str) -> Iterator[_Move]:
        """The word was added freely, or is a new translation of a source word close by."""
        yield _Move(reading.end, reading.end, [word], -_INSERTION_COST * self.unit)
        if any(map(str.isalnum, word)):
            for start in range(
                max(reading.end - 2, 0), min(reading.end + 2, len(self.word_scores))
            ):
                score = self.word_scores[start] - _SUBSTITUTION_COST * self.unit
                yield _Move(start, start + 1, [word], score)

    def _apply(self, reading: _Reading, move: _Move, bits: int, left: int) -> _Reading:
        gain = move.score - self.distortion_weight * abs(move.start - reading.end)
        saved = self.future[move.end] - self.future[move.start]
        overhang = tuple(move.words[left:])
        # The future cost that words past the prefix save is not theirs to keep: they still pay it.
        kept_share = 1 - len(overhang) / len(move.words)
        promise = reading.promise + gain + saved - (1 - kept_share) * max(saved + move.score, 0)
        return _Reading(promise, reading.score + gain, reading.covered | bits, move.end, overhang)


def _best_distinct(readings: list[_Reading], count: int) -> list[_Reading]:
    return nlargest(count, {reading[2:]: reading for reading in sorted(readings)}.values())

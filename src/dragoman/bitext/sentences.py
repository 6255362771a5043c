"""Sentence alignment: by length first, then by a lexicon learned from that (Moore 2002)."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.bitext.anchors import find_anchors
from dragoman.bitext.beads import Path, best_path, through
from dragoman.bitext.lengths import length_odds, length_ratio
from dragoman.bitext.lexicon import Lexicon, Spans
from dragoman.bitext.sides import Side
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from
from dragoman.core.strings import listed
from dragoman.core.types import Floats, Longs

MAX_SENTENCES = 500_000  # in one document
_GUIDE_STEP = 40
_FIRST_WIDTH, _LATER_WIDTH = 5, 2
_LINES_PER_ANCHOR = 100  # with anchors this close, the first pass keeps to them
_LEXICAL_PASSES = 2
_LEXICAL_WEIGHT = 0.7  # words are not independent witnesses


class Bead(NamedTuple):
    """Sentences that translate each other. In an omission, one side has none."""

    source: str
    target: str
    source_lines: tuple[int, ...]  # counted from zero
    target_lines: tuple[int, ...]


def align_sentences(
    source: Iterable[str], target: Iterable[str], *, threads: int | None = None
) -> list[Bead]:
    """Align a document and its translation, each a list of sentences. Blank ones are skipped."""
    return align_documents([(source, target)], threads=threads)[0]


def align_documents(
    documents: Iterable[tuple[Iterable[str], Iterable[str]]], *, threads: int | None = None
) -> list[list[Bead]]:
    """Align several documents with their translations, learning one lexicon from them all."""
    texts = [[listed(side) for side in document] for document in documents]
    lines = [
        [[n for n, line in enumerate(side) if line.strip()] for side in each] for each in texts
    ]
    sizes = np.array([list(map(len, each)) for each in lines], np.int64).reshape(-1, 2)
    if sizes.max(initial=0) > MAX_SENTENCES:
        raise DragomanError(f"a document has over {MAX_SENTENCES:,} sentences; split it in parts")
    with stage("Aligning sentences"):
        source, target = (
            Side.of([text[s][n] for text, kept in zip(texts, lines) for n in kept[s]], threads)
            for s in (0, 1)
        )
        origins = np.stack([offsets_from(column) for column in sizes.T], 1)
        paths = _Search(source, target, origins, threads).run() if texts else []
    return [_beads(*each) for each in zip(paths, texts, lines)]


class _Search(NamedTuple):
    """Every document's sentences, one document after another."""

    source: Side
    target: Side
    origins: Longs  # (documents + 1, 2) the first source and target sentence of each
    threads: int | None

    def run(self) -> list[Longs]:
        anchors = [
            find_anchors(self.source.stems.part(i, next_i), self.target.stems.part(j, next_j))
            for (i, j), (next_i, next_j) in pairwise(self.origins.tolist())
        ]
        guides = [through(points, _GUIDE_STEP) for points in anchors]
        # Left to themselves, lengths smear a long omission over its surroundings.
        widen = sum(map(len, anchors)) * _LINES_PER_ANCHOR < self.origins[-1].min()
        # The first ratio is right if sentences were merged, and the second if many are missing.
        ratios = [
            (self.target.ends[-1] + 1) / (self.source.ends[-1] + 1),
            length_ratio(self.source.lengths, self.target.lengths),
        ]
        ratios = ratios[: 1 if abs(np.log(ratios[0] / ratios[1])) < 0.05 else 2]
        attempts = (self._paths(guides, _FIRST_WIDTH, ratio, None, widen) for ratio in ratios)
        paths = max(attempts, key=lambda paths: sum(path.score for path in paths))
        for _ in range(_LEXICAL_PASSES):
            guides = [path.points for path in paths]
            pairs = np.concatenate([_one_to_one(g) + at for g, at in zip(guides, self.origins)])
            ratio = length_ratio(self.source.lengths[pairs[:, 0]], self.target.lengths[pairs[:, 1]])
            lexicon = Lexicon.learn(self.source.stems, self.target.stems, pairs, self.threads)
            paths = self._paths(guides, _LATER_WIDTH, ratio, lexicon, widen=True)
        return [path.points for path in paths]

    def _paths(
        self, guides: list[Longs], width: int, ratio: float, lexicon: Lexicon | None, widen: bool
    ) -> list[Path]:
        def path(guide: Longs, origin: Longs) -> Path:
            def odds(*local: Spans) -> Floats:
                source, target = (Spans(s.firsts + at, s.ends + at) for s, at in zip(local, origin))
                by_length = length_odds(
                    self.source.ends[source.ends] - self.source.ends[source.firsts],
                    self.target.ends[target.ends] - self.target.ends[target.firsts],
                    ratio,
                )
                return by_length + (
                    _LEXICAL_WEIGHT * lexicon.odds(source, target) if lexicon else 0
                )

            return best_path(guide, width, odds, self.threads, widen)

        return list(map(path, guides, self.origins))


def _one_to_one(points: Longs) -> Longs:
    return points[:-1][(np.diff(points, axis=0) == 1).all(axis=1)]


def _beads(points: Longs, texts: Sequence[list[str]], lines: Sequence[list[int]]) -> list[Bead]:
    beads = []
    for (i, j), (next_i, next_j) in pairwise(points.tolist()):
        numbers = tuple(lines[0][i:next_i]), tuple(lines[1][j:next_j])
        source, target = (" ".join([t[n].strip() for n in each]) for t, each in zip(texts, numbers))
        beads.append(Bead(source, target, *numbers))
    return beads

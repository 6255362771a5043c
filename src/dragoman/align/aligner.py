"""The word aligner."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.bitext import SkippedPairs, Text, alignable, as_bitext, with_sorted_words
from dragoman.align.cells import Grid, Shard, index_cells
from dragoman.align.decoding import decode
from dragoman.align.drawing import AlignedPair
from dragoman.align.model import Iteration, Model, TranslationTable, load_model, save_model
from dragoman.align.settings import DEFAULT_DECODING, DEFAULT_TRAINING, Decoding, Training
from dragoman.align.training import Dictionary, Trainer
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from, shards
from dragoman.core.threads import parallel_map
from dragoman.core.types import Longs, StrPath
from dragoman.text.corpus import Corpus

_CELLS_PER_BATCH = 1 << 21
_SKIPPED = Alignments(
    np.empty((0, 2), np.int32),
    np.zeros(2, np.int64),
    np.empty(0, np.float32),
    np.zeros(1, np.float32),
)


@dataclass(frozen=True, eq=False)
class Aligner:
    """Links the words of sentences and their translations. A text is a list of lists of tokens.

    >>> french = [["la", "maison"], ["la", "fleur"], ["une", "maison"]]
    >>> english = [["the", "house"], ["the", "flower"], ["a", "house"]]
    >>> aligner, alignments = Aligner.train_and_align(french, english)
    >>> alignments[0], aligner.align_pair(["une", "fleur"], ["a", "flower"]).links
    ([(0, 0), (1, 1)], [(0, 0), (1, 1)])
    """

    model: Model
    decoding: Decoding = DEFAULT_DECODING  # used when a call names none

    @classmethod
    def train(
        cls,
        source: Text,
        target: Text,
        training: Training = DEFAULT_TRAINING,
        *,
        decoding: Decoding = DEFAULT_DECODING,
        dictionary: Dictionary = (),
        threads: int | None = None,
    ) -> "Aligner":
        """Learn from sentence pairs, and from a dictionary of (source, target) words or phrases."""
        decoding.require_directions(training)
        return cls(
            _train(*as_bitext(source, target), training, dictionary, threads).finish()[0], decoding
        )

    @classmethod
    def train_and_align(
        cls,
        source: Text,
        target: Text,
        training: Training = DEFAULT_TRAINING,
        *,
        decoding: Decoding = DEFAULT_DECODING,
        dictionary: Dictionary = (),
        threads: int | None = None,
    ) -> tuple["Aligner", Alignments]:
        """The same as `train`, then `align` on the same text, but faster."""
        decoding.require_directions(training)
        texts = as_bitext(source, target)
        trainer = _train(*texts, training, dictionary, threads)
        (model, scorer), rows, parts = trainer.finish(), trainer.rows, trainer.shards
        del trainer  # and its counts
        aligner = cls(model, decoding)
        if rows is None:
            del scorer, parts
            return aligner, aligner._align(*texts, decoding, threads)
        with stage("Linking words"):
            decoded = parallel_map(lambda shard: decode(shard, scorer, decoding), parts, threads)
            return aligner, _spread(decoded, rows)

    def align(
        self,
        source: Text,
        target: Text,
        *,
        decoding: Decoding | None = None,
        threads: int | None = None,
    ) -> Alignments:
        """The links of new pairs, with their confidences and scores. The model does not change."""
        (alignments,) = self.align_batches([(source, target)], decoding=decoding, threads=threads)
        return alignments

    def align_batches(
        self,
        batches: Iterable[tuple[Text, Text]],
        *,
        decoding: Decoding | None = None,
        threads: int | None = None,
    ) -> Iterator[Alignments]:
        """Align a stream, each batch as it arrives."""
        skipped = SkippedPairs(self.training.max_length)
        for batch in batches:
            texts = as_bitext(*batch)
            skipped.add(*texts)
            yield self._align(*texts, self._checked(decoding), threads)
        skipped.report()

    def align_pair(
        self, source: Sequence[str], target: Sequence[str], *, decoding: Decoding | None = None
    ) -> AlignedPair:
        """The same as `align` for one pair, in a form that can be printed and drawn."""
        if isinstance(source, str) or isinstance(target, str):
            raise TypeError("expected each sentence as a list of tokens, not as one string")
        source, target = list(source), list(target)
        if source and target and max(len(source), len(target)) <= self.training.max_length:
            # Each token passes for a word of its own, so there is nothing to index.
            cells = np.arange(len(source) * len(target), dtype=np.int32)
            offsets = np.array([[0, len(source)], [0, len(target)], [0, len(cells)]])
            grid = Grid(offsets[0], offsets[1], offsets[2], False)
            shard = Shard(grid, (cells[: len(source)], cells[: len(target)]), cells)
            scorer = self.model.scorer(source, target, np.divmod(cells, len(target)))
            result = decode(shard, scorer, self._checked(decoding))
        else:
            result = self.align([source], [target], decoding=decoding)
        assert result.confidences is not None
        assert result.scores is not None
        return AlignedPair(
            source, target, result[0], result.confidences.tolist(), result.scores.item()
        )

    @property
    def training(self) -> Training:
        return self.model.training

    @property
    def history(self) -> list[Iteration]:
        """The log-likelihoods of each iteration of training."""
        return self.model.history

    def translation_table(self, *, reverse: bool = False) -> TranslationTable:
        """p(target | source), or p(source | target) if `reverse`, from the expected counts."""
        return self.model.translation_table(reverse)

    def save(self, path: StrPath) -> None:
        save_model(path, self.model, self.decoding)

    @classmethod
    def load(cls, path: StrPath) -> "Aligner":
        return cls(*load_model(path))

    def _checked(self, decoding: Decoding | None) -> Decoding:
        decoding = decoding or self.decoding
        decoding.require_directions(self.training)
        return decoding

    def _align(
        self, source: Corpus, target: Corpus, decoding: Decoding, threads: int | None
    ) -> Alignments:
        usable = alignable(source, target, self.training)
        pairs = np.flatnonzero(usable)

        def align_batch(span: tuple[int, int]) -> Alignments:
            texts = [
                with_sorted_words(text.select(pairs[slice(*span)])) for text in (source, target)
            ]
            index = index_cells(texts[0], texts[1], threads=1)
            scorer = self.model.scorer(
                texts[0].vocabulary.words, texts[1].vocabulary.words, index.words
            )
            parts = index.shards(slice(0, len(texts[0])))
            return Alignments.concatenate(decode(shard, scorer, decoding) for shard in parts)

        spans = shards(offsets_from((source.lengths * target.lengths)[pairs]), _CELLS_PER_BATCH)
        rows = np.where(usable, np.cumsum(usable) - 1, -1)
        return _spread(parallel_map(align_batch, spans, threads), rows)


def _train(
    source: Corpus, target: Corpus, training: Training, dictionary: Dictionary, threads: int | None
) -> Trainer:
    skipped = SkippedPairs(training.max_length)
    skipped.add(source, target)
    skipped.report()
    with stage("Training the aligner", training.most_iterations + 1) as advance:
        trainer = Trainer(source, target, training, dictionary, threads)
        advance(1)
        for _ in trainer.iterate():
            advance(1)
    return trainer


def _spread(parts: Iterable[Alignments], rows: Longs) -> Alignments:
    """Each pair's row of the parts; row -1 is that of a skipped pair."""
    return Alignments.concatenate([*parts, _SKIPPED]).select(rows)

"""The word aligner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.align.bitext import Respelt, SkippedPairs, Text, alignable, as_bitext
from dragoman.align.blocks import Glossary, Plan
from dragoman.align.cells import Grid, Shard
from dragoman.align.decoding import decode
from dragoman.align.drawing import AlignedPair
from dragoman.align.linking import gather_links, link_block, link_passage
from dragoman.align.model import Iteration, Model, TranslationTable, load_model, save_model
from dragoman.align.settings import DEFAULT_DECODING, DEFAULT_TRAINING, Decoding, Training
from dragoman.align.training import Dictionary, Trainer
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.resources import Memory, Scheduler, open_workers
from dragoman.core.workers import Workers
from dragoman.text.corpus import Corpus

_CELLS_PER_BATCH = 1 << 21  # new text is read once, so small blocks cost it little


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

    def __repr__(self) -> str:
        return f"<Aligner {self.training.model}, direction {self.training.direction}>"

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
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> "Aligner":
        """Learn from sentence pairs, and from a dictionary of (source, target) words or phrases."""
        decoding.require_directions(training)
        with open_workers(threads, memory, scheduler) as workers:
            trainer = _trained(*as_bitext(source, target), workers, training, dictionary)
            return cls(trainer.finish(), decoding)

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
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> tuple["Aligner", Alignments]:
        """The same as `train`, then `align` on the same text, but faster."""
        with open_workers(threads, memory, scheduler) as workers:
            texts = as_bitext(source, target)
            return train_and_link(*texts, workers, training, decoding, dictionary)

    def align(
        self,
        source: Text,
        target: Text,
        *,
        decoding: Decoding | None = None,
        threads: int | None = None,
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> Alignments:
        """The links of new pairs, with their confidences and scores. The model does not change."""
        (alignments,) = self.align_batches(
            [(source, target)],
            decoding=decoding,
            threads=threads,
            memory=memory,
            scheduler=scheduler,
        )
        return alignments

    def align_batches(
        self,
        batches: Iterable[tuple[Text, Text]],
        *,
        decoding: Decoding | None = None,
        threads: int | None = None,
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> Iterator[Alignments]:
        """Align a stream, each batch as it arrives."""
        skipped = SkippedPairs(self.training.max_length)
        with open_workers(threads, memory, scheduler) as workers:
            for batch in batches:
                texts = as_bitext(*batch)
                skipped.add(*texts)
                yield self._align(*texts, self._checked(decoding), workers)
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
        self, source: Corpus, target: Corpus, decoding: Decoding, workers: Workers
    ) -> Alignments:
        usable = alignable(source, target, self.training)
        plan = Plan.of(source, target, np.flatnonzero(usable), _CELLS_PER_BATCH)
        workers.require("word alignment", plan.task_memory)
        texts = [Respelt.of(text, self.training.folding) for text in (source, target)]
        glossaries = [
            Glossary.of(side.look_up(text.vocabulary.words), text.vocabulary, self.training)
            for side, text in zip(self.model.sides, texts)
        ]
        shared = self.model.tables, decoding, glossaries
        parts = workers.map(
            link_passage, plan.passages(texts), shared=shared, memory=plan.task_memory
        )
        return gather_links(parts, np.where(usable, np.cumsum(usable) - 1, -1), workers.scratch)


def train_and_link(
    source: Corpus,
    target: Corpus,
    workers: Workers,
    training: Training = DEFAULT_TRAINING,
    decoding: Decoding = DEFAULT_DECODING,
    dictionary: Dictionary = (),
) -> tuple[Aligner, Alignments]:
    """`Aligner.train_and_align`, on workers that are already open."""
    decoding.require_directions(training)
    trainer = _trained(source, target, workers, training, dictionary)
    aligner = Aligner(trainer.finish(), decoding)
    return aligner, _links(trainer, aligner, workers, confidences=True)


def link_words(
    source: Corpus, target: Corpus, workers: Workers, spelling: Callable[[str], str] | None = None
) -> Alignments:
    """Just the links, by the default settings, with each word first put through `spelling`."""
    trainer = _trained(source, target, workers, DEFAULT_TRAINING, (), spelling)
    return _links(trainer, Aligner(trainer.finish()), workers, confidences=False)


def _trained(
    source: Corpus,
    target: Corpus,
    workers: Workers,
    training: Training,
    dictionary: Dictionary,
    spelling: Callable[[str], str] | None = None,
) -> Trainer:
    skipped = SkippedPairs(training.max_length)
    skipped.add(source, target)
    skipped.report()
    with stage("Training the aligner", training.most_iterations + 1) as advance:
        trainer = Trainer(source, target, training, dictionary, workers, spelling)
        advance(1)
        for _ in trainer.iterate():
            advance(1)
    return trainer


def _links(trainer: Trainer, aligner: Aligner, workers: Workers, confidences: bool) -> Alignments:
    with stage("Linking words"):
        parts = trainer.use_up_blocks(link_block, aligner.model.tables, aligner.decoding)
        return gather_links(parts, trainer.rows, workers.scratch, confidences)

"""The EM loop that trains every model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from dragoman.align.bitext import Respelt, Text, alignable, as_bitext
from dragoman.align.blocks import Block, Glossary, Plan, make_block
from dragoman.align.cells import Grid
from dragoman.align.counting import KEEP_ALL, Tally, count_block, list_entries, weigh_range
from dragoman.align.lexicon import (
    LEAST_PROBABILITY,
    SUM,
    Lexicon,
    new_counts,
)
from dragoman.align.model import Iteration, Model, TranslationTable
from dragoman.align.needs import expected_entries, require_room
from dragoman.align.positions import first_positions, merge_counts
from dragoman.align.scorer import Parameters, Tables
from dragoman.align.settings import DEFAULT_TRAINING, ModelName, Training
from dragoman.align.words import Side
from dragoman.core.errors import DragomanError
from dragoman.core.keys import pack_keys, sum_by_key, unpack_keys
from dragoman.core.parcels import Parcel
from dragoman.core.ragged import offsets_from, row_of_each_value, shards
from dragoman.core.threads import parallel_map
from dragoman.core.totals import number_keys
from dragoman.core.types import Array, Flags, Floats, Longs, Singles
from dragoman.core.workers import Held, Workers
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.text.reading import corpus_from_lines
from dragoman.text.vocabulary import Vocabulary

Dictionary = Iterable[tuple[str, str]] | Mapping[str, str]
Value = TypeVar("Value")

_DICTIONARY_COUNT = 3.0  # an entry is worth this many sightings
_LEAST_KEPT_COUNT = 0.01  # the pooled estimator leaves a block's smaller counts out
_ROWS_PER_RANGE = 1 << 20
_BYTES_PER_ROW = 100  # while a range is merged and weighed

log = logging.getLogger(__name__)


class Trainer:
    """Expectation maximisation, an iteration at a time. `Aligner.train` runs it to the end.

    >>> trainer = Trainer([["the", "house"], ["the"]], [["la", "maison"], ["la"]],
    ...                   Training.textbook("model1", 2, null_word=False))
    >>> trainer.translation_table().to_dict()["the"]
    {'la': 0.5, 'maison': 0.5}
    >>> for _ in trainer.iterate():
    ...     print({f: round(c, 2) for f, c in trainer.expected_counts().to_dict()["the"].items()})
    {'la': 1.5, 'maison': 0.5}
    {'la': 1.6, 'maison': 0.33}
    """

    def __init__(
        self,
        source: Text,
        target: Text,
        training: Training = DEFAULT_TRAINING,
        dictionary: Dictionary = (),
        workers: Workers | None = None,
        spelling: Callable[[str], str] | None = None,
    ) -> None:
        self.training = training
        self._workers = workers = workers or Workers()
        self.history: list[Iteration] = []
        source, target = as_bitext(source, target)
        require_room(source, target, workers, training)
        texts = [Respelt.of(text, spelling, training.folding) for text in (source, target)]
        pairs, self.rows = _choose_pairs(texts, training, workers.threads)
        self._plan = plan = Plan.of(source, target, pairs)
        phrases = _phrases(dictionary, texts, training)
        first, second = (_side(*both, plan, workers.threads) for both in zip(texts, phrases))
        self._sides = first, second
        self._tokens = [int(text.lengths[pairs].sum()) for text in (source, target)]
        self._blocks: list[Held[Block]] = workers.hold(
            make_block,
            plan.passages([text.under(side.vocabulary) for text, side in zip(texts, self._sides)]),
            shared=[[Glossary.of(side.words, side.vocabulary, training) for side in self._sides]],
            memory=plan.task_memory,
        )
        self._ranges = _ranges(first, plan, training)
        self._prior = _prior(phrases, self._sides, training)
        sides = training.given_sides
        self._positions = {side: first_positions("model1", training, side) for side in sides}
        self._start()

    def iterate(self) -> Iterator[Iteration]:
        """Train, pausing after each iteration."""
        training = self.training
        if training.model != "model1":
            yield from self._iterate("model1", training.model1_iterations)
        yield from self._iterate(training.model, training.iterations)

    def translation_table(self, *, reverse: bool = False) -> TranslationTable:
        """The probabilities that the next iteration will use, for the words that have counts."""
        column = self.training.given_sides.index(self.training.require_side(reverse))
        counts = self.expected_counts(reverse=reverse)
        source, target = (side.vocabulary.words for side in self._sides)
        scorer = self._model(self._tables()).scorer(source, target, counts[:2])
        return counts._replace(probability=scorer.table[:, column].copy())

    def expected_counts(self, *, reverse: bool = False) -> TranslationTable:
        """The counts from the last iteration, in place of probabilities."""
        lexicon = self._lexicons[self.training.owner(self.training.require_side(reverse))]
        vocabularies = (side.vocabulary for side in self._sides)
        words = unpack_keys(lexicon.word_keys)
        return TranslationTable(*words, lexicon.word_counts.copy(), *vocabularies)

    def finish(self) -> Model:
        """The model, once `iterate` has ended."""
        lexicons = {side: lexicon.trimmed() for side, lexicon in self._lexicons.items()}
        return self._model(self._tables()._replace(lexicons=lexicons))

    def use_up_blocks(self, function: Callable[..., Value], *shared: Any) -> Iterator[Value]:
        """Yield `function(*shared, threads, block)` for each block, and let the block go."""
        blocks, workers = self._blocks, self._workers
        shared = (*shared, workers.threads_each(len(blocks)))
        popped = (blocks.pop(0) for _ in range(len(blocks)))
        return workers.map(function, popped, shared=shared, memory=self._plan.task_memory)

    def _model(self, tables: Tables) -> Model:
        return Model(self.training, self._sides, tables.lexicons, tables.directions, self.history)

    def _start(self) -> None:
        """The pooled estimator needs no counts. For the others, all that co-occurs counts once."""
        training, pooled = self.training, self.training.estimator == "pooled"
        self._nulls: dict[int, Floats] = {
            side: np.full(len(self._sides[1 - side].vocabulary), float(not pooled))
            for side in training.given_sides
        }
        if pooled:
            lexicon = Lexicon.of(*self._prior, self._prefix_of, training)
            self._lexicons = dict.fromkeys(training.owners, lexicon)
        else:
            shared, memory = (training, self._ranges), self._plan.task_memory
            listed = self._workers.hold(list_entries, self._blocks, shared=shared, memory=memory)
            self._weigh(listed, added=1)

    def _iterate(self, model: ModelName, iterations: int) -> Iterator[Iteration]:
        sides, tolerance = self.training.given_sides, self.training.tolerance
        self._positions = {side: first_positions(model, self.training, side) for side in sides}
        previous = -np.inf
        for number in range(1, iterations + 1):
            totals = self._step(is_last=model == self.training.model and number == iterations)
            self.history.append(Iteration(model, number, totals.get(0), totals.get(1)))
            yield self.history[-1]
            mean = sum(totals[side] / self._tokens[1 - side] for side in sides) / len(sides)
            if tolerance is not None and mean - previous < tolerance:
                return
            previous = mean

    def _step(self, is_last: bool) -> dict[int, float]:
        """One iteration. Returns each direction's log-likelihood."""
        workers, blocks, least = self._workers, self._blocks, KEEP_ALL
        if self.training.estimator == "pooled":  # a small corpus needs its faintest counts
            least = _LEAST_KEPT_COUNT if is_last or len(blocks) > 1 else 0.0
        shared = self._tables(), self._ranges, least, workers.threads_each(len(blocks))
        counts, summaries = workers.hold_each(
            count_block, 2, blocks, shared=shared, memory=self._plan.task_memory
        )
        del shared, self._lexicons
        tallies = {side: Tally(len(nulls)) for side, nulls in self._nulls.items()}
        for summary in workers.fetch(summaries):
            for side, tally in tallies.items():
                tally.add(self._positions[side], summary[side])
        for side, tally in tallies.items():
            positions = self._positions[side]
            self._positions[side] = positions.updated(merge_counts(positions, tally.partials))
            self._nulls[side] = tally.nulls[:, SUM]
        self._weigh(counts, added=0)
        return {side: tally.log_likelihood for side, tally in tallies.items()}

    def _weigh(self, counts: Sequence[Held[list[Parcel]]], added: float) -> None:
        keys, sums = self._prior
        cuts = pairwise(keys.searchsorted(self._ranges))
        priors = [(keys[first:stop], sums[first:stop]) for first, stop in cuts]
        parts = self._workers.map(
            weigh_range,
            priors,
            self._workers.exchange(counts, len(priors)),
            shared=(self.training, self._prefix_of, added),
            memory=_BYTES_PER_ROW * _ROWS_PER_RANGE,
        )
        scratch = self._workers.scratch
        self._lexicons = {
            side: own[0] if len(own) == 1 else Lexicon._make(map(scratch.concatenate, zip(*own)))
            for side, own in zip(self.training.owners, zip(*map(scratch.keep, parts)))
        }

    @property
    def _prefix_of(self) -> tuple[Array, Array]:
        return self._sides[0].prefix_of, self._sides[1].prefix_of

    def _tables(self) -> Tables:
        training, directions = self.training, {}
        for side, positions in self._positions.items():
            totals = self._lexicons[training.owner(side)].totals(side, self._sides[side], training)
            directions[side] = Parameters(totals, self._null_probabilities(side), positions)
        return Tables(training, self._lexicons, directions)

    def _null_probabilities(self, side: int) -> Singles:
        counts = np.append(self._nulls[side], 0)
        if not counts.any():
            counts[:-1] = self._sides[1 - side].frequencies
        if self.training.estimator == "pooled":  # one more sighting, as null as the average word
            counts += counts.sum() / self._tokens[1 - side]
        probabilities = (counts / counts.sum()).clip(LEAST_PROBABILITY).astype(np.float32)
        return probabilities * self.training.null_word


def _choose_pairs(
    texts: Sequence[Respelt], training: Training, threads: int
) -> tuple[Longs, Longs]:
    """The pairs to train on, and each pair's row among them or -1."""
    source, target = (side.text for side in texts)
    usable = np.flatnonzero(alignable(source, target, training))
    if not len(usable):
        raise DragomanError(
            f"no pair has from 1 to {training.max_length:,} tokens on both sides; "
            "give tokenised sentences and their translations, one on each line"
        )
    rows = np.full(len(source), -1)
    if training.estimator != "pooled":
        rows[usable] = np.arange(len(usable))
        return usable, rows
    # Copies would vouch for one another.
    keys = parallel_map(
        lambda pairs: sentence_keys(*(text.select(pairs) for text in texts)),
        Plan.of(source, target, usable).blocks,
        threads,
    )
    rows[usable], _ = number_keys(np.concatenate(list(keys)))
    return usable[np.diff(np.maximum.accumulate(rows[usable]), prepend=-1) > 0], rows


def _side(text: Respelt, phrases: Corpus, plan: Plan, threads: int) -> Side:
    """The words of the planned pairs and of the dictionary."""
    parts = parallel_map(lambda pairs: text.select(pairs).word_counts(), plan.blocks, threads)
    counts: Longs = reduce(np.add, parts)
    if counts.all() and not len(phrases):
        return Side(text.vocabulary, counts)
    used = np.flatnonzero(counts).astype(np.int32)
    words = text.vocabulary.decode(used)
    vocabulary = Vocabulary(sorted(dict.fromkeys(chain(words, phrases.vocabulary.words))))
    frequencies = np.zeros(len(vocabulary), np.int64)
    frequencies[vocabulary.encode(words)] = counts[used]
    frequencies[vocabulary.encode(phrases.vocabulary.words)] += phrases.word_counts()
    return Side(vocabulary, frequencies)


def _ranges(source: Side, plan: Plan, training: Training) -> Longs:
    """Keys that cut the counts of all blocks into about equal parts, between source prefixes."""
    blocks = len(plan.blocks)
    rows = blocks * expected_entries(plan.cells // blocks, training)
    parts = max(min(blocks, 4), rows // _ROWS_PER_RANGE)
    # A word's rows grow more slowly than its frequency.
    sizes = offsets_from(np.bincount(source.prefix_of, source.frequencies**0.7).astype(np.int64))
    firsts = [first for first, _ in shards(sizes, int(sizes[-1]) // parts + 1)]
    return source.prefix_of.searchsorted([*firsts, len(sizes)]) << 32


def _prior(
    phrases: tuple[Corpus, Corpus], sides: tuple[Side, Side], training: Training
) -> tuple[Longs, Array]:
    """The keys and counts that the dictionary adds."""
    grid = Grid.of(phrases[0].offsets, phrases[1].offsets)
    entries, *positions = grid.places(np.arange(grid.cells[-1]))
    words = (
        side.vocabulary.encode(text.vocabulary.words)[text.tokens[text.offsets[entries] + place]]
        for side, text, place in zip(sides, phrases, positions)
    )
    counts = new_counts(len(entries), training)
    counts[:, SUM] = _DICTIONARY_COUNT / np.maximum(*grid.lengths())[entries]
    return sum_by_key(pack_keys(*words), counts)


def _phrases(
    dictionary: Dictionary, texts: Sequence[Respelt], training: Training
) -> tuple[Corpus, Corpus]:
    """The two sides of the dictionary's entries, spelt as the corpus is."""
    entries = list(dictionary.items() if isinstance(dictionary, Mapping) else dictionary)
    if any(isinstance(entry, str) for entry in entries):
        raise TypeError("expected each dictionary entry as (source, target), not as one string")
    if not entries:
        return Corpus.from_sentences([]), Corpus.from_sentences([])
    sides = [corpus_from_lines(side) for side in zip(*entries, strict=True)]
    if training.fold_case:
        sides = [side.map_words(str.casefold) for side in sides]
    matched: Flags = alignable(sides[0], sides[1], training)
    usable = matched.copy()
    for side, text in zip(sides, texts):
        unseen = text.vocabulary.encode(side.vocabulary.words)[side.tokens] < 0
        matched[row_of_each_value(side.offsets)[unseen]] = False
    log.log(
        logging.INFO if matched.any() else logging.WARNING,
        f"{matched.sum():,} of {len(entries):,} dictionary entries match words of the corpus.",
    )
    return sides[0].select(usable).compact(), sides[1].select(usable).compact()

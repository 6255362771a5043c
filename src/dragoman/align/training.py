"""The EM loop that trains every model."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from dragoman.align.bitext import Text, alignable, as_bitext, first_copies, with_sorted_words
from dragoman.align.cells import Grid, Shard, index_cells
from dragoman.align.lexicon import (
    LEAST_PROBABILITY,
    SQUARES,
    SUM,
    Estimate,
    Lexicon,
    estimate,
    new_counts,
)
from dragoman.align.model import Iteration, Model, TranslationTable
from dragoman.align.positions import Counts, first_positions, merge_counts
from dragoman.align.scorer import Entries, Parameters, Scorer
from dragoman.align.settings import DEFAULT_TRAINING, ModelName, Training
from dragoman.align.spelling import likeness
from dragoman.align.words import Side
from dragoman.core.compile import kernel
from dragoman.core.errors import DragomanError
from dragoman.core.intrinsics import prefetch
from dragoman.core.ragged import row_of_each_value
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Flags, Ids, Longs, Singles
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines

Dictionary = Iterable[tuple[str, str]] | Mapping[str, str]

_DICTIONARY_COUNT = 3.0  # an entry is worth this many sightings
_NEGLIGIBLE = 0.2  # the pooled estimator skips posteriors under this, divided by the pair's area
_LEAST_KEPT_COUNT = 0.01  # and leaves smaller counts out of the finished model
_PARTIALS_PER_MERGE = 16
_LOOK_AHEAD = 32

log = logging.getLogger(__name__)


class _Partial(NamedTuple):
    """What one shard adds to the counts. Dictionaries are keyed by given side."""

    links: dict[int, tuple[Ids, Singles]]  # entries and their posteriors
    nulls: dict[int, tuple[Ids, Singles]]  # generated words and their posteriors
    positions: dict[int, Counts]
    log_likelihood: dict[int, float]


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
        threads: int | None = None,
    ) -> None:
        self.training, self.threads = training, threads
        self.history: list[Iteration] = []
        texts = as_bitext(source, target)
        if training.fold_case:
            texts = texts[0].map_words(str.casefold), texts[1].map_words(str.casefold)
        pairs, self.rows = _choose_pairs(*texts, training)
        # Dictionary entries follow the pairs, to be indexed with them.
        phrases = _phrases(dictionary, texts, training)
        texts = (
            with_sorted_words(texts[0].select(pairs), phrases[0]),
            with_sorted_words(texts[1].select(pairs), phrases[1]),
        )
        self._sides = (
            Side(texts[0].vocabulary, texts[0].word_counts()),
            Side(texts[1].vocabulary, texts[1].word_counts()),
        )
        self._index = index = index_cells(*texts, threads)
        self.shards = index.shards(slice(0, len(pairs)))
        self._tokens = [int(text.offsets[len(pairs)]) for text in texts]
        if training.estimator == "pooled":
            alike = likeness(
                texts[0].vocabulary.words, texts[1].vocabulary.words, index.words, threads
            )
        else:
            alike = np.zeros(len(index), np.uint8)
        self._entries = Entries(index.words, (self._sides[0].words, self._sides[1].words), alike)

        lengths = phrases[0].lengths, phrases[1].lengths
        self._prior = (
            index.whole.entries[index.whole.grid.cells[len(pairs)] :],
            np.repeat(_DICTIONARY_COUNT / np.maximum(*lengths), lengths[0] * lengths[1]),
        )
        sides = training.given_sides
        self._counts = {training.owner(side): new_counts(len(index), training) for side in sides}
        self._null_counts = {
            side: new_counts(len(texts[1 - side].vocabulary), training) for side in sides
        }
        self._positions = {side: first_positions("model1", training, side) for side in sides}
        self._reset_counts(0 if training.estimator == "pooled" else 1)

    def iterate(self) -> Iterator[Iteration]:
        """Train, pausing after each iteration."""
        training = self.training
        if training.model != "model1":
            yield from self._iterate("model1", training.model1_iterations)
        yield from self._iterate(training.model, training.iterations)

    def translation_table(self, *, reverse: bool = False) -> TranslationTable:
        """The probabilities that the next iteration will use."""
        column = self.training.given_sides.index(self.training.require_side(reverse))
        return self._as_table(self._scorer(self._estimate()).table[:, column])

    def expected_counts(self, *, reverse: bool = False) -> TranslationTable:
        """The counts from the last iteration, in place of probabilities."""
        owner = self.training.owner(self.training.require_side(reverse))
        return self._as_table(self._counts[owner][:, SUM])

    def finish(self) -> tuple[Model, Scorer]:
        """Once `iterate` has ended: the model, and the same made ready for `shards`."""
        estimates = self._estimate(_LEAST_KEPT_COUNT)
        lexicons = {
            side: Lexicon.of(
                self._index, self._sides, counts, estimates[side].evidence, self.threads
            )
            for side, counts in self._counts.items()
        }
        scorer = self._scorer(estimates)
        return Model(self.training, self._sides, lexicons, scorer.directions, self.history), scorer

    def _as_table(self, values: Array) -> TranslationTable:
        vocabularies = (side.vocabulary for side in self._sides)
        return TranslationTable(*self._index.words, values.astype(np.float32), *vocabularies)

    def _iterate(self, model: ModelName, iterations: int) -> Iterator[Iteration]:
        sides, tolerance = self.training.given_sides, self.training.tolerance
        self._positions = {side: first_positions(model, self.training, side) for side in sides}
        previous = -np.inf
        for number in range(1, iterations + 1):
            totals = self._count(self._scorer(self._estimate()))
            self.history.append(Iteration(model, number, totals.get(0), totals.get(1)))
            yield self.history[-1]
            mean = sum(totals[side] / self._tokens[1 - side] for side in sides) / len(sides)
            if tolerance is not None and mean - previous < tolerance:
                return
            previous = mean

    def _reset_counts(self, value: float) -> None:
        for counts in self._counts.values():
            counts.fill(value)
            np.add.at(counts[:, SUM], *self._prior)
        for counts in self._null_counts.values():
            counts.fill(value)

    def _estimate(self, least_count: float = 0) -> dict[int, Estimate]:
        """With `_scorer`, the M-step."""
        index, sides = self._index, self._sides
        return {
            side: estimate(index, sides, counts, self.training, least_count, self.threads)
            for side, counts in self._counts.items()
        }

    def _scorer(self, estimates: dict[int, Estimate]) -> Scorer:
        evidence, directions = {}, {}
        for side, positions in self._positions.items():
            evidence[side], totals = estimates[self.training.owner(side)]
            directions[side] = Parameters(totals[side], self._null_probabilities(side), positions)
        return Scorer.of(self._entries, evidence, directions, self.training, self.threads)

    def _null_probabilities(self, side: int) -> Singles:
        counts = np.append(self._null_counts[side][:, SUM], 0).astype(np.float64)
        if not counts.any():
            counts[:-1] = self._sides[1 - side].frequencies
        if self.training.estimator == "pooled":  # one more sighting, as null as the average word
            counts += counts.sum() / self._tokens[1 - side]
        probabilities = (counts / counts.sum()).clip(LEAST_PROBABILITY).astype(np.float32)
        return probabilities * self.training.null_word

    def _count(self, scorer: Scorer) -> dict[int, float]:
        """The E-step. Returns each direction's log-likelihood."""
        self._reset_counts(0)
        positions: dict[int, list[Counts]] = {side: [] for side in self._positions}
        log_likelihood = dict.fromkeys(positions, 0.0)
        for partial in parallel_map(
            lambda shard: _count_shard(shard, scorer, self.training), self.shards, self.threads
        ):
            for side, counts in self._counts.items():
                _add_counts(*partial.links[side], counts)
            for side, counts in self._null_counts.items():
                _add_counts(*partial.nulls[side], counts)
                positions[side].append(partial.positions[side])
                if len(positions[side]) == _PARTIALS_PER_MERGE:
                    positions[side] = [merge_counts(self._positions[side], positions[side])]
                log_likelihood[side] += partial.log_likelihood[side]
        for side, model in self._positions.items():
            self._positions[side] = model.updated(merge_counts(model, positions[side]))
        return log_likelihood


def _count_shard(shard: Shard, scorer: Scorer, training: Training) -> _Partial:
    beliefs, positions = scorer.infer(shard, counting=True)
    posteriors = {side: belief.links for side, belief in beliefs.items()}
    if training.by_agreement:  # Liang, Taskar and Klein (2006)
        posteriors = {0: np.multiply(posteriors[0], posteriors[1], out=posteriors[0])}
        if training.estimator == "bayes":  # which would take small products for no counts at all
            np.sqrt(posteriors[0], out=posteriors[0])
    links = {}
    for side, values in posteriors.items():
        entries, kept = shard.entries, len(values)
        if training.estimator == "pooled":
            entries = np.empty_like(entries)
            kept = _keep_likely(shard.grid, shard.entries, values, entries)
        links[side] = entries[:kept], values[:kept]
    nulls = {side: (shard.words[1 - side], belief.nulls) for side, belief in beliefs.items()}
    totals = {side: float(belief.log_likelihoods.sum()) for side, belief in beliefs.items()}
    return _Partial(links, nulls, positions, totals)


@kernel
def _keep_likely(grid: Grid, entries: Ids, posteriors: Singles, kept_entries: Ids) -> int:
    """Move the posteriors that matter to the front; return how many there are."""
    kept = 0
    for pair in range(len(grid.cells) - 1):
        least = np.float32(_NEGLIGIBLE / (grid.cells[pair + 1] - grid.cells[pair]))
        for cell in range(np.uint64(grid.cells[pair]), np.uint64(grid.cells[pair + 1])):
            posterior = posteriors[cell]
            kept_entries[np.uint64(kept)], posteriors[np.uint64(kept)] = entries[cell], posterior
            kept += posterior > least
    return kept


@kernel
def _add_counts(rows: Ids, posteriors: Singles, counts: Array) -> None:
    for cell in range(len(rows)):
        prefetch(counts, counts.shape[1] * rows[min(cell + _LOOK_AHEAD, len(rows) - 1)])
        row, posterior = np.uint32(rows[cell]), posteriors[cell]
        counts[row, SUM] += posterior
        if counts.shape[1] > SQUARES:
            counts[row, SQUARES] += posterior * posterior


def _choose_pairs(source: Corpus, target: Corpus, training: Training) -> tuple[Longs, Longs | None]:
    """The pairs to train on; and, unless they are a sample, each pair's row among them or -1."""
    chosen = alignable(source, target, training)
    if not chosen.any():
        raise DragomanError(
            f"no pair has from 1 to {training.max_length:,} tokens on both sides; "
            "give tokenised sentences and their translations, one on each line"
        )
    first = everyone = np.arange(len(source))
    if training.estimator == "pooled":  # copies would vouch for one another
        first = first_copies(source, target)
        chosen &= first == everyone
    pairs = np.flatnonzero(chosen)
    cells = int((source.lengths * target.lengths)[pairs].sum())
    if cells <= training.max_cells:
        return pairs, np.where(chosen, np.cumsum(chosen) - 1, -1)[first]
    size = max(1, len(pairs) * training.max_cells // cells)
    log.warning("Training on a sample of %s pairs; raise --max-cells for more.", f"{size:,}")
    return np.sort(np.random.default_rng(0).choice(pairs, size, replace=False)), None


def _phrases(
    dictionary: Dictionary, texts: tuple[Corpus, Corpus], training: Training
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
    return sides[0].select(usable), sides[1].select(usable)

"""A trained alignment model, and its file."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from dragoman.align.lexicon import Lexicon, Totals
from dragoman.align.positions import first_positions, load_positions
from dragoman.align.scorer import Entries, Parameters, Scorer, Tables
from dragoman.align.settings import Decoding, Training
from dragoman.align.spelling import Spellings, likeness
from dragoman.align.words import Side
from dragoman.core.errors import DragomanError
from dragoman.core.keys import unpack_keys
from dragoman.core.paths import StrPath
from dragoman.core.ragged import are_within
from dragoman.core.storage import Format, Stored, damaged, load_arrays, save_arrays
from dragoman.core.types import Array, Ids, Singles
from dragoman.text.vocabulary import Vocabulary

_FORMAT = Format("word aligner", 2)
_LARGEST_COUNT = 1 << 40


class Iteration(NamedTuple):
    """The corpus's log-likelihood in each trained direction, at the start of an iteration."""

    model: str
    number: int
    forward: float | None
    reverse: float | None

    def __str__(self) -> str:
        values = {"forward": self.forward, "reverse": self.reverse}
        shown = (f"{value:.1f} {name}" for name, value in values.items() if value is not None)
        return f"{self.model}, iteration {self.number}: log-likelihood {', '.join(shown)}"


class TranslationTable(NamedTuple):
    """Word translation probabilities. Words are case-folded if the aligner folds case."""

    source: Ids  # (entries,) in `source_vocabulary`
    target: Ids  # (entries,) in `target_vocabulary`
    probability: Singles  # (entries,) p(target | source), or the reverse
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary

    def __repr__(self) -> str:
        return f"<TranslationTable of {len(self.probability):,} pairs of words>"

    def rows(self) -> Iterator[tuple[str, str, float]]:
        sources = self.source_vocabulary.decode(self.source)
        return zip(sources, self.target_vocabulary.decode(self.target), self.probability.tolist())

    def to_dict(self) -> dict[str, dict[str, float]]:
        """By source word, then target word."""
        table: dict[str, dict[str, float]] = {}
        for source, target, probability in self.rows():
            table.setdefault(source, {})[target] = probability
        return table


@dataclass(frozen=True, eq=False)
class Model:
    """Dictionaries are keyed by each direction's given side: 0 is forward, and 1 is reverse."""

    training: Training
    sides: tuple[Side, Side]
    lexicons: dict[int, Lexicon]  # under agreement, side 0's serves both
    directions: dict[int, Parameters]
    history: list[Iteration]

    @property
    def tables(self) -> Tables:
        return Tables(self.training, self.lexicons, self.directions)

    def scorer(self, source: list[str], target: list[str], ids: tuple[Ids, Ids]) -> Scorer:
        """For a text with these vocabularies, in which the words at `ids` co-occur."""
        if self.training.fold_case:
            source, target = list(map(str.casefold, source)), list(map(str.casefold, target))
        words = self.sides[0].look_up(source), self.sides[1].look_up(target)
        alike = likeness(Spellings.of(source), Spellings.of(target), ids)
        return Scorer.of(Entries(ids, words, alike), self.tables, threads=1)

    def translation_table(self, reverse: bool) -> TranslationTable:
        side = self.training.require_side(reverse)
        lexicon = self.lexicons[self.training.owner(side)]
        ids = unpack_keys(lexicon.word_keys)
        totals = np.bincount(ids[side], lexicon.word_counts)[ids[side]]
        probability = (lexicon.word_counts / totals.clip(1e-300)).astype(np.float32)
        return TranslationTable(*ids, probability, *(side.vocabulary for side in self.sides))


def save_model(path: StrPath, model: Model, decoding: Decoding) -> None:
    fields = {
        "training": asdict(model.training),
        "decoding": asdict(decoding),
        "history": model.history,
        "words0": model.sides[0].vocabulary.words,
        "words1": model.sides[1].vocabulary.words,
    }
    arrays: dict[str, Array] = {
        f"frequencies{side}": model.sides[side].frequencies for side in (0, 1)
    }
    for side, lexicon in model.lexicons.items():
        arrays |= {f"{name}{side}": array for name, array in lexicon._asdict().items()}
    for side, (totals, nulls, positions) in model.directions.items():
        arrays |= {f"word_totals{side}": totals.words, f"prefix_totals{side}": totals.prefixes}
        arrays[f"nulls{side}"] = nulls
        arrays |= {f"positions{side}.{n}": array for n, array in enumerate(positions.arrays())}
    save_arrays(path, _FORMAT, fields, arrays)


def load_model(path: StrPath) -> tuple[Model, Decoding]:
    stored = load_arrays(path, _FORMAT)
    try:
        training = Training(**stored.field("training", dict))
        decoding = Decoding(**stored.field("decoding", dict))
        history = [Iteration(*iteration) for iteration in stored.field("history", list)]
    except (TypeError, DragomanError):
        raise damaged(path, "settings") from None
    sides = _load_side(stored, 0), _load_side(stored, 1)
    directions = {}
    for side in training.given_sides:
        totals = Totals(
            _load_counts(stored, f"word_totals{side}", len(sides[side].vocabulary) + 1),
            _load_counts(stored, f"prefix_totals{side}", len(sides[side].prefixes) + 1),
        )
        nulls = _load_counts(stored, f"nulls{side}", len(sides[1 - side].vocabulary) + 1)
        stored.require(are_within(nulls, 2), "nulls")
        untrained = first_positions(training.model, training, side)
        positions = load_positions(stored, f"positions{side}.", untrained)
        directions[side] = Parameters(totals, nulls, positions)
    lexicons = {side: _load_lexicon(stored, side, sides) for side in training.owners}
    return Model(training, sides, lexicons, directions, history), decoding


def _load_side(stored: Stored, side: int) -> Side:
    words, frequencies = (
        stored.strings(f"words{side}"),
        stored.array(f"frequencies{side}", np.int64),
    )
    stored.require(0 < len(words) == len(frequencies), "words")
    stored.require(are_within(frequencies, _LARGEST_COUNT), "frequencies")
    return Side(Vocabulary(words), frequencies)


def _load_lexicon(stored: Stored, side: int, sides: tuple[Side, Side]) -> Lexicon:
    keys, prefix_keys = (
        stored.array(f"{name}_keys{side}", np.int64) for name in ("word", "prefix")
    )
    for ids, known in zip(unpack_keys(keys), sides):
        stored.require(are_within(ids, len(known.vocabulary)), "lexicon")
    return Lexicon(
        keys,
        _load_counts(stored, f"word_counts{side}", len(keys)),
        _load_counts(stored, f"word_evidence{side}", len(keys)),
        prefix_keys,
        _load_counts(stored, f"prefix_evidence{side}", len(prefix_keys)),
    )


def _load_counts(stored: Stored, name: str, size: int) -> Singles:
    counts = stored.array(name, np.float32)
    stored.require(len(counts) == size and are_within(counts, _LARGEST_COUNT), name)
    return counts

"""The translator that users hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, overload

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.resources import Memory, Scheduler
from dragoman.core.weights import Weights
from dragoman.decode.search_errors import SearchErrors, count_search_errors
from dragoman.forest.forest import Forest
from dragoman.formats.parallel import Pairs, parallel_text
from dragoman.translator.engines import Engine, first_decoder, only_decoder
from dragoman.translator.ensemble.ensemble import Ensemble
from dragoman.translator.explanation import Translation
from dragoman.translator.learning.lessons import (
    FILE_NAME,
    ClosedNotebook,
    Lesson,
    Notebook,
    usable_pairs,
)
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.neural.rescorer import Rescorer
from dragoman.translator.pipeline import Pipeline
from dragoman.translator.sentences import Span
from dragoman.translator.spreading import spread
from dragoman.translator.storage import check_destination, load_model, save_model
from dragoman.translator.texts import Texts
from dragoman.translator.tuning import Objective, Tuned, dev_set, tuned
from dragoman.tune.tuner import ROUNDS

if TYPE_CHECKING:
    from dragoman.translator.learning.report import Adoption


@dataclass(frozen=True, eq=False)
class Translator:
    """Made by `dragoman.train` or `dragoman.load`. Threads can share one.

    Only its lessons ever change. The translators that `with_` methods make of it share them.

    Where a method takes `terms`, that maps source phrases to the translations they must get.
    `spans` does the same for half-open ranges of one sentence's characters.
    """

    texts: Texts
    decoder: Engine
    decision: Decision = field(default_factory=Decision)
    notebook: Notebook = field(default_factory=Notebook)

    def __post_init__(self) -> None:
        if self.is_neural and not isinstance(self.notebook, ClosedNotebook):
            raise DragomanError(ClosedNotebook.REFUSAL)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        languages = f"{self.texts.source_language} to {self.texts.target_language}"
        kind = "neural" if self.is_neural else f"{len(first_decoder(self.decoder).table):,} rules"
        return f"<Translator {languages}, {kind}>"

    @property
    def is_neural(self) -> bool:
        """Whether it is a neural model alone, which has no rules to learn or complete with."""
        return isinstance(self.decoder, NeuralDecoder)

    @property
    def weights(self) -> Weights:
        return self.decoder.weights

    def with_weights(self, changes: Mapping[str, float]) -> "Translator":
        """A translator with some feature weights changed."""
        return replace(self, decoder=replace(self.decoder, weights=self.weights.updated(changes)))

    def with_search(self, **changes: Any) -> "Translator":
        """A translator with other `Search` settings, such as `beam` or `exact`."""
        return replace(self, decoder=self.decoder.with_search(**changes))

    def with_decision(self, rule: str, **changes: Any) -> "Translator":
        """A translator that chooses by another rule, or with other `Decision` settings."""
        return replace(self, decision=replace(self.decision, rule=rule, **changes))

    def with_tuned(self, settings: Tuned) -> "Translator":
        return replace(self.with_weights(settings.weights), decision=settings.decision)

    def tune(
        self,
        dev: Pairs,
        *,
        method: str = "mira",
        metric: str = "bleu",
        rounds: int = ROUNDS,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Translator":
        """A translator with weights fitted to dev text, which `dev` gives as for `train`."""
        text = parallel_text(dev, self.texts.languages, encoding)
        objective = Objective(method, metric, rounds)
        if isinstance(self.decoder, NeuralDecoder | Rescorer):
            from dragoman.translator.neural.tuning import tuned_ranking

            preparer = self._pipeline.preparer()
            ranking = tuned_ranking(self.decoder, text, self.texts, preparer, objective, threads)
            return self.with_weights(ranking)
        sources, references = dev_set(text, self.texts, first_decoder(self.decoder))
        if isinstance(self.decoder, Ensemble):
            from dragoman.translator.ensemble.tuning import tuned_ensemble

            ensemble = tuned_ensemble(self.decoder, sources, references, objective, threads)
            return replace(self, decoder=ensemble)
        return self.with_tuned(
            tuned(self.decoder, self.decision, sources, references, objective, threads)
        )

    def save(self, path: StrPath) -> None:
        """Write a model folder, in place of any earlier model there. That one's lessons stay."""
        check_destination(path)
        check_lessons(path, self.texts, self.is_neural)
        save_model(path, self.texts, self.decoder, self.decision)
        self.notebook.save(Path(path, FILE_NAME), self.texts.languages)

    @property
    def lessons(self) -> list[Lesson]:
        """The corrections learnt and not undone, oldest first."""
        return list(self.notebook.lessons())

    def learn(self, source: str, correction: str) -> Lesson:
        """From now on, translate `source` as `correction`, and similar sentences likewise.

        If the translator has a file of lessons, this one is on disk before the call returns.
        """
        return self.notebook.add([(source, correction)])[0]

    def learn_all(
        self, corrections: Pairs, *, encoding: str = "utf-8", threads: int | None = None
    ) -> list["Adoption"]:
        """Learn pairs, given as for `train`, and report how far each was adopted."""
        from dragoman.translator.learning.report import Adoption

        first_decoder(self.decoder, "learn corrections")
        pairs = usable_pairs(parallel_text(corrections, self.texts.languages, encoding))
        sources = [source for source, _ in pairs]

        def decode_all(task: str) -> Iterator[str]:
            with stage(task, len(sources)) as advance:
                for text in self._pipeline.stream(None, sources, threads, recall=False):
                    advance(1)
                    yield text

        before = list(decode_all("Translating before learning"))
        lessons = self.notebook.add(pairs)
        after = list(decode_all("Translating after learning"))
        return [Adoption.of(*row, self.texts) for row in zip(lessons, before, after)]

    def unlearn(self, id: int) -> Lesson:
        """Undo a lesson, as if it had never been given."""
        return self.notebook.remove([id])[0]

    def repair(
        self,
        sentence: str,
        match_source: str,
        match_target: str,
        *,
        terms: Mapping[str, str] | None = None,
    ) -> Translation:
        """The translation of a similar sentence, with only what differs translated afresh."""
        first_decoder(self.decoder, "align or repair a given translation")
        prepared = self._pipeline.preparer(terms).prepare(sentence)
        return self._pipeline.student.repair(prepared, match_source, match_target)

    @overload
    def translate(  # type: ignore[overload-overlap]
        self,
        sentences: str,
        *,
        terms: Mapping[str, str] | None = ...,
        threads: int | None = ...,
        memory: Memory = ...,
        scheduler: Scheduler = ...,
    ) -> str: ...
    @overload
    def translate(
        self,
        sentences: Iterable[str],
        *,
        terms: Mapping[str, str] | None = ...,
        threads: int | None = ...,
        memory: Memory = ...,
        scheduler: Scheduler = ...,
    ) -> list[str]: ...
    def translate(
        self,
        sentences: str | Iterable[str],
        *,
        terms: Mapping[str, str] | None = None,
        threads: int | None = None,
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> str | list[str]:
        """A list of translations for a list of sentences. One string gives one, line for line.

        `memory` and `scheduler` are as for `train`.
        """
        lines = sentences.split("\n") if isinstance(sentences, str) else sentences
        found = self.stream(lines, terms=terms, threads=threads, memory=memory, scheduler=scheduler)
        return "\n".join(found) if isinstance(sentences, str) else list(found)

    def stream(
        self,
        sentences: Iterable[str],
        *,
        terms: Mapping[str, str] | None = None,
        threads: int | None = None,
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> Iterator[str]:
        """Yield translations while reading sentences, a batch ahead."""
        return spread(partial(self._pipeline.stream, terms), sentences, threads, memory, scheduler)

    def explain(
        self,
        sentence: str,
        *,
        terms: Mapping[str, str] | None = None,
        spans: Mapping[Span, str] | None = None,
    ) -> Translation:
        """The best translation, with its phrases, scores and word links."""
        return self.nbest(sentence, 1, terms=terms, spans=spans)[0]

    def nbest(
        self,
        sentence: str,
        count: int,
        *,
        terms: Mapping[str, str] | None = None,
        spans: Mapping[Span, str] | None = None,
    ) -> list[Translation]:
        """Up to `count` distinct translations: the decision rule's, then others by score."""
        prepared = self._pipeline.preparer(terms).prepare(sentence, spans)
        return next(self._pipeline.nbest([prepared], count, 1))

    def stream_nbest(
        self,
        sentences: Iterable[str],
        count: int,
        *,
        terms: Mapping[str, str] | None = None,
        threads: int | None = None,
        memory: Memory = None,
        scheduler: Scheduler = None,
    ) -> Iterator[list[Translation]]:
        """Yield what `nbest` gives for each sentence."""
        answer = partial(self._pipeline.stream_nbest, terms, count)
        return spread(answer, sentences, threads, memory, scheduler)

    def forests(self, sentences: Iterable[str], *, threads: int | None = None) -> Iterator[Forest]:
        """Yield each sentence's lattice. Its words are truecased tokens with joiners.

        Lessons have no part in it, so that its features are those of `weights`.
        """
        for batch in self._pipeline.batches(sentences):
            for lattice in self.decoder.lattices([sentence.source for sentence in batch], threads):
                yield lattice.forest

    def complete(
        self, sentence: str, prefix: str, *, terms: Mapping[str, str] | None = None
    ) -> str:
        """The best translation that starts with exactly `prefix`, which ends at a word's end."""
        if not prefix.strip():
            return prefix + self.translate([sentence], terms=terms)[0]
        return self._pipeline.complete(self._pipeline.preparer(terms).prepare(sentence), prefix)

    def search_errors(
        self,
        sentences: Iterable[str],
        beams: Sequence[int] = (),
        *,
        max_length: int = 8,
        threads: int | None = None,
    ) -> SearchErrors:
        """How often each beam misses the best score, on sentences of up to `max_length` tokens."""
        sources = [
            sentence.source for batch in self._pipeline.batches(sentences) for sentence in batch
        ]
        decoder = only_decoder(self.decoder, "search exactly")
        beams = beams or sorted({10, decoder.search.beam, 1000})
        return count_search_errors(decoder, sources, beams, max_length, threads)

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self.texts, self.decoder, self.decision, self.notebook)


def check_lessons(folder: StrPath, texts: Texts, is_neural: bool) -> None:
    """Refuse to save where there are lessons that the new model could not use."""
    if Notebook.open(Path(folder, FILE_NAME), texts.languages).lessons() and is_neural:
        raise DragomanError(
            "the model here has lessons, which a neural one cannot take; choose another name",
            folder,
        )


def load(path: StrPath, *, lessons: StrPath | EllipsisType | None = ...) -> Translator:
    """Open a model folder. Its arrays are mapped, not read, and no code in it is run.

    `lessons` names a file of lessons to use in place of the model's own. With None, the translator
    starts without any, and keeps new ones in memory until `save`.
    """
    texts, decoder, decision = load_model(path)
    if isinstance(decoder, NeuralDecoder) and lessons in (..., None):
        return Translator(texts, decoder, decision, ClosedNotebook())
    if lessons is None:
        return Translator(texts, decoder, decision)
    file = Path(path, FILE_NAME) if lessons is ... else lessons
    return Translator(texts, decoder, decision, Notebook.open(file, texts.languages))

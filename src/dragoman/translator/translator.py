"""The translator that users hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, tee
from typing import Any, overload

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.types import StrPath
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder
from dragoman.decode.prefix import complete
from dragoman.decode.search_errors import SearchErrors, count_search_errors
from dragoman.forest.forest import Forest
from dragoman.formats.parallel import Pairs, parallel_text
from dragoman.text.tokenizer import bare
from dragoman.translator.explanation import Translation, explain
from dragoman.translator.sentences import Preparer, Sentence, Span
from dragoman.translator.storage import load_model, save_model
from dragoman.translator.texts import Texts
from dragoman.translator.tuning import Objective, Tuned, dev_set, tuned
from dragoman.translator.unknown_words import StandIns
from dragoman.tune.tuner import ROUNDS

_LINES_PER_BATCH = 10_000
MAX_PREFIX_SOURCE_WORDS = 1_000


@dataclass(frozen=True, eq=False)
class Translator:
    """Made by `dragoman.train` or `dragoman.load`. It never changes, so threads can share one.

    Where a method takes `terms`, that maps source phrases to the translations they must get.
    `spans` does the same for half-open ranges of one sentence's characters.
    """

    texts: Texts
    decoder: Decoder
    decision: Decision = field(default_factory=Decision)

    def __repr__(self) -> str:
        languages = f"{self.texts.source_language} to {self.texts.target_language}"
        return f"<Translator {languages}, {len(self.decoder.table):,} rules>"

    @property
    def weights(self) -> Weights:
        return self.decoder.weights

    def with_weights(self, changes: Mapping[str, float]) -> "Translator":
        """A translator with some feature weights changed."""
        return replace(self, decoder=replace(self.decoder, weights=self.weights.updated(changes)))

    def with_search(self, **changes: Any) -> "Translator":
        """A translator with other `Search` settings, such as `beam` or `exact`."""
        search = replace(self.decoder.search, **changes)
        return replace(self, decoder=replace(self.decoder, search=search))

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
        sources, references = dev_set(text, self.texts, self.decoder)
        objective = Objective(method, metric, rounds)
        return self.with_tuned(
            tuned(self.decoder, self.decision, sources, references, objective, threads)
        )

    def save(self, path: StrPath) -> None:
        """Write a model folder, in place of any earlier model there."""
        save_model(path, self.texts, self.decoder, self.decision)

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, sentences: str, *, terms: Mapping[str, str] | None = ..., threads: int | None = ...
    ) -> str: ...
    @overload
    def translate(
        self,
        sentences: Iterable[str],
        *,
        terms: Mapping[str, str] | None = ...,
        threads: int | None = ...,
    ) -> list[str]: ...
    def translate(
        self,
        sentences: str | Iterable[str],
        *,
        terms: Mapping[str, str] | None = None,
        threads: int | None = None,
    ) -> str | list[str]:
        """A list of translations for a list of sentences. One string gives one, line for line."""
        if isinstance(sentences, str):
            return "\n".join(self.stream(sentences.split("\n"), terms=terms, threads=threads))
        return list(self.stream(sentences, terms=terms, threads=threads))

    def stream(
        self,
        sentences: Iterable[str],
        *,
        terms: Mapping[str, str] | None = None,
        threads: int | None = None,
    ) -> Iterator[str]:
        """Yield translations while reading sentences, a batch ahead."""
        for batch in self._batches(sentences, terms):
            for sentence, words in zip(batch, self._chosen(batch, threads)):
                yield self.texts.join(self.texts.recase(words, sentence.tokens))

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
        return next(
            self._nbest(
                [Preparer(self.texts, self._stand_ins, terms).prepare(sentence, spans)], count, 1
            )
        )

    def stream_nbest(
        self,
        sentences: Iterable[str],
        count: int,
        *,
        terms: Mapping[str, str] | None = None,
        threads: int | None = None,
    ) -> Iterator[list[Translation]]:
        """Yield what `nbest` gives for each sentence."""
        for batch in self._batches(sentences, terms):
            yield from self._nbest(batch, count, threads)

    def forests(self, sentences: Iterable[str], *, threads: int | None = None) -> Iterator[Forest]:
        """Yield each sentence's lattice. Its words are truecased tokens with joiners."""
        for batch in self._batches(sentences, None):
            for lattice in self.decoder.lattices([sentence.source for sentence in batch], threads):
                yield lattice.forest

    def complete(
        self, sentence: str, prefix: str, *, terms: Mapping[str, str] | None = None
    ) -> str:
        """The best translation that starts with exactly `prefix`, which ends at a word's end."""
        if not prefix.strip():
            return prefix + self.translate([sentence], terms=terms)[0]
        prepared = Preparer(self.texts, self._stand_ins, terms).prepare(sentence)
        begun = self.texts.target_words(prefix, self.decoder.word_model)
        if max(len(prepared.tokens), len(begun)) > MAX_PREFIX_SOURCE_WORDS:
            raise DragomanError(
                f"cannot complete more than {MAX_PREFIX_SOURCE_WORDS:,} words; split the sentence"
            )
        rest = complete(self.decoder, prepared.source, begun, lambda word: bare(word).lower())
        rest = self.texts.recase([*begun, *rest], prepared.tokens)[len(begun) :]
        ending = self.texts.join([*begun, *rest])[len(self.texts.join(begun)) :]
        return prefix + (ending.lstrip() if prefix[-1].isspace() else ending)

    def search_errors(
        self,
        sentences: Iterable[str],
        beams: Sequence[int] = (),
        *,
        longest: int = 8,
        threads: int | None = None,
    ) -> SearchErrors:
        """How often each beam misses the best score, on sentences of up to `longest` tokens."""
        sources = [
            sentence.source for batch in self._batches(sentences, None) for sentence in batch
        ]
        beams = beams or sorted({10, self.decoder.search.beam, 1000})
        return count_search_errors(self.decoder, sources, beams, longest, threads)

    @cached_property
    def _stand_ins(self) -> StandIns:
        return StandIns(self.texts, self.decoder.table)

    def _batches(
        self, sentences: Iterable[str], terms: Mapping[str, str] | None
    ) -> Iterator[list[Sentence]]:
        if isinstance(sentences, str | bytes):
            raise TypeError("expected an iterable of sentences, not one string")
        prepared = map(Preparer(self.texts, self._stand_ins, terms).prepare, sentences)
        done = 0
        while batch := list(islice(prepared, _LINES_PER_BATCH)):
            for line, sentence in enumerate(batch, done + 1):
                self.decoder.check_length(sentence.source, line)
            yield batch
            done += len(batch)

    def _chosen(self, batch: Sequence[Sentence], threads: int | None) -> Iterator[list[str]]:
        sources = [sentence.source for sentence in batch]
        if self.decision.rule == "viterbi":
            return (best.words for best in self.decoder.best(sources, threads))
        forests = (lattice.forest for lattice in self.decoder.lattices(sources, threads))
        return self.decision.words(forests, self.weights, threads)

    def _nbest(
        self, batch: Sequence[Sentence], count: int, threads: int | None
    ) -> Iterator[list[Translation]]:
        lattices = self.decoder.lattices([sentence.source for sentence in batch], threads)
        lattices, copies = tee(lattices)
        lists = self.decision.ranked((lattice.forest for lattice in copies), self.weights, count)
        for sentence, lattice, ranked in zip(batch, lattices, lists):
            distinct: dict[str, Translation] = {}  # different tokens can make the same text
            for rated in ranked:
                translation = explain(*rated, lattice, sentence, self.texts, self.weights)
                distinct.setdefault(translation.text, translation)
            yield list(distinct.values())


def load(path: StrPath) -> Translator:
    """Open a model folder. Its arrays are mapped, not read, and no code in it is run."""
    return Translator(*load_model(path))

"""From raw sentences to translations: preparing, recalling or applying lessons, and decoding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, tee
from typing import TYPE_CHECKING

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.strings import not_a_string
from dragoman.core.threads import parallel_map
from dragoman.decode.language_models import MAX_MODELS
from dragoman.decode.prefix import complete
from dragoman.text.tokenizer import bare
from dragoman.translator.engines import Engine, first_decoder, with_first_decoder
from dragoman.translator.ensemble.ensemble import Ensemble
from dragoman.translator.explanation import Translation, explain
from dragoman.translator.learning.lessons import Notebook
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.sentences import Preparer, Sentence
from dragoman.translator.texts import Texts
from dragoman.translator.unknown_words import StandIns

if TYPE_CHECKING:
    from dragoman.translator.learning.student import Student

Terms = Mapping[str, str] | None

MAX_PREFIX_SOURCE_WORDS = 1_000
_LINES_PER_BATCH = 10_000


@dataclass(frozen=True, eq=False)
class Pipeline:
    """What a `Translator` does its work with. Threads can share one."""

    texts: Texts
    engine: Engine
    decision: Decision
    notebook: Notebook

    def __reduce__(self) -> tuple[object, ...]:
        return Pipeline, (self.texts, self.engine, self.decision, self.notebook)

    @cached_property
    def student(self) -> "Student":
        from dragoman.translator.learning.student import Student  # most models have no lessons

        return Student(self.notebook, self.texts, first_decoder(self.engine), self.preparer())

    def preparer(self, terms: Terms = None) -> Preparer:
        return Preparer(self.texts, self._stand_ins, terms)

    def batches(self, sentences: Iterable[str], terms: Terms = None) -> Iterator[list[Sentence]]:
        not_a_string(sentences, "an iterable of sentences")
        prepared = map(self.preparer(terms).prepare, sentences)
        done = 0
        while batch := list(islice(prepared, _LINES_PER_BATCH)):
            for line, sentence in enumerate(batch, done + 1):
                self.engine.check_length(sentence.source, line)
            yield batch
            done += len(batch)

    def stream(
        self, terms: Terms, sentences: Iterable[str], threads: int | None, *, recall: bool = True
    ) -> Iterator[str]:
        """Without `recall`, even a lesson's own source is decoded."""

        def taught(sentence: Sentence) -> str:
            if recall and (lesson := self.student.recall(sentence)):
                return lesson.correction
            return next(self._texts_of([sentence], self._engine_for(sentence), 1))

        for batch in self.batches(sentences, terms):
            if self.notebook.lessons():
                yield from parallel_map(taught, batch, threads)
            else:
                yield from self._texts_of(batch, self.engine, threads)

    def stream_nbest(
        self, terms: Terms, count: int, sentences: Iterable[str], threads: int | None
    ) -> Iterator[list[Translation]]:
        for batch in self.batches(sentences, terms):
            yield from self.nbest(batch, count, threads)

    def nbest(
        self, batch: Sequence[Sentence], count: int, threads: int | None
    ) -> Iterator[list[Translation]]:
        def taught(sentence: Sentence) -> list[Translation]:
            lesson = self.student.recall(sentence)
            found = [self.student.explain(lesson)] if lesson else []
            if not lesson or count != 1:
                decoded = next(self._lists_of([sentence], self._engine_for(sentence), count, 1))
                found += [each for each in decoded if not lesson or each.text != lesson.correction]
            return found[:count]

        if self.notebook.lessons():
            return parallel_map(taught, batch, threads)
        return self._lists_of(batch, self.engine, count, threads)

    def complete(self, sentence: Sentence, prefix: str) -> str:
        decoder = first_decoder(self.engine, "complete a prefix")
        if self.notebook.lessons():
            lesson = self.student.recall(sentence)
            if lesson and lesson.correction.startswith(prefix):
                return lesson.correction
            decoder = self.student.decoder_for(sentence)
        begun = self.texts.target_words(prefix, decoder.word_model)
        if max(len(sentence.tokens), len(begun)) > MAX_PREFIX_SOURCE_WORDS:
            raise DragomanError(
                f"cannot complete more than {MAX_PREFIX_SOURCE_WORDS:,} words; split the sentence"
            )
        rest = complete(decoder, sentence.source, begun, lambda word: bare(word).lower())
        rest = self.texts.recase([*begun, *rest], sentence.tokens)[len(begun) :]
        ending = self.texts.join([*begun, *rest])[len(self.texts.join(begun)) :]
        return prefix + (ending.lstrip() if prefix[-1].isspace() else ending)

    @cached_property
    def _stand_ins(self) -> StandIns:
        is_neural = isinstance(self.engine, NeuralDecoder)
        return StandIns(self.texts, None if is_neural else first_decoder(self.engine).table)

    def _engine_for(self, sentence: Sentence) -> Engine:
        models = MAX_MODELS - isinstance(self.engine, Ensemble)  # which adds one of its own
        return with_first_decoder(self.engine, self.student.decoder_for(sentence, models))

    def _texts_of(
        self, batch: Sequence[Sentence], engine: Engine, threads: int | None
    ) -> Iterator[str]:
        sources = [sentence.source for sentence in batch]
        chosen: Iterator[list[str]]
        if self.decision.rule == "viterbi":
            chosen = (best.words for best in engine.best(sources, threads))
        else:
            forests = (lattice.forest for lattice in engine.lattices(sources, threads))
            chosen = self.decision.words(forests, engine.weights, threads)
        for sentence, words in zip(batch, chosen):
            yield self.texts.join(self.texts.recase(words, sentence.tokens))

    def _lists_of(
        self, batch: Sequence[Sentence], engine: Engine, count: int, threads: int | None
    ) -> Iterator[list[Translation]]:
        if isinstance(engine, NeuralDecoder):
            engine = engine.with_search(beam=max(engine.beam, count))
        lattices = engine.lattices([sentence.source for sentence in batch], threads)
        lattices, copies = tee(lattices)
        lists = self.decision.ranked((lattice.forest for lattice in copies), engine.weights, count)
        for sentence, lattice, ranked in zip(batch, lattices, lists):
            distinct: dict[str, Translation] = {}  # different tokens can make the same text
            for rated in ranked:
                translation = explain(*rated, lattice, sentence, self.texts, engine.weights)
                distinct.setdefault(translation.text, translation)
            yield list(distinct.values())

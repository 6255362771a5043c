"""A model and its lessons, kept in step."""

import threading
from dataclasses import replace

import numpy as np

from dragoman.core.strings import normalized
from dragoman.decode.decoder import Decoder
from dragoman.decode.language_models import MAX_MODELS
from dragoman.translator.explanation import Translation
from dragoman.translator.learning.adaptation import adapted
from dragoman.translator.learning.clues import Clues
from dragoman.translator.learning.edits import Match
from dragoman.translator.learning.experience import Experience
from dragoman.translator.learning.lessons import Lesson, Notebook
from dragoman.translator.learning.linking import link
from dragoman.translator.learning.repair import disobeyed, repair
from dragoman.translator.sentences import Preparer, Sentence
from dragoman.translator.texts import Texts

MAX_WORDS = 200  # a longer lesson is only recalled, and a longer sentence only recalls


class Student:
    """Threads can share one."""

    def __init__(
        self, notebook: Notebook, texts: Texts, decoder: Decoder, preparer: Preparer
    ) -> None:
        self._notebook, self._texts, self._decoder = notebook, texts, decoder
        self._preparer = preparer
        self._lock = threading.Lock()
        self._start_over([])

    def recall(self, sentence: Sentence) -> Lesson | None:
        """The latest lesson with this source, unless it goes against a forced translation."""
        with self._lock:
            self._catch_up()
            found = self._latest.get(_key(sentence.text))
        return None if found and disobeyed(sentence, found.correction, self._texts) else found

    def decoder_for(self, sentence: Sentence, models: int = MAX_MODELS) -> Decoder:
        """With at most `models` language models. It suits any order of the sentence's words."""
        if len(sentence.tokens) > MAX_WORDS:
            return self._decoder
        with self._lock:
            self._catch_up()
            relevant = self._experience.relevant(self._texts.source_words(sentence.tokens))
            words = self._experience.target_words
        if relevant is None:
            return self._decoder
        return adapted(self._decoder, sentence, relevant, words, models)

    def explain(self, lesson: Lesson) -> Translation:
        """A lesson as the translation of its own source."""
        match = self._match(lesson.source, lesson.correction)
        found = repair(self._preparer.prepare(lesson.source), match, self._texts, self._decoder)
        return replace(found, text=lesson.correction)

    def repair(self, sentence: Sentence, source: str, target: str) -> Translation:
        return repair(
            sentence, self._match(source, target), self._texts, self.decoder_for(sentence)
        )

    def _match(self, source: str, target: str) -> Match:
        sentence, words = self._preparer.prepare(source), self._target_words(target)
        links = np.zeros((len(sentence.tokens), len(words)), np.bool_)
        if max(links.shape) <= MAX_WORDS:
            links = link(Clues.of(self._decoder, sentence.source.words, words)) > 0
        text, source_words = normalized("NFC", target), self._texts.source_words(sentence.tokens)
        return Match(source_words, text, self._texts.target_tokens(text), words, links)

    def _target_words(self, text: str) -> list[str]:
        return self._texts.target_words(text + " ", self._decoder.word_model)

    def _start_over(self, lessons: list[Lesson]) -> None:
        self._lessons, self._read = lessons, 0
        self._latest: dict[str, Lesson] = {}
        self._numbers: dict[str, int] = {}  # in the experience
        self._experience = Experience(self._decoder)

    def _catch_up(self) -> None:
        if (lessons := self._notebook.lessons()) is not self._lessons:
            self._start_over(lessons)
        for lesson in lessons[self._read :]:
            key = _key(lesson.source)
            if key in self._numbers:
                self._experience.retire(self._numbers.pop(key))
            sentence = self._preparer.prepare(lesson.source)
            source = self._texts.source_words(sentence.tokens)
            target = self._target_words(lesson.correction)
            if max(len(source), len(target)) <= MAX_WORDS:
                self._numbers[key] = self._experience.add(source, sentence.source.words, target)
            self._latest[key] = lesson
            self._read += 1


def _key(text: str) -> str:
    return " ".join(normalized("NFC", text).replace("’", "'").split())

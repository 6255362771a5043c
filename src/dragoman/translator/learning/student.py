"""Lessons, indexed for one model. What it holds depends only on the list of lessons.

Adding a lesson only counts its words. It is aligned when a sentence first has use for it, so that
a long list loads quickly, and a retrained model aligns old lessons with what it now knows.
"""

import threading
import unicodedata
from dataclasses import replace

from dragoman.decode.decoder import Decoder
from dragoman.translator.explanation import Translation
from dragoman.translator.learning.lessons import Lesson, Notebook
from dragoman.translator.learning.linking import link
from dragoman.translator.learning.repair import Match, disobeyed, repair
from dragoman.translator.sentences import Preparer, Sentence
from dragoman.translator.texts import Texts


class Student:
    def __init__(
        self, notebook: Notebook, texts: Texts, decoder: Decoder, preparer: Preparer
    ) -> None:
        self._notebook, self._texts, self._decoder = notebook, texts, decoder
        self._preparer = preparer
        self._lock = threading.RLock()
        self._lessons: list[Lesson] = []
        self._read = 0
        self._by_source: dict[str, Lesson] = {}

    def recall(self, sentence: Sentence) -> Lesson | None:
        """The latest lesson with this source."""
        with self._lock:
            lessons = self._notebook.lessons()
            if lessons is not self._lessons:
                self._lessons, self._read, self._by_source = lessons, 0, {}
            for lesson in lessons[self._read :]:
                self._by_source[_key(lesson.source)] = lesson
                self._read += 1
            found = self._by_source.get(_key(sentence.text))
        return None if found and disobeyed(sentence, found.correction, self._texts) else found

    def explain(self, lesson: Lesson) -> Translation:
        """A lesson as the translation of its own source."""
        sentence = self._preparer.prepare(lesson.source)
        found = self.repair(sentence, lesson.source, lesson.correction)
        return replace(found, text=lesson.correction)

    def repair(self, sentence: Sentence, source: str, target: str) -> Translation:
        earlier = self._preparer.prepare(source)
        words = self._texts.target_words(target.strip(), self._decoder.word_model)
        links = link(self._decoder, earlier.source.words, words)
        match = Match(self._texts.source_words(earlier.tokens), target, words, links)
        return repair(sentence, match, self._texts, self.decoder_for(sentence))

    def decoder_for(self, sentence: Sentence) -> Decoder:
        return self._decoder


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())

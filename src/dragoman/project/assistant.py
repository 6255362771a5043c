"""A translator at work on a project: it suggests, completes, and learns from what is confirmed."""

import threading
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import regex

from dragoman.core.errors import DragomanError
from dragoman.formats.tags import TAG
from dragoman.memory.memory import Match
from dragoman.project.project import Project
from dragoman.project.segment import Segment
from dragoman.project.store import Key
from dragoman.project.suggestions import repair, require_languages, required_terms, with_tags
from dragoman.project.tag_placement import Span, TaggedSource, token_spans
from dragoman.translator.explanation import Translation
from dragoman.translator.learning.lessons import Notebook, check_pair
from dragoman.translator.translator import Translator

_LAST_WORD = regex.compile(r"(?r)[\p{L}\p{M}\p{N}]*\Z")


@dataclass(frozen=True)
class Word:
    """Spans are of characters, in texts with their tags."""

    span: Span
    confidence: float
    sources: list[Span]
    source_phrase: str  # that it was translated as a part of
    phrase: str
    rivals: list[tuple[str, str]]  # other phrases, each with the whole text that it would give


@dataclass(frozen=True)
class Suggestion:
    text: str
    words: list[Word]


class Assistant:
    """Its lessons are the translations in the project's history that still stand.

    So they need no file, survive whatever the history does, and never enter the model's folder.
    """

    def __init__(self, project: Project, translator: Translator) -> None:
        require_languages(translator, project.glossary)
        self.untaught = translator
        self.translator = replace(translator, notebook=Notebook(translator.lessons))
        self._project = project
        self._taught: dict[Key, tuple[str, int]] = {}  # the translation, and its lesson's id
        self._teaching = threading.Lock()
        self._latest: tuple[str, Translation] | None = None  # suggestion, and its source
        self.catch_up()

    def catch_up(self, sources: Container[str] | None = None) -> None:
        """Learn and unlearn, after the translations of these sources, or of any, have changed."""
        with self._teaching:
            standing = self._standing(sources)
            lapsed = [
                key
                for key, (target, _) in self._taught.items()
                if (sources is None or key.source in sources) and standing.get(key) != target
            ]
            if lapsed:
                self.translator.notebook.remove([self._taught.pop(key)[1] for key in lapsed])
            pairs = {}
            for key in (key for key in standing if key not in self._taught):
                with suppress(DragomanError):  # empty, or too long to learn from
                    pairs[key] = check_pair(_plain(key.source), _plain(standing[key]))
            for key, lesson in zip(pairs, self.translator.notebook.add(pairs.values())):
                self._taught[key] = standing[key], lesson.id

    def warm_up(self, segment: Segment) -> None:
        """Load or compile the kernels now, which the first lesson and keystroke would wait for."""
        source, pupil = _plain(segment.source), replace(self.untaught, notebook=Notebook())
        with suppress(DragomanError):
            pupil.learn(source, pupil.explain(source).text)
            pupil.explain(f"{source} {source}")
            pupil.complete(source, source)

    def suggest(self, segment: Segment) -> Suggestion:
        source, terms = self._prepared(segment)
        found = self.translator.explain(source.plain, terms=terms)
        self._latest = segment.source, found
        text = with_tags(source, found)
        return Suggestion(text, list(_words(segment.source, text, found)))

    def repair(self, segment: Segment, match: Match) -> str | None:
        return repair(segment, match, self.translator, self._project.glossary)

    def continuation(self, segment: Segment, typed: str) -> str:
        """The rest of a translation that starts with `typed`, which may stop inside a word."""
        source, terms = self._prepared(segment)
        typed = _plain(typed)
        begun = _LAST_WORD.findall(typed)[0]
        before = typed.removesuffix(begun)
        whole = self.translator.complete(source.plain, before, terms=terms)
        if not whole.startswith(typed):
            word = next((w for w in self._likely_words(segment) if w.startswith(begun)), begun)
            whole = self.translator.complete(source.plain, before + word, terms=terms)
        return whole[len(typed) :]

    def _likely_words(self, segment: Segment) -> Iterator[str]:
        """Those of the segment's suggestion, then of its phrases' rivals, then of the source."""
        source, found = self._latest or ("", None)
        if found and source == segment.source:
            rivals = [rival for step in found.steps for rival in step.rivals]
            yield from found.target_tokens
            for phrase, _ in sorted(rivals, key=lambda rival: -rival[1]):
                yield from filter(str.isalpha, phrase.split())
            yield from found.source_tokens

    def _prepared(self, segment: Segment) -> tuple[TaggedSource, dict[str, str]]:
        source = TaggedSource(segment.source, segment.optional_tags)
        return source, required_terms(source.plain, self._project.glossary)

    def _standing(self, sources: Container[str] | None) -> dict[Key, str]:
        """The oldest first."""
        standing: dict[Key, str] = {}
        for revision in self._project.history:
            for key, _, after in revision.changes:
                if after and (sources is None or key.source in sources):
                    now = self._project.store.units.get(key)
                    if now and now.target == after.target:
                        standing.pop(key, None)
                        standing[key] = after.target
        return standing


def _plain(text: str) -> str:
    return TaggedSource(text).plain


def _spans(text: str, tokens: list[str]) -> list[Span]:
    return token_spans(TAG.sub(lambda tag: " " * len(tag[0]), text), tokens)


def _words(source: str, text: str, found: Translation) -> Iterator[Word]:
    here, there = _spans(source, found.source_tokens), _spans(text, found.target_tokens)
    # Inner steps come later, so each token is left with the innermost that holds it.
    steps = {token: step for step in found.steps for token in range(*step.target_span)}
    for token, step in sorted(steps.items()):
        start, end = there[step.target_span[0]][0], there[step.target_span[1] - 1][1]
        is_whole = text[start:end] == step.target  # without tags or gaps
        phrases = (p[0].upper() + p[1:] if start == 0 else p for p, _ in step.rivals if p)
        rivals = [p for p in dict.fromkeys(phrases) if is_whole and p != step.target]
        linked = [i for i, j in found.links if j == token] or range(*step.source_span)
        # The search has no rival for a word that it copied, but only a name is likely to be right.
        is_guess = step.features.get("unknown") and found.target_tokens[token].islower()
        yield Word(
            there[token],
            0.0 if is_guess else found.confidences[token],
            [here[i] for i in linked],
            step.source,
            step.target,
            [(phrase, text[:start] + phrase + text[end:]) for phrase in rivals],
        )

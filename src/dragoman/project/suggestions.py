"""Drafts for segments, from the memory and from a translator."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.formats.bilingual.units import UNRELATED, language_distance
from dragoman.memory.entry import Entry
from dragoman.memory.glossary import Glossary
from dragoman.memory.memory import Match, Memory
from dragoman.project.references import is_machine_made
from dragoman.project.segment import Segment
from dragoman.project.tag_placement import TaggedSource, token_spans

if TYPE_CHECKING:
    from dragoman.translator.explanation import Translation
    from dragoman.translator.translator import Translator

_REPAIRABLE = 70  # percent of a match's words
_SEGMENTS_PER_BATCH = 500
_SURELY_SHORT = 500  # characters; a longer segment might be refused, and its batch with it

log = logging.getLogger(__name__)


def suggest(segment: Segment, translator: "Translator", glossary: Glossary) -> str:
    require_languages(translator, glossary)
    source = TaggedSource(segment.source, segment.optional_tags)
    return translate_tagged(source, translator, required_terms(source.plain, glossary))


def repair(
    segment: Segment, match: Match, translator: "Translator", glossary: Glossary
) -> str | None:
    """The match's translation with what differs translated afresh, if the match is close."""
    if match.exact or match.scores.words < _REPAIRABLE:
        return None
    source = TaggedSource(segment.source, segment.optional_tags)
    pair = TaggedSource(match.source).plain, TaggedSource(match.target).plain
    terms = required_terms(source.plain, glossary)
    return with_tags(source, translator.repair(source.plain, *pair, terms=terms))


def translate_tagged(
    source: TaggedSource, translator: "Translator", terms: dict[str, str] | None = None
) -> str:
    if not source.has_tags:
        return translator.translate([source.plain], terms=terms, threads=1)[0]
    return with_tags(source, translator.explain(source.plain, terms=terms))


def with_tags(source: TaggedSource, found: "Translation") -> str:
    """The text of a translation of `source.plain`, with the source's tags."""
    here = token_spans(source.plain, found.source_tokens)
    there = token_spans(found.text, found.target_tokens)
    return source.place(found.text, [(here[i], there[j]) for i, j in found.links])


def required_terms(text: str, glossary: Glossary) -> dict[str, str]:
    """The glossary's terms as the text inflects them, for a translator's `terms`."""
    return {text[a:b]: terms[0].target for (a, b), terms in glossary.required(text).items()}


def draft(
    segments: Sequence[Segment],
    memory: Memory,
    translator: "Translator | None",
    glossary: Glossary,
    threads: int | None,
) -> dict[str, dict[int, str]]:
    """Texts by segment number, under `memory` and `machine`."""
    recalled = {}
    for segment in segments:
        if trusted := list(filter(_is_trusted, memory.exact(segment.source))):
            recalled[segment.number] = trusted[0].target
    if translator is None:
        return {"memory": recalled, "machine": {}}
    require_languages(translator, glossary)
    rest = [segment for segment in segments if segment.number not in recalled]
    distinct = list({segment.source: segment for segment in rest}.values())
    texts: dict[str, str] = {}
    with stage("Translating", len(distinct)) as advance:
        for start in range(0, len(distinct), _SEGMENTS_PER_BATCH):
            batch = distinct[start : start + _SEGMENTS_PER_BATCH]
            texts |= _machine_drafts(batch, memory, translator, glossary, threads)
            advance(len(batch))
    machine = {each.number: text for each in rest if (text := texts[each.source])}
    return {"memory": recalled, "machine": machine}


def _machine_drafts(
    segments: Sequence[Segment],
    memory: Memory,
    translator: "Translator",
    glossary: Glossary,
    threads: int | None,
) -> dict[str, str]:
    """By source; empty where the translator refuses."""
    taught = {lesson.source for lesson in translator.lessons}

    def singly(segment: Segment) -> str | None:
        """None for a segment that needs no care, as those go much faster together."""
        plain = TaggedSource(segment.source).plain
        matches = [] if plain in taught else memory.matches(segment.source, minimum=_REPAIRABLE)
        try:
            for match in matches:
                if _is_trusted(match.entry) and (
                    text := repair(segment, match, translator, glossary)
                ):
                    return text
            if plain != segment.source or len(plain) > _SURELY_SHORT or glossary.required(plain):
                return suggest(segment, translator, glossary)
        except DragomanError as error:
            log.warning("Segment %d has no draft: %s", segment.number, error.message)
            return ""
        return None

    found = dict(zip([s.source for s in segments], parallel_map(singly, segments, threads)))
    rest = [source for source, text in found.items() if text is None]
    found.update(zip(rest, translator.translate(rest, threads=threads)))
    return {source: text or "" for source, text in found.items()}


def _is_trusted(entry: Entry) -> bool:
    return not entry.penalty and not is_machine_made(entry)


def require_languages(translator: "Translator", glossary: Glossary) -> None:
    known = translator.texts.languages
    if any(a and language_distance(a, b) == UNRELATED for a, b in zip(known, glossary.languages)):
        raise DragomanError(
            f"the model translates {' to '.join(known)}, but the project "
            f"{' to '.join(glossary.languages)}; train one with: dragoman project train"
        )

"""Mistakes in translations that a program can see."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dragoman.formats.tags import TAG, tag_name, without_tags
from dragoman.memory.comparison import digits, numbers
from dragoman.memory.glossary import Glossary
from dragoman.project.segment import Segment, Status
from dragoman.text.tokenizer import Tokenizer, is_literal

_TOKENIZER = Tokenizer()


class Problem(NamedTuple):
    segment: int
    file: str
    kind: str  # tags, numbers, glossary, inconsistent or empty
    message: str


def find_problems(segments: Iterable[Segment], glossary: Glossary) -> Iterator[Problem]:
    first_with: dict[str, Segment] = {}
    for segment in segments:
        if segment.status == Status.UNTRANSLATED:
            continue
        found = list(problems_of(segment, segment.target, glossary))
        first = first_with.setdefault(without_tags(segment.source), segment)
        if without_tags(first.target) != without_tags(segment.target):
            message = f"segment {first.number} has the same source, translated as {first.target!r}"
            found.append(Problem(segment.number, segment.file, "inconsistent", message))
        yield from found


def problems_of(segment: Segment, target: str, glossary: Glossary) -> Iterator[Problem]:
    """Of a text for one segment, whether or not it has been saved."""
    messages = {
        "tags": tag_problems(segment, target),
        "numbers": _numbers(segment.source, target),
        "glossary": _terms(segment.source, target, glossary),
    }
    if not target.strip():
        messages = {"empty": iter(["the translation is empty, so the sentence will be left out"])}
    for kind in messages:
        yield from (Problem(segment.number, segment.file, kind, text) for text in messages[kind])


def count_wrong_tags(segments: Iterable[Segment]) -> int:
    """How many have a confirmed translation with a mistake in its tags."""
    return sum(any(tag_problems(each, each.translation)) for each in segments if each.translation)


def tag_problems(segment: Segment, target: str) -> Iterator[str]:
    wanted, found = TAG.findall(segment.source), TAG.findall(target)
    missing = Counter(wanted) - Counter(found) - Counter(segment.optional_tags)
    extra = Counter(found) - Counter(wanted)
    if missing:
        yield f"missing {' '.join(missing)}"
    if lost := _placeholders(segment.source) - _placeholders(target):
        yield f"missing {' '.join(lost)}"
    if extra:
        yield f"not in the source, or repeated: {' '.join(extra)}"
    if not (missing or extra) and _nests(wanted) and not _nests(found):
        yield "pairs of tags cross, or close before they open"


def _placeholders(text: str) -> Counter[str]:
    """Such as `%s`, `{name}` and the `<i>` of subtitles, which are part of the text."""
    text = TAG.sub(" ", text)
    tokens = _TOKENIZER.tokenize(text) if any(mark in text for mark in "%{<") else []
    return Counter(token for token in tokens if token[0] in "%${<" and is_literal(token))


def _nests(tags: list[str]) -> bool:
    present, opened = set(tags), []
    for tag in tags:
        name = tag_name(tag)
        if {f"<{name}>", f"</{name}>"} <= present:
            if not tag.startswith("</"):
                opened.append(name)
            elif not opened or opened.pop() != name:
                return False
    return True


def _numbers(source: str, target: str) -> Iterator[str]:
    wanted, found = numbers(source), numbers(target)
    if _parts(wanted) == _parts(found):  # such as a date in another order
        return
    for own, others, where in ((wanted, found, "translation"), (found, wanted, "source")):
        surplus = Counter(map(digits, own)) - Counter(map(digits, others))
        if written := [number for number in dict.fromkeys(own) if digits(number) in surplus]:
            yield f"not in the {where}: {'; '.join(written)}"


def _parts(written: list[str]) -> list[str]:
    runs = "".join(mark if mark.isdecimal() else " " for mark in " ".join(written)).split()
    return sorted(digits(run).lstrip("0") for run in runs)


def _terms(source: str, target: str, glossary: Glossary) -> Iterator[str]:
    for terms in dict.fromkeys(map(tuple, glossary.required(source).values())):
        if not any(glossary.is_used(term, target) for term in terms):
            yield f"{terms[0].source!r} should be {' or '.join(repr(t.target) for t in terms)}"

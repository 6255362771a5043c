"""Cutting paragraphs into sentences by SRX rules."""

from bisect import bisect_right
from collections.abc import Container, Iterable
from contextlib import suppress
from itertools import pairwise

import regex

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath
from dragoman.formats.srx import Srx, read_srx
from dragoman.formats.tags import without_tags
from dragoman.project.sentence_rules import rule_sets

_SECONDS_PER_RULE = 10
_LONGEST_KNOWN = 40  # possible breaks inside one known segment
# Where any segmenter might have cut.
_POSSIBLE_BREAK = regex.compile(r"""[.?!…:;]["'’”»)\]]?(?=\s)|[。！？]|\n|<br\d+/?>""")
_FLAGS = regex.V1 | regex.DOTALL
_JAVA_ESCAPE = regex.compile(r"\\Q(.*?)(?:\\E|\Z)|\\x\{(\w+)\}|\\.", regex.DOTALL)
_JAVA_CLASSES = {"s": r" \t-\r", "d": "0-9", "w": "a-zA-Z0-9_", "h": r"\t\p{Zs}"}


class Segmenter:
    """Uses the rules in an SRX file, or else Dragoman's own.

    >>> Segmenter("en").split('Dr. Roy said "Stop." Then he left.')
    ['Dr. Roy said "Stop."', 'Then he left.']
    """

    def __init__(self, language: str, rules: StrPath | None = None) -> None:
        self._path = rules
        srx = Srx(rule_sets(language)) if rules is None else read_srx(rules)
        sets = [
            each for each in srx.sets if self._compile(f"(?i){each.languages}").fullmatch(language)
        ]
        self._rules = [
            (breaks, self._compile(before), self._compile(after))
            for each in (sets if srx.cascade else sets[:1])
            for breaks, before, after in each.rules
        ]
        ends = "|".join(f"(?:{before.pattern})" for breaks, before, _ in self._rules if breaks)
        self._inner_end = regex.compile(f"(?|{ends})(?=.)", _FLAGS)

    def split(self, paragraph: str) -> list[str]:
        return [paragraph[start:end] for start, end in self.spans(paragraph)]

    def spans(self, paragraph: str, known: Container[str] = ()) -> list[tuple[int, int]]:
        """The sentences, without the spaces around them.

        Where the rules would cut through a `known` segment, or join one to another, they give way.
        """
        ends = sorted({*self._breaks(paragraph), len(paragraph)})
        if known and not all(paragraph[a:b].strip() in known for a, b in zip([0, *ends], ends)):
            ends = _keeping(known, paragraph, ends)
        spans = []
        for start, end in zip([0, *ends], ends):
            text = paragraph[start:end]
            if text.strip():
                spans.append((end - len(text.lstrip()), start + len(text.rstrip())))
        return spans

    def _breaks(self, text: str) -> list[int]:
        """The earliest rule that applies decides. Exceptions are tried only if needed."""
        with suppress(TimeoutError):  # the rules, tried singly, then name the slow one
            if not self._inner_end.search(text, timeout=_SECONDS_PER_RULE):
                return []
        first_rule: dict[int, int] = {}
        for number, (breaks, before, after) in enumerate(self._rules):
            for place in self._places(before, after, text) if breaks else ():
                first_rule.setdefault(place, number)
        for number, (breaks, before, after) in enumerate(self._rules):
            for place in self._places(before, after, text) if first_rule and not breaks else ():
                if first_rule.get(place, number) > number:
                    del first_rule[place]
        return list(first_rule)

    def _places(self, before: regex.Pattern[str], after: regex.Pattern[str], text: str) -> set[int]:
        """Each pattern is scanned on its own, as in OmegaT."""
        try:
            ends = {found.end() for found in before.finditer(text, timeout=_SECONDS_PER_RULE)}
            ends.discard(len(text))
            starts = after.finditer(text, timeout=_SECONDS_PER_RULE) if ends else ()
            return ends.intersection([found.start() for found in starts])
        except TimeoutError:
            message = f"the rule {before.pattern} is too slow; simplify it"
            raise DragomanError(message, self._path) from None

    def _compile(self, pattern: str) -> regex.Pattern[str]:
        try:
            return regex.compile(_JAVA_ESCAPE.sub(_from_java, pattern), _FLAGS)
        except (regex.error, ValueError) as error:
            raise DragomanError(f"bad pattern {pattern} ({error}); mend it", self._path) from None


def pieces(text: str, spans: Iterable[tuple[int, int]]) -> list[str]:
    """What is between segments, and segments, in turn. A span of tags alone is no segment."""
    cuts = (cut for span in spans if without_tags(text[slice(*span)]).strip() for cut in span)
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def _from_java(escape: regex.Match[str]) -> str:
    quoted, code = escape.groups()
    if quoted is not None or code:
        return regex.escape(chr(int(code, 16)) if code else quoted)
    letter = escape[0][1]
    if letter.lower() in _JAVA_CLASSES:
        return f"[{'^' * letter.isupper()}{_JAVA_CLASSES[letter.lower()]}]"
    return escape[0]


def _keeping(known: Container[str], text: str, by_rules: list[int]) -> list[int]:
    """The ends of segments: of known ones where there are any, and by the rules in between."""
    if text.strip() in known or not (by_rules[:-1] or _POSSIBLE_BREAK.search(text)):
        return [len(text)]
    cuts = sorted({0, *by_rules, *(found.end() for found in _POSSIBLE_BREAK.finditer(text))})
    ruled, ends, first = set(by_rules), set(), 0
    while first < len(cuts) - 1:
        start = cuts[first]
        own = by_rules[bisect_right(by_rules, start)]
        tried = [own, *cuts[first + 1 : first + _LONGEST_KNOWN][::-1]]
        end = next((end for end in tried if text[start:end].strip() in known), None)
        ends |= {start, end} if end else ruled & {cuts[first + 1]}
        first = bisect_right(cuts, end) - 1 if end else first + 1
    return sorted(ends - {0} | {len(text)})

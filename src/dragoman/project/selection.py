"""Choosing segments by file, state and text, and replacing text in them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dragoman.core.strings import normalized
from dragoman.formats.tags import split_tags, without_tags
from dragoman.project.segment import Segment, Status

State = Literal["open", "untranslated", "draft", "translated", "problems", "notes", "repeated"]


@dataclass(frozen=True)
class Selection:
    """A segment must pass every test that is given."""

    file: str | None = None
    status: State | None = None
    source: str | None = None  # the whole of it
    text: str = ""  # anywhere in the source, the target or the note, ignoring tags
    match_case: bool = False

    def of(
        self, segments: Iterable[Segment], has_problems: Callable[[Segment], bool]
    ) -> list[Segment]:
        tests: dict[State, Callable[[Segment], object]] = {
            "open": lambda segment: segment.status != Status.TRANSLATED,
            "problems": has_problems,
            "notes": lambda segment: segment.note,
            "repeated": lambda segment: segment.occurrences > 1,
        }
        if self.file is not None:
            segments = (segment for segment in segments if segment.file == self.file)
        if self.source is not None:
            segments = (segment for segment in segments if segment.source == self.source)
        if self.text:
            segments = filter(self._has_text, segments)
        if self.status:
            test = tests.get(self.status, lambda segment: segment.status == self.status)
            segments = filter(test, segments)
        return list(segments)

    def replaced(self, target: str, replacement: str) -> str:
        """Tags stay as they are.

        >>> Selection(text="b").replaced("<b0>Bob</b0>", "r")
        '<b0>ror</b0>'
        """
        parts = split_tags(target)
        if self.text:
            parts[::2] = [self._pattern.sub(lambda _: replacement, part) for part in parts[::2]]
        return "".join(parts)

    def _has_text(self, segment: Segment) -> bool:
        texts = without_tags(f"{segment.source}\0{segment.target}\0{segment.note}")
        return self._pattern.search(texts) is not None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        text = re.escape(normalized("NFC", self.text))
        return re.compile(text, re.NOFLAG if self.match_case else re.IGNORECASE)

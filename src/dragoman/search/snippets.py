"""The passage of a document that shows best why it was found."""

from collections.abc import Callable, Container
from typing import NamedTuple

from dragoman.search.analysis import WORD

_WORDS = 30
_WORDS_BEFORE = 6


class Snippet(NamedTuple):
    text: str
    spans: list[tuple[int, int]]  # of the query's words in `text`

    def marked(self, before: str = "**", after: str = "**") -> str:
        pieces, done = [], 0
        for start, end in self.spans:
            pieces += [self.text[done:start], before, self.text[start:end], after]
            done = end
        return "".join([*pieces, self.text[done:]])


def snippet(text: str, wanted: Container[str], term_of: Callable[[str], str]) -> Snippet:
    """The window with the most different wanted terms, on one line."""
    text = " ".join(text.split())
    words = list(WORD.finditer(text))
    terms = {word: term_of(word) for word in {match[0] for match in words}}
    hits = [place for place, match in enumerate(words) if terms[match[0]] in wanted]

    def richness(hit: int) -> int:
        near = (
            place
            for place in hits[hit : hit + _WORDS]
            if place < hits[hit] + _WORDS - _WORDS_BEFORE
        )
        return len({terms[words[place][0]] for place in near})

    anchor = hits[max(range(len(hits)), key=richness)] if hits else 0
    first = max(min(anchor - _WORDS_BEFORE, len(words) - _WORDS), 0)
    start, opening = (words[first].start(), "… ") if first else (0, "")
    is_cut = first + _WORDS < len(words)
    end, closing = (words[first + _WORDS - 1].end(), " …") if is_cut else (len(text), "")
    shift = len(opening) - start
    shown = [words[place] for place in hits if first <= place < first + _WORDS]
    spans = [(match.start() + shift, match.end() + shift) for match in shown]
    return Snippet(opening + text[start:end] + closing, spans)

"""Finding glossary terms in a segment, in any inflection."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dragoman.formats.glossary import Term
from dragoman.memory.concordance import Span, folded
from dragoman.memory.words import analyzer, word_spans

_SHORTEST_IN_COMPOUND = 4


class FoundTerm(NamedTuple):
    term: Term
    span: Span


class Glossary:
    """Terms match where the stems of their words follow each other.

    >>> [found] = Glossary("en", "de", [Term("invoice", "Rechnung")]).find("Two Invoices")
    >>> found.term.target, found.span
    ('Rechnung', (4, 12))
    """

    def __init__(self, source: str, target: str, terms: Iterable[Term] = ()) -> None:
        self.languages = source, target
        self._terms: dict[tuple[str, ...], list[Term]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the terms, by their first stem
        for term in terms:
            self.add(term)

    def __iter__(self) -> Iterator[Term]:
        return (term for terms in self._terms.values() for term in terms)

    def add(self, term: Term) -> None:
        stems = _stems(term.source, self.languages[0])
        if stems and term not in self._terms[stems]:
            self._terms[stems].append(term)
            self._lengths[stems[0]].add(len(stems))

    def find(self, text: str) -> list[FoundTerm]:
        """From left to right, and longer terms first. They may overlap."""
        if not self._terms:
            return []
        spans, stems = word_spans(text), _stems(text, self.languages[0])
        return [
            FoundTerm(term, (spans[start][0], spans[start + length - 1][1]))
            for start, stem in enumerate(stems)
            for length in sorted(self._lengths.get(stem, ()), reverse=True)
            if start + length <= len(stems)
            for term in self._terms.get(stems[start : start + length], ())
        ]

    def required(self, text: str) -> dict[Span, list[Term]]:
        """The terms that a translation should use, one of each list. None overlaps another."""
        required: dict[Span, list[Term]] = {}
        end = 0
        for term, span in self.find(text):
            if term.target and (span in required or span[0] >= end):
                required.setdefault(span, []).append(term)
                end = span[1]
        return required

    def is_used(self, term: Term, translation: str) -> bool:
        """Whether each word of the term's target is there, inflected or inside a compound."""
        stems, text = set(_stems(translation, self.languages[1])), folded(translation)
        wanted = _stems(term.target, self.languages[1])
        words = [term.target[start:end] for start, end in word_spans(term.target)]
        return all(
            stem in stems or (len(word) >= _SHORTEST_IN_COMPOUND and folded(word) in text)
            for stem, word in zip(wanted, words)
        )


def _stems(text: str, language: str) -> tuple[str, ...]:
    stem = analyzer(language).stem
    return tuple(stem(folded(text[start:end])) for start, end in word_spans(text))

"""A translation together with how it was made."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from dragoman.align.drawing import AlignedPair
from dragoman.core.display import html_table
from dragoman.core.errors import DragomanError
from dragoman.core.types import Floats
from dragoman.core.weights import Weights
from dragoman.decode.results import Phrase, Space
from dragoman.forest.forest import Derivation
from dragoman.rules.table import FIRST_GAP, SECOND_GAP, gap_label
from dragoman.text.tokenizer import bare
from dragoman.translator.sentences import Sentence, Span
from dragoman.translator.texts import Texts

_RIVALS = 5
NOTHING = "(nothing)"  # shown for a translation that drops its source


@dataclass(frozen=True)
class Step:
    """One rule of a translation. Spans are half-open ranges of tokens.

    Gaps are shown as [1] and [2]. The steps that fill them come next, one level deeper.
    """

    source: str
    target: str
    source_span: tuple[int, int]
    target_span: tuple[int, int]
    score: float  # its share of the translation's
    features: dict[str, float]  # unweighted
    rivals: list[tuple[str, float]]  # other translations, and how much better they score alone
    depth: int  # how many rules enclose it


@dataclass(frozen=True)
class Translation:
    """Scores are weighted sums of natural logarithms and counts; higher is better."""

    text: str
    score: float
    features: dict[str, float]  # unweighted
    source_tokens: list[str]
    target_tokens: list[str]
    confidences: list[float]  # for each target token, from 0 to 1
    links: list[tuple[int, int]]  # (source token, target token)
    steps: list[Step]

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Translation {self.text!r}, score {self.score:.2f}>"

    def _repr_html_(self) -> str:
        rows = (
            (
                "│ " * step.depth + step.source,
                step.target or NOTHING,
                f"{step.score:.2f}",
                " | ".join(text or NOTHING for text, _ in step.rivals),
            )
            for step in self.steps
        )
        matrix = AlignedPair(self.source_tokens, self.target_tokens, self.links)._repr_html_()
        return html_table(("Source", "Target", "Score", "Rivals"), rows, self.text) + matrix


def explain(
    derivation: Derivation,
    confidences: Floats,
    space: Space,
    sentence: Sentence,
    texts: Texts,
    weights: Weights,
) -> Translation:
    if math.isnan(derivation.score) or np.isnan(confidences).any():
        raise DragomanError(
            "the model gives scores that are no numbers; copy it again, or train again"
        )
    tokens = texts.recase(derivation.words, sentence.tokens)
    steps, links = [], []
    for phrase, depth in _walk(space.phrases(derivation.edges)):
        firsts = sentence.first_token[phrase.start : phrase.end + 1]
        links += [
            (source_token, phrase.target_start + target_word)
            for source_word, target_word in phrase.links
            if source_word < len(firsts) - 1
            for source_token in range(firsts[source_word], firsts[source_word + 1])
        ]
        sources, targets = zip(*(_spans(each, sentence) for each in (phrase, *phrase.gaps)))
        steps.append(
            Step(
                texts.join(_with_gaps(sentence.tokens, *sources)),
                texts.join(_with_gaps(tokens, *targets)),
                sources[0],
                targets[0],
                phrase.score,
                phrase.features,
                [(texts.join(words), gain) for words, gain in phrase.rivals[:_RIVALS]],
                depth,
            )
        )
    return Translation(
        texts.join(tokens),
        derivation.score,
        dict(zip(weights, derivation.features.tolist())),
        list(map(bare, sentence.tokens)),
        list(map(bare, tokens)),
        confidences.tolist(),
        sorted(links),
        steps,
    )


def _walk(phrases: Iterable[Phrase], depth: int = 0) -> Iterator[tuple[Phrase, int]]:
    for phrase in phrases:
        yield phrase, depth
        yield from _walk(phrase.gaps, depth + 1)


def _spans(phrase: Phrase, sentence: Sentence) -> tuple[Span, Span]:
    source = sentence.first_token[phrase.start], sentence.first_token[phrase.end]
    return source, (phrase.target_start, phrase.target_start + len(phrase.words))


def _with_gaps(tokens: list[str], whole: Span, *gaps: Span) -> list[str]:
    shown, position = [], whole[0]
    for (start, end), symbol in sorted(zip(gaps, (FIRST_GAP, SECOND_GAP))):
        shown += [*tokens[position:start], gap_label(symbol)]
        position = end
    return shown + tokens[position : whole[1]]

"""A translation together with how it was made."""

from dataclasses import dataclass

from dragoman.core.types import Floats
from dragoman.core.weights import Weights
from dragoman.decode.lattice import Lattice
from dragoman.forest.forest import Derivation
from dragoman.text.tokenizer import bare
from dragoman.translator.sentences import Sentence
from dragoman.translator.texts import Texts

_RIVALS = 5


@dataclass(frozen=True)
class Step:
    """One phrase of a translation. Spans are half-open ranges of tokens."""

    source: str
    target: str
    source_span: tuple[int, int]
    target_span: tuple[int, int]
    score: float  # its share of the translation's
    features: dict[str, float]  # unweighted
    rivals: list[tuple[str, float]]  # other translations, and how much better they score alone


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


def explain(
    derivation: Derivation,
    confidences: Floats,
    lattice: Lattice,
    sentence: Sentence,
    texts: Texts,
    weights: Weights,
) -> Translation:
    tokens = texts.recase(derivation.words, sentence.tokens)
    steps, links, written = [], [], 0
    for phrase in lattice.phrases(derivation.edges):
        firsts = sentence.first_token[phrase.start : phrase.end + 1]
        links += [
            (source_token, written + target_word)
            for source_word, target_word in phrase.links
            if source_word < len(firsts) - 1
            for source_token in range(firsts[source_word], firsts[source_word + 1])
        ]
        target_span = (written, written + len(phrase.words))
        written = target_span[1]
        steps.append(
            Step(
                texts.join(sentence.tokens[firsts[0] : firsts[-1]]),
                texts.join(tokens[slice(*target_span)]),
                (firsts[0], firsts[-1]),
                target_span,
                float(weights.vector @ phrase.features),
                dict(zip(weights, phrase.features)),
                [(texts.join(words), gain) for words, gain in phrase.rivals[:_RIVALS]],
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

"""Task 3: the perplexity of each smoother in each language."""

import math
from collections.abc import Iterator

from dragoman.course.bigrams import language_model, perplexities
from dragoman.course.layout import Block, Heading, Plot, Table
from dragoman.course.preprocessing import ENGLISH, FRENCH
from dragoman.course.report.material import Material

DELTAS = (0.0001, 0.001, 0.01, 0.1, 0.25, 0.5, 1.0)
_UNSMOOTHED = "unsmoothed"
_DISCOUNTING = ("Good-Turing", "Kneser-Ney")
_SMOOTHERS: dict[str, tuple[bool | str, float]] = {
    _UNSMOOTHED: (False, 0),
    **{f"delta = {delta:g}": (True, delta) for delta in DELTAS},
    **{name: (name.lower(), 0) for name in _DISCOUNTING},
}


def perplexity_section(material: Material) -> Iterator[Block]:
    yield (
        "Bigram models are counted on Training and scored on Testing. The true perplexity is per "
        "word and SENTEND, over every sentence. The course's convention leaves out sentences of "
        "probability zero, and counts SENTSTART as a word too."
    )
    for name, side in (("English", ENGLISH), ("French", FRENCH)):
        yield Heading(name)
        yield from _one_language(material, name, side)


def _one_language(material: Material, language: str, side: str) -> Iterator[Block]:
    counts, text, threads = material.bigrams[side], material.testing[side], material.threads
    results = {
        name: perplexities(language_model(counts, *smoother), text, threads)
        for name, smoother in _SMOOTHERS.items()
    }
    unknown = text.word_counts()[
        [word not in counts["uni"] for word in text.vocabulary.words]
    ].sum()
    yield (
        f"Training has {len(material.training[side]):,} sentences and {len(counts['uni']):,} "
        f"distinct tokens. Testing has {len(text):,} sentences, and "
        f"{unknown / len(text.tokens):.2%} of its words are unknown. Good-Turing gives each of "
        "those the probability of all unseen words together; the others give it that of one."
    )
    rows = [
        [name, _shown(true), _shown(course), f"{left_out:.1%}"]
        for name, (true, course, left_out) in results.items()
    ]
    yield Table(["Smoothing", "True", "Course convention", "Sentences left out"], rows)
    deltas = [name for name, (_, delta) in _SMOOTHERS.items() if delta]
    best, best_delta = (min(names, key=lambda n: results[n].true) for names in (results, deltas))
    apparent = min(results, key=lambda name: results[name].course)
    yield (
        f"The lowest true perplexity is {results[best].true:.2f} ({best}); among the values of "
        f"delta it is {results[best_delta].true:.2f} ({best_delta}). By the course's convention "
        f"the lowest is {results[apparent].course:.2f} ({apparent}), with "
        f"{results[apparent].left_out:.1%} of the sentences left out."
    )
    series = {"add-delta": [results[name].true for name in deltas]}
    series |= {name: [results[name].true] * len(DELTAS) for name in _DISCOUNTING}
    yield Plot("delta", f"True perplexity, {language}", DELTAS, series, logarithmic=True)


def _shown(value: float) -> str:
    return f"{value:.2f}" if math.isfinite(value) else "infinite"

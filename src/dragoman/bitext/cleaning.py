"""Finding the pairs of a corpus that are not worth training on."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

import numpy as np

from dragoman.bitext.languages import in_another_language, languages_of
from dragoman.bitext.lengths import length_odds, length_ratio
from dragoman.bitext.lexicon import Lexicon
from dragoman.bitext.links import first_of_each
from dragoman.bitext.settings import THRESHOLD
from dragoman.bitext.sides import Side, plain_words
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.ragged import offsets_from
from dragoman.core.types import Flags, Floats, Longs
from dragoman.formats.parallel_text import ParallelText
from dragoman.text.corpus import Corpus
from dragoman.text.duplicates import sentence_keys
from dragoman.text.reading import corpus_from_lines


class Reason(StrEnum):
    """A pair gets the first that applies."""

    EMPTY = "empty"
    DUPLICATE = "duplicate"
    UNTRANSLATED = "untranslated"
    WRONG_LANGUAGE = "wrong-language"
    MISALIGNED = "misaligned"


def check_pairs(
    pairs: Iterable[Sequence[str]],
    source: str | None = None,
    target: str | None = None,
    *,
    threshold: float = THRESHOLD,
    threads: int | None = None,
) -> list[Reason | None]:
    """For each pair, the reason to drop it, or None.

    Args:
        source, target: The languages; by default, what most of each side is in.
        threshold: A pair is misaligned if its log odds of being a translation are below this.
    """
    if np.isnan(threshold):
        raise DragomanError(f"the threshold is not a number; choose one such as {THRESHOLD}")
    text = ParallelText.from_pairs(pairs)
    sides = text.sources, text.targets
    reasons = np.full(len(text.sources), None, object)

    def reject(reason: Reason, applies: Flags) -> Longs:
        reasons[applies & ~reasons.astype(np.bool_)] = reason
        return np.flatnonzero(~reasons.astype(np.bool_))

    with stage("Comparing pairs"):
        words = corpus_from_lines([*sides[0], *sides[1]], threads).split_words(plain_words)
        first, second = (words.select(half) for half in np.split(np.arange(len(words)), 2))
        reject(Reason.EMPTY, (first.lengths == 0) | (second.lengths == 0))
        reject(Reason.DUPLICATE, _repeats(sentence_keys(first, second)))
        reject(Reason.UNTRANSLATED, _copies(first, second))
    with stage("Checking languages"):
        for lines, others, language in zip(
            sides, sides[::-1], languages_of(sides, (source, target))
        ):
            wrong = in_another_language(lines, others, language, threads)
            kept = reject(Reason.WRONG_LANGUAGE, wrong)
    with stage("Scoring pairs"):
        reject(Reason.MISALIGNED, _odds(text, kept, threads) < threshold)
    return reasons.tolist()


def _repeats(keys: Longs) -> Flags:
    repeats = np.ones(len(keys), np.bool_)
    repeats[first_of_each(keys)] = False
    return repeats


def _copies(source: Corpus, target: Corpus) -> Flags:
    """Whether the sides have the same words, and not only numbers. They share a vocabulary."""
    is_word = np.array(
        [word.isalpha() or not word.isascii() for word in source.vocabulary.words], np.bool_
    )
    has_words = np.diff(offsets_from(is_word[source.tokens])[source.offsets]) > 0
    return has_words & (sentence_keys(source) == sentence_keys(target))


def _odds(text: ParallelText, trusted: Longs, threads: int | None) -> Floats:
    source, target = Side.of(text.sources, threads), Side.of(text.targets, threads)
    pairs = np.arange(len(text.sources)).repeat(2).reshape(-1, 2)
    lexicon = Lexicon.learn(source.stems, target.stems, pairs[trusted], threads)
    ratio = length_ratio(source.lengths[trusted], target.lengths[trusted])
    return lexicon.pair_odds(pairs) + length_odds(source.lengths, target.lengths, ratio)

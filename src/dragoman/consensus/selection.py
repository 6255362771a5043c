"""Choosing among candidate strings by expected utility."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, pairwise, repeat
from typing import NamedTuple, TypeAlias

import numpy as np

from dragoman.consensus.candidates import Candidates, check_scale, named_utility, softmax
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from, shards, sum_by
from dragoman.core.threads import parallel_map
from dragoman.core.types import Floats, Longs
from dragoman.metrics.scores import CHRF
from dragoman.text.corpus import Corpus
from dragoman.text.reading import line_blocks, split_block
from dragoman.text.tokenizer import Tokenizer
from dragoman.text.vocabulary import Vocabulary

UtilityChoice: TypeAlias = str | Callable[[str, str], float]

MOST_PAIRWISE_BY_DEFAULT = 64  # distinct candidates of a sentence
MAX_PAIRWISE = 20_000
_CHARACTERS_PER_SHARD = 50_000
_CHARACTERS_PER_CALL = 20_000_000  # of candidates, times their references
_TOKENIZER = Tokenizer()


class Lists(NamedTuple):
    """The candidates of some sentences, end to end. Each sentence has at least one."""

    texts: list[str]
    first: Longs  # (sentences + 1,) offsets into `texts`
    probabilities: Floats

    def part(self, start: int, stop: int) -> "Lists":
        span, first = slice(self.first[start], self.first[stop]), self.first[start : stop + 1]
        return Lists(self.texts[span], first - first[0], self.probabilities[span])

    def shards(self) -> list[tuple[int, int]]:
        characters = offsets_from(np.fromiter(map(len, self.texts), np.int64) + 1)
        return shards(characters[self.first], _CHARACTERS_PER_SHARD)


def choose(
    candidates: Iterable[Sequence[str]],
    scores: Iterable[Sequence[float]] | None = None,
    *,
    utility: UtilityChoice = "bleu",
    pairwise: bool | None = None,
    scale: float = 1.0,
    threads: int | None = None,
) -> list[str]:
    """The candidate of each sentence that agrees best with the rest. Ties go to the first.

    Args:
        candidates: A list of strings for each sentence. Repeats add weight.
        scores: Their log probabilities, up to a constant; by default all equal.
        utility: "bleu", "chrf", or a function of a candidate and a reference.
        pairwise: Score every pair, or else each candidate once against expected counts. By
            default, sentences with up to 64 distinct candidates are scored pair by pair.
        scale: Multiplies the scores.

    >>> choose([["A dog sat.", "The cat sat.", "The cat sat down.", "The cat slept."]])
    ['The cat sat.']
    """
    return best_texts(_checked(candidates, scores, scale), utility, pairwise, threads)


def expected_utilities(
    candidates: Iterable[Sequence[str]],
    scores: Iterable[Sequence[float]] | None = None,
    *,
    utility: UtilityChoice = "bleu",
    pairwise: bool | None = None,
    scale: float = 1.0,
    threads: int | None = None,
) -> list[Floats]:
    """What `choose` maximises, for each candidate. BLEU and chrF go from 0 to 100."""
    return list(_gains(_checked(candidates, scores, scale), utility, pairwise, threads))


def best_texts(
    lists: Lists, utility: UtilityChoice, pairwise: bool | None, threads: int | None
) -> list[str]:
    gains = _gains(lists, utility, pairwise, threads)
    return [lists.texts[first + each.argmax()] for each, first in zip(gains, lists.first)]


def probabilities_of(scores: Sequence[float] | Floats, first: Longs, scale: float) -> Floats:
    """Within each list, they follow exp(scale * score)."""
    check_scale(scale)
    with np.errstate(all="ignore"):
        scaled = scale * np.array(scores, np.float64)
        if not np.isfinite(scaled).all():
            raise DragomanError("a score is not a finite number; give log probabilities")
        return softmax(scaled, first)


def tokens_of(chunks: Corpus) -> Corpus:
    """The words that BLEU matches, of text that has been split on whitespace."""
    return chunks.split_words(_TOKENIZER.tokenize)


def _checked(
    candidates: Iterable[Sequence[str]], scores: Iterable[Sequence[float]] | None, scale: float
) -> Lists:
    lists = list(candidates)
    texts = list(chain.from_iterable(lists))
    if any(isinstance(each, str) for each in lists) or not all(map(isinstance, texts, repeat(str))):
        raise TypeError("expected a list of strings for each sentence")
    sizes = list(map(len, lists))
    if 0 in sizes:
        raise DragomanError(f"sentence {sizes.index(0) + 1} has no candidates; give at least one")
    first = offsets_from(sizes)
    if scores is None:
        return Lists(texts, first, probabilities_of(np.zeros(len(texts)), first, scale))
    rows = list(scores)
    if list(map(len, rows)) != sizes:
        raise DragomanError("the scores do not match the candidates; give one for each")
    return Lists(texts, first, probabilities_of(list(chain.from_iterable(rows)), first, scale))


def _gains(
    lists: Lists, utility: UtilityChoice, by_pairs: bool | None, threads: int | None
) -> Iterator[Floats]:
    """Copies of a text are scored once."""
    if isinstance(utility, str):
        named_utility(utility)
    elif by_pairs is False:
        raise DragomanError("a function can only be applied to pairs; leave `pairwise` unset")
    ranges = lists.shards()

    def scored(span: tuple[int, int]) -> list[Floats]:
        part = lists.part(*span)
        distinct, copied = _distinct(part)
        if isinstance(utility, str):
            gains = _compiled_gains(distinct, utility, by_pairs, threads if len(ranges) == 1 else 1)
        else:
            gains = np.fromiter(_called_gains(distinct, utility), np.float64)
        return np.split(gains[copied], part.first[1:-1])

    # A user's function may not be safe in threads.
    return chain.from_iterable(parallel_map(scored, ranges, 1 if callable(utility) else threads))


def _distinct(lists: Lists) -> tuple[Lists, Longs]:
    """Each sentence's distinct texts, and which of them each given text is."""
    if len(set(lists.texts)) == len(lists.texts):
        return lists, np.arange(len(lists.texts))
    texts, first, copied = list[str](), [0], list[int]()
    for start, stop in pairwise(lists.first.tolist()):
        given = lists.texts[start:stop]
        numbers = dict(zip(dict.fromkeys(given), count(len(texts))))
        copied += map(numbers.__getitem__, given)
        texts += numbers
        first.append(len(texts))
    rows = np.array(copied)
    return Lists(texts, np.array(first), sum_by(rows, lists.probabilities, len(texts))), rows


def _called_gains(lists: Lists, utility: Callable[[str, str], float]) -> Iterator[float]:
    for start, stop in pairwise(lists.first.tolist()):
        texts = lists.texts[start:stop]
        for text in texts:
            gain = lists.probabilities[start:stop] @ [utility(text, other) for other in texts]
            if np.isnan(gain):
                raise DragomanError(f"the utility of {text!r} is NaN; make it return a number")
            yield float(gain)


def _compiled_gains(lists: Lists, name: str, by_pairs: bool | None, threads: int | None) -> Floats:
    utility, sizes = named_utility(name), np.diff(lists.first)
    if by_pairs and sizes.max() > MAX_PAIRWISE:
        raise DragomanError(
            f"a sentence has {sizes.max():,} distinct candidates, and pairwise scoring takes up "
            f"to {MAX_PAIRWISE:,}; score against expected counts instead"
        )
    if utility.formula == CHRF:
        text = _characters(lists.texts)
    else:
        text = tokens_of(split_block("".join(line_blocks(lists.texts))))
    candidates = Candidates(text, lists.first, utility)
    most = MOST_PAIRWISE_BY_DEFAULT if by_pairs is None else MAX_PAIRWISE * by_pairs
    is_paired = (sizes <= most)[candidates.sentences]
    gains = np.zeros(len(text))
    if not is_paired.all():
        gains += candidates.consensus(lists.probabilities) * ~is_paired
    references = np.flatnonzero(is_paired)
    work = np.diff(text.offsets[lists.first] + lists.first)[candidates.sentences[references]]
    runs = (references[slice(*span)] for span in shards(offsets_from(work), _CHARACTERS_PER_CALL))
    for part in parallel_map(
        lambda run: candidates.pairwise(lists.probabilities, run), runs, threads
    ):
        gains += part
    return gains


def _characters(texts: list[str]) -> Corpus:
    """Without whitespace. A character's id is its code point, so there is no vocabulary."""
    squeezed = ["".join(text.split()) for text in texts]
    data = bytearray("".join(squeezed), "utf-32-le", "surrogatepass")
    offsets = offsets_from(list(map(len, squeezed)))
    return Corpus(np.frombuffer(data, np.int32), offsets, Vocabulary([]))

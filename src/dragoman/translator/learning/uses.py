"""The phrase pairs of the relevant lessons that fit a sentence (Och and Ney 2004)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.core.compile import kernel
from dragoman.core.hashtable import MISSING, find, mix, new_table, set_default
from dragoman.core.types import Array, Ids, Longs
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translator.learning.examples import Side
from dragoman.translator.learning.experience import Relevant
from dragoman.translator.sentences import Sentence

LONGEST_SOURCE, _LONGEST_TARGET = 7, 12
_PAIRS_PER_MATCH = 3

Phrase = tuple[str, ...]

# A phrase of the sentence in a lesson's source.
_MATCH = np.dtype([(name, np.int32) for name in ("lesson", "start", "length", "phrase")])
USE = np.dtype(
    [
        ("phrase", np.int32),
        ("length", np.int32),  # of that source phrase
        ("count", np.int32),  # of lessons
        ("closeness", np.float64),  # of the closest
        ("recency", np.float64),  # of the latest
        ("lexical", np.float64),  # the best sum of the `strength`s of both sides' words
    ],
    align=True,
)


class Uses(NamedTuple):
    """Distinct phrase pairs, with the links of the lesson that attests each best."""

    pairs: Array  # of USE
    first_word: Longs  # (pairs + 1,) offsets into `words` and `links`
    words: Ids
    links: NDArray[np.uint16]  # bit i: linked to the i-th source word
    seen: Longs  # (phrases,) how many of the lessons have each source phrase


def gather(sentence: Sentence, relevant: Relevant, phrases: dict[Phrase, int]) -> Uses:
    """`phrases` numbers source phrases as the table spells them. Those that it lacks are added."""
    words = relevant.sentence[sentence.first_token[:-1]]
    words[list(sentence.source.forced)] = UNKNOWN
    matches = np.empty(LONGEST_SOURCE * len(relevant.sources.words), _MATCH)
    spans = new_table(LONGEST_SOURCE * len(words))
    matches = matches[: _match(words, relevant.sources, spans, matches)]
    spelled, numbers = sentence.source.words, np.zeros(LONGEST_SOURCE * len(words), np.int32)
    for span in sorted(set(matches["phrase"].tolist())):
        start, last = divmod(span, LONGEST_SOURCE)
        numbers[span] = phrases.setdefault(tuple(spelled[start : start + last + 1]), len(phrases))
    matches["phrase"] = numbers[matches["phrase"]]

    most = _PAIRS_PER_MATCH * len(matches)
    uses = Uses(
        np.zeros(most, USE),
        np.zeros(most + 1, np.int64),
        np.empty(most * _LONGEST_TARGET, np.int32),
        np.empty(most * _LONGEST_TARGET, np.uint16),
        np.zeros(len(phrases), np.int64),
    )
    _count_lessons(matches, np.full(len(phrases), -1), uses.seen)
    count = _extract(matches, relevant, new_table(most), uses)
    size = uses.first_word[count]
    return Uses(
        uses.pairs[:count],
        uses.first_word[: count + 1],
        uses.words[:size],
        uses.links[:size],
        uses.seen,
    )


@kernel
def _match(words: Ids, sources: Side, spans: Longs, matches: Array) -> int:
    """A match's `phrase` is left as the sentence's span: start * LONGEST_SOURCE + length - 1."""
    for start in range(len(words)):
        key = 0
        for last in range(min(LONGEST_SOURCE, len(words) - start)):
            if words[start + last] == UNKNOWN:
                break
            key = mix(key, words[start + last])
            set_default(spans, key, start * LONGEST_SOURCE + last)
    count = 0
    for lesson in range(len(sources.first) - 1):
        source = sources.words[sources.first[lesson] : sources.first[lesson + 1]]
        for start in range(len(source)):
            key = 0
            for last in range(min(LONGEST_SOURCE, len(source) - start)):
                key = mix(key, source[start + last].word)
                span = find(spans, key)
                if span == MISSING:
                    break
                match = matches[count]
                match.lesson, match.start, match.length = lesson, start, last + 1
                match.phrase = span
                count += 1
    return count


@kernel
def _count_lessons(matches: Array, latest: Longs, seen: Longs) -> None:
    for match in matches:
        seen[match.phrase] += latest[match.phrase] != match.lesson
        latest[match.phrase] = match.lesson


@kernel
def _extract(matches: Array, relevant: Relevant, table: Longs, uses: Uses) -> int:
    """Take each match's translation, also with the unlinked words before it or after it."""
    count, sources, targets = 0, relevant.sources, relevant.targets
    for match in matches:
        source = sources.words[sources.first[match.lesson] + match.start :][: match.length]
        target = targets.words[targets.first[match.lesson] : targets.first[match.lesson + 1]]
        low, high = _translation(source, match.start, target)
        if low >= high:
            continue
        left, right = low, high
        while left > 0 and not target[left - 1].stop:
            left -= 1
        while right < len(target) and not target[right].stop:
            right += 1
        for start, stop in ((low, high), (left, high), (low, right)):
            if stop - start > _LONGEST_TARGET:
                continue
            key = mix(0, match.phrase)
            for word in target[start:stop]:
                key = mix(key, word.word)
            number = set_default(table, key, count)
            count += number == count
            use = uses.pairs[number]
            if use.recency == relevant.recency[match.lesson]:  # this lesson has counted already
                continue
            lexical = _strength(source) + _strength(target[start:stop])
            if use.count == 0 or lexical > use.lexical:
                use.phrase, use.length, use.lexical = match.phrase, match.length, lexical
                _spell(target[start:stop], match.start, number, uses)
            use.count, use.recency = use.count + 1, relevant.recency[match.lesson]
            if stop in (high, len(target)):  # or else the next phrase may have its last words too
                use.closeness = max(use.closeness, relevant.closeness[match.lesson])
    return count


@kernel(inline=True)
def _translation(phrase: Array, start: int, target: Array) -> tuple[int, int]:
    """The range of the target that is linked to a source phrase and to nothing else, or none."""
    low, high = len(target), 0
    for word in phrase:
        if word.stop:
            low, high = min(low, word.first), max(high, word.stop)
    for word in target[low:high]:
        if word.stop and (word.first < start or word.stop > start + len(phrase)):
            return 0, 0
    return low, high


@kernel(inline=True)
def _strength(words: Array) -> float:
    total = 0.0
    for word in words:
        total += word.strength
    return total


@kernel(inline=True)
def _spell(target: Array, source_start: int, number: int, uses: Uses) -> None:
    first = uses.first_word[number]
    uses.first_word[number + 1] = first + len(target)
    for place, word in enumerate(target):
        uses.words[first + place] = word.word
        uses.links[first + place] = word.partners << max(word.first - source_start, 0)

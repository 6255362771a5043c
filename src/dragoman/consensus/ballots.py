"""Several systems' outputs, checked and arranged by sentence."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from dragoman.consensus.marks import restyled
from dragoman.consensus.poll import Poll
from dragoman.consensus.selection import Lists, probabilities_of
from dragoman.core.errors import DragomanError
from dragoman.core.ragged import offsets_from
from dragoman.core.strings import not_a_string
from dragoman.core.types import Longs

# A system's answer for one sentence: a string, or strings, or strings with log probabilities.
Answer: TypeAlias = str | Sequence[str] | Sequence[tuple[str, float]]


class Ballots:
    """All candidates by sentence. Each system's sum to a probability of one, where it has any."""

    def __init__(self, systems: Iterable[Iterable[Answer]], scale: float) -> None:
        outputs = [
            list(map(_scored, not_a_string(output, "each system as a list of translations")))
            for output in not_a_string(systems, "a list of systems")
        ]
        if not outputs:
            raise DragomanError("there are no systems to combine; give at least one")
        if len(counts := sorted(set(map(len, outputs)))) > 1:
            raise DragomanError(
                f"one system has {counts[0]} translations and another {counts[-1]}; "
                "give a list for each system, with one item for each sentence"
            )
        self.system_count, self._scale = len(outputs), scale
        self._sentences = list(zip(*outputs))
        sizes = np.array([list(map(len, each)) for each in self._sentences], np.int64)
        sizes = sizes.reshape(-1, len(outputs))
        if len(missing := np.flatnonzero(~sizes.any(axis=1))):
            raise DragomanError(f"sentence {missing[0] + 1} has no candidates; give at least one")
        scored = [pair for sentence in self._sentences for listed in sentence for pair in listed]
        scores, first = [score for _, score in scored], offsets_from(sizes[sizes > 0])
        texts, probabilities = [text for text, _ in scored], probabilities_of(scores, first, scale)
        self.lists = Lists(texts, offsets_from(sizes.sum(axis=1)), probabilities)
        self._systems: Longs = np.tile(np.arange(len(outputs)), len(sizes)).repeat(sizes.ravel())

    def __len__(self) -> int:
        return len(self._sentences)

    def select(self, sentences: Iterable[int]) -> "Ballots":
        return Ballots(zip(*(self._sentences[n] for n in sentences)), self._scale)

    def texts(self, sentence: int) -> list[str]:
        return self.lists.texts[self.lists.first[sentence] : self.lists.first[sentence + 1]]

    def poll(self, marks: Mapping[str, str], span: tuple[int, int]) -> Poll:
        """Of a range of sentences, with these replacements made in every candidate."""
        lists = self.lists.part(*span)
        lists = lists._replace(texts=[restyled(text, marks) for text in lists.texts])
        systems = self._systems[self.lists.first[span[0]] : self.lists.first[span[1]]]
        return Poll(lists, systems, self.system_count)


def _scored(answer: Answer) -> list[tuple[str, float]]:
    if isinstance(answer, str):
        return [(answer, 0.0)]
    scored = [(each, 0.0) if isinstance(each, str) else each for each in answer]
    if not all(isinstance(text, str) for text, _ in scored):
        raise TypeError("expected each candidate as a string, or as a string and its score")
    return scored

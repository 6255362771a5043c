"""A neural model in the place of a `Decoder`. Its forests are flat: the beam's translations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from dragoman.core.errors import DragomanError
from dragoman.core.types import Ids
from dragoman.core.weights import Weights
from dragoman.decode.decoder import MAX_WORDS
from dragoman.decode.options import Source
from dragoman.decode.results import Best, Phrase, Space
from dragoman.forest.forest import Forest
from dragoman.formats.language_codes import primary_code
from dragoman.neural.pieces import Input, Output
from dragoman.text.tokenizer import bare

if TYPE_CHECKING:
    from dragoman.neural.model import NeuralModel

NEURAL, MEAN, WORDS = "neural", "neural_mean", "words"
# The mean's weight is such that the decision rules' default scale suits it.
DEFAULT_WEIGHTS = Weights({NEURAL: 0.0, MEAN: 5.0, WORDS: 0.0})
MAX_BEAM = 200
LONGEST_PART = 60  # in words. A longer line is translated in parts


class _Beam(NamedTuple):
    """A sentence's translations. Each is one phrase."""

    outputs: list[Output]
    length: int  # of the source
    weights: Weights

    @property
    def forest(self) -> Forest:
        rows = [list(_features(output).values()) for output in self.outputs]
        return Forest.from_candidates([output.words for output in self.outputs], rows)

    def score(self, output: Output) -> float:
        return sum(self.weights[name] * value for name, value in _features(output).items())

    def phrases(self, edges: Ids) -> list[Phrase]:
        found = self.outputs[edges[0]]
        links = [(origin, position) for position, origin in enumerate(found.origins)]
        whole = Phrase(
            0, self.length, 0, found.words, links, _features(found), self.score(found), []
        )
        return [whole] if self.length else []


@dataclass(frozen=True, eq=False)
class NeuralDecoder:
    """Its `weights` rank what the search finds."""

    model: "NeuralModel"
    source_language: str
    weights: Weights = field(default_factory=lambda: DEFAULT_WEIGHTS)
    beam: int = 4

    def __post_init__(self) -> None:
        self.weights.require_names(DEFAULT_WEIGHTS)
        if not (isinstance(self.beam, int) and 1 <= self.beam <= MAX_BEAM):
            raise DragomanError(
                f"a neural model cannot keep {self.beam!r} hypotheses; choose from 1 to {MAX_BEAM}"
            )

    def with_search(self, **changes: Any) -> "NeuralDecoder":
        if others := changes.keys() - {"beam"}:
            name = min(others).replace("_", " ")
            raise DragomanError(f"a neural model's search has no {name!r}; set only its beam")
        return replace(self, **changes)

    def check_length(self, source: Source, line: int | None = None) -> None:
        if len(source.words) > MAX_WORDS:
            message = f"the line is over {MAX_WORDS:,} words long; put one sentence on each line"
            raise DragomanError(message, line=line)

    def best(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Best]:
        """Each sentence's best translation."""
        for beam in self._search(sources, threads):
            found = max(beam.outputs, key=beam.score)
            yield Best(found.words, beam.score(found))

    def lattices(self, sources: Sequence[Source], threads: int | None = None) -> Iterator[Space]:
        """Each sentence's translations."""
        return self._search(sources, threads)

    def input(self, source: Source) -> Input:
        """Forced words are copied, and so are names and numbers that the model does not know."""
        nouns_have_capitals = primary_code(self.source_language) == "de"
        copies = dict(source.forced)
        for position, word in enumerate(source.words):
            token = source.copies[position][0] if source.copies else word
            is_noun = nouns_have_capitals and token.isalpha() and token.istitle()
            if self.model.pieces.must_copy(word, word if is_noun else token):
                copies.setdefault(position, [token])
        return Input(source.words, copies)

    def _search(self, sources: Sequence[Source], threads: int | None) -> Iterator[_Beam]:
        for source in sources:
            self.check_length(source)
        cut = [list(_parts(self.input(source))) for source in sources]
        inputs = [part for parts in cut for _, part in parts]
        lists = iter(self.model.translate(inputs, self.beam, threads))
        for source, parts in zip(sources, cut):
            found, starts = list(islice(lists, len(parts))), [start for start, _ in parts]
            ranks = range(min(map(len, found), default=1))
            outputs = [_joined([each[rank] for each in found], starts) for rank in ranks]
            yield _Beam(outputs, len(source.words), self.weights)


def _features(output: Output) -> dict[str, float]:
    mean = output.score / max(output.pieces, 1)
    return {NEURAL: output.score, MEAN: mean, WORDS: float(-len(output.words))}


def _parts(whole: Input) -> Iterator[tuple[int, Input]]:
    """Each part's first position, and the part. A long line is cut at its strongest punctuation."""
    words, start = whole.words, 0
    while start < len(words):
        end = len(words)
        if end - start > LONGEST_PART:
            ends = range(start + LONGEST_PART // 6, start + LONGEST_PART + 1)
            end = max(ends, key=lambda end: (_pause(words[end - 1]), end))
        copies = {n - start: whole.copies[n] for n in range(start, end) if n in whole.copies}
        yield start, Input(words[start:end], copies)
        start = end


def _pause(word: str) -> int:
    return 2 if bare(word) in ".!?;:。！？" else bare(word) in ",，、"


def _joined(outputs: Sequence[Output], starts: Sequence[int]) -> Output:
    return Output(
        [word for output in outputs for word in output.words],
        [start + origin for start, output in zip(starts, outputs) for origin in output.origins],
        sum(output.score for output in outputs),
        sum(output.pieces for output in outputs),
    )

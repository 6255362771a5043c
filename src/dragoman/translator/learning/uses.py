"""What the lessons that bear on a sentence say of its phrases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.translator.learning.examples import LONGEST_SOURCE, Phrase, Rendering
from dragoman.translator.learning.experience import Relevant
from dragoman.translator.sentences import Sentence


@dataclass(slots=True)
class Use:
    """One phrase pair."""

    source: Phrase  # as the table spells it
    rendering: Rendering  # the best attested
    count: int = 0  # of lessons
    closeness: float = 0.0  # of the closest
    recency: float = 0.0  # of the latest


def gather(
    sentence: Sentence, words: list[str], relevant: Sequence[Relevant]
) -> tuple[list[Use], Counter[Phrase]]:
    """The phrase pairs, and how many of the lessons (oldest first) have each source phrase."""
    spans = _free_spans(sentence, words)
    seen: Counter[Phrase] = Counter()
    uses: dict[tuple[Phrase, Phrase], Use] = {}
    for example, closeness, recency in relevant:
        for span in sorted(example.renderings.starts.keys() & spans.keys()):
            phrase = spans[span]
            seen[phrase] += 1
            for rendering in example.renderings[span]:
                if (use := uses.get((phrase, rendering.target))) is None:
                    use = uses[phrase, rendering.target] = Use(phrase, rendering)
                elif use.recency == recency:  # twice in one lesson
                    continue
                use.count += 1
                use.closeness = max(use.closeness, closeness * rendering.is_sure)
                use.recency = recency
                if rendering.lexical > use.rendering.lexical:
                    use.rendering = rendering
    return list(uses.values()), seen


def _free_spans(sentence: Sentence, words: list[str]) -> dict[Phrase, Phrase]:
    """The phrases with no forced word: as lessons spell them, and as the table does."""
    source, firsts, spans = sentence.source, sentence.first_token, {}
    for start in range(len(source.words)):
        for end in range(start + 1, min(start + LONGEST_SOURCE, len(source.words)) + 1):
            if end - 1 in source.forced:
                break
            spans[tuple(words[firsts[start] : firsts[end]])] = tuple(source.words[start:end])
    return spans

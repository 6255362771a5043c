"""How far a translator has taken a correction in."""

from typing import Literal, NamedTuple

from rapidfuzz.distance import LCSseq

from dragoman.translator.learning.lessons import Lesson
from dragoman.translator.texts import Texts

Verdict = Literal["fully", "partly", "not at all"]


class Adoption(NamedTuple):
    """`before` and `after` are what the decoder makes of the source, with no lesson recalled whole.

    So the verdict tells what to expect of similar sentences.
    """

    lesson: Lesson
    before: str
    after: str
    verdict: Verdict

    @classmethod
    def of(cls, lesson: Lesson, before: str, after: str, texts: Texts) -> "Adoption":
        """Adopted partly means with more of the correction's words, in order, than before."""
        old, new, wanted = map(texts.target_tokens, (before, after, lesson.correction))
        is_closer = LCSseq.similarity(new, wanted) > LCSseq.similarity(old, wanted)
        verdict: Verdict = "fully" if new == wanted else "partly" if is_closer else "not at all"
        return cls(lesson, before, after, verdict)

"""What a user can choose about ranking. The command line reads it without NumPy."""

from dataclasses import dataclass
from enum import StrEnum

from dragoman.core.errors import DragomanError

FEEDBACK_DOCUMENTS = 10


class Model(StrEnum):
    COMBINED = "combined"  # sequential dependence, scored by BM25, with feedback
    BM25 = "bm25"
    DIRICHLET = "dirichlet"
    BIGRAM = "bigram"
    DEPENDENCE = "dependence"


@dataclass(frozen=True)
class Ranker:
    """A ranking model and its parameters.

    Attributes:
        feedback: How many of the best documents lend their words to the query.
            By default 10 for the combined model, and none for the others.
        k1, b: BM25's saturation and length normalisation.
        mu: The Dirichlet prior, in words. By default three times a document's mean length.
    """

    model: str = Model.COMBINED
    feedback: int | None = None
    k1: float = 1.5
    b: float = 0.75
    mu: float | None = None

    def __post_init__(self) -> None:
        if self.model not in list(Model):
            raise DragomanError(f"the model cannot be {self.model!r}; use {', '.join(Model)}")
        if not 0 <= self.feedback_documents <= 1000:
            raise DragomanError("feedback takes 0 to 1000 documents; 10 is usual")
        if not (0 <= self.k1 <= 1000 and 0 <= self.b <= 1):
            raise DragomanError("k1 must be from 0 to 1000, and b from 0 to 1")
        if self.mu is not None and not 1e-3 <= self.mu <= 1e9:
            raise DragomanError(f"mu is {self.mu}; choose a positive number, such as 1000")

    @property
    def feedback_documents(self) -> int:
        usual = FEEDBACK_DOCUMENTS if self.model == Model.COMBINED else 0
        return usual if self.feedback is None else self.feedback

    @property
    def uses_bm25(self) -> bool:
        return self.model in (Model.COMBINED, Model.BM25)

    def require_phrases(self) -> None:
        if self.model not in (Model.COMBINED, Model.DEPENDENCE):
            raise DragomanError(f"{self.model} has no phrases to weigh; use combined or dependence")

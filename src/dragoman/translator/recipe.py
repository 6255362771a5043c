"""What goes into a statistical model."""

from dataclasses import dataclass

from dragoman.core.errors import DragomanError
from dragoman.lm.training_text import check_order
from dragoman.rules.build import Extraction

LM, CLASS_LM, BILINGUAL_LM, EXTRA_LM = "lm", "class_lm", "bilingual_lm", "extra_lm"
_CLUSTERS = {"phrase": 128, "hiero": 48, "word": 0}


@dataclass(frozen=True)
class Recipe:
    """The switches exist to measure what each part is worth."""

    model: str = "phrase"
    order: int = 5  # of the word language model
    extraction: Extraction = Extraction()  # noqa: RUF009 - it is immutable
    class_model: bool = True
    bilingual_model: bool = True

    def __post_init__(self) -> None:
        if self.model not in _CLUSTERS:
            raise DragomanError(
                f"no model {self.model!r}; choose from {', '.join(_CLUSTERS)} and neural"
            )
        check_order(self.order)

    @property
    def clusters(self) -> int:
        """How many clusters of words the class model has, if any."""
        return _CLUSTERS[self.model] * self.class_model

    @property
    def has_inflected_classes(self) -> bool:
        """Whether clusters are split by last letter. An ensemble gains from having both kinds."""
        return self.model == "hiero"

    @property
    def has_bilingual_model(self) -> bool:
        return self.bilingual_model and self.model != "word"

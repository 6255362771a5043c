"""What a user can choose about training an aligner, and about reading links off it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from dragoman.core.errors import DragomanError

ModelName = Literal["model1", "model2", "diagonal", "hmm"]
Estimator = Literal["pooled", "plain", "bayes"]
Direction = Literal["both", "forward", "reverse"]
Heuristic = Literal["intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and"]
Combination = Literal["grow-posteriors", "forward", "reverse", Heuristic]

LONGEST_SIDE = 10_000


@dataclass(frozen=True)
class Training:
    """What to train. The forward direction explains each target word by a source word.

    Attributes:
        model: The last model. Model 1 always comes first.
        iterations: Of the last model.
        model1_iterations: Of Model 1, when another model follows.
        tolerance: End each model's iterations early, once one of them gains less
            log-likelihood than this for each word.
        direction: Train both directions, or one.
        agreement: With both directions, count a link only as far as both believe in it.
        estimator: How counts become word probabilities. `pooled` draws on prefixes and spelling,
            and counts a repeated pair once; `plain` is maximum likelihood; `bayes` is variational
            Bayes. By default, `bayes` for the diagonal model and `pooled` for the others.
        fertility: In the HMM, discourage several links to a word that seldom has several.
        null_word: Let a word have no link.
        fold_case: Treat upper and lower case alike.
        max_length: Pairs with more tokens on a side are skipped, and reported.
    """

    model: ModelName = "hmm"
    iterations: int = 2
    model1_iterations: int = 3
    tolerance: float | None = None
    direction: Direction = "both"
    agreement: bool = True
    estimator: Estimator | None = None
    fertility: bool = True
    null_word: bool = True
    fold_case: bool = True
    max_length: int = 2000

    def __post_init__(self) -> None:
        if self.estimator is None:
            object.__setattr__(self, "estimator", "bayes" if self.model == "diagonal" else "pooled")
        require_choice("model", self.model, ModelName)
        require_choice("direction", self.direction, Direction)
        require_choice("estimator", self.estimator, Estimator)
        for name in ("agreement", "fertility", "null_word", "fold_case"):
            _require_range(name, getattr(self, name), int, 0, 1)
        _require_range("iterations", self.iterations, int, 0, 10_000)
        _require_range("model1_iterations", self.model1_iterations, int, 0, 10_000)
        _require_range("tolerance", self.tolerance or 0, float, 0, 100)
        _require_range("max_length", self.max_length, int, 1, LONGEST_SIDE)

    @classmethod
    def textbook(cls, model: ModelName = "model1", iterations: int = 5, **more: Any) -> "Training":
        """The model as it is taught: one direction, maximum likelihood, words as they are."""
        plain = cls(model, iterations, direction="forward", estimator="plain", fold_case=False)
        return replace(plain, **{"fertility": False, **more})

    @property
    def given_sides(self) -> tuple[int, ...]:
        """Each direction is known by the side that it takes as given: 0 source, 1 target."""
        return {"both": (0, 1), "forward": (0,), "reverse": (1,)}[self.direction]

    @property
    def most_iterations(self) -> int:
        return self.iterations + (self.model != "model1") * self.model1_iterations

    @property
    def by_agreement(self) -> bool:
        return self.agreement and self.direction == "both"

    @property
    def folding(self) -> Callable[[str], str] | None:
        return str.casefold if self.fold_case else None

    @property
    def owners(self) -> list[int]:
        return sorted(set(map(self.owner, self.given_sides)))

    def owner(self, side: int) -> int:
        """The direction whose word counts this one uses. Under agreement both have the same."""
        return 0 if self.by_agreement else side

    def require_side(self, reverse: bool) -> int:
        """The given side of a direction that is trained."""
        if reverse not in self.given_sides:
            raise DragomanError(
                f"this aligner has only the {self.direction} direction; train it in both"
            )
        return int(reverse)


@dataclass(frozen=True)
class Decoding:
    """How to read links off a model.

    Attributes:
        threshold: Keep links whose confidence is above this. Lower gives more links, higher
            gives surer ones.
        combine: `grow-posteriors` takes the geometric mean of the two directions' posteriors,
            raised where one direction extends an agreed link to the next word. The others
            threshold each direction by itself, then keep one or symmetrise them.
        viterbi: Put each direction's best alignment in place of its posteriors.
    """

    threshold: float = 0.4
    combine: Combination = "grow-posteriors"
    viterbi: bool = False

    def __post_init__(self) -> None:
        _require_range("threshold", self.threshold, float, 0, 1)
        require_choice("combine", self.combine, Combination)

    def require_directions(self, training: Training) -> None:
        for reverse, other in ((False, "reverse"), (True, "forward")):
            if self.combine not in ("grow-posteriors", other):
                training.require_side(reverse)


def require_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise DragomanError(f"unknown {name} {value!r}; use one of {', '.join(get_args(choices))}")


def _require_range(name: str, value: float, kind: type, low: int, high: int) -> None:
    if not (low <= value <= high and kind(value) == value):
        number = "a whole number" if kind is int else "a number"
        raise DragomanError(f"{name} cannot be {value}; give {number} from {low} to {high:,}")


DEFAULT_TRAINING = Training()
DEFAULT_DECODING = Decoding()

"""What a user can choose about training and about reading links off a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Decoding:
    """How posteriors become links.

    Attributes:
        threshold: Between 0 and 1. Lower gives more links, higher gives surer ones.
    """

    threshold: float = 0.4

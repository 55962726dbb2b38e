"""The learning rules, as choices for the one loop in `trainer`."""

from dataclasses import dataclass

from tutee.errors import TuteeError


@dataclass(frozen=True)
class Recipe:
    rate: float = 1e-3
    hard: bool = False
    """Learn only from the likeliest class."""
    replayed: int = 0
    """Stored samples that are learned again with each new one. The settings below need some."""
    warm_up: int = 0
    """Updates for each class until the rate is full. Adam's first steps would otherwise wreck a good model."""
    averaged: float = 0
    """The model is the weights' running average over about this share of the updates so far."""
    true_weight: float = 1
    evened: float = 0
    """How far the answers ignore how common a class is: 0 not at all, 1 wholly."""
    doubt: float = 0
    """The probability that the student must leave to all classes when it weighs a teacher's word."""
    noise: float = 0
    """Added to frozen layers' features, as a share of their spread, so that a teacher's slips are not memorised."""


RECIPES = {
    "auto": Recipe(2.5e-3, replayed=7, warm_up=3, averaged=0.1, true_weight=3, evened=0.5, doubt=0.003, noise=0.8),
    "kt": Recipe(hard=True),
}


def recipe_name(given: str) -> str:
    if (name := str(given).strip().lower()) not in RECIPES:
        raise TuteeError(f"there is no recipe {given!r} for a stream: pick {' or '.join(RECIPES)}")
    return name

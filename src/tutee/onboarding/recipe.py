"""What a recipe is, and the recipes that have names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tutee.model.model import Model
from tutee.onboarding.report import Distillation, SourceReport
from tutee.onboarding.target import Target


@dataclass(frozen=True)
class Outcome:
    model: Model
    sources: Sequence[SourceReport]
    distillation: Distillation | None = None


Recipe: TypeAlias = Callable[[Target], Outcome]

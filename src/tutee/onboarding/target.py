"""The new domain, and what is asked for it."""

from collections.abc import Iterable
from dataclasses import dataclass

from tutee.errors import TuteeError, listing
from tutee.onboarding.budget import Budget
from tutee.onboarding.link import Link
from tutee.progress import Progress
from tutee.samples.samples import Samples
from tutee.stats.classes import union


@dataclass(frozen=True)
class Target:
    link: Link
    samples: Samples
    """In the user's channel order, which the new model takes."""
    pooled: Samples
    """The same rows in the pool's channel order."""
    named_classes: tuple[str, ...] | None
    architecture: str | None
    budget: Budget | None
    seed: int
    progress: Progress

    def label_space(self, *offered: Iterable[str]) -> tuple[str, ...]:
        """The classes that the user named, or else those of the labels and of the sources together."""
        classes = self.named_classes or union(self.samples.classes, *offered)
        if len(classes) < 2:
            raise TuteeError(f"a model needs at least two classes, and there is only {listing(classes)}: add another")
        return classes

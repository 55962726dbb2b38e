"""What the pool knows of each of the target's modalities, as one prior."""

from collections.abc import Sequence

from tutee.onboarding.target import Target
from tutee.pool.rehearsal import Rehearsal
from tutee.stats.classes import positions, union
from tutee.stats.prior import Prior


class Briefing:
    def __init__(self, target: Target, sizes: Sequence[int]) -> None:
        """`sizes` counts each modality's features."""
        shared = (target.pooled.get(part.name) for part in target.samples.layout.modalities)
        summaries = [None if part is None else target.link.summary(part.layout) for part in shared]
        self._parts = [
            (size, summary and (summary.classes, summary.estimate().smoothed(summary.rehearsal.settings)))
            for size, summary in zip(sizes, summaries, strict=True)
        ]
        known = [summary for summary in summaries if summary]
        self.classes = union(*(summary.classes for summary in known))
        self.sources = max((summary.sources for summary in known), default=0)
        rehearsals = (summary.rehearsal for summary in known)
        self.rehearsal = max(rehearsals, key=lambda r: r.typical_accuracy(True, 0) or 0, default=Rehearsal())
        """That of the modality that says the most."""

    def prior(self, classes: tuple[str, ...]) -> Prior | None:
        if not self.sources:
            return None
        return Prior.side_by_side(
            [
                known[1].for_classes(positions(classes, known[0])) if known else Prior.unknown(len(classes), size)
                for size, known in self._parts
            ]
        )

"""What happened while a target was onboarded."""

from tutee.model.cost import Cost
from tutee.records import Record
from tutee.stats.intervals import Estimate
from tutee.stats.prior import Settings
from tutee.tables import table
from tutee.units import format_bytes, format_seconds

_SOURCES_SHOWN = 10


class SourceReport(Record):
    """One source that was fetched and tried."""

    name: str
    architecture: str
    chosen: bool
    reason: str
    similarity: float
    """Of its moments and the target's, from -1 to 1."""
    centroid_similarity: float
    accuracy: float | None
    """On the target's labels, before any adaptation."""
    score: float
    weight: float
    """Its share of the fused answer, averaged over the target's samples."""


class ExpertReport(Record):
    """One of `auto`'s experts that is not a source's model."""

    name: str
    weight: float
    accuracy: float | None
    """On held-out labels, before the unlabelled samples are used."""
    agreement: float | None
    """With what the labels alone suggest, over all of the samples, from -1 to 1."""


class PriorReport(Record):
    sources: int
    """How many it sums up. Those whose classes disagree with the others', or have too few rows, are left out."""
    settings: Settings


class Distillation(Record):
    """Where HaT's joint training ended."""

    mixer_accuracy: float
    """On the labels that the mixer was trained on, so no estimate of the model's accuracy."""
    b: float
    alpha: float
    dictionary_updates: int


class Report(Record):
    recipe: str
    architecture: str
    classes: tuple[str, ...]
    labelled: int
    unlabelled: int
    pool_sources: int
    sources: tuple[SourceReport, ...]
    experts: tuple[ExpertReport, ...]
    prior: PriorReport | None
    distillation: Distillation | None
    estimate: Estimate | None
    """Of the model's accuracy on later samples."""
    why_no_estimate: str | None
    notes: tuple[str, ...]
    bytes_transferred: int
    """Every message and model, both ways."""
    bytes_of_every_model: int
    cost: Cost
    seconds: float

    def __str__(self) -> str:
        facts = {
            "Model": f"{self.architecture} by the {self.recipe} recipe, in {format_seconds(self.seconds)}",
            "Classes": ", ".join(self.classes),
            "Samples": f"{self.labelled} labelled, {self.unlabelled} unlabelled",
            "Accuracy": str(self.estimate or f"not known: {self.why_no_estimate}"),
            "Cost": str(self.cost),
            "Traffic": f"{format_bytes(self.bytes_transferred)}, against {format_bytes(self.bytes_of_every_model)} "
            f"for every model ({self.bytes_transferred / self.bytes_of_every_model:.0%})",
            "Sources": f"{self.pool_sources} in the pool, {len(self.sources)} of their models fetched, "
            f"{sum(source.chosen for source in self.sources)} of those used",
        }
        if self.prior:
            settings = ", ".join(f"{name} {value:g}" for name, value in self.prior.settings)
            facts["Prior"] = f"from the cards of {self.prior.sources} sources, with {settings}"
        if self.experts:
            facts["Experts"] = ", ".join(f"{expert.name} {expert.weight:.0%}" for expert in self.experts)
        if d := self.distillation:
            facts["Distilled"] = f"with weight {d.alpha:.2f}; the mixer got {d.mixer_accuracy:.0%} of the labels right"
        return table([*facts.items(), *(("Note", note) for note in self.notes)]) + (
            f"\n\n{self._source_table()}" if self.sources else ""
        )

    def _source_table(self) -> str:
        shown = [source for i, source in enumerate(self.sources) if source.chosen or i < _SOURCES_SHOWN]
        header = ["source", "model", "moments", "centroids", "accuracy", "weight", "why"]
        rows = [
            [
                s.name,
                s.architecture,
                f"{s.similarity:.2f}",
                f"{s.centroid_similarity:.2f}",
                "-" if s.accuracy is None else f"{s.accuracy:.0%}",
                f"{s.weight:.0%}" if s.chosen else "-",
                f"{'chosen' if s.chosen else 'left'}: {s.reason}",
            ]
            for s in shown
        ]
        rest = len(self.sources) - len(shown)
        return table([header, *rows]) + (f"\n… and {rest} more that were left" if rest else "")

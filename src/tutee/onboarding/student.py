"""A fresh PyTorch network for the target, within its budget."""

from tutee.model.metadata import Lineage
from tutee.model.model import Model
from tutee.onboarding.target import Target
from tutee.training import architectures, loop
from tutee.training.conversion import export
from tutee.training.network import Network


def draft(target: Target, classes: tuple[str, ...], architecture: str) -> Model:
    """An untrained model, for measuring."""
    with loop.seeded(0):
        return export(architectures.build(architecture, target.samples.layout, classes), Lineage(made_by="draft"))


def choose(target: Target, classes: tuple[str, ...]) -> str:
    """The named architecture, or else the first that fits the budget, or else the default."""
    layout = target.samples.layout
    name = architectures.resolve(target.architecture, layout)
    if target.budget is None:
        return name
    candidates = [name] if target.architecture else architectures.suitable(layout)
    return target.budget.first_fit(candidates, lambda name: draft(target, classes, name))


def fresh(target: Target, classes: tuple[str, ...], architecture: str) -> Network:
    network = architectures.build(architecture, target.samples.layout, classes)
    network.fit_scaling(target.samples.values)
    return network

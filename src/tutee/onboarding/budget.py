"""What a device can afford, and the architecture that fits it."""

from collections.abc import Callable, Iterable

from tutee.errors import TuteeError
from tutee.model.cost import Cost, measure
from tutee.model.model import Model
from tutee.units import format_seconds, parse_bytes, parse_seconds


class Budget:
    """Limits on memory (weights plus peak activations) and on the time for one sample, measured on this machine.

    >>> Budget(memory="64kB", latency="2ms")
    Budget(memory=64000, latency=0.002)
    """

    def __init__(self, memory: str | int | None = None, latency: str | float | None = None) -> None:
        """Numbers count bytes and seconds."""
        self.memory = None if memory is None else parse_bytes(memory)
        self.latency = None if latency is None else parse_seconds(latency)

    def load(self, cost: Cost) -> float:
        """The share that a model takes of the tightest limit. It fits at 1 or less."""
        memory = cost.memory_bytes / self.memory if self.memory else 0
        return max(memory, cost.latency_seconds / self.latency if self.latency else 0)

    def first_fit(self, architectures: Iterable[str], draft: Callable[[str], Model]) -> str:
        """The first architecture whose `draft`, a model of the right size, fits."""
        costs = {}
        for name in architectures:
            costs[name] = measure(draft(name))
            if self.load(costs[name]) <= 1:
                return name
        nearest = min(costs, key=lambda name: self.load(costs[name]))
        # Rounded up, so that the budget in the message does work.
        needs = (
            f"{-(-costs[nearest].memory_bytes // 100) / 10:g}kB and {format_seconds(costs[nearest].latency_seconds)}"
        )
        if len(costs) == 1:
            raise TuteeError(f"{nearest} does not fit the budget: it needs {needs} a sample")
        raise TuteeError(f"no architecture fits the budget: the smallest that would is {needs} a sample, for {nearest}")

    def __repr__(self) -> str:
        return f"Budget(memory={self.memory}, latency={self.latency})"

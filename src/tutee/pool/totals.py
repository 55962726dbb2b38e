"""All that a pool knows of its sources' fixed features. A panel of them screens the rest and tunes the prior."""

import hashlib
from collections.abc import Callable, Sequence

from tutee.pool.aggregate import Aggregate
from tutee.pool.rehearsal import Rehearsal, rehearse
from tutee.pool.screening import Screen
from tutee.pool.statistics import Statistics
from tutee.pool.summary import Summary
from tutee.records import Record

PANEL_SIZE = 16


class Totals(Record):
    """A function of the sources in the pool and their order, and of none that has left it."""

    front_end: str
    screen: Screen
    rehearsal: Rehearsal
    aggregate: Aggregate | None = None
    screened_out: int = 0

    @staticmethod
    def of(keys: Sequence[str], load: Callable[[str], Statistics]) -> "Totals":
        """Summed afresh from the statistics that `keys` name, oldest first."""
        eligible = keys[: _eligible(len(keys))]
        by_lot = sorted(range(len(eligible)), key=lambda i: hashlib.sha256(str(i).encode()).digest())
        panel = {i: load(keys[i]) for i in sorted(by_lot[:PANEL_SIZE])}
        screen, verdicts = Screen.of(list(panel.values()))
        passed = dict(zip(panel, verdicts, strict=True))
        rehearsal = rehearse([source for i, source in panel.items() if passed[i]])
        totals = Totals(front_end=next(iter(panel.values())).front_end, screen=screen, rehearsal=rehearsal)
        for i, key in enumerate(keys):
            totals = totals.plus(panel.get(i) or load(key), passed.get(i))
        return totals

    def plus(self, source: Statistics, passes: bool | None = None) -> "Totals":
        if not (self.screen.passes(source) if passes is None else passes):
            return self.replace(screened_out=self.screened_out + 1)
        one = Aggregate.of(source)
        return self.replace(aggregate=self.aggregate + one if self.aggregate else one)

    def summary(self) -> Summary | None:
        return Summary.of(self.front_end, self.aggregate, self.rehearsal) if self.aggregate else None


def panel_changes_at(count: int) -> bool:
    """Whether the totals must be summed afresh when a pool grows to `count` sources.

    Past the panel's size that is each time the pool doubles, so the average cost of adding a source stays flat.
    """
    return _eligible(count) == count


def _eligible(count: int) -> int:
    return count if count <= PANEL_SIZE else 1 << (count.bit_length() - 1)

"""All that a pool knows of its sources' fixed features. A panel of them screens the rest and tunes the prior."""

import hashlib
from collections.abc import Mapping, Sequence

from tutee.pool.aggregate import Aggregate
from tutee.pool.rehearsal import Rehearsal, rehearse
from tutee.pool.screening import Screen
from tutee.pool.statistics import Statistics
from tutee.pool.summary import Summary
from tutee.records import Record

PANEL_SIZE = 16
MOST_ELIGIBLE = 256


class Panel(Record):
    members: dict[str, bool]
    """By the digest of its statistics, whether each passes when judged by the others."""
    front_end: str
    screen: Screen
    rehearsal: Rehearsal

    @staticmethod
    def of(members: Sequence[str], statistics: Mapping[str, Statistics]) -> "Panel":
        sources = [statistics[digest] for digest in members]
        screen, verdicts = Screen.of(sources)
        # On its own model's labels a source would score too well.
        players = [source for source, passed in zip(sources, verdicts, strict=True) if passed and not source.guessed]
        passed = dict(zip(members, verdicts, strict=True))
        return Panel(members=passed, front_end=sources[0].front_end, screen=screen, rehearsal=rehearse(players))

    def share_of(self, digest: str, source: Statistics) -> "Share":
        passes = self.members[digest] if digest in self.members else self.screen.passes(source)
        return Share(aggregate=Aggregate.of(source) if passes else None)

    def summary_of(self, share: "Share") -> Summary | None:
        return Summary.of(self.front_end, share.aggregate, self.rehearsal) if share.aggregate else None


class Share(Record):
    """What some sources add to the prior: nothing, if none passes the screen."""

    aggregate: Aggregate | None = None

    def __add__(self, other: "Share") -> "Share":
        a, b = self.aggregate, other.aggregate
        return Share(aggregate=a + b if a and b else a or b)


def by_lot(names: Sequence[str]) -> list[int]:
    """The panel's places among sources that are in order of seniority.

    A new panel means summing afresh. So it is drawn anew only when the pool doubles, and not past MOST_ELIGIBLE.
    """
    eligible = len(names) if len(names) <= PANEL_SIZE else 1 << (len(names).bit_length() - 1)
    lots = [hashlib.sha256(name.casefold().encode()).digest() for name in names[:eligible]]
    return sorted(sorted(range(len(lots)), key=lots.__getitem__)[:PANEL_SIZE])

"""What an evaluation found."""

from collections import defaultdict

from tutee.records import Record
from tutee.tables import table
from tutee.units import format_seconds

TENTH, ONE_A_CLASS, NONE = SETTINGS = ("10% labelled", "one label a class", "no labels")


class Score(Record):
    method: str
    setting: str
    accuracy: float
    standard_error: float | None
    """Over the domains, if there were several."""
    seconds: float
    """The median for one domain."""
    memory_bytes: int
    by_domain: dict[str, float]
    confusion: tuple[tuple[int, ...], ...]
    """Counts of (label, answer) over the evaluation's classes, for all domains together."""


class Evaluation(Record):
    domains: int
    classes: tuple[str, ...]
    targets: tuple[str, ...]
    split: str
    """What each target was tested on, in words."""
    scores: tuple[Score, ...]

    def __str__(self) -> str:
        cells: dict[str, dict[str, str]] = defaultdict(dict)
        for score in self.scores:
            error = "" if score.standard_error is None else f" ± {100 * score.standard_error:.1f}"
            cells[score.method][score.setting] = f"{100 * score.accuracy:.1f}{error}"
            cells[score.method].setdefault("time", format_seconds(score.seconds))
        columns = [*SETTINGS, "time"]
        rows = [[method, *(row.get(column, "-") for column in columns)] for method, row in cells.items()]
        title = f"Accuracy in % ± standard error for {len(self.targets)} of {self.domains} domains, on {self.split}"
        return f"{title}\n\n{table([['method', *columns], *rows])}"

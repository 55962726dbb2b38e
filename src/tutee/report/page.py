"""What each kind of result shows on its page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from tutee.errors import TuteeError
from tutee.files import PathLike, write_atomically
from tutee.fleet.scores import SETTINGS, Evaluation
from tutee.onboarding.onboard import Result
from tutee.report import plots
from tutee.report.plots import Plot

if TYPE_CHECKING:
    from tutee.streaming.learner import Learner

_MOST_SOURCES = 15


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    plots: list[Plot]


def write_report(subject: "Result | Evaluation | Learner | Mapping[str, Learner]", path: PathLike) -> None:
    """A page that needs no other file and no network. It holds no samples."""
    if isinstance(subject, Result):
        sections = [Section("Onboarding", str(subject.report), list(_of_onboarding(subject)))]
    elif isinstance(subject, Evaluation):
        sections = [Section("Evaluation", str(subject), list(_of_evaluation(subject)))]
    else:
        learners = subject if isinstance(subject, Mapping) else {"": subject}
        if not all(hasattr(learner, "history") for learner in learners.values()):
            raise TuteeError(
                f"a report is of what onboard or evaluate gives, or of a Learner, not {type(subject).__name__}"
            )
        sections = [
            Section(f"Student {name}", str(one.status), list(_of_stream(one))) for name, one in learners.items()
        ]
    template = jinja2.Template(files("tutee.report").joinpath("page.html").read_text("utf-8"), autoescape=True)
    write_atomically(Path(path), template.render(sections=sections).encode())


def _of_onboarding(result: Result) -> Iterator[Plot]:
    report, model = result.report, result.model
    if sources := report.sources[:_MOST_SOURCES]:
        caption = "How like the samples each fetched source's moments are. Blue ones were chosen."
        yield plots.bars(Plot("Sources", caption), [(s.name, s.similarity, s.chosen) for s in sources])
    shares = [(e.name, e.weight, True) for e in report.experts] + [
        (s.name, s.weight, True) for s in sources if s.chosen
    ]
    yield plots.bars(Plot("Mixer weights", "Each expert's share of the fused answer."), shares, are_shares=True)
    if curves := result.curves:
        yield plots.curves(Plot("Learning curve", curves.caption), curves.lines, curves.across)
    if calibration := model.metadata.calibration:
        caption = f"On {calibration.rows} held-out {calibration.held_out}."
        yield plots.confusion(Plot("Confusion", caption), model.classes, calibration.confusion)
    if sizes := result.alternatives():
        caption = "How often a model of each size gives the fused experts' answer, on these samples."
        yield plots.against_size(Plot("Accuracy against size", caption), sizes)


def _of_evaluation(evaluation: Evaluation) -> Iterator[Plot]:
    scores, lines = evaluation.scores, dict[str, dict[str, float]]()
    for score in sorted(scores, key=lambda score: -SETTINGS.index(score.setting)):
        lines.setdefault(score.method, {})[score.setting] = score.accuracy
    yield plots.curves(Plot("Learning curve", "Mean accuracy on the held-out domains."), lines, "")
    first = scores[0]
    sizes = {s.method: (s.memory_bytes, s.accuracy) for s in scores if s.setting == first.setting}
    yield plots.against_size(Plot("Accuracy against size", f"With {first.setting}."), sizes)
    caption = f"{first.method}, with {first.setting}."
    yield plots.bars(Plot("By domain", caption), [(*pair, True) for pair in first.by_domain.items()], are_shares=True)
    yield plots.confusion(Plot("Confusion", caption), evaluation.classes, first.confusion)


def _of_stream(learner: "Learner") -> Iterator[Plot]:
    if history := learner.history:
        caption = "Agreement with the labels as given, before each sample was learned."
        yield plots.curves(Plot("Learning curve", caption), {"agreement": history}, "labelled samples")
    status = learner.status
    yield plots.confusion(Plot("Confusion", "Recent answers against those labels."), learner.classes, status.confusion)
    yield plots.bars(
        Plot("F1", "For each class."), [(name, score.f1, True) for name, score in status.per_class.items()]
    )

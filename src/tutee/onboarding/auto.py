"""The default recipe: select a few sources, fuse them with the pool's prior, and inject that into a small model."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.model import bands
from tutee.model.frontend import front_end
from tutee.model.metadata import Lineage, Parent
from tutee.onboarding.briefing import Briefing
from tutee.onboarding.confidence import Student, assess, why_no_estimate
from tutee.onboarding.fit import telling
from tutee.onboarding.fragility import fragile
from tutee.onboarding.fusion import Verdict
from tutee.onboarding.panel import POOL, Panel, Scaling, standardise
from tutee.onboarding.recipe import Curves, Outcome
from tutee.onboarding.report import ExpertReport, PriorReport, SourceReport
from tutee.onboarding.selection import OMEGA, Candidate, examine
from tutee.onboarding.target import Target
from tutee.onboarding.teacher import Teacher
from tutee.pool.rehearsal import Rehearsal
from tutee.samples.extent import extents
from tutee.samples.splits import recordings
from tutee.stats.classes import ABSENT, missing, positions

SOURCES = 2
_ABOVE_AVERAGE = 1.2
"""How much larger than the pool's average a fetched model may be. This bounds the traffic."""
MOST_UNLABELLED = 4000
_COUNTS = 0.01
"""The weight from which an expert is said to have been used."""
_CLEARLY_BETTER = 0.15


def auto(target: Target) -> Outcome:
    link, layout = target.link, target.samples.layout
    front = front_end(layout, None, target.orders)
    features, briefing = front(target.samples.values, target.progress), Briefing(target, front.sizes)
    rehearsal, largest = briefing.rehearsal, int(_ABOVE_AVERAGE * link.overview.model_bytes / link.overview.sources)
    candidates = examine(target, link.most_similar(target.pooled, SOURCES, largest))
    scaling, panel = _convene(target, features, fragile(front, target.samples.values, features), briefing, candidates)
    fit = panel.fuse(rehearsal.settings.sharing)
    teacher = Teacher(scaling, fit, rehearsal.settings.drift, panel.classes, layout, target.orders)
    verdicts = list(zip(candidates, panel.source_verdicts, strict=True))
    used = [candidate.source for candidate, verdict in verdicts if verdict.weight >= _COUNTS]
    parents = tuple(Parent(name=source.name, digest=source.model.digest) for source in used)
    lineage = Lineage(made_by="auto", parents=parents, prior=briefing.sources > 0)

    true = panel.y[panel.judged]
    predicted = fit.left_out_logits(panel.judged, panel.groups).argmax(1)
    voted = panel.votes[panel.judged].argmax(1)
    # The fixed features are blind to some differences, such as a wave's exact form, that a source's network sees.
    blind = panel.vote_weight > 0.5 and (voted == true).sum() > (predicted == true).sum() + _CLEARLY_BETTER * len(true)
    student = _inject(target, teacher, panel, lineage, blind)
    held_out = "labels, by recording" if len(np.unique(panel.groups[panel.judged])) < len(true) else "labels"
    sizes = extents(layout, target.samples.values)
    model, estimate = assess(student, true, voted if blind else predicted, held_out, rehearsal, sizes)
    return Outcome(
        model=model,
        sources=[_explain(*pair) for pair in verdicts],
        experts=[
            ExpertReport(name=name, weight=v.weight, accuracy=v.accuracy, agreement=v.agreement)
            for name, v in zip(panel.priors, panel.verdicts, strict=False)
        ],
        prior=PriorReport(sources=briefing.sources, settings=rehearsal.settings) if briefing.sources else None,
        estimate=estimate,
        why_no_estimate=None if estimate else why_no_estimate(len(true), rehearsal),
        curves=_rehearsed(rehearsal),
        alternatives=lambda: [
            (one.model, one.fidelity)
            for one in (*(teacher.as_bands(name, lineage) for name in bands.names_for(layout)), student)
        ],
        embed=lambda: scaling(features) @ fit.posterior.basis.into * telling(fit.posterior.basis),
    )


def _convene(
    target: Target, features: Array, unusable: Array, briefing: Briefing, candidates: Sequence[Candidate]
) -> tuple[Scaling, Panel]:
    """The experts, over the classes of the labels and of whatever in the pool proves related to the target."""
    labelled = target.samples.labelled
    rng = np.random.default_rng(target.seed)
    rows = rng.permutation(
        np.r_[np.flatnonzero(labelled), rng.permutation(np.flatnonzero(~labelled))[:MOST_UNLABELLED]]
    )
    offered = [briefing.classes] if briefing.sources else [c.source.model.classes for c in candidates]

    def over(classes: tuple[str, ...]) -> tuple[Scaling, Panel]:
        scaling, pooled = standardise(features[rows].astype(float), briefing.prior(classes), unusable)
        y = positions(target.samples.labels, classes)[rows]
        takes = recordings(target.samples)
        groups = _groups(y, None if takes is None else takes[rows])
        return scaling, Panel(scaling(features[rows]), y, groups, classes, pooled, candidates, rows)

    classes = target.label_space(*offered)
    if unknown := missing(classes, [*target.samples.classes, *(name for names in offered for name in names)]):
        raise TuteeError(f"neither the labels nor the pool describe {listing(unknown)}: label an example")
    scaling, panel = over(classes)
    related = panel.vote_weight + (panel.verdicts[0].weight if POOL in panel.priors else 0) >= 10 * _COUNTS
    if not related and target.named_classes is None and 2 <= len(target.samples.classes) < len(classes):
        return over(target.samples.classes)
    return scaling, panel


def _groups(y: Array, takes: Array | None) -> Array:
    """What is held out with each row: its recording, unless that holds every label of some class."""
    alone = np.arange(len(y))
    if takes is None:
        return alone
    pairs = np.unique(np.c_[y, takes][y != ABSENT], axis=0)
    indispensable = pairs[np.bincount(pairs[:, 0])[pairs[:, 0]] == 1, 1]
    return np.where(np.isin(takes, indispensable), alone, len(y) + takes)


def _inject(target: Target, teacher: Teacher, panel: Panel, lineage: Lineage, blind: bool) -> Student:
    """The named student, or else the most accurate that fits. `bands-` models need neither training nor PyTorch."""
    exact, fixed = cache(lambda name: teacher.as_bands(name, lineage)), bands.names_for(teacher.layout)
    given = target.architectures
    names = given or (() if blind else fixed)
    name = names[0] if names and all(one in fixed for one in names) else None
    if target.budget and name:
        try:
            name = target.budget.first_fit(names, lambda one: exact(one).model)
        except TuteeError:
            if given:
                raise
            name = None
    if name not in fixed:
        from tutee.onboarding import distillation, student

        name = student.choose(given, target.budget, teacher.layout, teacher.classes)
    if name in fixed:
        return exact(name)
    answers = panel.votes if blind else teacher.soften(teacher.rows)
    # Other kinds' features cost too much to compute for every variation.
    relabel = teacher.probabilities if teacher.layout.kind == "signal" and not blind else None
    if relabel is None:
        answers = np.where((panel.y == ABSENT)[:, None], answers, np.eye(len(panel.classes))[panel.y])
    return distillation.distil(target, name, teacher.classes, panel.rows, answers, relabel, lineage)


def _rehearsed(rehearsal: Rehearsal) -> Curves | None:
    stages = {"none": (False, 0), "one a class": (True, 0), "all": (True, 1)}
    line = {name: found for name, stage in stages.items() if (found := rehearsal.typical_accuracy(*stage)) is not None}
    caption = "What labels bring the pool's own sources at a later sitting, as simulated from their cards."
    return Curves(caption, "labels", {"accuracy": line}) if line else None


def _explain(candidate: Candidate, verdict: Verdict) -> SourceReport:
    chosen = verdict.weight >= _COUNTS
    evidence = [] if verdict.agreement is None else [f"agreement {verdict.agreement:.2f}"]
    return SourceReport(
        name=candidate.source.name,
        architecture=candidate.source.model.architecture,
        chosen=chosen,
        reason=", ".join(["adds to the other experts" if chosen else "adds nothing to the other experts", *evidence]),
        similarity=candidate.similarity,
        centroid_similarity=candidate.centroid_similarity(OMEGA),
        accuracy=verdict.accuracy,
        score=verdict.weight,
        weight=verdict.weight,
    )

import numpy as np
import pytest

from tutee import Labeller, Teacher, TuteeError
from tutee.streaming.judge import Judge
from tutee.streaming.readiness import RISK, Errors, risk_at
from tutee.streaming.status import class_scores

CLASSES = ["bad", "good"]


def judged(
    seed, student, teacher=(0.9, 0.9), labelled=0, rare=0.5, copies=False, independent=False, goal=0.8, **recalls
):
    """`student` and `teacher` are recalls. A student that `copies` errs on the same samples as its teacher."""
    rng, judge = np.random.default_rng(seed), Judge(CLASSES, goal, recalls)

    def answers(truth, recalls, luck):
        return np.where(luck < np.array(recalls)[truth], truth, 1 - truth)

    checked, names = np.repeat([0, 1], 400), np.array(CLASSES)
    cases = names[answers(checked, teacher, rng.random(800))], names[checked]
    labeller = Labeller("t.bad => s.bad; otherwise => s.good", t=Teacher(CLASSES, cases, independent=independent))
    judge.errors = Errors.of(labeller.lessons["s"], np.arange(2))
    truth, (luck, own_luck, shown) = (rng.random(4000) > rare).astype(int), rng.random((3, 4000))
    labels = np.where(shown < labelled, truth, answers(truth, teacher, luck))
    given = answers(truth, student, luck if copies else own_luck)
    for row in zip(labels.tolist(), given.tolist(), (shown < labelled).tolist(), strict=True):
        judge.record(*row)
    return judge


def test_the_looks_together_spend_no_more_than_the_risk():
    assert 0.99 * RISK < sum(map(risk_at, range(1, 10_000))) <= RISK


def test_the_estimate_corrects_for_the_teachers_errors():
    estimate = judged(0, (0.95, 0.85), teacher=(0.8, 0.8), independent=True).estimate()
    assert estimate.balanced.low < 0.9 < estimate.balanced.high
    assert estimate.balanced.value == pytest.approx(0.9, abs=0.05)  # Agreement is only 0.74.


@pytest.mark.parametrize("options", [{"independent": True}, {"labelled": 0.3}, {"teacher": (0.99, 0.99)}])
def test_only_a_student_above_the_goal_is_ready(options):
    assert sum(judged(seed, (0.79, 0.79), **options).ready for seed in range(20)) <= 2
    assert sum(judged(seed, (0.9, 0.9), **options).ready for seed in range(20)) >= 18


def test_agreeing_with_a_teacher_that_misses_defects_is_not_being_ready():
    judge = judged(0, (0.8, 0.99), teacher=(0.8, 0.99), copies=True, goal=None, bad=0.85)
    assert np.trace(judge.monitor.counts()[0]) == judge.monitor.counts().sum()
    assert not judge.ready
    assert judged(0, (0.8, 0.99), teacher=(0.8, 0.99), copies=True, goal=None, BAD=0.6).ready


@pytest.mark.parametrize("options", [{}, {"independent": True}, {"labelled": 1}])
def test_always_naming_the_common_class_is_never_ready(options):
    assert not any(judged(seed, (0, 1), rare=0.02, goal=0.6, **options).ready for seed in range(10))


def test_a_steady_stream_sounds_no_drift_alarm():
    assert sum(judged(seed, (0.7, 0.95), labelled=0.1).monitor.drifts for seed in range(20)) == 0


def test_errors_of_two_teachers_combine_through_the_rules():
    def switch(slips):
        outputs = ["on"] * (10_000 - slips) + ["off"] * 10_000 + ["on"] * slips
        return Teacher(["off", "on"], (outputs, ["on"] * 10_000 + ["off"] * 10_000))

    lesson = Labeller("a.on and not b.on => s.bad; otherwise => s.good", a=switch(1000), b=switch(3000)).lessons["s"]
    false_alarms = np.mean([0.9 * 0.3, 0.1 * 0.7, 0.1 * 0.3])
    expected = [[0.9 * 0.7, 1 - 0.9 * 0.7], [false_alarms, 1 - false_alarms]]
    np.testing.assert_allclose(lesson.draw_errors(np.random.default_rng(0), 50).mean(0), expected, atol=0.005)


def test_scores_of_a_class():
    score = class_scores(CLASSES, np.array([[6, 2], [4, 8]]))["bad"]
    assert (score.count, score.precision, score.recall, score.f1) == pytest.approx((8, 0.6, 0.75, 2 / 3))


@pytest.mark.parametrize("goal", [0, 1, 95, "high"])
def test_a_goal_is_a_share(goal):
    with pytest.raises(TuteeError, match="between 0 and 1"):
        Judge(CLASSES, goal, {})


def test_a_teacher_checked_on_few_cases_leaves_the_estimate_near_the_agreement():
    rng, classes = np.random.default_rng(0), list("abcdefghijkl")
    teacher = Teacher(classes, (classes + classes[:8] + classes[:4], classes * 2))
    lesson = Labeller("; ".join(f"t.{c} => s.{c}" for c in classes), t=teacher).lessons["s"]
    judge = Judge(classes, None, {})
    judge.errors = Errors.of(lesson, np.arange(12))
    for label in rng.integers(12, size=300).tolist():
        judge.record(label, label if rng.random() < 0.65 else int(rng.integers(12)), False)
    assert judge.estimate().balanced.value == pytest.approx(0.68, abs=0.15)
    assert "24 cases" in judge.estimate().basis

"""How often a student of known accuracy is declared ready. The students here are fixed, and do not learn."""

import numpy as np

import tutee
from tutee.stats.classes import positions
from tutee.streaming.judge import Judge
from tutee.streaming.readiness import Errors

LENGTH = 6000
GOAL = 0.8


def is_declared_ready(lesson, classes, truth, verdicts, answers, shown, goal):
    """`shown` marks the samples that come with a true label."""
    judge = Judge(classes, goal, {})
    judge.errors = Errors.of(lesson, positions(classes, lesson.classes))
    for row in zip(np.where(shown, truth, verdicts).tolist(), answers.tolist(), shown.tolist(), strict=True):
        judge.record(*row)
        if judge.ready:
            return True
    return False


def simulated(rng, accuracy, labelled=0.0, teacher=(0.9, 0.9), shares=(0.5, 0.5), copies=False, independent=False):
    """Two classes. `teacher` holds its recalls. A student that `copies` is wrong wherever its teacher is, if it can."""
    classes, recalls = ["bad", "good"], np.array(teacher)
    checked = np.repeat([0, 1], 200)
    said = np.where(rng.random(len(checked)) < recalls[checked], checked, 1 - checked)
    cases = [classes[c] for c in said], [classes[c] for c in checked]
    camera = tutee.Teacher(classes, cases, independent=independent)
    lesson = tutee.Labeller("camera.bad => part.bad; otherwise => part.good", camera=camera).lessons["part"]
    truth, luck = rng.choice(2, LENGTH, p=shares), rng.random(LENGTH)
    verdicts = np.where(luck < recalls[truth], truth, 1 - truth)
    own = recalls + accuracy - recalls.mean() if copies else np.full(2, accuracy)
    answers = np.where((luck if copies else rng.random(LENGTH)) < own[truth], truth, 1 - truth)
    return is_declared_ready(lesson, classes, truth, verdicts, answers, rng.random(LENGTH) < labelled, GOAL)


def real(rng, cases, labelled):
    """Rows are drawn from a person's test rows, and the goal is a point above the student's accuracy on them."""
    lesson, classes, truth, verdicts, answers = cases[rng.integers(len(cases))]
    accuracy = np.mean([np.mean(answers[truth == c] == c) for c in range(len(classes))])
    rows, shown = rng.integers(len(truth), size=LENGTH), rng.random(LENGTH) < labelled
    goal = min(accuracy + 0.01, 0.999)
    return is_declared_ready(lesson, classes, truth[rows], verdicts[rows], answers[rows], shown, goal)


def real_case(stream):
    """A student that has learned this teacher's mistakes, as any would."""
    classes, said = stream.student.classes, [evidence.verdict for evidence in stream.test_evidence]
    numbers = (positions(names, classes) for names in (stream.test_truth, said, stream.run("auto")))
    return stream.test_evidence[0].lesson, classes, *numbers


SITUATIONS = {
    "90% teacher, no true labels": {},
    "90% teacher, `independent`": {"independent": True},
    "90% teacher, 10% true labels": {"labelled": 0.1},
    "99% teacher, no true labels": {"teacher": (0.99, 0.99)},
    "Teacher misses a fifth of the defects, student copies it": {
        "teacher": (0.8, 0.99),
        "shares": (0.2, 0.8),
        "copies": True,
    },
    "The same with 10% true labels": {"teacher": (0.8, 0.99), "shares": (0.2, 0.8), "copies": True, "labelled": 0.1},
}

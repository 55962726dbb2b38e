import numpy as np
import pytest
from synthetic import person

from tutee import Labeller, Teacher, TuteeError

RULES = "t.on => s.yes; otherwise => s.no"


def test_a_hard_teacher_gives_its_likeliest_class_and_claims_no_calibration():
    evidence = Labeller(RULES, t=Teacher(["off", "on"], hard=True))(t=[0.4, 0.6])["s"]
    assert (evidence.likelihood, evidence.calibrated) == ({"no": 0, "yes": 1}, False)


def test_a_likelihood_does_not_depend_on_the_classes_shares_among_the_checked_cases():
    # The switch is on for 60% of the one class and for 10% of the other, which has five times the cases.
    outputs = ["on"] * 120 + ["off"] * 80 + ["on"] * 100 + ["off"] * 900
    teacher = Teacher(["off", "on"], (outputs, ["on"] * 200 + ["off"] * 1000))
    evidence = Labeller(RULES, t=teacher)(t="on")["s"]
    assert evidence.calibrated
    assert evidence.likelihood == pytest.approx({"yes": 1, "no": 0.1 / 0.6}, abs=0.02)


def test_a_score_in_any_units_is_calibrated_from_a_few_cases():
    teacher = Teacher(["off", "on"], ([310, 290, 305, 120, 150, 135], ["off"] * 3 + ["on"] * 3))
    assert teacher.probabilities(300)[1] < 0.3 < 0.7 < teacher.probabilities(130)[1] < 0.99


def test_a_model_brings_its_calibration_and_takes_samples_or_probabilities(model):
    teacher, x = Teacher(model), person(1).x
    assert teacher.calibrated
    np.testing.assert_allclose(teacher.probabilities(x[0]), teacher.probabilities(model.predict_proba(x[:1])[0]))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ([0.5, np.nan], "NaN"),
        ([0.2, 0.3, 0.5], "2 probabilities"),
        (7, "calibrate"),
        ("ajar", "not among"),
        ({}, "num"),
    ],
)
def test_bad_outputs_name_the_teacher_and_the_cause(output, message):
    with pytest.raises(TuteeError, match=f"^t: .*{message}"):
        Labeller(RULES, t=Teacher(["off", "on"]))(t=output)


@pytest.mark.parametrize("cases", [([], []), ([1, 2], ["on"]), ([1, 2], ["on", "on"]), ([1, 2], ["on", "ajar"]), 3])
def test_bad_checked_cases_are_refused(cases):
    with pytest.raises(TuteeError):
        Teacher(["off", "on"], cases)

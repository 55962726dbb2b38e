import numpy as np
import pytest
from scipy.special import softmax

from tutee.stats.calibration import Calibration, fit_temperature


def test_the_temperature_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((4000, 3))
    true = (rng.random((4000, 1)) > softmax(logits, 1).cumsum(1)).sum(1)
    assert fit_temperature(3 * logits, true) == pytest.approx(3, rel=0.1)


def test_eight_right_answers_buy_ninety_percent():
    logits = np.tile([10.0, 0.0], (8, 1))
    temperature = fit_temperature(logits, np.zeros(8, int))
    assert softmax(logits[0] / temperature)[0] == pytest.approx(0.9, abs=0.01)


def test_confusion_has_true_classes_as_rows():
    calibration = Calibration.fit(np.array([[1.0, 0], [0, 1], [0, 1], [0, 1]]), np.array([0, 0, 1, 1]), "recordings")
    assert (calibration.confusion, calibration.rows, calibration.accuracy) == (((1, 1), (0, 2)), 4, 0.75)

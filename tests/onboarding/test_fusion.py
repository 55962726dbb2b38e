import numpy as np
import pytest

from tutee.onboarding.fit import from_labels, log_density
from tutee.onboarding.fusion import Opinion, agreement, weigh
from tutee.stats.posterior import Basis
from tutee.stats.prior import Prior

RNG = np.random.default_rng(0)
Y = np.arange(120) % 3
GOOD, NOISE = 3 * np.eye(3)[Y] + RNG.standard_normal((120, 3)), RNG.standard_normal((120, 3))


def test_agreement_ignores_scale_and_bias():
    assert agreement(GOOD, 5 * GOOD + np.array([9, 0, -9])) == pytest.approx(1)
    assert abs(agreement(GOOD, NOISE)) < 0.15


def test_held_out_labels_outweigh_a_perfect_fit():
    memoriser, honest = Opinion(GOOD, NOISE, 1, False), Opinion(GOOD, GOOD, 0.1, False)
    assert weigh([memoriser, honest], Y, None, np.ones(3, bool))[1].weight > 0.95


def test_without_labels_agreement_decides():
    opinions = [Opinion(logits, logits[:0], 1, True) for logits in (NOISE, GOOD + NOISE)]
    assert weigh(opinions, Y[:0], GOOD, np.ones(3, bool))[1].weight > 0.95


@pytest.mark.parametrize("group_size", [1, 4])
def test_leaving_out_in_closed_form_matches_fitting_again(group_size):
    x, groups = GOOD[:24], np.arange(24) // group_size
    nothing = np.zeros((3, 3))
    basis = Basis(Prior(np.eye(3), np.zeros(3), np.eye(3), nothing, np.diag([1.0, 2, 3]), nothing, nothing, nothing))
    fit = from_labels(basis, x @ basis.into, Y[:24])
    without = from_labels(basis, x @ basis.into, np.where(groups == 0, -1, Y[:24]))
    rows = np.flatnonzero(groups == 0)
    width = 1 + (without.posterior.variances - fit.posterior.variances.mean(0)) @ np.diag(fit.precision) / 3
    steps = fit.z[rows, None] - without.posterior.means
    expected = log_density(((steps @ fit.precision) * steps).sum(2) / width, 3) - 1.5 * np.log(width)
    np.testing.assert_allclose(fit.left_out_logits(rows, groups), expected)

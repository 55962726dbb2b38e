import numpy as np
import pytest
import scipy.stats

from tutee.stats.intervals import later_accuracy


def test_without_drift_it_is_a_beta_interval():
    assert later_accuracy(40, 50, np.empty(0), 0.5) == pytest.approx(
        (41 / 52, *scipy.stats.beta(41, 11).interval(0.9)), abs=0.015
    )


def test_it_holds_the_accuracy_of_domains_that_drift_as_the_pools_did():
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        now, (*pool, mine) = rng.uniform(0.7, 0.98), rng.beta(8, 2, 17)
        _, low, high = later_accuracy(rng.binomial(50, now), 50, np.array(pool), 0.85)
        held.append(low <= now * mine <= high)
    assert 0.82 < np.mean(held) < 0.98

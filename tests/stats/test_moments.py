import numpy as np
import pytest
import scipy.stats

from tutee.stats.moments import coarse_similarity, moments


def test_moments_match_scipy():
    x = np.random.default_rng(0).gamma(2, size=(7, 3, 11))
    flat = x.transpose(1, 0, 2).reshape(3, -1)
    expected = [flat.mean(1), flat.std(1), scipy.stats.skew(flat, 1), scipy.stats.kurtosis(flat, 1)]
    np.testing.assert_allclose(moments(x), expected)


def test_a_constant_channel_has_only_a_mean():
    np.testing.assert_allclose(moments(np.full((4, 1, 5), 0.1)).ravel(), [0.1, 0, 0, 0])


def test_similarity_is_the_mean_of_four_cosines():
    target = np.array([[1, 0], [1, 0], [3, 4], [1, 1]])
    source = np.array([[5, 0], [0, 2], [4, 3], [0, 0]])
    assert coarse_similarity(source[None], target) == pytest.approx([(1 + 0 + 24 / 25 + 0) / 4])

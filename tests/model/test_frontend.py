import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from tutee.model.frontend import front_end
from tutee.samples.layout import Layout


def test_the_features_match_numpy():
    x = np.random.default_rng(0).gamma(2, size=(1, 3, 100)).astype("f4") - 1
    s = np.vstack([x[0], np.linalg.norm(x[0], axis=0)]).astype(float)
    z = scipy.stats.zscore(s, axis=1)
    slopes = np.pad(z, ((0, 0), (1, 1)))[:, 2:] - np.pad(z, ((0, 0), (1, 1)))[:, :-2]
    leading = slopes @ z.T / np.linalg.norm(slopes, axis=1, keepdims=True) / 10
    power = 2 * np.abs(np.fft.rfft(z)) ** 2 / 100**2
    low = np.stack([power[:, a:b].sum(1) for a, b in ((1, 3), (3, 5), (5, 9), (9, 17))], axis=1)
    pairs = [0, 0, 1], [1, 2, 2]
    expected = [
        s.mean(1),
        np.log(np.abs(s).mean(1)),
        np.log(s.std(1)),
        np.log(np.abs(np.diff(z)).mean(1) + 1e-3),
        np.tanh(scipy.stats.skew(s, axis=1) / 2),
        z[:3, :50].mean(1),
        np.corrcoef(s)[pairs],
        leading[pairs],
        np.log(np.c_[1 - low.sum(1), low] + 1e-3).ravel(),
    ]
    np.testing.assert_allclose(front_end(Layout(shape=(3, 100)))(x)[0], np.concatenate(expected), atol=2e-3)


@given(st.integers(1, 70), st.integers(1, 600), st.sampled_from([0, 1e-9, 1, 1e9]))
def test_any_shape_and_size_gives_finite_features_and_fewer_parts_a_prefix(channels, steps, scale):
    x = (scale * np.random.default_rng(0).standard_normal((2, channels, steps))).astype("f4")
    full, small = front_end(Layout(shape=(channels, steps))), front_end(Layout(shape=(channels, steps)), 1)
    assert full(x).shape == (2, full.size)
    assert np.isfinite(full(x)).all()
    np.testing.assert_array_equal(small(x), full(x)[:, : small.size])


def test_only_the_signed_features_change_when_an_axis_is_turned():
    front, x = front_end(Layout(shape=(6, 40))), np.random.default_rng(0).standard_normal((5, 6, 40), "f4")
    changed = ~np.isclose(front(x), front(x * np.float32([-1, 1, 1, 1, -1, -1])[:, None]), atol=1e-4).all(0)
    assert changed.any()
    assert not (changed & ~front.signed).any()


@pytest.mark.parametrize(("cycles", "band"), [(400, 0), (100, 2), (1, 4), (6, 6)])
def test_a_tone_in_a_long_window_lands_in_its_octave(cycles, band):
    x = np.sin(2 * np.pi * cycles * np.arange(1024, dtype="f4") / 1024)[None, None]
    assert front_end(Layout(shape=(1, 1024)))(x)[0, -8:].argmax() == band


def test_the_digest_is_that_of_stored_pools():
    """Pools store statistics of these very features. Changing them takes a new pool format, with a migration."""
    assert front_end(Layout(shape=(6, 100))).digest == "c9b92346176d2d65"

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from tutee.stats.packed import Packed
from tutee.stats.posterior import Basis, Discriminant, blended_covariance
from tutee.stats.prior import Prior


def covariance(rng, size=3):
    root = rng.standard_normal((size, size + 2))
    return root @ root.T


@given(st.integers(0, 1000), st.lists(st.integers(0, 5), min_size=2, max_size=4).filter(any))
def test_the_update_is_gaussian_conditioning_on_every_row(seed, counts):
    rng, k = np.random.default_rng(seed), len(counts)
    rows, person_drift, specific_drift, between = (covariance(rng) for _ in range(4))
    person, specific = person_drift + covariance(rng), specific_drift + covariance(rng)
    prior = Prior(
        rng.standard_normal((k, 3)), np.zeros(k), rows, person, specific, person_drift, specific_drift, between
    )
    membership = np.eye(k)[np.repeat(np.arange(k), counts)]
    x = rng.standard_normal((len(membership), 3))

    def joint(shared, own):
        return np.kron(np.ones((k, k)), shared) + np.kron(np.eye(k), own)

    seen = np.kron(membership, np.eye(3))
    noisy = seen @ joint(person, specific) @ seen.T + np.kron(np.eye(len(x)), rows)
    surprise = seen.T @ np.linalg.solve(noisy, (x - membership @ prior.means).ravel())
    basis = Basis(prior)
    posterior = basis.update(membership.sum(0), membership.T @ x @ basis.into)
    for drift, lasting in ((0, joint(person, specific)), (1, joint(person - person_drift, specific - specific_drift))):
        expected = prior.means.ravel() + lasting @ surprise
        np.testing.assert_allclose((posterior.lasting_means(drift) @ basis.back).ravel(), expected, atol=1e-6)


def test_logits_differ_as_gaussian_log_densities_do():
    rng = np.random.default_rng(0)
    classes, x = Discriminant(rng.standard_normal((2, 3)), covariance(rng)), rng.standard_normal((5, 3))
    first, second = (scipy.stats.multivariate_normal(mean, classes.covariance).logpdf(x) for mean in classes.means)
    np.testing.assert_allclose(np.diff(classes.logits(x))[:, 0], second - first)


@given(st.integers(0, 1000), st.integers(1, 12))
def test_a_packed_covariance_of_any_rank_and_scale_comes_back(seed, rank):
    rng = np.random.default_rng(seed)
    root = rng.standard_normal((8, rank)) * np.array([0, 1e-9, 1e9, 1, 1, 1, 1, 1])[:, None]
    sizes = np.linalg.norm(root, axis=1)
    assert (np.abs(Packed.of(root @ root.T).matrix() - root @ root.T) <= 2e-3 * np.outer(sizes, sizes)).all()


@pytest.mark.parametrize("counts", [[2, 0, 5, 1], [[2, 0, 5, 1], [1, 1, 0, 0]]])
def test_domains_updated_at_once_get_what_each_would_alone(counts):
    rng, counts = np.random.default_rng(0), np.array(counts)
    basis = Basis(Prior(rng.standard_normal((3, 3)), np.array([0, 1, 0]), *(covariance(rng) for _ in range(6))))
    sums, scatter = counts[..., None] * rng.standard_normal((2, 4, 3)), covariance(rng)

    def head(counts, sums):
        return basis.update(counts, sums).discriminant(blended_covariance(scatter, counts.sum(-1), 2), 0.5).head

    weights, biases = head(counts, sums)
    for i, own in enumerate(np.broadcast_to(counts, (2, 4))):
        weight, bias = head(own, sums[i])
        np.testing.assert_allclose(np.c_[weights[i], biases[i]], np.c_[weight, bias])

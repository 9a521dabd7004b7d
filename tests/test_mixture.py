"""Tails of sums of chi-squares, and SKAT-O's, against closed forms and Gaussian sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import rarestrat as rs
from rarestrat.association.genes.mixture import shifted_tails
from rarestrat.association.genes.skat_o import RHO, SkatO
from reference_genes import GENES, scores_of

LEVELS = np.r_[1 - 1e-6, 0.99, 0.6, 0.5, 0.4, 10.0 ** -np.arange(1, 25), 1e-100, 1e-290]


@pytest.mark.parametrize("df", [1, 2, 5, 31, 3000])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_equal_weights_give_the_chi_square_tail(df, scale):
    ours = [rs.chi_square_mixture_tail([scale] * df, scale * q) for q in stats.chi2.isf(LEVELS, df)]
    assert_allclose(ours, LEVELS, rtol=1e-4)


def test_five_unit_weights_at_100():
    assert_allclose(rs.chi_square_mixture_tail(np.ones(5), 100), stats.chi2.sf(100, 5), rtol=1e-5)


@given(st.integers(0, 10**6), st.floats(0.01, 120))
def test_paired_weights_give_a_sum_of_exponentials(seed, q):
    weights = np.cumprod([1, *np.random.default_rng(seed).uniform(0.01, 0.8, 5)])
    terms = [np.prod(w / (w - weights[weights != w])) * np.exp(-q / (2 * w)) for w in weights]
    assert_allclose(rs.chi_square_mixture_tail(np.repeat(weights, 2), q), sum(terms), rtol=1e-4)


@pytest.mark.parametrize(("small", "count"), [(0.01, 1000), (0.001, 5000), (0.3, 40), (1e-8, 3)])
@pytest.mark.parametrize("excess", [0.05, 0.9, 1.1, 3, 20, 90])
def test_one_large_weight_among_many_small(small, count, excess):
    q, rest = small * count + excess, stats.chi2(count, scale=small)
    span = rest.ppf(1e-14), min(rest.isf(1e-40), q)
    inside = integrate.quad(lambda x: rest.pdf(x) * stats.chi2.sf(q - x, 1), *span, epsabs=0)[0]
    ours = rs.chi_square_mixture_tail([1] + [small] * count, q)
    assert_allclose(ours, inside + rest.sf(q), rtol=1e-4)


@pytest.mark.parametrize(("df", "shift"), [(1, 0.5), (1, 100), (4, 30), (30, 1000)])
def test_shifts_give_the_noncentral_tail(df, shift):
    q = stats.ncx2.isf(LEVELS[:25], df, shift)
    ours = shifted_tails(np.ones(df), np.full(df, shift / df), np.ones(len(q)), q)
    assert_allclose(ours, LEVELS[:25], rtol=1e-3)


def test_the_ends():
    assert [rs.chi_square_mixture_tail([1, 0], q) for q in (-1, 0, 1e-40)] == [1, 1, 1]
    assert 0 < rs.chi_square_mixture_tail([1, 2], 1e9) < 1e-300
    with pytest.raises(ValueError, match="must not be negative"):
        rs.chi_square_mixture_tail([1, -1], 1)


def sampled_skat_o(test):
    """P(min p <= T) under the Gaussian null: random directions, with the radius integrated."""
    values, vectors = np.linalg.eigh(test.covariance())
    values, vectors, size = values.clip(0), vectors, len(values)
    root = vectors * np.sqrt(values)
    forms = np.array(
        [(1 - r) * np.diag(values) + r * np.outer(root.sum(0), root.sum(0)) for r in RHO]
    )
    quantiles = []
    for form in forms:
        weights = np.linalg.eigvalsh(form).clip(0)
        low, high = 0, 500 * weights.sum()
        for _ in range(50):
            middle = (low + high) / 2
            passes = rs.chi_square_mixture_tail(weights, middle) > test.reported()
            low, high = (middle, high) if passes else (low, middle)
        quantiles.append(low)
    # Directions come from an even mixture of Gaussians, each stretched along one form.
    forms /= np.array(quantiles)[:, None, None]
    tops = np.linalg.eigvalsh(forms)[:, -1]
    tilts = np.clip(1 - 1.5 * tops, 0, None) / tops
    precisions = np.eye(size) - tilts[:, None, None] * forms
    rng = np.random.default_rng(1)
    x = np.vstack(
        [rng.multivariate_normal(np.zeros(size), np.linalg.inv(p), 8000) for p in precisions]
    )
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    heights = np.array([np.vecdot(x @ form, x) for form in forms])
    log_density = np.linalg.slogdet(precisions)[1][:, None] / 2 - size / 2 * np.log1p(
        -tilts[:, None] * heights
    )
    terms = special.chdtrc(size, 1 / heights.max(axis=0)) / np.exp(log_density).mean(axis=0)
    return terms.mean(), stats.sem(terms)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("strong_risk", "flat"),
        ("strong_mixed_covariates", "beta"),
        ("quantitative_strong_covariates", "maf"),
        # R gives exactly 1 for these two, because its quadrature misses the whole integrand.
        ("quantitative_null", "maf"),
        ("null_balanced_a", "maf"),
    ],
)
def test_skat_o_matches_the_gaussian_null_where_r_does_not(name, weights):
    test = SkatO(scores_of(GENES[name]), weights)
    expected, error = sampled_skat_o(test)
    assert abs(test.asymptotic() - expected) < 4.5 * error < 0.05 * expected

"""The mixed model, against GEMMA and against a slow fit of each variant."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats

import rarestrat as rs
from make_fixtures import FIXTURE

PEERS = dict(np.load(FIXTURE))
GENOTYPES, TRAIT, AGE = PEERS["genotypes"], PEERS["trait"], PEERS["age"]
KINSHIP = rs.kinship(GENOTYPES)
NULL = np.column_stack([np.ones(200), AGE])


def best_fit(fixed, variant=None):
    """The least deviance of the contrasts that remove `fixed`, and its variance ratio."""
    contrasts = linalg.null_space(fixed.T)
    values, vectors = np.linalg.eigh(contrasts.T @ KINSHIP @ contrasts)
    rotation = (contrasts @ vectors).T

    def deviance(log_ratio):
        scale = np.sqrt(1 + np.exp(log_ratio) * values)
        rest = rotation @ TRAIT / scale
        if variant is not None:
            x = rotation @ variant / scale
            rest = rest - x * (x @ rest) / (x @ x)
        return 2 * np.log(scale).sum() + len(rest) * np.log(rest @ rest)

    start = min(np.linspace(-11, 11, 45), key=deviance)
    found = optimize.minimize_scalar(deviance, bounds=(start - 0.5, start + 0.5))
    return found.fun, np.exp(found.x)


def generalised(variant, ratio):
    covariance = ratio * KINSHIP + np.eye(200)
    fit = sm.GLS(TRAIT, np.column_stack([variant, NULL]), covariance).fit()
    return fit.params[0], fit.bse[0], fit.pvalues[0]


@pytest.fixture(scope="module")
def scan():
    return rs.association_scan(GENOTYPES, TRAIT, "mixed_model", covariates=AGE)


def test_effects_and_wald_tests_match_gemma(scan):
    assert_allclose(scan[["beta", "se", "p_wald"]], PEERS["gemma"][:, :3], rtol=1e-3, atol=1e-5)


def test_the_likelihood_ratio_test_is_near_gemmas(scan):
    # GEMMA's likelihood is that of the trait, and ours that of its contrasts.
    ours, theirs = np.log10(scan["p_value"]), np.log10(PEERS["gemma"][:, 3])
    assert_allclose(ours, theirs, rtol=0.1, atol=0.02)


def test_each_variant_matches_a_slow_fit(scan):
    null_deviance, _ = best_fit(NULL)
    for index in [*scan["p_value"].nsmallest(4).index, 0, 1]:
        variant = GENOTYPES[:, index]
        _, ratio = best_fit(np.column_stack([NULL, variant]))
        gain = null_deviance - best_fit(NULL, variant)[0]
        p_value = stats.f.sf(197 * np.expm1(gain / 198), 1, 197)
        ours = scan.loc[index, ["beta", "se", "p_wald", "p_value"]].astype(float)
        assert_allclose(ours, [*generalised(variant, ratio), p_value], rtol=1e-3)


def test_the_null_fit_is_generalised_least_squares_at_one_ratio(scan):
    null = rs.association_scan(
        GENOTYPES, TRAIT, "mixed_model", covariates=AGE, variance_ratio="null"
    )
    strongest = scan["p_value"].nsmallest(5).index
    expected = [generalised(GENOTYPES[:, index], best_fit(NULL)[1]) for index in strongest]
    assert_allclose(null.loc[strongest, ["beta", "se", "p_value"]], expected, rtol=1e-3)
    assert not np.allclose(null["p_value"][strongest], scan["p_value"][strongest], rtol=0.05)


def test_unrelated_people_give_the_ordinary_test():
    mixed = rs.association_scan(GENOTYPES, TRAIT, "mixed_model", kinship=np.eye(200))
    ordinary = rs.association_scan(GENOTYPES, TRAIT)
    assert_allclose(mixed["p_value"], ordinary["p_value"], rtol=1e-3)


def test_it_holds_its_level_when_the_trait_is_heritable():
    rng, scanner = np.random.default_rng(1), rs.Scanner(GENOTYPES)
    traits = rng.multivariate_normal(np.zeros(200), KINSHIP + np.eye(200), 60)
    for correction, honest in (("none", False), ("mixed_model", True)):
        rates = [(scanner.scan(y, correction)["p_value"] < 0.01).mean() for y in traits]
        assert (abs(np.mean(rates) - 0.01) < 4 * stats.sem(rates)) == honest

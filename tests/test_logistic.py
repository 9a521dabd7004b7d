"""The scan of cases and controls, against exact tails and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import rarestrat as rs

N, CASES = 5000, 100
STATUS = 1 * (np.arange(N) < CASES)


def carried_by(cases, controls):
    return 1 * np.isin(np.arange(N), [*range(cases), *range(CASES, CASES + controls)])


@pytest.mark.parametrize(("cases", "controls"), [(2, 18), (4, 16), (6, 44), (12, 88), (25, 375)])
def test_the_tail_is_near_the_exact_one_where_the_normal_is_not(cases, controls):
    variant = carried_by(cases, controls)
    carriers, share = cases + controls, CASES / N
    # The law of the score, over the cases among carriers (x) and among the others (y).
    x, y = np.ogrid[: carriers + 1, :300]
    chance = stats.binom.pmf(x, carriers, share) * stats.binom.pmf(y, N - carriers, share)
    exact = chance[x - (x + y) * carriers / N > cases - carriers * share - 0.5].sum()
    scan = rs.association_scan(variant, STATUS).iloc[0]
    assert scan["p_value"] == pytest.approx(exact, rel=0.25)
    assert scan["p_value"] > 0.9 * stats.hypergeom.sf(cases - 1, N, CASES, carriers)  # Fisher's
    assert 2 * special.ndtr(-scan["beta"] / scan["se"]) < exact / 4


def test_the_score_is_that_of_statsmodels_with_a_covariate():
    rng = np.random.default_rng(1)
    age = rng.normal(size=N)
    status, variant = (rng.binomial(n, special.expit(age - 1)) for n in (1, 2))
    null = sm.GLM(status, sm.add_constant(age), sm.families.Binomial()).fit(tol=1e-12)
    chi_square, p_value, *_ = null.score_test(exog_extra=variant[:, None])
    scan = rs.association_scan(variant, status, covariates=age).iloc[0]
    assert (scan["beta"] / scan["se"]) ** 2 == pytest.approx(chi_square.item(), rel=1e-6)
    assert scan["p_value"] == pytest.approx(p_value.item(), abs=0.03)  # the continuity correction


def test_it_holds_its_level_for_rare_variants_and_few_cases_where_a_t_test_does_not():
    rng = np.random.default_rng(1)
    age = rng.normal(size=N)
    status = rng.binomial(1, special.expit(age - 4.3))
    genotypes = rs.planted_genotypes(status, np.full(40_000, 25), seed=1)
    found = {
        test: (rs.association_scan(genotypes, status, covariates=age, test=test)["p_value"] < 1e-3)
        for test in ("auto", "linear")
    }
    assert 5 < found["auto"].sum() < 40 + 3 * np.sqrt(40) < found["linear"].sum() / 3


def test_a_subgroup_of_controls_only_carries_no_information():
    variant, borrowed = carried_by(6, 44) + (np.arange(N) % 50 == 0), np.arange(N) >= 3000
    adjusted = rs.association_scan(variant, STATUS, covariates=borrowed)
    without = rs.association_scan(variant[:3000], STATUS[:3000])
    assert adjusted["p_value"].item() == pytest.approx(without["p_value"].item(), rel=1e-4)
    with pytest.raises(ValueError, match="not identifiable"):
        rs.association_scan(variant, STATUS, covariates=STATUS)

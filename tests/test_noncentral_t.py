import numpy as np
import pytest
from scipy import integrate, special, stats

from rarestrat.association.noncentral_t import log_p_value, two_sided_tail


def series_tail(d, t, df, total):
    """The exact law: a double Poisson mixture of beta tails."""
    j, k = np.arange(400)[:, None], np.arange(400)
    weights = stats.poisson.pmf(j, d**2 / 2) * stats.poisson.pmf(k, (total**2 - d**2) / 2)
    return np.sum(weights * special.betainc(df / 2 + k, 0.5 + j, df / (df + t**2)))


@pytest.mark.parametrize("df", [6, 48, 798])
@pytest.mark.parametrize(("d", "total"), [(0, 0), (0, 4), (1, 2), (3, 4), (4, 4), (9, 15)])
def test_the_tail_matches_the_exact_series(df, d, total):
    thresholds = stats.t.isf([0.3, 1e-2, 1e-5, 1e-10], df)
    exact = [series_tail(d, t, df, total) for t in thresholds]
    ours = two_sided_tail(np.array([d], float), thresholds, df, float(total))[0]
    np.testing.assert_allclose(ours, exact, rtol=1e-3, atol=1e-14)


@pytest.mark.parametrize(("t", "df"), [(3, 10), (30, 798), (70, 798), (45, 10**5), (900, 8000)])
def test_log_p_values_are_right_where_p_underflows(t, df):
    peak = stats.t.logpdf(t, df)
    area, _ = integrate.quad(lambda x: np.exp(stats.t.logpdf(x, df) - peak), t, np.inf)
    ours = log_p_value(np.array([-float(t)]), df)[0]
    assert ours == pytest.approx(peak + np.log(2 * area), abs=1e-3)

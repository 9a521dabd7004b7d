"""The samplers, the stopping rule and the far tail, against enumeration."""

from itertools import combinations, permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rarestrat as rs
from random_genes import cohort, random_gene
from rarestrat.association.genes import burden, exact
from rarestrat.association.genes.carriers import read_gene
from rarestrat.association.genes.null_model import NullModel, logistic_fits
from rarestrat.association.genes.permutation import split
from rarestrat.association.genes.scores import Scores
from rarestrat.association.genes.shuffles import Shuffle
from rarestrat.association.genes.urn import Urn

STATUS = np.array([1, 0, 1, 1, 0, 0, 1, 0, 0, 1, 0, 0])
COVARIATE = np.array([2.0, 1.5, 1.1, 0.9, 0.7, 0.2, 0.1, -0.3, -0.6, -0.8, -1.2, -2])
SMALL = np.zeros((12, 3))
SMALL[[0, 2, 5], 0], SMALL[[2, 3, 11], 1], SMALL[9, 2] = 1, 1, 2
ALL_STATUSES = np.array([np.isin(range(12), cases) for cases in combinations(range(12), 5)]) * 1.0


def scores_for(genotypes, status, covariates=None):
    null = NullModel(status, covariates)
    return Scores(read_gene(rs.Gene(genotypes), null, 0.5), null)


def urn_chances():
    fitted = NullModel(STATUS, COVARIATE).fitted
    weights = np.prod((fitted / (1 - fitted)) ** ALL_STATUSES, axis=1)
    return fitted, weights / weights.sum()


def assert_rate(result, expected):
    assert abs(result.p_value - expected) < 4.5 * np.sqrt(expected * (1 - expected) / result.draws)


@pytest.mark.parametrize("steps", [0, 5])
def test_the_urn_is_fishers_noncentral_hypergeometric_and_its_moves_keep_it_so(steps):
    urn, rng = Urn(scores_for(SMALL, STATUS, COVARIATE)), np.random.default_rng(1)
    states = urn.start(rng, 200_000)
    for _ in range(steps):
        states = urn.moved(rng, states, 0.5)
    code = 2 ** np.arange(6)
    patterns = (ALL_STATUSES[:, urn.scores.gene.people] @ code).astype(int)
    expected = 200_000 * np.bincount(patterns, urn_chances()[1], 64)
    seen = np.bincount(code @ states, minlength=64)
    assert not seen[expected == 0].any()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-4


@pytest.mark.parametrize("steps", [0, 5])
def test_a_shuffle_is_uniform_and_its_moves_keep_it_so(steps):
    sampler, rng = Shuffle(scores_for([1, 1, 0, 0, 0], [0.1, 3, 2, 7, 5])), np.random.default_rng(1)
    states = sampler.start(rng, 50_000)
    for _ in range(steps):
        states = sampler.moved(rng, states, 0.5)
    seen = np.bincount([5, 1] @ states, minlength=25).reshape(5, 5)
    assert not seen.diagonal().any() and stats.chisquare(seen[~np.eye(5, dtype=bool)]).pvalue > 1e-4


def test_the_others_law_in_a_large_sample_matches_scipy():
    status = cohort(700, 1300)
    covariate = status + np.random.default_rng(1).normal(size=2000)
    scores = scores_for(random_gene(status, 1).genotypes, status, covariate)
    rest, law = np.delete(scores.null.fitted, scores.gene.people), Urn(scores).others
    expected = stats.poisson_binom(rest).pmf(700 - np.arange(len(law)))
    assert_allclose(law, expected / expected.max(), rtol=1e-8, atol=1e-13)


@pytest.mark.parametrize("test", ["cast", "sum"])
def test_each_scheme_matches_enumeration(test):
    score = SMALL.sum(axis=1).clip(max=1 if test == "cast" else 9)
    fitted, chances = urn_chances()

    def tail(residuals, weights, rescaled=True):
        def statistic(r):
            return (r @ score) ** 2 / (np.vecdot(r, r) + 1e-50 if rescaled else 1)

        return np.average(
            statistic(residuals) >= statistic(STATUS - fitted) * (1 - 1e-9), weights=weights
        )

    def run(**options):
        return rs.gene_test(SMALL, STATUS, test, covariates=COVARIATE, seed=1, **options)

    fixed = {"method": "permutation", "permutations": 200_000}
    assert_rate(run(**fixed), tail(ALL_STATUSES - fitted, chances))
    urn = Urn(scores_for(SMALL, STATUS, COVARIATE))
    statistic = (burden.cast if test == "cast" else burden.weighted_sum)(urn.scores, "flat")
    expected = pytest.approx(tail(ALL_STATUSES - fitted, chances, rescaled=False))
    assert exact.convolved(statistic, urn).p_value == expected
    assert exact.enumerated([statistic], urn, positions=False)[0].p_value == expected
    refitted = logistic_fits(NullModel(STATUS, COVARIATE).basis, ALL_STATUSES.T).T
    refit = run(method="permutation", permutations=20_000, scheme="refit")
    assert_rate(refit, tail(ALL_STATUSES - refitted, None))
    shuffled = np.random.default_rng(1).permuted(np.tile(STATUS - fitted, (2_000_000, 1)), axis=1)
    assert_rate(run(scheme="shuffle", **fixed), tail(shuffled, None))


def test_a_quantitative_trait_is_shuffled():
    trait, genotypes = np.array([9, 4, 0.5, 1, 2, 0, 3.0]), SMALL[:7, :2]
    values = np.sum(((np.array(list(permutations(trait))) - trait.mean()) @ genotypes) ** 2, axis=1)
    ours = rs.gene_test(genotypes, trait, "skat", method="permutation", permutations=10**5, seed=1)
    assert_rate(ours, np.mean(values >= values[0] * (1 - 1e-9)))


@pytest.mark.parametrize("test", rs.PAPER_TESTS)
def test_the_exact_default_equals_a_loop_over_every_status(test):
    genotypes = np.column_stack([SMALL, np.eye(12)[:, [6, 7]]])[:10]
    options = {"positions": [5, 300, 320, 900, 2000], "region_length": 2500}
    statuses = [np.isin(range(10), cases) for cases in combinations(range(10), 4)]
    results = [rs.gene_test(genotypes, status, test, **options) for status in statuses]
    p_values, values = np.array([(x.p_value, x.statistic) for x in results]).T
    assert {x.method for x in results} == {"exact"}
    assert_allclose(p_values, np.mean(p_values <= p_values[:, None] + 1e-9, axis=1))
    if test.startswith(("skat_o", "doestrare")):  # draws are ranked by a quicker stand-in
        assert abs(stats.spearmanr(p_values, values).statistic) > 0.99
    else:
        assert_allclose(p_values, np.mean(values >= values[:, None] * (1 - 1e-9) - 1e-12, axis=1))


@pytest.mark.parametrize(
    ("alpha", "precision", "rule"),
    [
        (0.01, 0.2, (36, 2475)),
        (0.05, 0.2, (34, 475)),
        (0.01, 0.1, (120, 9900)),
        (5e-5, 0.1, (121, 1999900)),
    ],
)
def test_the_adaptive_rule_is_that_of_the_papers_package(alpha, precision, rule):
    assert rs.Adaptive(alpha, precision).rule == rule


def test_adaptive_permutation_stops_at_36_hits_or_2475_draws():
    status = cohort(1000, 1000)
    null = rs.gene_tests(
        [random_gene(status, k) for k in range(600)], status, "sum:maf", "paper", 1
    )
    stopped = null[null["draws"] < 2475]
    assert_allclose(stopped["p_value"] * stopped["draws"], 36)
    assert abs(null["draws"].mean() - 188) < 4 * null["draws"].sem()
    strong = rs.gene_test(np.arange(2000) < 40, status, "sum", method="paper")
    assert (strong.p_value, strong.draws, strong.is_bound) == (1 / 2476, 2475, True)


def assert_unbiased(estimates, expected):
    ratios = np.array(estimates) / expected
    assert abs(ratios.mean() - 1) < 4 * stats.sem(ratios) and ratios.std() < 0.4


@pytest.mark.parametrize(("n_cases", "sampler"), [(1000, Urn), (200, Urn), (1000, Shuffle)])
def test_splitting_finds_a_hypergeometric_tail_near_1e_8(n_cases, sampler):
    status, in_cases = cohort(n_cases, 2000 - n_cases), {1000: 65, 200: 27}[n_cases]
    genotypes = np.zeros(2000)
    genotypes[:in_cases] = genotypes[-(80 - in_cases) :] = 1
    law, k = stats.hypergeom(2000, n_cases, 80), np.arange(81)
    expected = law.pmf(k)[np.abs(k - law.mean()) >= in_cases - law.mean() - 1e-9].sum()
    scores = scores_for(genotypes, status)
    runs = [
        split(burden.cast(scores, ""), sampler(scores), np.random.default_rng(k)) for k in range(12)
    ]
    assert 1e-9 < expected < 1e-7 and not any(run.is_bound for run in runs)
    assert_unbiased([run.p_value for run in runs], expected)


@pytest.mark.parametrize(("n_cases", "in_cases"), [(1000, [17, 14, 10, 4]), (200, [7, 6, 4, 5])])
def test_the_default_resolves_skats_far_tail(n_cases, in_cases):
    sizes, status = np.array([20, 16, 12, 25]), cohort(n_cases, 2000 - n_cases)
    genotypes = np.zeros((2000, 4))
    for variant, (size, cases) in enumerate(zip(sizes, in_cases, strict=True)):
        genotypes[30 * variant :][:cases, variant] = 1
        genotypes[1500 + 30 * variant :][: size - cases, variant] = 1
    outcomes = np.indices(sizes + 1).reshape(4, -1).T
    law = stats.multivariate_hypergeom([*sizes, 2000 - sizes.sum()], n_cases)
    chances = law.pmf(np.column_stack([outcomes, n_cases - outcomes.sum(axis=1)]))
    values = np.sum((np.vstack([in_cases, outcomes]) - sizes * n_cases / 2000) ** 2, axis=1)
    expected = chances[values[1:] >= values[0] - 1e-9].sum()
    runs = [rs.gene_test(genotypes, status, "skat", seed=seed) for seed in range(12)]
    assert expected < 1e-3 and {run.method for run in runs} == {"splitting"}
    assert_unbiased([run.p_value for run in runs], expected)


@pytest.mark.parametrize(("steps", "cells"), [(0, 2**23), (0, 50), (20, 2**23)])
def test_the_urn_is_exact_when_everyone_is_a_carrier(steps, cells, monkeypatch):
    monkeypatch.setattr("rarestrat.association.genes.urn._RESERVE_CELLS", cells)
    urn, rng = (
        Urn(scores_for(SMALL + 0.01 * (SMALL == 0), STATUS, COVARIATE)),
        np.random.default_rng(1),
    )
    states = urn.start(rng, 200_000)
    for _ in range(steps):
        states = urn.moved(rng, states, 0.7)
    code = 2 ** np.arange(12)
    seen = np.bincount(code @ states, minlength=4096)[(ALL_STATUSES @ code).astype(int)]
    assert stats.chisquare(seen, 200_000 * urn_chances()[1]).pvalue > 1e-4


def test_splitting_mixes_when_everyone_has_a_little_dosage():
    status, calls = cohort(300, 300), np.zeros(600)
    calls[:45] = calls[-12:] = 1
    dosages = np.abs(calls - np.random.default_rng(1).uniform(0, 1e-3, 600))
    # The noise splits the ties of the whole calls, so the answer lies between these two.
    low, high = 2 * stats.hypergeom(600, 300, 57).sf([45, 44])
    runs = [rs.gene_test(dosages, status, "sum", seed=seed) for seed in range(4)]
    assert all(low / 1.5 < run.p_value < high * 1.5 and not run.is_bound for run in runs)


def test_splitting_agrees_with_the_normal_limit_for_common_variants():
    status, rng = cohort(400, 400), np.random.default_rng(1)
    genotypes = rng.binomial(2, 0.3 + 0.05 * status[:, None], (800, 10))
    expected = rs.gene_test(genotypes, status, "sum", "maf", method="asymptotic").p_value
    runs = [rs.gene_test(genotypes, status, "sum", "maf", seed=seed).p_value for seed in range(4)]
    assert expected < 1e-4 and 1 / 1.5 < np.mean(runs) / expected < 1.5


def test_a_huge_signal_is_still_exact_with_a_covariate():
    status, carriers = cohort(1000, 1000), np.zeros(2000)
    carriers[:450] = carriers[-150:] = 1
    ours = rs.gene_test(carriers, status, "cast", covariates=np.tile([0, 1], 1000))
    assert_allclose(ours.p_value, stats.fisher_exact([[450, 550], [150, 850]]).pvalue, rtol=1e-6)

"""Each experiment, against the same thing done literally on a matrix of genotypes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rarestrat as rs
from rarestrat.checks.lookup import rows, value

GRID = rs.Lattice(size=10, migration=0.02)
RISK = rs.risk_map("square_5", 10, height=3)


def test_streamed_structure_equals_that_of_the_whole_matrix():
    trees = GRID.genealogies(2000, seed=1)
    genotypes, tables = trees.genotypes(3, seed=1), rs.spatial_structure(trees, loci=3).run()
    for name, measure in (("sharing", rs.allele_sharing), ("morans_i", rs.morans_i)):
        assert_allclose(tables[name][name], measure(genotypes, GRID.coordinates)[name])
    partitions = {"halves": GRID.coordinates[:, 0] < 5, "nine": GRID.blocks(3, 3)}
    expected = [rs.fst(genotypes, groups) for groups in partitions.values()]
    assert_allclose(rs.fst_by_partition(trees, partitions, loci=3).run()["fst"]["fst"], expected)
    assert_allclose(tables["fst"]["fst"], expected[0])


def test_correlations_match_numpy():
    trees = GRID.genealogies(1000, seed=1)
    genotypes, tables = trees.genotypes(20, seed=1), rs.risk_correlations(trees, RISK).run()
    risk, counts = GRID.individual_risk(RISK), genotypes.sum(axis=0)
    correlations = stats.pearsonr(genotypes, risk[:, None]).statistic
    classes = rs.frequency_class(np.minimum(counts, 200 - counts) / 200)
    for name in ("rare", "low", "common"):
        some, density = correlations[classes == name], rows(tables["density"], frequency_class=name)
        share = value(tables["tail"], "share", frequency_class=name, correlation=0.35)
        assert share == pytest.approx(np.mean(np.abs(some) >= 0.35))
        smooth = stats.norm.pdf(density["correlation"].to_numpy()[:, None], some, 0.02).mean(axis=1)
        assert_allclose(density["density"], smooth, atol=0.03 * smooth.max())


def test_burden_curves_match_tests_on_drawn_traits():
    trees, rng = GRID.genealogies(4000, seed=1), np.random.default_rng(1)
    table = rs.burden_inflation(trees, RISK, [2, 5]).run()["burden"]
    genes = trees.genotypes(5, seed=1, frequency=(0, 0.04)).reshape(200, 4000, 5)
    traits = GRID.individual_risk(RISK) + rng.normal(size=(200, 200))
    for size in (2, 5):
        scanner = rs.Scanner(genes[:, :, :size].sum(axis=2))
        p_values = np.array([scanner.scan(trait)["p_value"] for trait in traits])
        for level in (1, 2):
            observed = value(table, "observed", variants=size, expected=level)
            rates = (p_values < 10**-observed).mean(axis=1)
            assert abs(rates.mean() - 10**-level) < 4 * stats.sem(rates)
        assert observed > 2.5


def test_corrections_are_averages_of_literal_scans_and_power_is_that_of_planted_effects():
    studies = rs.Studies(GRID, 3, seed=1, genealogies=200, loci=5)
    tables = rs.compare_corrections(studies, RISK, ["pca"], n_pcs=[5, 20], effect=0.2).run()
    tenths, found, rng = [], [], np.random.default_rng(1)
    for seed in map(studies.seed_of, range(3)):
        genotypes = GRID.genealogies(200, seed).genotypes(5, seed)
        trait = rs.quantitative_trait(GRID, RISK, seed)
        scores = rs.pca(genotypes, 20, standardise="individuals").scores
        scan = rs.association_scan(genotypes, trait, covariates=scores)
        tenths.append(-np.log10(scan["p_value"].nsmallest(10).max()))
        for index in np.flatnonzero(scan["maf"] <= 0.04):
            variant = genotypes[:, index]
            planted = (
                rs.quantitative_trait(GRID, RISK, rng) + np.sqrt(0.2) * variant / variant.std()
            )
            test = rs.association_scan(variant, planted, covariates=scores)
            found.append(test["p_value"][0] < 0.05 / 1000)
    assert value(tables["qq"], "observed", n_pcs=20, expected=2) == pytest.approx(np.mean(tenths))
    power = rows(tables["power"], n_pcs=20, frequency_class="rare").iloc[0]
    error = np.hypot(stats.sem(found), (power["high"] - power["power"]) / stats.t.ppf(0.975, 2))
    assert abs(power["power"] - np.mean(found)) < 4 * error < 0.2


def test_a_genetic_risk_has_its_stated_frequency_and_effects():
    risks = np.array([rs.genetic_risk(GRID, 1, seed) for seed in range(300)])
    assert set(np.count_nonzero(risks, axis=1)) == set(range(1, 21))
    effects = risks.sum(axis=1) / np.count_nonzero(risks, axis=1)
    assert stats.kstest(effects, stats.norm(0, 0.5).cdf).pvalue > 0.001


def test_average_inflation_is_the_mean_of_each_studys_curve():
    studies, risk = rs.Studies(GRID, 3, seed=1, genealogies=50), partial(rs.genetic_risk, GRID, 4)
    each = [
        rs.expected_qq(GRID.genealogies(50, seed), risk(seed))["observed"]
        for seed in map(studies.seed_of, range(3))
    ]
    qq = rs.average_inflation(studies, risk).run()["qq"]
    assert_allclose(qq["observed"], np.mean(each, axis=0))
    assert_allclose(
        qq["high"] - qq["observed"], stats.t.ppf(0.975, 2) * stats.sem(each), atol=1e-12
    )


def test_examples_have_the_asked_frequencies():
    examples = rs.example_variants(rs.Lattice(), [0.02, 0.3], seed=1).groupby("example")
    assert_allclose(examples["carriers"].sum() / 800, examples["frequency"].first())
    assert_allclose(examples["frequency"].first(), [0.02, 0.3], rtol=0.15)


def test_the_number_of_cores_changes_no_table(monkeypatch):
    def tables(cores):
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", cores)
        scans = rs.compare_corrections(rs.Studies(GRID, 2, seed=1), RISK)
        return (scans + rs.burden_inflation(GRID.genealogies(3000, seed=1), RISK)).run()

    one, three = tables(1), tables(3)
    assert set(one) == {"qq", "information", "power", "risk", "burden"}
    for name in one:
        pd.testing.assert_frame_equal(one[name], three[name], rtol=1e-5)


def test_blur_keeps_the_variance_and_lowers_the_peak():
    sharp, soft = rs.risk_map("sharp"), rs.risk_map("sharp", blur=2)
    assert soft.var() == pytest.approx(sharp.var()) and soft.max() < sharp.max()
    assert np.unravel_index(soft.argmax(), soft.shape) == (13, 5)

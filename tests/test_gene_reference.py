"""Every value of the reference genes, at the tolerances that their README suggests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from rarestrat.association.genes.doestrare import DoEstRare
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.skat_o import SkatO
from reference_genes import BINARY, GENES, PERMUTED, WEIGHTS, scores_of

every_gene = pytest.mark.parametrize("gene", GENES.values(), ids=repr)
binary_genes = pytest.mark.parametrize("gene", BINARY, ids=repr)


def assert_same_rate(p_value, draws, run):
    """Two counts of hits agree: an exact test, at the level of 4.5 standard errors."""
    hits = round(p_value * (draws + 1)) - 1
    table = [[hits, draws - hits], [run["hits"], run["n"] - run["hits"]]]
    assert stats.fisher_exact(table).pvalue > 2 * special.ndtr(-4.5), (p_value, run)


def test_all_sixteen_genes_are_there():
    assert (len(GENES), len(BINARY)) == (16, 14)


@every_gene
def test_the_null_model(gene):
    design = np.column_stack(
        [np.ones(len(gene.status)), *([] if gene.covariates is None else [gene.covariates])]
    )
    null = NullModel(gene.status, gene.covariates)
    fitted = np.linalg.lstsq(design, special.logit(null.fitted) if null.binary else null.fitted)[0]
    assert_allclose(fitted, gene.expected["null_model"]["coefficients"], rtol=1e-6, atol=1e-7)


@every_gene
@pytest.mark.parametrize("test", ["skat", "podkat"])
def test_skat_and_podkat_have_the_precise_tails(gene, test):
    for name, expected in gene.expected[test].items():
        ours = gene.run([f"{test}:{WEIGHTS[name]}"], "asymptotic").iloc[0]
        assert ours["statistic"] == pytest.approx(expected["statistic"], rel=1e-6, abs=1e-7)
        assert_allclose(ours["p_value"], expected["p_precise"], rtol=1e-5)


@every_gene
def test_skat_o_follows_r_where_r_is_right_and_keeps_its_bounds(gene):
    for name, expected in gene.expected["skato"].items():
        ours = gene.run([f"skat_o:{WEIGHTS[name]}"], "asymptotic").iloc[0]
        # R's values of exactly 1 are a fault of its quadrature; see test_mixture.py.
        if 1e-4 < expected["p_r_optimal_adj"] < 1:
            assert ours["p_value"] == pytest.approx(expected["p_r_optimal_adj"], rel=0.02)
        if "statistic_by_rho" not in expected:
            assert_allclose(ours["p_value"], gene.expected["skat"][name]["p_precise"], rtol=1e-5)
            continue
        low, high = expected["p_bounds"]
        assert low * (1 - 1e-5) <= ours["p_value"] <= high * (1 + 1e-5)
        test = SkatO(scores_of(gene), WEIGHTS[name])
        assert_allclose(
            test.by_rho(test.scores.observed)[:, 0], expected["statistic_by_rho"], 1e-6, 1e-7
        )
        assert_allclose(test.p_by_rho, expected["p_by_rho_precise"], rtol=1e-3)


@binary_genes
def test_statistics_and_permutation_p_values(gene):
    table = gene.run(list(PERMUTED), "permutation", permutations=40_000, seed=1)
    for test, name in PERMUTED.items():
        ours, expected = table.loc[test], gene.expected[name]
        if expected is None or expected["statistic"] is None:
            assert np.isnan(ours["p_value"]) and "two different positions" in ours["reason"]
            continue
        tolerance = (1e-9, 0) if test in ("kbac", "doestrare") else (1e-6, 1e-7)
        assert_allclose(ours["statistic"], expected["statistic"], *tolerance, err_msg=test)
        assert_same_rate(ours["p_value"], ours["draws"], expected["permutation"])
        if "bandwidth" in expected:
            assert DoEstRare(scores_of(gene), "").bandwidth == pytest.approx(expected["bandwidth"])


@pytest.mark.parametrize("gene", [g for g in BINARY if g.covariates is not None], ids=repr)
def test_refitted_permutations(gene):
    table = gene.run(list(PERMUTED)[:6], "permutation", permutations=3000, scheme="refit", seed=1)
    for test, ours in table.iterrows():
        assert_same_rate(
            ours["p_value"], 3000, gene.expected[PERMUTED[test]]["permutation_r_refit"]
        )


@binary_genes
def test_the_default_is_the_permutation_p_value(gene):
    for test, ours in gene.run(list(PERMUTED)).dropna().iterrows():
        expected = gene.expected[PERMUTED[test]]
        if "p_exact" in expected:
            assert ours["method"] == "exact"
            assert_allclose(ours["p_value"], expected["p_exact"], rtol=1e-8)
        elif gene.covariates is not None and test in ("cast", "sum") and ours["p_value"] > 1e-3:
            # The reference lets r'r split ties, and the default counts them all.
            run = expected["permutation"]
            assert stats.binomtest(run["hits"], run["n"], ours["p_value"], "greater").pvalue > 1e-5
            assert ours["p_value"] < 1.25 * run["p"]
        elif ours["method"] == "permutation":
            assert_same_rate(ours["p_value"], ours["draws"], expected["permutation"])
        else:
            run = expected["permutation"]
            low, high = stats.binomtest(run["hits"], run["n"]).proportion_ci(1 - 1e-5)
            slack = 1 + 1e-9 if ours["method"] == "exact" else 1.5
            assert low / slack <= ours["p_value"] <= high * slack, test

"""What users give the gene tests, and what must not change a result."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import rarestrat as rs
from random_genes import cohort, random_gene
from rarestrat.association.genes.analysis import Analysis
from rarestrat.association.genes.carriers import read_gene
from rarestrat.association.genes.null_model import NullModel

STATUS = cohort(150, 250)
GENE = random_gene(STATUS, 1, odds_ratio=2, dense=True)
GENOTYPES, POSITIONS = GENE.genotypes, GENE.positions
COVARIATE = np.random.default_rng(1).normal(size=400) + STATUS


def all_tests(genotypes=GENOTYPES, status=STATUS, positions=POSITIONS, method="auto", **options):
    table = rs.gene_tests(
        [genotypes], status, rs.PAPER_TESTS, method, 1, positions=[positions], **options
    )
    return table.set_index("test").drop(columns="gene")


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6, atol=1e-12)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["auto", "paper"]), st.booleans())
def test_order_and_empty_sites_change_nothing(seed, method, adjusted):
    rng, gene = np.random.default_rng(seed), random_gene(STATUS, seed, variants=12, dense=True)
    covariates = COVARIATE * adjusted
    before = all_tests(gene.genotypes, STATUS, gene.positions, method, covariates=covariates)
    genotypes = np.column_stack([gene.genotypes, np.zeros((400, 2)), np.full(400, 2), np.ones(400)])
    positions = np.r_[gene.positions, 1, 20_000, 5, 6]
    people, variants = (rng.permutation(size) for size in genotypes.shape)
    shuffled = (genotypes[people][:, variants], STATUS[people], positions[variants])
    assert_same(all_tests(*shuffled, method, covariates=covariates[people]), before)
    assert before["p_value"].between(0, 1, "right").all()


@given(st.integers(0, 10**6), st.integers(4, 30), st.sampled_from(["auto", "paper"]))
def test_any_small_gene_gets_a_valid_p_value_or_a_reason(seed, n, method):
    rng = np.random.default_rng(seed)
    status, size = rng.permutation(np.arange(n) < rng.integers(1, n)), rng.integers(1, 5)
    genotypes = rng.binomial(2, rng.uniform(size=size) ** 2, (n, size)) * rng.choice([1, 1, 0.7])
    genotypes[rng.random(genotypes.shape) < rng.choice([0, 0.1])] = np.nan
    covariates = rng.integers(0, 3, n) * rng.integers(2)
    scheme = rng.choice(["urn", "refit", "shuffle"]) if method == "paper" else "urn"
    table = all_tests(
        genotypes, status, rng.integers(1, 50, size), method, covariates=covariates, scheme=scheme
    )
    assert (table["p_value"].between(0, 1, "right") == (table["reason"] == "")).all()


@pytest.mark.parametrize(
    "form",
    [
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
        pd.DataFrame,
        np.asfortranarray,
        np.int8,
        np.ndarray.tolist,
    ],
)
def test_the_form_of_the_matrix_changes_nothing(form):
    assert_same(all_tests(form(GENOTYPES)), all_tests())


@pytest.mark.parametrize(
    "status",
    [
        STATUS + 1,
        STATUS == 1,
        np.where(STATUS, "Case ", "control"),
        pd.Series(STATUS, dtype="Int64"),
    ],
)
def test_the_coding_of_status_changes_nothing(status):
    assert_same(all_tests(status=status), all_tests())


@pytest.mark.parametrize("missing", [np.nan, -9])
def test_frequencies_come_from_those_analysed(missing):
    status = np.where(np.arange(400) % 2, missing, STATUS + 1)
    assert_same(all_tests(status=status), all_tests(GENOTYPES[::2], STATUS[::2]))


def test_a_rare_reference_allele_is_kept_and_counted():
    turned = np.column_stack([2 - GENOTYPES[:, :5], GENOTYPES[:, 5:], np.arange(400) % 2])
    ours = all_tests(turned, positions=np.r_[POSITIONS, 7], max_maf=0.01)
    assert_same(ours, all_tests(max_maf=0.01))
    assert set(ours["n_variants"]) == {np.sum(GENOTYPES.sum(axis=0) <= 8)}


def test_missing_calls_in_one_batch_are_not_reference_calls():
    status, rng = cohort(3000, 3000), np.random.default_rng(1)
    genotypes = rng.binomial(2, 0.004, (6000, 40)).astype(float)
    genotypes[:3000][rng.random((3000, 40)) < 0.3] = np.nan
    tests, described = ["cast", "sum", "skat_o", "kbac"], [genotypes, np.nan_to_num(genotypes)]
    honest, as_reference = rs.gene_tests(described, status, tests, "paper", 1).groupby("gene")
    assert honest[1]["p_value"].min() > 0.01 > as_reference[1]["p_value"].max()
    assert set(honest[1]["n_carriers"]) == {np.sum(np.nansum(genotypes, axis=1) > 0)}


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_p_never_rises_as_the_signal_grows(method):
    status, variant, p_values = cohort(1000, 1000), np.arange(80) % 5, []
    for in_cases in (40, 45, 50, 55, 60, 65, 70, 80):
        genotypes = np.zeros((2000, 5))
        genotypes[np.arange(80) + 1000 * (np.arange(80) >= in_cases), variant] = 1
        p_values.append(all_tests(genotypes, status, [1, 200, 500, 900, 3000], method)["p_value"])
    assert (np.diff(p_values, axis=0) <= 0).all() and 0 < np.min(p_values) <= np.max(p_values) <= 1
    assert p_values[-1].max() < (1e-8 if method == "auto" else 1e-3)


@pytest.mark.parametrize("method", ["auto", "asymptotic"])
@pytest.mark.parametrize("copies", [1, 2])
def test_skat_o_of_one_variant_is_the_one_variant_test(method, copies):
    genotypes = np.tile(GENOTYPES[:, [GENOTYPES.sum(axis=0).argmax()]], copies)
    p_values = rs.gene_tests([genotypes], STATUS, ["skat_o", "skat", "sum"], method)["p_value"]
    assert_allclose(p_values, p_values[2], rtol=1e-5)


def test_the_asymptotic_burden_test_is_the_logistic_score_test():
    fit = sm.GLM(STATUS, sm.add_constant(COVARIATE), sm.families.Binomial()).fit()
    expected = fit.score_test(exog_extra=GENOTYPES.sum(axis=1)[:, None])[1]
    ours = rs.gene_test(GENOTYPES, STATUS, "sum", covariates=COVARIATE, method="asymptotic")
    assert_allclose(ours.p_value, expected, rtol=1e-6)


@pytest.mark.parametrize("test", ["sum", "skat", "skat_o", "podkat"])
def test_own_weights_work_as_the_named_ones_do(test):
    options = {"positions": POSITIONS, "method": "asymptotic"}
    weights = stats.beta.pdf(GENOTYPES.mean(axis=0) / 2, 1, 25)
    own, named = (rs.gene_test(GENOTYPES, STATUS, test, w, **options) for w in (weights, "beta"))
    assert_allclose(own[1:3], named[1:3])
    assert own.p_value != rs.gene_test(GENOTYPES, STATUS, test, **options).p_value


def test_covariates_that_separate_everyone_give_no_p_value():
    table = all_tests(covariates=np.column_stack([COVARIATE, STATUS + COVARIATE / 100]))
    assert table["p_value"].isna().all() and table["reason"].str.contains("not identifiable").all()


def test_a_group_of_controls_only_carries_no_information():
    external, tests = np.arange(400) >= 300, ["skat", "skat_o", "sum", "cast"]
    for method, some in (("asymptotic", tests), ("auto", tests[2:])):
        ours = rs.gene_tests([GENOTYPES], STATUS, some, method, covariates=external)
        without = rs.gene_tests([GENOTYPES[:300]], STATUS[:300], some, method)
        assert_allclose(ours["p_value"], without["p_value"], rtol=1e-5)
    assert all_tests(covariates=external)["p_value"].notna().all()


def test_a_skewed_trait_is_permuted_where_the_asymptotic_test_would_mislead():
    trait = np.random.default_rng(1).lognormal(sigma=1.5, size=400)
    genes = [random_gene(STATUS, seed, variants=5) for seed in range(500)]
    for method, honest in (("auto", True), ("asymptotic", False)):
        found = int(np.sum(rs.gene_tests(genes, trait, "skat", method)["p_value"] <= 0.005))
        assert (stats.binomtest(found, 500, 0.005, alternative="greater").pvalue > 0.001) == honest


def test_every_gene_in_a_batch_gets_its_rows():
    genes = {"good": GENOTYPES, "singletons": np.eye(400)[:, ::9], "empty": np.zeros((400, 3))}
    genes |= {"none": np.zeros((400, 0)), "bad": 3 * GENOTYPES, "short": GENOTYPES[1:]}
    table = rs.gene_tests(genes, STATUS, ["sum", "skat_o:beta"]).set_index(["gene", "test"])
    assert list(table["p_value"].notna()) == [True] * 4 + [False] * 8
    reasons = table["reason"].xs("sum", level="test")
    assert "no variant varies" in reasons["empty"] and "no variant varies" in reasons["none"]
    assert "from 0 to 2" in reasons["bad"] and "400 individuals" in reasons["short"]
    single = rs.gene_test(GENOTYPES, STATUS, "skat_o", "beta")
    assert tuple(table.loc["good", "skat_o:beta"]) == single[1:]


@pytest.mark.parametrize("scheme", ["urn", "refit"])
def test_worker_processes_change_no_result_and_input_is_streamed(scheme, monkeypatch):
    def run(workers):
        genes = (random_gene(STATUS, seed) for seed in range(150))
        options = {"covariates": COVARIATE, "scheme": scheme, "workers": workers}
        return rs.gene_tests(genes, STATUS, rs.PAPER_TESTS, "paper", 1, **options)

    import loky

    pools, real = [], loky.get_reusable_executor
    monkeypatch.setattr("rarestrat._parallel._WORTH_PROCESSES", 0)
    monkeypatch.setattr("rarestrat._parallel._TIMED_SECONDS", 0)
    monkeypatch.setattr(
        loky, "get_reusable_executor", lambda *a, **k: pools.append(a) or real(*a, **k)
    )
    assert_same(run(2), run(1))
    assert pools == [(2,)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"genotypes": GENOTYPES - 1}, "dosages must be from 0 to 2.*found -1"),
        ({"genotypes": 2.5 * GENOTYPES}, "dosages must be from 0 to 2.*found 2.5"),
        ({"genotypes": GENOTYPES.T}, "a row for each of the 400 individuals"),
        ({"status": np.ones(400)}, "single class"),
        ({"status": np.arange(400) % 3}, "codes 0, 1, 2, which is ambiguous"),
        ({"status": ["ill", "well"] * 200}, "status must be an array of numbers"),
        ({"status": COVARIATE, "test": "kbac"}, "kbac needs cases and controls"),
        ({"test": "skato"}, "did you mean 'skat_o'"),
        ({"weights": "bta"}, "did you mean 'beta'"),
        ({"weights": "control_maf"}, "unknown weights for skat_o"),
        ({"weights": "custom"}, "needs a Gene with weights"),
        ({"weights": [1, 2]}, "weights must hold a value for each of the"),
        ({"test": "podkat"}, "podkat needs the variants' positions"),
        ({"positions": POSITIONS + 10**6, "region_length": 10**4}, "count from 1 to 10,000"),
        ({"positions": POSITIONS * np.nan}, "positions must hold finite numbers"),
        ({"test": "asum", "method": "asymptotic"}, "asum has no asymptotic P-value"),
        ({"method": "exact"}, "unknown method"),
        ({"scheme": "biased"}, "unknown scheme"),
        ({"permutations": 1000}, "use method='permutation'"),
        ({"method": "permutation", "permutations": 0}, "permutations must be a whole number"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        rs.gene_test(**{"genotypes": GENOTYPES, "status": STATUS, **changes})


def test_a_batch_that_is_wrong_throughout_is_an_error():
    with pytest.raises(ValueError, match="gene 0: genotypes must have a row"):
        rs.gene_tests([GENOTYPES.T] * 3, STATUS)
    with pytest.raises(ValueError, match="doestrare needs the variants' positions"):
        rs.gene_tests([GENOTYPES], STATUS, ["sum", "doestrare"])
    with pytest.raises(ValueError, match="for one gene, use gene_test"):
        rs.gene_tests(GENOTYPES, STATUS)


def test_planted_alleles_fall_on_cases_at_their_odds():
    genotypes = rs.planted_genotypes(cohort(4000, 12_000), [10] * 600, [1, 6] * 300, seed=1)
    in_cases = genotypes[:4000].sum(axis=0).reshape(-1, 2).sum(axis=0)
    assert genotypes.sum() == 6000
    for count, chance in zip(in_cases, (1 / 4, 2 / 3), strict=True):
        assert stats.binomtest(int(count), 3000, chance).pvalue > 1e-4


@pytest.mark.parametrize(
    ("ratios", "winner", "loser"),
    [
        ([2] * 40, "sum", "skat"),
        ([4, 0.25] * 10 + [1] * 20, "skat", "sum"),
        ([5] * 4 + [1] * 36, "podkat", "skat"),
    ],
)
def test_each_family_wins_where_the_notebook_says(ratios, winner, loser):
    status, positions = cohort(1000, 1000), np.r_[100:104, 2000:20_000:500]
    genes = (
        rs.Gene(rs.planted_genotypes(status, [6] * 40, ratios, k), positions=positions)
        for k in range(100)
    )
    p = rs.gene_tests(genes, status, [winner, loser], "asymptotic").pivot(
        index="gene", columns="test", values="p_value"
    )
    assert stats.wilcoxon(np.log(p[winner] / p[loser]), alternative="less").pvalue < 0.01


@pytest.mark.parametrize("frequency", [0.02, 0.2])
@pytest.mark.parametrize("skewed", [False, True])
def test_conditioning_on_a_variant_is_like_leaving_it_out(frequency, skewed):
    rng = np.random.default_rng(1)
    known = rng.binomial(2, frequency, 400)
    trait = np.exp(STATUS + rng.normal(size=400)) if skewed else STATUS
    genes = [np.column_stack([GENOTYPES, known]), GENOTYPES]
    both, without = rs.gene_tests(genes, trait, "skat", covariates=known)["p_value"]
    assert both == pytest.approx(without, rel=0.35)


def test_the_default_holds_its_level_when_a_covariate_drives_genes_and_status():
    rng = np.random.default_rng(1)
    ancestry = rng.normal(size=300)
    status = rng.random(300) < 1 / (1 + np.exp(1 - ancestry))
    genes = rng.binomial(2, 0.04 / (1 + np.exp(-3 * ancestry[:, None])), (1000, 300, 8))
    table = rs.gene_tests(genes, status, ["sum", "skat"], covariates=ancestry)
    for _, p_values in table.groupby("test")["p_value"]:
        assert stats.binomtest(int(np.sum(p_values <= 0.1)), 1000, 0.1).pvalue > 0.001
    assert np.mean(rs.gene_tests(genes[:100], status, "sum")["p_value"] <= 0.1) > 0.5


def test_order_changes_nothing_when_calls_are_missing():
    rng = np.random.default_rng(1)
    holed = np.where(rng.random(GENOTYPES.shape) < 0.05, np.nan, GENOTYPES)
    people, variants = (rng.permutation(size) for size in holed.shape)
    assert_same(
        all_tests(holed[people][:, variants], STATUS[people], POSITIONS[variants]), all_tests(holed)
    )


def test_pandas_labels_are_followed_or_refused():
    genes, places = {"a": GENOTYPES, "b": GENOTYPES}, {"b": 100 * POSITIONS, "a": POSITIONS}
    by_series, by_name = (
        rs.gene_tests(genes, STATUS, "podkat", positions=x) for x in (pd.Series(places), places)
    )
    assert_same(by_series, by_name)
    frame = pd.DataFrame(GENOTYPES)
    for changes, message in (
        ({"status": pd.Series(STATUS, np.arange(400, 0, -1))}, "same individuals in different"),
        ({"covariates": pd.Series(COVARIATE)[::-1]}, "same individuals in different"),
        ({"weights": pd.Series(POSITIONS)[::-1]}, "same variants in different"),
        ({"weights": 1e-50 * POSITIONS}, "the largest weight must be"),
    ):
        with pytest.raises(ValueError, match=message):
            rs.gene_test(**{"genotypes": frame, "status": STATUS, **changes})


@pytest.mark.parametrize("alpha", [0.2, 0.05, 0.001])
def test_a_verdict_at_a_level_is_that_of_the_full_p_value(alpha):
    rng, status = np.random.default_rng(1), np.repeat([1, 0], 300)
    null, tests = NullModel(status), ["skat", "skat_o", "skat_o:maf"]
    full, quick = (Analysis(null, tests, "paper", "urn", None, 1, x) for x in (None, alpha))
    verdicts = []
    for _ in range(300):
        chances = rng.uniform(0.005, 0.03, 12) * (1 + rng.uniform(0, 1.2) * status[:, None])
        gene = read_gene(rs.Gene(rng.binomial(2, chances)), null, 0.5)
        verdicts.append([[x.p_value <= alpha for x in each(gene)] for each in (full, quick)])
    verdicts = np.array(verdicts)
    assert 0.1 < verdicts.mean() < 0.9 and (verdicts[:, 0] == verdicts[:, 1]).all()


def test_given_permutations_are_counted_as_they_are():
    rng, status = np.random.default_rng(1), np.repeat([1, 0], 50)
    gene = rng.binomial(1, 0.03 + 0.04 * status[:, None], (100, 5))
    orders = rng.permuted(np.tile(np.arange(100), (400, 1)), axis=1)
    sums = np.abs((status[orders] - 0.5) @ gene.sum(axis=1))
    hits = np.sum(sums >= abs((status - 0.5) @ gene.sum(axis=1)))
    result = rs.gene_test(gene, status, "sum", method="permutation", permutations=orders)
    assert 0 < hits < 36 and result.p_value == (hits + 1) / 401
    with pytest.raises(ValueError, match="numbers 0 to 99 once"):
        rs.gene_test(gene, status, "sum", method="permutation", permutations=orders // 2)

"""The scan, against statsmodels, plink2 and its own invariances."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import rarestrat as rs
from make_fixtures import FIXTURE

PEERS = dict(np.load(FIXTURE))
GENOTYPES, TRAIT, AGE = PEERS["genotypes"], PEERS["trait"], PEERS["age"]
NUMBERS = ["maf", "beta", "se", "p_value", "information"]


def ordinary(genotype, trait, covariates):
    fit = sm.OLS(trait, np.column_stack([genotype, np.ones(len(trait)), covariates])).fit()
    return fit.params[0], fit.bse[0], fit.pvalues[0]


def assert_same(ours, theirs):
    assert_allclose(ours[NUMBERS], theirs[NUMBERS], rtol=2e-4, atol=2e-5)
    assert list(ours["reason"]) == list(theirs["reason"])


@given(st.integers(0, 10**6), st.integers(8, 60), st.integers(0, 3), st.booleans())
def test_slopes_match_statsmodels(seed, n, n_covariates, sparse):
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, 0.3, (n, 4)) * rng.choice([1, 0.9], (n, 4))
    dosages[:2] = [[0], [1]]
    covariates = rng.normal(1e4, 10, (n, n_covariates))
    trait = rng.normal(size=n) + dosages[:, 0]
    genotypes = scipy.sparse.coo_array(dosages) if sparse else dosages
    scan = rs.association_scan(genotypes, trait, covariates=covariates)
    covariates = covariates - 1e4  # statsmodels loses digits to the offset
    expected = [ordinary(column, trait, covariates) for column in dosages.T]
    assert_allclose(scan[["beta", "se", "p_value"]], expected, rtol=1e-6)
    left = [
        1 - sm.OLS(g, np.column_stack([np.ones(n), covariates])).fit().rsquared for g in dosages.T
    ]
    assert_allclose(scan["information"], left, rtol=1e-6)


def test_the_pc_adjusted_scan_matches_plink2():
    scan = rs.association_scan(GENOTYPES, TRAIT, "pca", n_pcs=5, covariates=AGE)
    # plink2 passed its PCs through a file with six digits.
    assert_allclose(scan[["beta", "se", "p_value"]], PEERS["plink_glm"], rtol=1e-4, atol=1e-5)


def test_rare_pca_uses_only_the_rare_variants():
    frequency = GENOTYPES.mean(axis=0) / 2
    scores = rs.pca(GENOTYPES[:, frequency <= 0.04], 3, ploidy=2).scores
    scan = rs.association_scan(GENOTYPES, TRAIT, "rare_pca", n_pcs=3)
    assert_same(scan, rs.association_scan(GENOTYPES, TRAIT, covariates=scores))


@pytest.mark.parametrize(("trait", "inflated"), [(TRAIT, True), (AGE[::-1], False)])
def test_genomic_control_divides_by_the_median_even_below_one(trait, inflated):
    plain = rs.association_scan(GENOTYPES, trait)
    if not inflated:
        kept = plain["p_value"] > 0.2
        plain = plain[kept]
    scan = rs.association_scan(GENOTYPES[:, plain.index], trait, "genomic_control")
    chi_square = stats.chi2.isf(plain["p_value"], 1)
    factor = np.median(chi_square) / stats.chi2.median(1)
    assert (factor > 1) == inflated
    assert scan.attrs["lambda"] == pytest.approx(factor, rel=1e-4)
    assert_allclose(scan["p_value"], stats.chi2.sf(chi_square / factor, 1), rtol=1e-3)


def scanned(genotypes, trait, correction, people=slice(None), **options):
    places = np.random.default_rng(2).random((200, 2))[people]
    return rs.association_scan(genotypes, trait, correction, coordinates=places, **options)


@pytest.mark.parametrize("correction", rs.CORRECTIONS)
class TestEveryCorrection:
    @pytest.mark.parametrize(
        "form",
        [
            scipy.sparse.csr_matrix,
            scipy.sparse.csc_array,
            pd.DataFrame,
            np.ndarray.tolist,
            lambda x: np.ascontiguousarray(x, np.float16),
            lambda x: pd.DataFrame(x).astype("Int64"),
        ],
    )
    def test_the_form_of_the_matrix_changes_nothing(self, correction, form):
        scan = scanned(form(GENOTYPES), TRAIT, correction)
        assert_same(scan, scanned(GENOTYPES, TRAIT, correction))

    def test_order_and_allele_coding_change_nothing(self, correction):
        rng = np.random.default_rng(1)
        people, variants = (rng.permutation(size) for size in GENOTYPES.shape)
        scan = scanned(2 - GENOTYPES[people][:, variants], TRAIT[people], correction, people)
        expected = scanned(GENOTYPES, TRAIT, correction).iloc[variants]
        assert_same(scan.assign(beta=-scan["beta"]), expected)

    def test_people_with_a_missing_value_are_dropped_from_everything(self, correction):
        trait, age = TRAIT.copy(), pd.Series(AGE, dtype="Float64")
        trait[:60], age[190:] = np.nan, pd.NA
        scan = scanned(GENOTYPES, trait, correction, covariates=age)
        kept = slice(60, 190)
        expected = scanned(GENOTYPES[kept], TRAIT[kept], correction, kept, covariates=AGE[kept])
        assert_same(scan, expected)
        frequency = GENOTYPES[kept].mean(axis=0) / 2
        assert_allclose(scan["maf"], np.minimum(frequency, 1 - frequency))
        assert scan.attrs["n_people"] == 130

    def test_bad_variants_get_a_reason_and_change_no_other(self, correction):
        bad = np.zeros((200, 6))
        bad[:, 1], bad[:, 2], bad[:5, 3], bad[3, 4], bad[3, 5] = 2, np.nan, np.nan, -9, np.inf
        scan = scanned(np.column_stack([bad, GENOTYPES]), TRAIT, correction)
        reasons = [reason.split(";")[0] for reason in scan["reason"][:6]]
        invalid = ["negative or infinite genotype"] * 2
        assert reasons == ["constant", "constant", "no calls", "constant", *invalid]
        assert scan[["beta", "se", "p_value"]][:6].isna().all(axis=None)
        assert_same(scan[6:], scanned(GENOTYPES, TRAIT, correction))

    def test_a_variant_that_a_covariate_explains_gets_a_reason(self, correction):
        covariates = np.column_stack([AGE, 3 * GENOTYPES[:, 0] + AGE, AGE, np.ones(200)])
        scan = scanned(GENOTYPES, TRAIT, correction, covariates=covariates)
        assert scan["reason"][0] == "explained by the covariates" and np.isnan(scan["p_value"][0])
        assert_same(scan, scanned(GENOTYPES, TRAIT, correction, covariates=covariates[:, :2]))

    def test_a_perfect_association_has_a_tiny_positive_p_value(self, correction):
        scan = scanned(GENOTYPES, 1.0 * GENOTYPES[:, 7], correction, test="linear")
        assert 0 < scan["p_value"][7] < 1e-30 and scan["p_value"].between(0, 1, "right").all()


def test_a_missing_call_is_the_variants_mean_and_never_a_reference_call():
    holed = GENOTYPES.astype(float)
    holed[:40] = np.nan
    filled = np.where(np.isnan(holed), np.nanmean(holed, axis=0), holed)
    expected = rs.association_scan(filled, TRAIT)
    for form in (holed, scipy.sparse.csc_array(holed), np.ma.masked_invalid(holed)):
        assert_same(rs.association_scan(form, TRAIT), expected)
    assert np.isnan(holed[:40]).all()


def test_a_burden_is_tested_but_has_no_frequency():
    burdens = np.column_stack(
        [GENOTYPES[:, :10].sum(axis=1), GENOTYPES[:, 0] + 2 - GENOTYPES[:, 0]]
    )
    scan = rs.association_scan(burdens, TRAIT)
    assert_allclose(scan.loc[0, "p_value"], stats.linregress(burdens[:, 0], TRAIT).pvalue)
    assert np.isnan(scan["maf"][0]) and scan["reason"][1] == "constant"


def test_ploidy_sets_the_frequency_and_names_are_kept():
    calls = pd.DataFrame({"rs1": [1, 0, 0, 0, 0]})
    trait = [1, 2, 3, 5, 4]
    assert rs.association_scan(calls, trait)["maf"].to_dict() == {"rs1": 0.2}
    assert rs.association_scan(calls, trait, ploidy=2)["maf"].to_dict() == {"rs1": 0.1}


def test_one_decomposition_serves_many_traits_and_any_number_of_pcs(monkeypatch):
    scanner = rs.Scanner(GENOTYPES)
    scanner.scan(TRAIT, "mixed_model")
    jobs = [(AGE, "mixed_model", 0), (AGE, "pca", 3), (TRAIT, "pca", 50)]
    expected = [rs.association_scan(GENOTYPES, y, name, n_pcs=k) for y, name, k in jobs]
    with monkeypatch.context() as patch:
        patch.delattr(np.linalg, "eigh")
        patch.delattr("rarestrat.structure.relatedness.eigsh")
        for (trait, name, n_pcs), table in zip(jobs, expected, strict=True):
            assert_same(scanner.scan(trait, name, n_pcs=n_pcs), table)
    fewer = np.where(AGE > 45, TRAIT, np.nan)
    assert_same(scanner.scan(fewer, "pca"), rs.association_scan(GENOTYPES, fewer, "pca"))


def test_many_blocks_give_the_same_table_as_one(monkeypatch):
    whole = rs.association_scan(GENOTYPES, TRAIT, "mixed_model")
    monkeypatch.setattr("rarestrat._calls._CALLS_PER_BLOCK", 1)
    assert_same(rs.association_scan(GENOTYPES, TRAIT, "mixed_model"), whole)


COMMON = GENOTYPES[:, np.abs(GENOTYPES.mean(axis=0) - 1) < 0.8]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trait": np.ones(200)}, "the trait is constant"),
        ({"trait": np.full(200, np.nan)}, "a test needs 3 people"),
        ({"trait": np.r_[np.inf, TRAIT[1:]]}, "trait is infinite for individual 0"),
        ({"trait": TRAIT[1:]}, r"each of the 200 individuals.*\(199,\)"),
        ({"trait": ["tall"] * 200}, "trait must be an array of numbers"),
        ({"genotypes": GENOTYPES.T}, "each of the 600 individuals"),
        ({"genotypes": GENOTYPES[:, :0]}, "at least one of each"),
        ({"covariates": AGE[1:]}, "covariates must have a row for each"),
        ({"covariates": 2 * TRAIT}, "covariates explain the trait fully"),
        ({"covariates": np.eye(200)[:, 1:]}, "200 people are too few for 199 covariates"),
        ({"correction": "PCA"}, "did you mean 'pca'"),
        ({"correction": "pca", "n_pcs": 198}, "n_pcs, for 200 people, must be .* to 197; got 198"),
        ({"correction": "pca", "genotypes": COMMON[:, :4]}, "n_pcs is 10, but .* only 4 PCs"),
        ({"correction": "rare_pca", "genotypes": COMMON}, "no rare variant .MAF up to 0.04"),
        ({"correction": "mixed_model", "kinship": np.eye(3)}, "kinship must be 200 x 200"),
        ({"correction": "mixed_model", "kinship": -np.eye(200)}, "positive semi-definite"),
        ({"correction": "pca", "kinship": np.tri(200)}, "must be symmetric"),
        (
            {"genotypes": pd.DataFrame(GENOTYPES), "trait": pd.Series(TRAIT)[::-1]},
            "same individuals in different orders",
        ),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        rs.association_scan(**{"genotypes": GENOTYPES, "trait": TRAIT, **changes})

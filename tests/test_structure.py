"""Kinship, PCA, F_ST, allele sharing and Moran's I, against plink2 and their definitions."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rarestrat as rs
from make_fixtures import FIXTURE, GROUPS, with_holes

PEERS = dict(np.load(FIXTURE))
GENOTYPES = PEERS["genotypes"]
SEEDS = st.integers(0, 10**6)


def test_kinship_and_pcs_match_plink2():
    assert_allclose(rs.kinship(GENOTYPES)[:5], PEERS["plink_kinship_rows"], rtol=1e-5, atol=1e-7)
    found = rs.pca(GENOTYPES, 5)
    assert_allclose(found.eigenvalues, PEERS["plink_eigenvalues"], rtol=1e-5)
    signs = np.sign((found.scores * PEERS["plink_scores"]).sum(axis=0))
    assert_allclose(found.scores * signs, PEERS["plink_scores"], atol=1e-6)


def test_the_papers_kinship_is_the_correlation_between_individuals():
    ours = rs.kinship(GENOTYPES, standardise="individuals")
    assert_allclose(ours, np.corrcoef(GENOTYPES), atol=1e-12)


def test_a_constant_site_is_dropped_and_counted():
    padded = np.column_stack([np.zeros(200), np.ones(200), GENOTYPES])
    for standardise in ("variants", "individuals"):
        found, plain = (rs.pca(x, 3, standardise=standardise) for x in (padded, GENOTYPES))
        assert (found.n_variants, found.n_dropped) == (600, 2)
        assert_allclose(found.scores, plain.scores, atol=1e-9)


@pytest.mark.parametrize("standardise", ["variants", "individuals"])
def test_pcs_of_sparse_rare_variants_need_no_kinship_matrix(standardise, monkeypatch):
    trees = rs.Lattice().genealogies(500, seed=1)
    rare = trees.genotypes(2, seed=1, frequency=(0, 0.02), sparse=True)
    values, vectors = np.linalg.eigh(rs.kinship(rare, standardise=standardise))
    monkeypatch.setattr("rarestrat.structure.relatedness.MAX_KINSHIP_PEOPLE", 799)
    found = rs.pca(rare, 4, standardise=standardise)
    assert_allclose(found.eigenvalues, values[:-5:-1])
    assert_allclose(np.abs(found.scores), np.abs(vectors[:, :-5:-1]), atol=1e-8)
    with pytest.raises(ValueError, match="limited to 799 people; got 800"):
        rs.kinship(rare)


@given(SEEDS, st.integers(1, 2), st.booleans())
def test_fst_matches_a_count_of_all_pairs(seed, ploidy, holes):
    rng = np.random.default_rng(seed)
    groups = np.array(list("aaabbbbbcccc"))
    copies = rng.integers(0, 2, (12, ploidy, 5)).astype(float)
    if holes:
        copies[[0, 4], :, 1] = np.nan

    def difference(some):
        return np.mean([a != b for a, b in combinations(some[~np.isnan(some)], 2)])

    within = total = 0
    for variant in np.moveaxis(copies, 2, 0):
        parts = [variant[groups == name] for name in "abc"]
        sizes = [np.isfinite(part).sum() for part in parts]
        within += np.average([difference(part) for part in parts], weights=sizes)
        total += difference(variant)
    ours = rs.fst(copies.sum(axis=1), groups, ploidy=ploidy)
    assert ours == pytest.approx(1 - within / total)


def test_weir_and_cockerhams_fst_matches_plink2():
    assert_allclose(rs.weir_cockerham_fst(with_holes(GENOTYPES), GROUPS), PEERS["plink_fst"], 1e-5)


@pytest.mark.parametrize("window", [3, 1000])
def test_pruning_matches_a_plain_loop(window):
    r2, frequency, kept = np.corrcoef(GENOTYPES.T) ** 2, GENOTYPES.mean(axis=0) / 2, []
    for variant in np.flatnonzero(np.minimum(frequency, 1 - frequency) >= 0.05):
        if (r2[variant, kept[-window:]] < 0.2).all():
            kept.append(variant)
    assert 20 < len(kept) < 400 and rs.prune(GENOTYPES, window=window).tolist() == kept


def slow_statistics(genotype, apart, later):
    """Sharing and Moran's I of one variant, for the pairs of people marked in `apart`."""
    pairs = apart & ~np.eye(len(apart), dtype=bool)
    partners, centred = np.triu(pairs) if later else pairs, genotype - genotype.mean()
    with np.errstate(invalid="ignore"):
        sharing = genotype @ partners @ genotype / (genotype.mean() * (genotype @ partners).sum())
        return sharing, centred @ pairs @ centred / pairs.sum() / centred.var()


@given(SEEDS, st.integers(1, 2), st.booleans(), st.sampled_from(["manhattan", "euclidean"]))
def test_sharing_and_morans_i_match_their_definitions(seed, ploidy, later, metric):
    rng = np.random.default_rng(seed)
    places = rng.integers(0, 4, (30, 2))
    genotypes = rng.binomial(ploidy, rng.uniform(0, 0.6, 25), (30, 25))
    order = {"manhattan": 1, "euclidean": 2}[metric]
    distance = np.ceil(np.linalg.norm(places[:, None] - places, order, axis=2))
    options = {"metric": metric, "ploidy": ploidy, "distances": [0, 1, 2], "bounds": (0.1, 0.3)}
    sparse = scipy.sparse.csc_array(genotypes)
    sharing = rs.allele_sharing(sparse, places, partners="later" if later else "all", **options)
    moran = rs.morans_i(genotypes, places, **options)
    classes = rs.frequency_class(genotypes.sum(axis=0) / (30 * ploidy), (0.1, 0.3))
    for row, other in zip(sharing.itertuples(), moran.itertuples(), strict=True):
        members = genotypes[:, classes == row.frequency_class].T
        values = [slow_statistics(g, distance == row.distance, later) for g in members]
        means = np.ma.masked_invalid(np.reshape(values, (-1, 2))).mean(axis=0).filled(np.nan)
        assert_allclose([row.sharing, other.morans_i], means, atol=1e-12)


def test_without_structure_morans_i_has_its_known_mean_and_honest_limits():
    rng = np.random.default_rng(1)
    table = rs.morans_i(rng.binomial(2, 0.3, (50, 4000)), rng.uniform(size=(50, 2))).dropna()
    errors = (table["morans_i"] + 1 / 49) / (table["high"] - table["morans_i"])
    assert len(errors) > 10 and errors.abs().max() < 2.5 and errors.std() > 0.2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.pca(GENOTYPES, 200), "from 0 to 199; got 200"),
        (lambda: rs.pca(GENOTYPES - 9), "NaN for a missing call; found -9"),
        (lambda: rs.kinship(GENOTYPES, ploidy=1), "from 0 to 1.*found 2"),
        (lambda: rs.kinship(np.ones((5, 5))), "no variant varies"),
        (lambda: rs.fst(GENOTYPES, ["a"] * 200), "everyone is in 'a'"),
        (lambda: rs.fst(GENOTYPES, ["a", "b"]), "each of the 200 individuals"),
        (lambda: rs.fst(GENOTYPES, ["a", None] * 100), "individual 1 has no group"),
        (lambda: rs.fst([0, 1, 1], list("aab")), "group 'b' has one gene copy"),
        (lambda: rs.fst([1, 1, 1, 1], list("aabb")), "no variant varies"),
        (lambda: rs.morans_i(GENOTYPES, np.ones((200, 2))), "distinct coordinates"),
        (lambda: rs.morans_i(GENOTYPES, np.ones((2, 200))), "a row for each of the 200"),
        (lambda: rs.allele_sharing([0, 1], [0, np.nan]), "coordinates must hold finite"),
        (lambda: rs.allele_sharing([0, 1], [0, 1], distances=[2, 1]), "must increase"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

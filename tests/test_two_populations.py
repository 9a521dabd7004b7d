"""The two-population model and its error rates, on small pools."""

import demes
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rarestrat as rs
from rarestrat.checks.lookup import rows, standard_error, value
from rarestrat.experiments import chunks, pool
from rarestrat.experiments.ancestry import spiked_components
from small_models import ISLANDS, SMALL, small_rates


def test_the_expected_fst_is_the_papers():
    assert rs.TwoPopulations(0.01).expected_fst == pytest.approx(0.001226, rel=0.1)


def test_the_expected_fst_follows_theory():
    assert rs.TwoPopulations(0).expected_fst == pytest.approx(1 - np.exp(-80 / 20_000), rel=0.01)
    assert SMALL.expected_fst == pytest.approx(1 / (1 + 8 * 5000 * 0.002), rel=0.01)


def test_the_papers_model_gives_its_counts_of_variants():
    table = rs.survey(rs.TwoPopulations(0.1), genes=100).run()["variants"]
    for measure, printed in (("variants", 84.6), ("rare share", 0.617), ("tested variants", 32.5)):
        ours = value(table, "value", population="A", measure=measure)
        assert ours == pytest.approx(printed, rel=0.08)


def test_the_pool_holds_the_genotypes_that_were_simulated():
    source = pool.Pool(SMALL, 1)
    chunk = pool.simulated(source, 0, 3)
    trees = SMALL.genes(3, pool._seeds.stream(1, "genes", 0))
    genes, markers = pool.genes_of(pool.rare_variants(chunk, 400, (0.002, 0.02), 3), SMALL), []
    for whole, gene in zip(trees, genes, strict=True):
        calls = whole.derived.reshape(-1, 800, 2).sum(axis=2).T
        minor = np.where(calls[:400].sum(axis=0) > 400, 2 - calls, calls)
        frequency = minor[:400].sum(axis=0) / 800
        rare = (frequency >= 0.002) & (frequency <= 0.02)
        assert rare.any() and np.array_equal(gene.genotypes.toarray(), minor[:, rare])
        assert np.array_equal(gene.positions, np.floor(whole.positions[rare]) + 1)
        markers.append(minor[:, rs.prune(calls[:400])])
    assert np.array_equal(pool.markers_of(chunk, np.arange(800), 3), np.hstack(markers))


def test_the_pools_fst_is_the_expected_one():
    table = rs.survey(SMALL, genes=1600).run()["fst"]
    ours, error = value(table, "fst"), standard_error(table)
    assert abs(ours - SMALL.expected_fst) < 4 * error < 0.2 * ours


def r2_with_origin(scores, cohort):
    return np.corrcoef(scores[:, 0], cohort.is_external)[0, 1] ** 2


@pytest.mark.parametrize("variants", ["common", "all"])
def test_pcs_from_theory_find_the_populations_as_well_as_the_pools_do(variants):
    cohort, source = rs.Cohort(40, 40, 1), pool.Pool(SMALL, 1)
    with chunks.workers() as workers:
        found = {
            (name, genes): r2_with_origin(
                rs.Panel(genes, name, variants).components(source, cohort, workers), cohort
            )
            for name in ("pool", "theory")
            for genes in (10, 1600)
        }
    assert found["pool", 1600] == pytest.approx(found["theory", 1600], abs=0.03)
    assert max(found["pool", 10], found["theory", 10]) < 0.5 < found["pool", 1600]


@pytest.mark.parametrize("fst", [0.001, 0.004, 0.02])
def test_spiked_pcs_follow_the_law_of_pcs_of_real_markers(fst):
    cohort, rng = rs.Cohort(60, 60, 0.5), np.random.default_rng(1)
    literal, quick = [], []
    for _ in range(60):
        frequencies = rng.beta((1 - fst) / fst / 2, (1 - fst) / fst / 2, (2, 1000))
        genotypes = rng.binomial(2, frequencies[cohort.is_external.astype(int)])
        literal.append(r2_with_origin(rs.pca(genotypes, 1).scores, cohort))
        scores = spiked_components(cohort.is_external, fst, 1000, 3, rng)
        quick.append(r2_with_origin(scores, cohort))
    assert_allclose(scores.T @ scores, np.eye(3), atol=1e-9)
    assert stats.ks_2samp(literal, quick).pvalue > 0.001


def test_external_controls_inflate_the_tests_and_each_correction_mends_that():
    table = small_rates(external_share=[0, 0.5], corrections=rs.GENE_CORRECTIONS, genes=800)
    for row in table.itertuples():
        honest = (
            stats.binomtest(round(row.rate * row.genes), row.genes, 0.05, "greater").pvalue > 1e-3
        )
        assert honest == (row.external_share == 0 or row.correction != "none"), row
        assert row.genes > 790 and row.rate > 0.015
    limits = stats.binomtest(round(row.rate * row.genes), row.genes).proportion_ci()
    assert_allclose([row.low, row.high], limits)


def test_only_complete_separation_gives_no_rate():
    table = small_rates(external_share=1, corrections=["none", "true_origin", "drop_external"])
    assert table["rate"].isna().tolist() == [False] * 2 + [True] * 4
    assert set(table["genes"][2:]) == {0}


def test_causal_genotypes_have_their_odds_ratio():
    genotypes = np.zeros((2000, 1))
    genotypes[:200] = genotypes[1000:1100] = 1
    cohort, effect = rs.Cohort(100_000, 200_000, 0.5), rs.Effect(3, 1, baseline_risk=0.2)
    drawn = genotypes[effect.members(cohort, genotypes, np.random.default_rng(1)), 0]
    ill, well, external = drawn.reshape(3, -1).mean(axis=1)
    assert ill / (1 - ill) / (well / (1 - well)) == pytest.approx(3, rel=0.04)
    assert external == pytest.approx(0.1 * 4 / 7 / (0.1 * 4 / 7 + 0.9 * 0.8), rel=0.05)


def test_power_starts_from_the_level_and_grows_with_the_effect_and_the_controls():
    def power(odds_ratio, correction):
        options = {"cases": 150, "controls": 150, "maf": (0.001, 0.04), "odds_ratio": odds_ratio}
        return rs.power(SMALL, 0.9, 300, "sum", ["true_origin", correction], **options)

    assert rows(power(1, "none"), correction="true_origin")["low"].item() < 0.05
    assert value(power(6, "none"), "low", correction="true_origin") > 0.1


def test_a_users_demes_file_is_read(tmp_path):
    demes.dump(ISLANDS, tmp_path / "model.yaml")
    model = rs.TwoPopulations.from_demes(
        tmp_path / "model.yaml", "north", "south", people=400, gene_length=5000
    )
    assert model == SMALL
    (tmp_path / "other.yaml").write_text("just: text")
    with pytest.raises(ValueError, match=r"other\.yaml is not a demes model"):
        rs.TwoPopulations.from_demes(tmp_path / "other.yaml", "A", "B")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.TwoPopulations(-0.1), "migration must be a number from 0 to 0.5"),
        (lambda: rs.TwoPopulations.from_demes(ISLANDS, "north", "B"), "'B'; valid: north, south"),
        (lambda: rs.TwoPopulations.from_demes(ISLANDS, "north", "north"), "two different demes"),
        (lambda: small_rates(external_share=50), "external_share must be a number from 0 to 1"),
        (lambda: small_rates(cases=400), "needs 475 people .* pool has 400"),
        (lambda: small_rates(corrections=["pca"]), "unknown correction 'pca'"),
        (lambda: small_rates(tests=["skato"]), "did you mean 'skat_o'"),
        (lambda: rs.TwoPopulations(people=10**5, gene_length=10**6), "people x gene_length"),
        (lambda: small_rates(genes=0), "genes must be a whole number"),
        (lambda: rs.power(SMALL, odds_ratio=0), "odds_ratio must be a number"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

"""The corrections that go beyond the papers, and the scoreboards."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import cohort_files as files
import rarestrat as rs

GRID = rs.Lattice()
SHARP = rs.risk_map("sharp", height=2)
TRAIT = rs.quantitative_trait(GRID, SHARP, seed=1)


@pytest.fixture(scope="module")
def genotypes():
    return GRID.genealogies(1000, seed=1).genotypes(10, seed=1)


def tenth(scan):
    return -np.log10(scan["p_value"].nsmallest(10).max())


class TestSpatial:
    @pytest.mark.parametrize("jitter", [0, 0.1])
    def test_it_does_what_the_true_risk_does_and_pcs_do_not(self, genotypes, jitter):
        places = np.random.default_rng(1).normal(GRID.coordinates, jitter)
        turned = 1000 * places @ np.array([[0.6, 0.8], [-0.8, 0.6]]) + 5e5
        best = tenth(rs.association_scan(genotypes, TRAIT, covariates=GRID.individual_risk(SHARP)))
        scan = rs.association_scan(genotypes, TRAIT, "spatial", coordinates=turned)
        assert tenth(scan) < best + 0.5 < tenth(rs.association_scan(genotypes, TRAIT, "pca"))
        assert scan.query("maf <= 0.04")["information"].mean() > 0.8

    def test_it_keeps_a_true_effect_that_has_no_geography(self, genotypes):
        causal = np.random.default_rng(1).binomial(1, 0.2, 800)
        scan = rs.association_scan(causal, TRAIT + causal, "spatial", coordinates=GRID.coordinates)
        assert abs(scan["beta"].item() - 1) < 3 * scan["se"].item() < 0.3

    @pytest.mark.parametrize(
        ("places", "message"),
        [
            (None, "needs each individual's coordinates"),
            (np.ones((800, 2)), "coordinates are constant"),
            (np.ones((799, 2)), "a row for each of the 800"),
            (np.where(np.eye(800, 2), np.nan, GRID.coordinates), "missing or infinite for 2"),
        ],
    )
    def test_bad_coordinates_are_named(self, genotypes, places, message):
        with pytest.raises(ValueError, match=message):
            rs.association_scan(genotypes, TRAIT, "spatial", coordinates=places)


class TestAllVariants:
    ORIGIN = np.arange(400) % 2

    def test_rare_variants_show_what_too_few_common_ones_cannot(self):
        calls = files.drifted(np.random.default_rng(1), self.ORIGIN, 20_000, 0.002, 0.99).T
        common, everything = rs.pca(calls[:, rs.prune(calls)], 1), rs.all_variant_pca(calls, 1)
        r2 = [np.corrcoef(x.scores[:, 0], self.ORIGIN)[0, 1] ** 2 for x in (common, everything)]
        assert rs.limiting_r2(400, 0.5, 0.002, common.n_variants) == 0 and r2[0] < 0.2
        assert r2[1] == pytest.approx(
            rs.limiting_r2(400, 0.5, 0.002, everything.n_variants), abs=0.1
        )

    def test_a_region_has_no_part_in_its_own_pcs(self):
        calls = files.drifted(np.random.default_rng(1), self.ORIGIN, 900, 0.05).T
        regions = np.repeat(["a", "b", "c"], 300)
        for name, scores in rs.pcs_without_each(calls, regions, 2).items():
            np.testing.assert_allclose(
                scores, rs.pca(calls[:, regions != name], 2).scores, atol=1e-7
            )


def test_local_permutations_move_people_only_among_their_neighbours(genotypes):
    components = rs.pca(genotypes, 4)
    orders = rs.local_permutations(components, 50, neighbours=30, seed=1)
    points = components.scores * np.sqrt(components.eigenvalues)
    apart = cdist(points, points)
    assert (np.sort(orders) == np.arange(800)).all() and (orders != np.arange(800)).mean() > 0.8
    assert (apart[np.arange(800), orders] <= np.sort(apart)[:, 29] + 1e-12).all()


def broken(sample):
    return 1 / 0


def misshapen(sample):
    return np.ones(3)


class TestScoreboards:
    def test_a_user_s_function_is_scored_like_the_rest_and_a_bad_one_spoils_nothing(self):
        def oracle(sample):
            sample.trait[:] = 0  # a copy
            return GRID.individual_risk(SHARP)

        studies = rs.Studies(GRID, 2, seed=1, genealogies=200, scattered=20)
        entered = [broken, oracle, misshapen, "true_risk"]
        tables = rs.lattice_scores(studies, {"sharp": SHARP}, entered, causal=1).run()
        scores = tables["scores"].pivot(index="measure", columns="correction", values="value")
        pd.testing.assert_series_equal(scores["oracle"], scores["true_risk"], check_names=False)
        assert scores["oracle"].notna().all() and scores["broken"].isna().all()
        errors = dict(tables["errors"].to_numpy())
        assert "ZeroDivisionError" in errors["broken"] and "shape (3,)" in errors["misshapen"]

    def test_so_too_in_two_populations(self):
        cohort, model = rs.Cohort(100, 100), rs.TwoPopulations(0.01, people=200)
        entered = {"mine": lambda _: cohort.is_external, "theirs": "true_origin", "bad": broken}
        tables = rs.population_scores(model, cohort, entered, 100, panel_genes=10).run()
        scores = tables["scores"].pivot(index="measure", columns="correction", values="value")
        assert scores["mine"].tolist() == scores["theirs"].tolist()
        assert scores.loc["origin explained", "mine"] == pytest.approx(1)
        assert tables["errors"]["correction"].tolist() == ["bad"]


def test_the_weighted_tail_is_that_of_testing_every_cohort():
    model, cohort = rs.TwoPopulations(0, people=400), rs.Cohort(200, 200)
    tail = rs.exome_wide(model, cohort, "none", 600, 200, levels=[0.05]).run()["tail"]
    plain = rs.error_rates(model, 0.5, 600, ["skat"], ["none"], cases=200, controls=200).iloc[0]
    ours = tail.set_index("test").loc["skat"]
    margin = np.hypot(ours["high"] - ours["low"], plain["high"] - plain["low"]) / 2
    assert abs(ours["rate"] - plain["rate"]) < 1.5 * margin and ours["low"] > 0.05

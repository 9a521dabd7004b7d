"""The integrated route to Figure 1, against the literal one and the reference."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rarestrat as rs
from rarestrat.checks.lookup import reference
from rarestrat.simulate import genealogies

UNEVEN = np.arange(64).reshape(8, 8) % 4


@pytest.mark.parametrize(
    ("lattice", "risk"),
    [
        (rs.Lattice(10, 2, 0.01), rs.risk_map("sharp", 10, height=2.5)),
        (rs.Lattice(8, UNEVEN, 0.1), rs.risk_map("gaussian", 8, height=4)),
        (rs.Lattice(6, 1, 0.1), rs.risk_map("sharp", 6, height=30, width=3)),
    ],
)
def test_integration_agrees_with_the_papers_literal_test(lattice, risk):
    trees, studies = lattice.genealogies(400, seed=1), 500
    result = rs.expected_inflation(trees, risk)
    scans = []
    for study in range(studies):
        trait = rs.quantitative_trait(lattice, risk, seed=study)
        scans.append(rs.association_scan(trees.genotypes(1, seed=study), trait))
    maf, score = (np.array([scan[name] for scan in scans]) for name in ("maf", "p_value"))
    score, counts = -np.log10(score), np.round(maf * lattice.n_individuals)

    def assert_share_passing(chosen, threshold, level):
        # Variants of one study share a trait, so the error comes from the spread of studies.
        excess = np.sum(chosen * ((score > threshold) - 10.0**-level), axis=1)
        assert abs(excess.mean()) < 4 * stats.sem(excess)

    qq = result.qq([0.5, 1, 2])
    assert (qq["observed"] - qq["expected"]).max() > 1
    for row in qq.itertuples():
        chosen = rs.frequency_class(maf) == row.frequency_class
        assert_share_passing(chosen, row.observed, row.expected)
    for by in ("count", "frequency"):
        for row in result.curves([1], by=by).itertuples():
            chosen = (counts >= row.min_count) & (counts <= row.max_count)
            assert_share_passing(chosen, row.inflation + 1, 1)


@pytest.mark.parametrize("shape", ["gaussian", "sharp"])
def test_curves_match_the_reference(shape):
    trees, expected = rs.Lattice().genealogies(20_000, seed=2), reference("lattice")
    qq = rs.expected_qq(trees, rs.risk_map(shape), levels=expected["qq"]["expected"])
    for name, wanted in expected["qq"][shape].items():
        ours = qq.loc[qq["frequency_class"] == name, "observed"]
        np.testing.assert_allclose(ours, wanted, rtol=expected["qq"]["tolerance"])
    curves = rs.inflation_curves(trees, rs.risk_map(shape), levels=[4], by="count")
    wanted = expected["inflation"]
    assert curves[["min_count", "max_count"]].to_numpy().tolist() == wanted["counts"]
    np.testing.assert_allclose(curves["inflation"], wanted[shape], atol=wanted["tolerance"])


@given(st.integers(2, 12), st.floats(-3, 1), st.floats(-50, 50))
def test_a_flat_risk_inflates_nothing(size, log_migration, height):
    trees = rs.Lattice(size, 1, 10**log_migration).genealogies(20, seed=1)
    qq = rs.expected_qq(trees, np.full((size, size), height), levels=[0, 0.1, 1, 6, 10])
    np.testing.assert_allclose(qq["observed"], qq["expected"], atol=1e-3)


@given(st.integers(0, 1000))
def test_curves_rise_and_ignore_the_sign_and_level_of_risk(seed):
    risk = np.random.default_rng(seed).exponential(size=(6, 6))
    qq = rs.expected_qq(rs.Lattice(6).genealogies(30, seed), {"up": risk, "down": 7 - risk})
    up, down = qq["observed"].to_numpy().reshape(2, 3, -1)
    assert (np.diff(up) > 0).all()
    np.testing.assert_allclose(up, down, rtol=1e-6)


def test_intervals_cover_the_truth_about_95_times_in_100():
    lattice, risk = rs.Lattice(8), rs.risk_map("gaussian", 8, height=3)
    truth = rs.expected_qq(lattice.genealogies(200_000, seed=0), risk, levels=[2])["observed"]
    runs = [rs.expected_qq(lattice.genealogies(400, s), risk, levels=[2]) for s in range(1, 201)]
    covered = np.mean([truth.between(run["low"], run["high"]) for run in runs])
    assert 0.91 < covered < 0.985


def test_the_table_is_the_same_to_the_bit_for_any_workers_chunks_or_company(monkeypatch):
    risk = rs.risk_map("sharp")
    alone = rs.expected_qq(rs.Lattice().genealogies(300, seed=3), risk, workers=1)
    monkeypatch.setattr(genealogies, "EVENTS_PER_CHUNK", 50_000)
    both = {"other": rs.risk_map("gradient"), "risk": risk}
    shared = rs.expected_qq(rs.Lattice().genealogies(300, seed=3), both, workers=3)
    shared = shared[shared["risk"] == "risk"].reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)


def test_an_early_result_is_that_of_a_shorter_run_and_is_not_changed_by_later_ones():
    risk = rs.risk_map("sharp")
    first, *_, last = rs.stream_inflation(rs.Lattice().genealogies(600, seed=4), risk)
    assert first.genealogies < last.genealogies == 600
    shorter = rs.expected_qq(rs.Lattice().genealogies(first.genealogies, seed=4), risk)
    pd.testing.assert_frame_equal(first.qq(), shorter)


def test_one_genealogy_has_no_interval_and_a_small_sample_no_rare_class():
    qq = rs.expected_qq(rs.Lattice(2, 2).genealogies(1, seed=1), np.eye(2), levels=[1])
    assert qq["frequency_class"].tolist() == ["common"]
    assert qq["observed"].notna().all() and qq["low"].isna().all()


def test_requests_that_have_no_answer_are_refused():
    with pytest.raises(ValueError, match="at least 3 individuals"):
        rs.expected_qq(rs.Lattice(1, 2).genealogies(1), [[0]])
    with pytest.raises(ValueError, match="level must be a number from 0 to 10; got 30"):
        rs.expected_qq(rs.Lattice(2).genealogies(1), np.eye(2), levels=[30])

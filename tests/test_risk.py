import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rarestrat as rs

# The published definitions: inclusive ranges of i and j, and the risk; later blocks lie on top.
SHARP = (12, 14, 4, 6, 1)
PUBLISHED = {
    "sharp": [SHARP],
    "square_4": [(11, 14, 3, 6, 0.75)],
    "square_5": [(10, 14, 2, 6, 0.6)],
    "square_7": [(9, 15, 1, 7, 0.4285)],
    "tapered_4": [(11, 14, 3, 6, 0.5), (12, 13, 4, 5, 1)],
    "tapered_5": [(10, 14, 2, 6, 0.35), (11, 13, 3, 5, 0.7), (12, 12, 4, 4, 1)],
    "tapered_7": [
        (9, 15, 1, 7, 0.2),
        (10, 14, 2, 6, 0.4),
        (11, 13, 3, 5, 0.6),
        (12, 12, 4, 4, 0.8),
    ],
    "patches_2": [SHARP, (2, 4, 14, 16, 1)],
    "patches_3": [SHARP, (2, 4, 14, 16, 1), (2, 4, 4, 6, 1)],
    "patches_4": [(4, 6, 4, 6, 1), (4, 6, 14, 16, 1), (13, 15, 4, 6, 1), (13, 15, 14, 16, 1)],
    "none": [],
}


@pytest.mark.parametrize("shape", PUBLISHED)
def test_block_maps_are_the_published_ones_and_scale_with_the_grid(shape):
    expected = np.zeros((20, 20))
    for i0, i1, j0, j1, risk in PUBLISHED[shape]:
        expected[i0 : i1 + 1, j0 : j1 + 1] = risk
    np.testing.assert_array_equal(rs.risk_map(shape), expected)
    np.testing.assert_array_equal(rs.risk_map(shape, centre=(0.68, 0.26)), expected)
    np.testing.assert_array_equal(rs.risk_map(shape, 60), np.kron(expected, np.ones((3, 3))))


def test_smooth_maps_follow_their_formulas():
    x, y = 3 / 19, 16 / 19
    expected = stats.norm.pdf(np.hypot(x - 0.25, y - 0.75) / 0.25)
    assert rs.risk_map("gaussian")[3, 16] == pytest.approx(expected)
    moved = rs.risk_map("gaussian", height=2, width=0.5, centre=(0.1, 1))
    assert moved[3, 16] == pytest.approx(2 * stats.norm.pdf(np.hypot(x - 0.1, y - 1) / 0.125))
    assert rs.risk_map("gradient")[3, 16] == pytest.approx(0.5 * y)


@pytest.mark.parametrize(("shape", "percent"), [("gaussian", 1.36), ("sharp", 2.15)])
def test_risk_explains_the_published_share_of_variance(shape, percent):
    explained = rs.variance_explained(rs.Lattice(), rs.risk_map(shape))
    assert 100 * explained == pytest.approx(percent, abs=0.005)


def test_a_patch_is_placed_sized_and_cut_at_the_edge():
    expected = np.zeros((20, 20))
    expected[0:3, 8:13] = 2
    patch = rs.risk_map("sharp", height=2, width=5 / 3, centre=(0, 10 / 19))
    np.testing.assert_array_equal(patch, expected)


@given(st.integers(5, 64), st.floats(0.3, 4), st.floats(0, 1), st.floats(0, 1))
def test_the_sharp_patch_never_leaves_the_map(size, width, x, y):
    assert rs.risk_map("sharp", size, width=width, centre=(x, y)).max() == 1


def test_the_trait_is_standard_noise_about_the_risk():
    lattice, risk = rs.Lattice(2, 5000), [[0, 3], [-1, 0.5]]
    noise = rs.quantitative_trait(lattice, risk, seed=1) - np.repeat([0, 3, -1, 0.5], 5000)
    assert stats.kstest(noise, "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("risk", "message"),
    [
        (np.zeros((3, 4)), r"must be 3 x 3, like the lattice, .*; got shape \(3, 4\)"),
        (np.diag([0, np.nan, 0]), r"finite numbers; found nan at \(1, 1\)"),
        ("sharp", "must be an array of numbers"),
        (np.eye(3) * 1e6, "range.* from 0 to 100"),
    ],
)
def test_a_bad_risk_map_is_refused_before_any_simulation(risk, message):
    with pytest.raises(ValueError, match=message):
        rs.expected_qq(rs.Lattice(3).genealogies(10**8), risk)


def test_an_unknown_shape_or_place_is_refused_with_the_valid_ones():
    with pytest.raises(ValueError, match=r"did you mean 'sharp'.*valid: gaussian, sharp"):
        rs.risk_map("Sharp")
    with pytest.raises(ValueError, match=r"centre .* from 0 to 1; got 13"):
        rs.risk_map("sharp", centre=(13, 5))

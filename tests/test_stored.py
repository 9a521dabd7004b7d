"""Stored results answer only for the settings that made them."""

import pandas as pd
import pytest

import rarestrat as rs
from rarestrat.headless.catalogue import figure_notebooks

PLACE = {"migration": 0.05, "external_share": 0.5, "correction": "none", "test": ["sum", "skat"]}


def test_on_the_grid_the_stored_rows_come_back():
    (progress,) = rs.Stored("rates", "fig3_type_i_error", seed=1).matching(**PLACE, n_pcs=2)
    whole = rs.load_tables(figure_notebooks(["fig3_type_i_error"])[0].stored)["rates"]
    rows = whole.query("migration == 0.05 and external_share == 0.5 and correction == 'none'")
    expected = rows[rows["test"].isin(PLACE["test"])]
    pd.testing.assert_frame_equal(progress.tables()["rates"][whole.columns], expected)
    assert progress.stored and str(progress) == "stored result of 10,000 genes"


@pytest.mark.parametrize(
    "change",
    [{"migration": 0.06}, {"correction": ["none", "true_origin"]}, {"seed": 2}, {"sample_size": 9}],
)
def test_off_the_grid_nothing_comes_back(change):
    assert rs.Stored("rates", "fig3_type_i_error").matching(**PLACE | change) is None


def test_a_sweep_labels_its_parts_and_is_stored_only_if_all_are():
    def part(value):
        tables = {"t": pd.DataFrame({"y": [10 * value]})}
        steps = [rs.Progress(f"part {value}", share, tables.copy, value > 1) for share in (0.5, 1)]
        return rs.Experiment(lambda: iter(steps))

    *_, mixed = rs.sweep("x", [2, 1, 2], part)
    assert mixed.tables()["t"].to_dict("list") == {"x": [2, 1], "y": [20, 10]}
    assert (str(mixed), mixed.stored) == ("part 1 and part 2", False)
    assert all(each.stored for each in rs.sweep("x", [2, 3], part))

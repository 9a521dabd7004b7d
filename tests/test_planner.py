"""The planner, against simulations that it was not fitted to, and against theory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rarestrat as rs


def answers(plan, test="skat_o", **options):
    return rs.plan_study(plan, test, **options).run()["plan"].set_index(["measure", "correction"])


def test_it_agrees_with_a_fresh_simulation():
    plan = rs.Plan(700, 350, 1100, fst=0.0015, odds_ratio=2.5)
    simulated = rs.simulate_plan(plan, ["none"], genes=400, seed=3).run()["plan"]
    for row in simulated.itertuples():
        ours = answers(plan, row.test).loc[row.measure, "none"]
        assert ours["low"] < row.high and row.low < ours["high"] < max(8 * ours["low"], 1)


@given(
    st.integers(500, 2000),
    st.integers(500, 2500),
    st.integers(250, 1000),
    st.floats(0.00012, 0.003),
)
def test_its_answers_are_ordered_as_theory_requires(cases, controls, external, fst):
    weak, strong = (
        answers(rs.Plan(cases, controls, external, fst=fst, odds_ratio=x)) for x in (1.5, 2)
    )
    assert (weak["low"] <= weak["value"]).all() and (weak["value"] <= weak["high"]).all()
    assert (strong.loc["power", "value"] > weak.loc["power", "value"]).all()
    false = weak.loc["false positives", "value"]
    assert false["drop_external"] == pytest.approx(0.05)
    assert false["none"] >= false["pca_model"] >= false["all_variant_pca"] >= 0.0499


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cases": 50_000}, "cases must be a number from 500 to 2,500.*simulate_plan"),
        ({"fst": 0.01}, "fst must be.*simulate_plan"),
        ({"cases": 2500, "controls": 250, "external": 4000, "fst": 0.003}, "more biased than any"),
        ({"controls": -5}, "controls must be a whole number"),
        ({"odds_ratio": "big"}, "odds_ratio must be a number"),
    ],
)
def test_it_refuses_what_is_impossible_or_unchecked(changes, message):
    with pytest.raises(ValueError, match=message):
        rs.plan_study(rs.Plan(**changes))

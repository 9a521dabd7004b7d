"""Rebuild the simulations to which the study planner is fitted, and those that check it."""

from importlib.resources import files
from itertools import cycle

import numpy as np
import pandas as pd
from scipy.stats import qmc

import rarestrat as rs
from rarestrat.experiments.plan import PLAN_CORRECTIONS, fst_at

GENES = 1600
FITTED_RATES = (0.1, 0.05, 0.025, 0.01, 0.001)
ODDS_RATIOS = (1.25, 1.6, 2.1, 3.0)
CHECKED = (  # no migration rate, sample size or odds ratio of these is among the fitted ones
    rs.Plan(1000, 400, 1600, fst=fst_at(0.07), markers=40_000, odds_ratio=2.3),
    rs.Plan(2200, 700, 3500, fst=fst_at(0.09), markers=10_000, odds_ratio=1.8),
    rs.Plan(600, 300, 2400, fst=fst_at(0.035), markers=20_000, odds_ratio=2.7),
    rs.Plan(1500, 1500, 1000, fst=fst_at(0.0175), markers=5000, odds_ratio=1.9),
    rs.Plan(1200, 600, 600, fst=fst_at(0.004), markers=80_000, odds_ratio=2.2),
)


def simulated(plan: rs.Plan, corrections: list[str], role: str, seed: int) -> pd.DataFrame:
    study = rs.simulate_plan(plan, corrections, GENES, seed).labelled(role=role, **vars(plan))
    return study.run()["plan"].drop(columns=["all_markers", "genes"])


def main() -> None:
    low, high = np.log([500, 250, 250]), np.log([2500, 2500, 4000])
    sizes = np.exp(qmc.scale(qmc.Sobol(3, rng=1).random(32)[:20], low, high)).round().astype(int)
    tables = []
    for order, (people, rate) in enumerate(zip(sizes, cycle(FITTED_RATES))):
        corrections = ["none", *["drop_external"] * (order % 3 == 0)]
        corrections += ["pca_model"] * (order % 4 == 1)
        for odds_ratio in ODDS_RATIOS:
            plan = rs.Plan(*people, fst=fst_at(rate), markers=15_000, odds_ratio=odds_ratio)
            tables.append(simulated(plan, corrections, "fit", seed=1))
    tables += [simulated(plan, list(PLAN_CORRECTIONS), "check", seed=2) for plan in CHECKED]
    path = files("rarestrat.experiments") / "planner.csv"
    pd.concat(tables).to_csv(str(path), index=False, float_format="%.4g")


if __name__ == "__main__":
    main()

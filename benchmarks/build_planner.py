"""Rebuild the simulations to which the study planner is fitted."""

from importlib.resources import files
from itertools import product

import pandas as pd

import rarestrat as rs
from rarestrat.experiments.plan import fst_at

CASES, GENES = 2500, 2400
MIGRATION_RATES = (0.1, 0.05, 0.025, 0.01, 0.001)
EXTERNAL = (0, 500, 1000, 1750, 2490)  # of as many controls as cases
ODDS_RATIOS = (1.3, 1.6, 2.0, 2.6, 3.5)


def main() -> None:
    tables = []
    for migration, external, odds_ratio in product(MIGRATION_RATES, EXTERNAL, ODDS_RATIOS):
        design = {"cases": CASES, "controls": CASES - external, "external": external}
        design |= {"fst": fst_at(migration), "odds_ratio": odds_ratio}
        study = rs.simulate_plan(rs.Plan(**design), ["none"], GENES).labelled(**design)
        tables.append(study.run()["plan"].drop(columns=["correction", "genes"]))
    path = files("rarestrat.experiments") / "planner.csv"
    pd.concat(tables).to_csv(str(path), index=False, float_format="%.4g")


if __name__ == "__main__":
    main()

"""The level and the power of the gene tests' default P-values, as Markdown tables.

python benchmarks/calibration.py [NULL_GENES [CAUSAL_GENES]]
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import rarestrat as rs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from random_genes import cohort, random_gene

LEVELS = (0.05, 0.001)
PERMUTATIONS = 30_000  # stands for the exact permutation test


class Setting(NamedTuple):
    name: str
    cases: int
    controls: int
    odds_ratio: float  # of half the variants, in the causal genes
    singletons: bool = False


SETTINGS = (
    Setting("1,000 + 1,000", 1000, 1000, 3),
    Setting("200 + 1,800", 200, 1800, 2.5),
    Setting("50 + 50", 50, 50, 4),
    Setting("singletons, 200 + 1,800", 200, 1800, 5, singletons=True),
)


def rejections(setting: Setting, seeds: range, odds_ratio: float, **options: Any) -> pd.DataFrame:
    """The number of genes that each test (rows) rejects at each level (columns)."""
    status = cohort(setting.cases, setting.controls)
    genes = (
        random_gene(status, seed, odds_ratio=odds_ratio, singletons=setting.singletons)
        for seed in seeds
    )
    table = rs.gene_tests(genes, status, rs.PAPER_TESTS, **options)
    by_test = table.groupby("test", sort=False)["p_value"]
    return pd.DataFrame({level: by_test.agg(lambda p, x=level: (p <= x).sum()) for level in LEVELS})


def markdown(cells: pd.DataFrame) -> Iterator[str]:
    yield "| Test | " + " | ".join(cells.columns) + " |"
    yield "|---" * (len(cells.columns) + 1) + "|"
    for test, row in cells.iterrows():
        yield f"| `{test}` | " + " | ".join(row) + " |"


def main(null_genes: int = 100_000, causal_genes: int = 500) -> int:
    levels, powers, failures = {}, {}, 0
    # A perfect test passes all the comparisons 19 times in 20.
    chance = 0.05 / (len(SETTINGS) * len(rs.PAPER_TESTS) * len(LEVELS))
    most = stats.binom.isf(chance, null_genes, LEVELS)
    for setting in SETTINGS:
        false = rejections(setting, range(null_genes), 1)
        causal = (setting, range(null_genes, null_genes + causal_genes), setting.odds_ratio)
        ours = rejections(*causal)
        exact = rejections(*causal, method="permutation", permutations=PERMUTATIONS, seed=1)
        # With few rejections, one or two more or less are chance.
        failures += int((false > most).sum(axis=None) + (ours < 0.95 * exact - 2).sum(axis=None))
        rates = 100 * false / null_genes
        levels[setting.name] = rates.apply(lambda x: f"{x[0.05]:.2f}, {x[0.001]:.3f}", axis=1)
        pairs = ours.astype(str) + "/" + exact.astype(str)
        powers[setting.name] = pairs.apply(", ".join, axis=1)
        print(f"{setting.name}: done", file=sys.stderr, flush=True)
    limits = " and ".join(f"{x:.3g}%" for x in 100 * np.array(most) / null_genes)
    print(f"Percent of {null_genes:,} null genes rejected at 5% and at 0.1%. Limits: {limits}.\n")
    print(*markdown(pd.DataFrame(levels)), sep="\n")
    print(f"\nOf {causal_genes:,} causal genes, those found at 5% and at 0.1%: default/permuted.\n")
    print(*markdown(pd.DataFrame(powers)), sep="\n")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

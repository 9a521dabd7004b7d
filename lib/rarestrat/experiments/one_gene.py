"""One gene, and what each test makes of it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rarestrat import _seeds
from rarestrat.association.genes.analysis import PAPER_TESTS
from rarestrat.association.genes.api import gene_tests
from rarestrat.association.genes.carriers import Gene
from rarestrat.experiments.experiment import Experiment, Progress

_FIRST_PERMUTATIONS = 2000


def one_gene(
    gene: Gene,
    status: ArrayLike,
    effects: ArrayLike | None = None,
    tests: Sequence[str] = PAPER_TESTS,
    seed: _seeds.Seed = None,
) -> Experiment:
    """Tables "variants" (each one's alleles in cases and controls) and "tests" (`gene_tests`).

    `effects` are the variants' true odds ratios, if known. A few permutations come first, and
    then each test's default P-value takes their place.
    """

    def steps() -> Iterator[Progress]:
        table = gene_tests(
            [gene], status, tests, "permutation", seed, permutations=_FIRST_PERMUTATIONS
        )
        cases = np.asarray(status) == np.asarray(status).max()
        variants = pd.DataFrame(
            {
                "position": gene.positions,
                "cases": cases.astype(float) @ gene.genotypes,
                "controls": (~cases).astype(float) @ gene.genotypes,
                "odds_ratio": 1.0 if effects is None else effects,
            }
        )
        tables: Any = partial(dict, variants=variants)
        yield Progress(f"{_FIRST_PERMUTATIONS:,} permutations", 0, partial(tables, tests=table))
        for done, test in enumerate(list(table["test"])):
            rows = [table[:done], gene_tests([gene], status, test, seed=seed), table[done + 1 :]]
            table = pd.concat(rows, ignore_index=True)
            yield Progress.counted(done + 1, len(table), "tests", partial(tables, tests=table))

    return Experiment(steps)

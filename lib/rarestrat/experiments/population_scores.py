"""Corrections for borrowed controls, scored on the same genes by false positives and by power."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rarestrat import _seeds
from rarestrat.association.local_permutation import local_permutations
from rarestrat.experiments import chunks
from rarestrat.experiments.ancestry import Panel
from rarestrat.experiments.contenders import Corrections, Failures, Sample, adjustment_from, named
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.pool import Pool
from rarestrat.experiments.rejections import (
    GENE_CORRECTIONS,
    Scenario,
    adjustment_for,
    named_tests,
    tallied,
)
from rarestrat.experiments.verdicts import Adjustment, Trial
from rarestrat.simulate.cohort import Cohort, Effect
from rarestrat.simulate.two_populations import TwoPopulations
from rarestrat.structure.all_variants import COMMON, few_copy_pca
from rarestrat.structure.relatedness import pca

POPULATION_CORRECTIONS = (*GENE_CORRECTIONS, "few_copy_pca", "locperm")
_LEVEL, _PCS = 0.05, 2


def _locperm(sample: Sample) -> Adjustment:
    frequency = sample.genotypes.mean(axis=0) / 2
    components = pca(sample.genotypes[:, frequency >= COMMON], ploidy=2)
    return Adjustment(permutations=local_permutations(components, 720, seed=0))


_LATER: dict[str, Callable[[Sample], Any]] = {
    "few_copy_pca": lambda sample: few_copy_pca(sample.genotypes, _PCS, ploidy=2).scores,
    "locperm": _locperm,
}


def population_scores(
    model: TwoPopulations,
    cohort: Cohort,
    corrections: Corrections = POPULATION_CORRECTIONS,
    genes: int = 2000,
    test: str = "skat_o",
    seed: _seeds.Seed = 1,
    *,
    panel_genes: int = 1000,
    effect: Effect | None = None,
    scheduler: str | None = None,
) -> Experiment:
    """Tables "scores" and "errors", as for `lattice_scores`.

    A correction is one of `POPULATION_CORRECTIONS`, or a function. Its `Sample` holds the markers
    of `panel_genes` other genes, as a sparse matrix (see `Panel`, with all variants).

    - "false positives": null P-values up to 5%, over the number expected.
    - "power": the share of genes with the `effect` that reach 5%.
    - "origin explained": the R^2 of origin on the covariates. It has no interval.
    """
    pool, panel = Pool(model, _seeds.fixed(seed)), Panel(panel_genes, "pool")
    contenders, tests = named(corrections, POPULATION_CORRECTIONS), named_tests([test])
    cohort.members(model.people)
    trials = {"false positives": None} | ({"power": effect} if effect else {})

    def adjustments(failures: Failures) -> dict[str, Adjustment]:
        found, sample = {}, None
        with chunks.workers(scheduler) as workers:
            for name, correction in contenders.items():
                if isinstance(correction, str) and correction not in _LATER:
                    found[name] = adjustment_for(correction, pool, cohort, panel, _PCS, workers)
                    continue
                if sample is None:
                    markers = replace(panel, variants="all").genotypes(pool, cohort, workers)
                    sample = Sample(markers, cohort.status.astype(float))
                with failures.of(name):
                    function = correction if callable(correction) else _LATER[correction]
                    found[name] = adjustment_from(function, sample)
        return found

    def tables(rates: Progress | None, found: dict[str, Adjustment], failures: Failures) -> Tables:
        measures = [*trials, "origin explained"]
        index = pd.MultiIndex.from_product([contenders, measures], names=["correction", "measure"])
        scores = pd.DataFrame(np.nan, index, ["value", "low", "high", "replicates"])
        for row in rates.tables()["rates"].itertuples() if rates else ():
            scale = _LEVEL if row.measure == "false positives" else 1
            values = np.array([row.rate, row.low, row.high]) / scale
            scores.loc[row.correction, row.measure] = [*values, row.genes]
        for name, each in found.items():
            if each.covariates is not None:
                scores.loc[(name, "origin explained"), "value"] = _explained(
                    cohort, each.covariates
                )
        return {"scores": scores.reset_index(), "errors": failures.table()}

    def steps() -> Iterator[Progress]:
        yield Progress.counted(0, genes, "genes", partial(tables, None, {}, Failures()))
        found = adjustments(failures := Failures())
        scenarios = [
            Scenario(
                {"correction": name, "measure": measure},
                Trial(cohort, each, tests, _LEVEL),
                partial(lambda known, _: known, adjustment),
            )
            for name, adjustment in found.items()
            for measure, each in trials.items()
        ]
        if not scenarios:
            yield Progress("no genes", 1, partial(tables, None, found, failures))
            return
        for rates in tallied(pool, genes, scenarios, scheduler=scheduler):
            yield replace(rates, tabulate=partial(tables, rates, found, failures))

    pool.sizes(genes)
    return Experiment(steps)


def _explained(cohort: Cohort, covariates: Any) -> float:
    origin = cohort.is_external - cohort.is_external.mean()
    columns = np.column_stack([np.ones(len(origin)), covariates])
    fit = columns @ np.linalg.lstsq(columns, origin)[0]
    return float(fit @ origin / (origin @ origin)) if origin.any() else np.nan

"""How often the gene tests reject, when some of the controls come from another population.

P-values follow the procedures of Persyn et al.: see `method="paper"` in `gene_test`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat._intervals import proportion
from rarestrat.association.genes.analysis import PAPER_TESTS, Test
from rarestrat.experiments import chunks, verdicts
from rarestrat.experiments.ancestry import MAX_PCS, Panel
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.pool import COMMON, Pool, rare_variants
from rarestrat.experiments.verdicts import Adjustment, Trial
from rarestrat.simulate.cohort import Cohort, Effect
from rarestrat.simulate.two_populations import TwoPopulations

Floats = NDArray[np.float64]

GENE_CORRECTIONS = (
    "none",
    "pca_model",
    "pca_permutation",
    "all_variant_pca",
    "true_origin",
    "drop_external",
)
PAPER_MAF = (0.001, 0.01)


class Scenario(NamedTuple):
    keys: dict[str, Any]  # of its rows
    trial: Trial
    adjustment: Callable[[chunks.Workers], Adjustment]


def rejection_study(
    model: TwoPopulations,
    external_share: float | Sequence[float] = 0.5,
    genes: int = 10_000,
    tests: Sequence[str] = PAPER_TESTS,
    corrections: Sequence[str] = ("none", "pca_model"),
    seed: _seeds.Seed = 1,
    *,
    effect: Effect | None = None,
    cases: int = 1000,
    controls: int = 1000,
    alpha: float = 0.05,
    n_pcs: int = 2,
    panel: Panel | None = None,
    maf: tuple[float, float] = PAPER_MAF,
    scheduler: str | None = None,
) -> Experiment:
    """Table "rates": the share of genes with P up to `alpha`, for each share, correction and test.

    Corrections:

    - "pca_model": `n_pcs` PCs are covariates, and permutations refit the null model.
    - "pca_permutation": they bias an urn, from which every test's P-value is drawn.
    - "all_variant_pca": as "pca_model", with PCs from rare variants too (see `Panel`).
    - "true_origin": as "pca_model", with each person's population as the covariate.
    - "drop_external": the external controls are left out.

    Variants are tested if their MAF in the first population lies within `maf`. Without a `panel`,
    PCs have the resolution of 10,000 genes: from the pool if that many are tested, and otherwise
    from theory. `genes` counts those that gave a P-value. None does if the covariates separate
    all cases from all controls, and then the rate is NaN.
    """
    pool = Pool(model, _seeds.fixed(seed))
    alpha = _validate.number("alpha", alpha, 1 / 2476, 1)
    panel = panel or Panel(source="pool" if genes >= Panel.genes else "theory")
    n_pcs = _validate.whole_number("n_pcs", n_pcs, 1, MAX_PCS)
    if np.shape(maf) != (2,):
        raise ValueError(f"maf must be a pair (lowest, highest); got {maf!r}")
    lowest = _validate.number("the lowest maf", maf[0], 0, COMMON)
    maf = lowest, _validate.number("the highest maf", maf[1], lowest, COMMON)
    names = named_tests(tests)
    corrections = [
        _validate.choice("correction", x, GENE_CORRECTIONS)
        for x in _validate.listed("corrections", corrections)
    ]
    scenarios = []
    for share in _validate.listed("external_share", external_share):
        cohort = Cohort(cases, controls, share)
        cohort.members(model.people)
        scenarios += [
            Scenario(
                {"external_share": cohort.external_share, "correction": correction},
                Trial(cohort, effect, names, alpha),
                partial(adjustment_for, correction, pool, cohort, panel, n_pcs),
            )
            for correction in corrections
        ]
    return tallied(pool, genes, scenarios, maf, scheduler)


def named_tests(tests: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(Test.named(x)) for x in _validate.listed("tests", tests)))


def adjustment_for(
    correction: str, pool: Pool, cohort: Cohort, panel: Panel, n_pcs: int, workers: chunks.Workers
) -> Adjustment:
    if correction == "true_origin":
        return Adjustment(cohort.is_external)
    if correction == "drop_external" and cohort.n_external:
        return Adjustment(dropped=cohort.is_external)
    if "pca" not in correction:
        return Adjustment()
    if correction == "all_variant_pca":
        panel = replace(panel, variants="all")
    scores = panel.components(pool, cohort, workers)[:, :n_pcs]
    return Adjustment(scores, urn=correction == "pca_permutation")


def tallied(
    pool: Pool,
    genes: int,
    scenarios: Sequence[Scenario],
    maf: tuple[float, float] = PAPER_MAF,
    scheduler: str | None = None,
) -> Experiment:
    """Table "rates", for scenarios that all have the same tests."""
    sizes, tests = pool.sizes(genes), scenarios[0].trial.tests
    keys = pd.DataFrame([{**each.keys, "test": test} for each in scenarios for test in tests])

    def tables(counts: Floats) -> Tables:
        rejected, tested = counts.transpose(1, 0, 2).reshape(2, -1)
        return {
            "rates": keys.assign(**proportion("rate", rejected, tested), genes=tested.astype(int))
        }

    def jobs(workers: chunks.Workers) -> Iterator[chunks.Chunk]:
        plans = [(each.trial, each.adjustment(workers)) for each in scenarios]
        for index, (chunk, size) in enumerate(zip(pool.chunks(genes, workers), sizes, strict=True)):
            rare = rare_variants(chunk, pool.model.people, maf, size)
            for trial, adjustment in plans:
                parameters = (pool.key(index), size, maf, trial, adjustment.fingerprint)
                inputs = partial(tuple, (pool, index, rare, trial, adjustment))
                key = chunks.chunk_key("tests", verdicts.CODE, *parameters)
                yield chunks.Chunk(key, verdicts.counted, inputs)

    def steps() -> Iterator[Progress]:
        counts = np.zeros((len(scenarios), 2, len(tests)))
        yield Progress.counted(0, sum(sizes), "genes", partial(tables, counts.copy()))
        with chunks.workers(scheduler) as workers:
            for done, arrays in enumerate(workers.finished(jobs(workers))):
                index, which = divmod(done, len(scenarios))
                counts[which] += arrays["counts"]
                if which == len(scenarios) - 1:
                    so_far = partial(tables, counts.copy())
                    yield Progress.counted(sum(sizes[: index + 1]), sum(sizes), "genes", so_far)

    return Experiment(steps)


def error_rates(model: TwoPopulations, *arguments: Any, **options: Any) -> pd.DataFrame:
    """Type I error, with exact 95% limits. The arguments are those of `rejection_study`."""
    return rejection_study(model, *arguments, effect=None, **options).run()["rates"]


def power(
    model: TwoPopulations,
    external_share: float | Sequence[float] = 0.5,
    genes: int = 1000,
    *arguments: Any,
    odds_ratio: float = Effect.odds_ratio,
    causal_share: float = Effect.share,
    baseline_risk: float = Effect.baseline_risk,
    **options: Any,
) -> pd.DataFrame:
    """`error_rates` for genes with an `Effect`."""
    effect = Effect(odds_ratio, causal_share, baseline_risk)
    study = rejection_study(model, external_share, genes, *arguments, effect=effect, **options)
    return study.run()["rates"]

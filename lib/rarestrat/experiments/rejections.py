"""How often the gene tests reject, when some of the controls come from another population.

P-values follow the procedures of Persyn et al.: see `method="paper"` in `gene_test`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat._intervals import proportion
from rarestrat.association.genes.analysis import PAPER_TESTS, Test
from rarestrat.association.genes.api import gene_tests
from rarestrat.cache import Arrays
from rarestrat.experiments import chunks
from rarestrat.experiments.ancestry import MAX_PCS, Panel
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.pool import COMMON, Pool, genes_of, rare_variants
from rarestrat.experiments.risks import keyed
from rarestrat.simulate.cohort import Cohort, Effect
from rarestrat.simulate.two_populations import TwoPopulations

Floats = NDArray[np.float64]

GENE_CORRECTIONS = ("none", "pca_model", "pca_permutation", "true_origin", "drop_external")
_CODE = ("experiments/rejections.py", "simulate/cohort.py", "association/**/*.py")


@dataclass(frozen=True)
class _Scenario:
    cohort: Cohort
    correction: str
    effect: Effect | None
    tests: tuple[str, ...]
    pcs: tuple[Panel, int] | None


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
    maf: tuple[float, float] = (0.001, 0.01),
    scheduler: str | None = None,
) -> Experiment:
    """Table "rates": the share of genes with P up to `alpha`, for each share, correction and test.

    Corrections:

    - "pca_model": `n_pcs` PCs are covariates, and permutations refit the null model.
    - "pca_permutation": they bias an urn, from which every test's P-value is drawn.
    - "true_origin": as "pca_model", with each person's population as the covariate.
    - "drop_external": the external controls are left out.

    Variants are tested if their MAF in the first population lies within `maf`. Without a `panel`,
    PCs have the resolution of 10,000 genes: from the pool if that many are tested, and otherwise
    from theory. `genes` counts those that gave a P-value. None does if the covariates separate
    all cases from all controls, and then the rate is NaN.
    """
    pool = Pool(model, _seeds.fixed(seed))
    sizes, alpha = pool.sizes(genes), _validate.number("alpha", alpha, 1 / 2476, 1)
    panel = panel or Panel(source="pool" if genes >= Panel.genes else "theory")
    n_pcs = _validate.whole_number("n_pcs", n_pcs, 1, MAX_PCS)
    if np.shape(maf) != (2,):
        raise ValueError(f"maf must be a pair (lowest, highest); got {maf!r}")
    lowest = _validate.number("the lowest maf", maf[0], 0, COMMON)
    maf = lowest, _validate.number("the highest maf", maf[1], lowest, COMMON)
    names = tuple(dict.fromkeys(str(Test.named(test)) for test in _listed("tests", tests)))
    corrections = [
        _validate.choice("correction", x, GENE_CORRECTIONS)
        for x in _listed("corrections", corrections)
    ]
    cohorts = [
        Cohort(cases, controls, share) for share in _listed("external_share", external_share)
    ]
    for cohort in cohorts:
        cohort.members(model.people)
    scenarios = [
        _Scenario(
            cohort, correction, effect, names, (panel, n_pcs) if "pca" in correction else None
        )
        for cohort in cohorts
        for correction in corrections
    ]
    keys = keyed(
        external_share=[x.external_share for x in cohorts], correction=corrections, test=names
    )

    def tables(counts: Floats) -> Tables:
        rejected, tested = counts.transpose(1, 0, 2).reshape(2, -1)
        return {
            "rates": keys.assign(**proportion("rate", rejected, tested), genes=tested.astype(int))
        }

    def jobs(workers: chunks.Workers) -> Iterator[chunks.Chunk]:
        needed = {scenario.cohort for scenario in scenarios if scenario.pcs}
        pcs = {cohort: panel.components(pool, cohort, workers)[:, :n_pcs] for cohort in needed}
        for index, (chunk, size) in enumerate(zip(pool.chunks(genes, workers), sizes, strict=True)):
            rare = rare_variants(chunk, model.people, maf, size)
            for scenario in scenarios:
                scores = pcs[scenario.cohort] if scenario.pcs else None
                ancestry = None if scores is None else scores.round(6).tobytes()
                key = chunks.chunk_key(
                    "tests", _CODE, pool.key(index), size, maf, scenario, ancestry
                )
                yield chunks.Chunk(
                    key, _p_values, partial(tuple, (pool, index, rare, scenario, scores))
                )

    def steps() -> Iterator[Progress]:
        counts = np.zeros((len(scenarios), 2, len(names)))
        with chunks.workers(scheduler) as workers:
            for done, arrays in enumerate(workers.finished(jobs(workers))):
                index, which = divmod(done, len(scenarios))
                p_values = arrays["p_values"]
                counts[which] += np.sum([p_values <= alpha, ~np.isnan(p_values)], axis=1)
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


def _p_values(
    pool: Pool, index: int, rare: Arrays, scenario: _Scenario, pcs: Floats | None
) -> Arrays:
    """Genes x tests. Corrections share their cohorts' genotypes, so they compare like with like."""
    cohort, correction, effect = scenario.cohort, scenario.correction, scenario.effect
    status, members = cohort.status.astype(float), cohort.members(pool.model.people)
    if correction == "drop_external":
        status[cohort.is_external] = np.nan
        if cohort.n_external == cohort.controls:
            return {
                "p_values": np.full((len(rare["gene_starts"]) - 1, len(scenario.tests)), np.nan)
            }

    def sampled() -> Iterator[Any]:
        for number, gene in enumerate(genes_of(rare, pool.model)):
            rng = _seeds.stream(pool.seed, "causal genotypes", index, number)
            rows = members if effect is None else effect.members(cohort, gene.genotypes, rng)
            yield replace(gene, genotypes=gene.genotypes[rows])

    urn = correction == "pca_permutation"
    table = gene_tests(
        sampled(),
        status,
        scenario.tests,
        "permutation" if urn else "paper",
        _seeds.stream(pool.seed, "permutations", index),
        covariates=cohort.is_external if correction == "true_origin" else pcs,
        scheme="urn" if urn else "refit",
        workers=1,
    )
    return {"p_values": table["p_value"].to_numpy().reshape(-1, len(scenario.tests))}


def _listed(name: str, values: Any) -> list[Any]:
    listed = list(dict.fromkeys(np.ravel(np.asarray(values, dtype=object)).tolist()))
    if not listed:
        raise ValueError(f"{name} is empty; give at least one")
    return listed

"""One chunk of genes in one cohort: how many each test rejects."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarestrat import _seeds
from rarestrat.association.genes.analysis import Analysis, GeneResult
from rarestrat.association.genes.carriers import Gene, Untestable, read_gene
from rarestrat.association.genes.null_model import NullModel
from rarestrat.cache import Arrays
from rarestrat.experiments.pool import Pool, genes_of
from rarestrat.simulate.cohort import Cohort, Effect

CODE = (
    "experiments/verdicts.py",
    "simulate/cohort.py",
    "association/design.py",
    "association/genes/*.py",
)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """What a correction hands to the gene tests.

    `covariates` enter the null model, which each permutation refits. With `urn` they instead bias
    an urn, from which every test's P-value is drawn. `permutations` (draws x people) replace the
    free shuffles of every test. People who are `dropped` are left out.
    """

    covariates: NDArray[Any] | None = None
    urn: bool = False
    permutations: NDArray[Any] | None = field(default=None, repr=False)
    dropped: NDArray[np.bool_] | None = None

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(bytes([self.urn]))
        for part in (self.covariates, self.permutations, self.dropped):
            digest.update(b"none" if part is None else (np.round(1.0 * part, 6) + 0.0).tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Trial:
    cohort: Cohort
    effect: Effect | None
    tests: tuple[str, ...]
    alpha: float


def counted(pool: Pool, index: int, rare: Arrays, trial: Trial, adjustment: Adjustment) -> Arrays:
    """For each test, the genes that it rejects, and those that it can test."""
    status, counts = trial.cohort.status.astype(float), np.zeros((2, len(trial.tests)))
    if adjustment.dropped is not None:
        status[adjustment.dropped] = np.nan
    if not ((status == 0).any() and (status == 1).any()):
        return {"counts": counts}
    null = NullModel(status, adjustment.covariates)
    analysis = Analysis(
        null,
        trial.tests,
        "permutation" if adjustment.urn or adjustment.permutations is not None else "paper",
        "urn" if adjustment.urn else "refit",
        adjustment.permutations,
        _seeds.stream(pool.seed, "permutations", index),
        alpha=trial.alpha,
    )
    for number, gene in enumerate(sampled_genes(pool, index, rare, trial)):
        with suppress(Untestable):
            results = analysis(read_gene(gene, null, 0.5), number)
            p = np.array([x.p_value if isinstance(x, GeneResult) else np.nan for x in results])
            counts += [p <= trial.alpha, ~np.isnan(p)]
    return {"counts": counts}


def sampled_genes(pool: Pool, index: int, rare: Arrays, trial: Trial) -> Iterator[Gene]:
    """Corrections share their cohort's genotypes, so they compare like with like."""
    if trial.effect is None:
        yield from genes_of(rare, pool.model, trial.cohort.members(pool.model.people))
        return
    for number, gene in enumerate(genes_of(rare, pool.model)):
        rng = _seeds.stream(pool.seed, "causal genotypes", index, number)
        rows = trial.effect.members(trial.cohort, gene.genotypes, rng)
        yield replace(gene, genotypes=gene.genotypes[rows])

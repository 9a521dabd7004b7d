"""Millions of null gene tests, for the thresholds that studies really use.

Each gene is tested in thousands of cohorts, drawn afresh from the pool. A rough score ranks those
tests. The highest get their true P-value, and the rest get it with a chance that falls with their
rank and a weight that makes up for it. So a poor rough score would cost precision, but no bias.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from rarestrat import _seeds
from rarestrat.association.genes.analysis import Analysis
from rarestrat.association.genes.carriers import Gene, Untestable, read_gene
from rarestrat.association.genes.null_model import NullModel
from rarestrat.cache import Arrays
from rarestrat.experiments import verdicts
from rarestrat.experiments.pool import Pool, genes_of
from rarestrat.simulate.cohort import Cohort, Effect

Floats = NDArray[np.float64]

TESTS = ("sum", "skat", "skat_o")
CODE = ("experiments/null_tail.py", *verdicts.CODE)
_CERTAIN = 1e-4  # the top share of the tests, which all get a P-value
_TOGETHER = 128  # cohorts whose residuals stay in the cache


@dataclass(frozen=True)
class Draws:
    """So many `cohorts` of one design. If `mixed`, origin is random, so there is no structure."""

    cohort: Cohort
    cohorts: int = 2000
    mixed: bool = False


def null_p_values(
    pool: Pool, index: int, rare: Arrays, draws: Draws, covariates: Floats | None
) -> Arrays:
    """The `gene`, `weight` and large-sample `p_values` of a weighted sample of a chunk's tests."""
    null = NullModel(draws.cohort.status, covariates)
    if not null.identifiable:
        raise ValueError("not identifiable: the covariates separate cases from controls")
    places = _places(pool.seed, pool.model.people, draws)
    genes = [gene.genotypes for gene in genes_of(rare, pool.model)]
    rough = _rough_scores(genes, places, null)
    ranked = np.argsort(-rough, axis=None)
    chances = np.minimum(max(_CERTAIN * rough.size, 1) / np.arange(1, rough.size + 1), 1)
    taken = _seeds.stream(pool.seed, "evaluated tests", index).random(rough.size) < chances
    gene, cohort = np.divmod(ranked[taken], draws.cohorts)

    def sampled(matrix: Any, column: int) -> NDArray[np.int8]:
        calls = np.zeros((null.n + 1, matrix.shape[1]), np.int8)  # the last row takes the absent
        variant = np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))
        calls[places[column, matrix.indices], variant] = matrix.data
        return calls[:-1]

    chosen = (Gene(sampled(genes[k], column)) for k, column in zip(gene, cohort, strict=True))
    return {"gene": gene, "weight": 1 / chances[taken], "p_values": _p_values(chosen, null)}


def causal_p_values(
    pool: Pool, index: int, rare: Arrays, cohort: Cohort, covariates: Floats | None, effect: Effect
) -> Arrays:
    """The same `p_values`, once for each gene, when it has an effect."""
    genes = verdicts.sampled_genes(pool, index, rare, verdicts.Trial(cohort, effect, TESTS, 1))
    return {"p_values": _p_values(genes, NullModel(cohort.status, covariates))}


def _p_values(genes: Any, null: NullModel) -> Floats:
    analysis, rows = Analysis(null, TESTS, "asymptotic", "urn", None, 0), []
    for gene in genes:
        rows.append([1.0] * len(TESTS))
        with suppress(Untestable):
            rows[-1] = [getattr(x, "p_value", 1) for x in analysis(read_gene(gene, null, 0.5))]
    return np.nan_to_num(np.reshape(rows, (-1, len(TESTS))), nan=1)


@lru_cache(maxsize=2)
def _places(seed: int, people: int, draws: Draws) -> NDArray[np.uint16]:
    """Cohorts x the pool's people: each one's place in the cohort, or its size if absent."""
    members = draws.cohort.members(people)
    places = np.full((draws.cohorts, 2 * people), len(members), np.min_scalar_type(len(members)))
    places[:, members] = np.arange(len(members))
    groups = places.reshape(draws.cohorts, 1 if draws.mixed else 2, -1)
    return _seeds.stream(seed, "cohorts").permuted(groups, axis=2).reshape(places.shape)


def _rough_scores(genes: list[Any], places: NDArray[Any], null: NullModel) -> NDArray[np.float32]:
    """Genes x cohorts: about the larger of the normal scores of the sum test and of SKAT."""
    burdens = scipy.sparse.csc_array(np.column_stack([gene.sum(axis=1) for gene in genes]))
    rows = scipy.sparse.hstack([*genes, burdens], "csc").T.astype(np.float32)
    squares, of_burdens = rows.power(2), rows[-len(genes) :]
    residual, variance = (
        np.append(x, 0).astype(np.float32) for x in (null.residual, null.variance)
    )
    parts = []
    for start in range(0, len(places), _TOGETHER):
        some = np.ascontiguousarray(places[start : start + _TOGETHER].T)
        weights = variance.take(some)
        parts.append((rows @ residual.take(some), squares @ weights, of_burdens @ weights))
    scores, variances, means = map(np.hstack, zip(*parts, strict=True))
    centred = variances[-len(genes) :] - means**2 / variance.sum()
    rough, start = np.abs(scores[-len(genes) :]) / np.sqrt(np.maximum(centred, 1e-6)), 0
    for row, gene in zip(rough, genes, strict=True):
        own, start = slice(start, start + gene.shape[1]), start + gene.shape[1]
        if gene.shape[1]:
            np.maximum(row, _rough_skat(gene, scores[own], variances[own]), out=row)
    return rough


def _rough_skat(gene: Any, scores: Floats, variances: Floats) -> Floats:
    """Liu's chi-square with the pool's linkage, and Wilson and Hilferty's normal score of it."""
    gram = (gene.T.astype(float) @ gene).toarray() + 1e-9 * np.eye(gene.shape[1])
    linkage = gram**2 / np.outer(gram.diagonal(), gram.diagonal())
    df = np.sum(gram**2) ** 2 / np.sum((gram @ gram) ** 2)
    second = np.sum(variances * (linkage.astype(np.float32) @ variances), axis=0) + 1e-9
    excess = np.sum(scores**2 - variances, axis=0) / np.sqrt(df * second)
    return (np.cbrt(1 + excess) - 1 + 2 / (9 * df)) * np.sqrt(4.5 * df)

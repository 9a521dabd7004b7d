"""Type I error from 5% down to the exome-wide threshold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat._intervals import proportion, ratio
from rarestrat.cache import Arrays
from rarestrat.experiments import chunks
from rarestrat.experiments.ancestry import MAX_PCS, Panel
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.null_tail import CODE, TESTS, Draws, null_p_values
from rarestrat.experiments.pool import GENES_PER_CHUNK, Pool, rare_variants
from rarestrat.experiments.rejections import PAPER_MAF, adjustment_for
from rarestrat.experiments.risks import keyed
from rarestrat.experiments.verdicts import Adjustment
from rarestrat.simulate.cohort import Cohort
from rarestrat.simulate.two_populations import TwoPopulations

Floats = NDArray[np.float64]

EXOME_GENES = 20_000
EXOME_WIDE = 0.05 / EXOME_GENES
LEVELS = (0.05, 0.01, 1e-3, 1e-4, 1e-5, EXOME_WIDE)
_CORRECTIONS = ("none", "pca_model", "all_variant_pca", "true_origin")
_MAX_PLACES = 10**8  # cohorts x the pool's people


def exome_wide(
    model: TwoPopulations,
    cohort: Cohort,
    correction: str = "none",
    genes: int = 10_000,
    cohorts: int = 2000,
    seed: _seeds.Seed = 1,
    *,
    levels: Sequence[float] = LEVELS,
    n_pcs: int = 2,
    panel: Panel | None = None,
    scheduler: str | None = None,
) -> Experiment:
    """Table "tail": the `rate` at which Sum, SKAT and SKAT-O reach each level, with no effect.

    Each gene is tested in so many `cohorts`, with large-sample P-values. The limits treat genes,
    and not tests, as the independent units, by Korn and Graubard's effective sample size.
    """
    pool, panel = Pool(model, _seeds.fixed(seed)), panel or Panel()
    total, _ = sum(pool.sizes(genes)), cohort.members(model.people)
    most = _MAX_PLACES // (2 * model.people)
    draws = Draws(cohort, _validate.whole_number("cohorts", cohorts, 1, most))
    _validate.choice("correction", correction, _CORRECTIONS)
    n_pcs = _validate.whole_number("n_pcs", n_pcs, 1, MAX_PCS)
    alphas = [_validate.number("a level", x, 1e-12, 1) for x in _validate.listed("levels", levels)]
    keys = keyed(correction=[correction], test=TESTS, alpha=alphas)

    def tables(parts: list[Arrays], done: int) -> Tables:
        by_gene = np.zeros((max(done, 1), len(keys)))
        for index, part in enumerate(parts):
            hits = (part["p_values"][:, :, None] <= alphas).reshape(-1, len(keys))
            np.add.at(
                by_gene, index * GENES_PER_CHUNK + part["gene"], hits * part["weight"][:, None]
            )
        tests, rate = done * draws.cohorts, by_gene.mean(axis=0) / draws.cohorts
        variance = np.var(by_gene / draws.cohorts, axis=0) / max(done - 1, 1)
        effective = np.fmin(ratio(rate * (1 - rate), variance), tests)
        return {"tail": keys.assign(**proportion("rate", rate * effective, effective), tests=tests)}

    def steps() -> Iterator[Progress]:
        yield Progress.counted(0, total * draws.cohorts, "tests", partial(tables, [], 0))
        with chunks.workers(scheduler) as workers:
            covariates = adjustment_for(correction, pool, cohort, panel, n_pcs, workers).covariates
            parts: list[Arrays] = []
            for part in by_chunk(pool, genes, workers, null_p_values, draws, covariates):
                parts, done = [*parts, part], min((len(parts) + 1) * GENES_PER_CHUNK, total)
                so_far = partial(tables, parts, done)
                yield Progress.counted(done * draws.cohorts, total * draws.cohorts, "tests", so_far)

    return Experiment(steps)


def by_chunk(
    pool: Pool,
    genes: int,
    workers: chunks.Workers,
    work: Callable[..., Arrays],
    design: Any,
    covariates: Floats | None,
    *more: Any,
) -> Iterator[Arrays]:
    """A function of `null_tail`, on each chunk of the pool."""
    described = (work.__name__, design, Adjustment(covariates).fingerprint, more)

    def jobs() -> Iterator[chunks.Chunk]:
        each = zip(pool.chunks(genes, workers), pool.sizes(genes), strict=True)
        for index, (chunk, size) in enumerate(each):
            rare = rare_variants(chunk, pool.model.people, PAPER_MAF, size)
            key = chunks.chunk_key("tail", CODE, pool.key(index), size, PAPER_MAF, described)
            inputs = (pool, index, rare, design, covariates, *more)
            yield chunks.Chunk(key, work, partial(tuple, inputs))

    return workers.finished(jobs())

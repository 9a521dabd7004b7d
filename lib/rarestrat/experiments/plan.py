"""A planned study, and its full simulation."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize

from rarestrat import _seeds, _validate
from rarestrat.cache import Arrays
from rarestrat.experiments import chunks
from rarestrat.experiments.ancestry import spiked_components
from rarestrat.experiments.exome_wide import EXOME_GENES, EXOME_WIDE, by_chunk
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.null_tail import TESTS, Draws, causal_p_values, null_p_values
from rarestrat.experiments.pool import GENES_PER_CHUNK, Pool
from rarestrat.experiments.risks import keyed
from rarestrat.simulate.cohort import Cohort, Effect
from rarestrat.simulate.two_populations import TwoPopulations

Floats = NDArray[np.float64]

PLAN_CORRECTIONS = ("drop_external", "none", "pca_model", "all_variant_pca")
MEASURES = ("false positives", "power")
ALL_PER_COMMON = 8.5  # independent markers, in the paper's genes and 2,000 people
_MOST_PEOPLE = 20_000
_MIGRATION = (0, 0.25)
_RESAMPLES = 200


@dataclass(frozen=True)
class Plan:
    """`cases` and `controls` of your own, and `external` controls at this `fst` from them.

    `markers` counts independent common variants, and `all_markers` those of any frequency with two
    or more copies; by default it is 8.5 times as many. Half of a causal gene's rare variants have
    the `odds_ratio`.
    """

    cases: int = 1000
    controls: int = 500
    external: int = 1500
    _: KW_ONLY
    fst: float = 0.00025
    markers: int = 42_000
    odds_ratio: float = 2.0
    all_markers: int | None = None

    def __post_init__(self) -> None:
        least = {"cases": 10, "controls": 10, "external": 0, "markers": 100}
        for name, low in least.items():
            object.__setattr__(self, name, _validate.whole_number(name, getattr(self, name), low))
        _validate.number("fst", self.fst, 0, 1)
        _validate.number("odds_ratio", self.odds_ratio, 1, 1000)
        if self.all_markers is not None:
            _validate.whole_number("all_markers", self.all_markers, self.markers)

    def cohort(self, correction: str) -> Cohort:
        external = 0 if correction == "drop_external" else self.external
        return Cohort(self.cases, self.controls + external, external / (self.controls + external))

    def markers_for(self, correction: str) -> float:
        """Those behind the correction's PCs; 0 if it has none."""
        everything = self.all_markers or ALL_PER_COMMON * self.markers
        return {"pca_model": self.markers, "all_variant_pca": everything}.get(correction, 0)


def fst_at(migration: float) -> float:
    """In the paper's model: drift, for the time since the split or until migration balances it."""
    drift = 1 / (2 * TwoPopulations.size)
    decay = 4 * migration + drift
    return float(-np.expm1(-decay * TwoPopulations.split) * drift / decay)


def migration_at(fst: float) -> float:
    """The rate that gives this F_ST in the paper's model; NaN if none up to 0.25 does."""
    if not fst_at(_MIGRATION[1]) <= fst <= fst_at(_MIGRATION[0]):
        return np.nan
    return optimize.brentq(lambda rate: fst_at(rate) - fst, *_MIGRATION)


def simulate_plan(
    plan: Plan,
    corrections: Sequence[str] = PLAN_CORRECTIONS,
    genes: int = 2000,
    seed: _seeds.Seed = 1,
    *,
    scheduler: str | None = None,
) -> Experiment:
    """Table "plan", as from `plan_study`, by 2,000 null tests of each gene.

    A quarter as many genes have the effect. PCs come from theory, as in `Panel`. The limits are
    from resampling the genes.
    """
    names = _validate.listed("corrections", corrections)
    names = [_validate.choice("correction", name, PLAN_CORRECTIONS) for name in names]
    fst = _validate.number("fst, for a simulation,", plan.fst, *map(fst_at, _MIGRATION[::-1]))
    people = max(TwoPopulations.people, plan.cases + plan.controls, plan.external)
    _validate.whole_number("the people of one population", people, 1, _MOST_PEOPLE)
    pool = Pool(
        TwoPopulations(float(f"{migration_at(fst):.3g}"), people=people), _seeds.fixed(seed)
    )
    keys = keyed(correction=names, test=TESTS, measure=MEASURES)
    causal = max(sum(pool.sizes(genes)) // 4, 1)
    planned = len(names) * (2 * len(pool.sizes(genes)) + len(pool.sizes(causal)))

    def runs(correction: str, workers: chunks.Workers) -> list[Iterator[Arrays]]:
        cohort, pcs = plan.cohort(correction), None
        if markers := plan.markers_for(correction):
            rng = _seeds.stream(pool.seed, "PCs")
            pcs = spiked_components(cohort.is_external, fst, markers, 2, rng)
        # Without structure, it does not matter who is called external.
        alike = Cohort(cohort.cases, cohort.controls, 0.5 * (cohort.n_external > 0))
        fits = alike.cases + alike.controls - alike.n_external <= people
        plain = Draws(alike if fits else cohort, mixed=cohort.n_external > 0)
        return [
            by_chunk(pool, genes, workers, null_p_values, plain, pcs),
            by_chunk(pool, genes, workers, null_p_values, Draws(cohort), pcs),
            by_chunk(pool, causal, workers, causal_p_values, cohort, pcs, Effect(plan.odds_ratio)),
        ]

    def tables(rows: list[Floats]) -> Tables:
        values = np.full((len(keys), 3), np.nan)
        values[: len(rows)] = np.reshape(rows, (-1, 3))
        columns = pd.DataFrame(values, columns=["value", "low", "high"])
        return {"plan": keys.join(columns).assign(genes=genes)}

    def steps() -> Iterator[Progress]:
        rows: list[Floats] = []
        done = 0
        yield Progress.counted(0, planned, "chunks", partial(tables, []))
        with chunks.workers(scheduler) as workers:
            for correction in names:
                parts: list[list[Arrays]] = []
                for run in runs(correction, workers):
                    parts.append([])
                    for part in run:
                        yield Progress.counted(done, planned, "chunks", partial(tables, rows))
                        parts[-1].append(part)
                        done += 1
                rows = [*rows, *chain(*_estimates(parts, genes, pool.seed))]
        yield Progress.counted(planned, planned, "chunks", partial(tables, rows))

    return Experiment(steps)


def _estimates(parts: list[list[Arrays]], genes: int, seed: int) -> Iterator[list[Floats]]:
    """For each test, false positives and power with limits. The first resample is the data."""
    rng = _seeds.stream(seed, "resampled genes")
    counts = np.vstack([np.ones(genes), rng.poisson(1, (_RESAMPLES, genes))])
    causal = np.vstack([part["p_values"] for part in parts[2]])

    def tail(chunks: list[Arrays], test: int) -> tuple[Floats, Floats]:
        """Sorted P-values, and in each resample the share of tests that are up to each."""
        gene = np.concatenate([k * GENES_PER_CHUNK + x["gene"] for k, x in enumerate(chunks)])
        p, weight = (np.concatenate([x[name] for x in chunks]) for name in ("p_values", "weight"))
        order = np.argsort(p[:, test])
        sums = np.cumsum(counts[:, gene[order]] * weight[order], axis=1)
        return p[order, test], sums / (Draws.cohorts * counts.sum(axis=1, keepdims=True))

    def threshold(p: Floats, shares: Floats) -> Floats:
        return p[np.argmax(shares >= EXOME_WIDE * (1 - 1e-9), axis=1)]

    def with_limits(values: Floats) -> Floats:
        return np.r_[values[0], np.quantile(values[1:], [0.025, 0.975])]

    for test in range(len(TESTS)):
        p, shares = tail(parts[1], test)
        passed = np.searchsorted(p, threshold(*tail(parts[0], test)), side="right")
        false = EXOME_GENES * shares[np.arange(len(shares)), passed - 1] * (passed > 0)
        found, weights = causal[:, test] <= threshold(p, shares)[:, None], counts[:, : len(causal)]
        power = np.sum(found * weights, axis=1) / np.maximum(weights.sum(axis=1), 1)
        yield [with_limits(false), with_limits(power)]

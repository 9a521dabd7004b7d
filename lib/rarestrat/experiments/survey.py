"""What a pool of genes looks like: its variants, their frequencies, and F_ST."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _seeds
from rarestrat._intervals import jackknifed, leave_one_out, ratio, running_batches
from rarestrat.cache import Arrays
from rarestrat.experiments import chunks
from rarestrat.experiments.ancestry import Panel
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.pool import (
    COMMON,
    SURVEYED,
    Pool,
    genotypes_of,
    markers_of,
    rare_variants,
)
from rarestrat.experiments.rejections import PAPER_MAF
from rarestrat.experiments.risks import keyed
from rarestrat.frequency import CLASSES
from rarestrat.simulate.cohort import Cohort
from rarestrat.simulate.two_populations import TwoPopulations
from rarestrat.structure.weir_cockerham import variance_components

Floats = NDArray[np.float64]

_MEASURES = ("variants", *(f"{name} share" for name in CLASSES), "tested variants")


def study_design(model: TwoPopulations, cohorts: Sequence[Cohort]) -> Tables:
    """Table "history" has a row for each epoch of each deme, and "cohorts" counts their people."""
    epochs = [
        (deme.name, "".join(deme.ancestors[:1]) * (k == 0), x.start_time, x.end_time, x.end_size)
        for deme in model.graph.demes
        for k, x in enumerate(deme.epochs)
    ]
    people = [(x.external_share, x.cases, x.controls - x.n_external, x.n_external) for x in cohorts]
    return {
        "history": pd.DataFrame(epochs, columns=["deme", "ancestor", "start", "end", "size"]),
        "cohorts": pd.DataFrame(
            people, columns=["external_share", "cases", "internal", "external"]
        ),
    }


def survey(
    model: TwoPopulations,
    genes: int = 10_000,
    seed: _seeds.Seed = 1,
    *,
    scheduler: str | None = None,
) -> Experiment:
    """How Persyn et al. describe their genes, in 1,000 people of each population.

    Table "variants" has a gene's mean number of variants, and the shares of them with a MAF up to
    1% (rare), under 5% (low) and higher. Tested variants are those of `rejection_study`. Table
    "fst" has Weir and Cockerham's F_ST at the pruned common markers, and the `expected` one.
    """
    pool, size = Pool(model, _seeds.fixed(seed)), min(SURVEYED, model.people)
    sizes, people = pool.sizes(genes), np.r_[:size, model.people : model.people + size]
    keys = keyed(population=model.names, measure=_MEASURES)

    def tally(chunk: Arrays, count: int) -> tuple[int, Floats]:
        """The numerator and the denominator of each measure, and then of F_ST."""
        copies = chunk["surveyed_counts"][chunk["gene"] < count].T
        tested = genotypes_of(rare_variants(chunk, model.people, PAPER_MAF, count), model, people)
        ratios: list[Any] = []
        for own, rows in zip(copies, (slice(size), slice(size, None)), strict=True):
            maf = np.minimum(own, 2 * size - own)[own % (2 * size) > 0] / (2 * size)
            classes = np.bincount(1 * (maf > 0.01) + (maf >= COMMON), minlength=3)
            seen = np.count_nonzero(tested[rows].sum(axis=0))
            ratios += [(len(maf), count), *((each, len(maf)) for each in classes), (seen, count)]
        markers = markers_of(chunk, people, count)
        ratios.append(variance_components(markers, people < size) if markers.size else (0, 0))
        return count, np.array(ratios, dtype=float)

    def tables(batches: Floats, done: int, expected: float) -> Tables:
        values = ratio(*np.moveaxis(leave_one_out(batches), -1, 0))
        fst = {**jackknifed("fst", values[:, -1]), "genes": done, "expected": expected}
        return {
            "variants": keys.assign(**jackknifed("value", values[:, :-1]), genes=done),
            "fst": pd.DataFrame(fst),
        }

    def steps() -> Iterator[Progress]:
        nothing = partial(tables, np.zeros((1, len(keys) + 1, 2)), 0, np.nan)
        yield Progress.counted(0, sum(sizes), "genes", nothing)
        with chunks.workers(scheduler) as workers:
            expected, _ = Panel().law(pool, Cohort(size, size, 1), workers)
            for done, batches in running_batches(
                map(tally, pool.chunks(genes, workers), sizes, strict=False)
            ):
                so_far = partial(tables, batches, done, expected)
                yield Progress.counted(done, sum(sizes), "genes", so_far)

    return Experiment(steps)

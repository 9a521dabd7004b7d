"""What a pool of genes looks like: its variants, their frequencies, and F_ST."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _seeds
from rarestrat._intervals import jackknifed, leave_one_out, ratio, running_batches
from rarestrat.cache import Arrays
from rarestrat.experiments import chunks
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.pool import SURVEYED, Pool, markers_of, rare_variants
from rarestrat.simulate.two_populations import TwoPopulations
from rarestrat.structure.weir_cockerham import variance_components

Floats = NDArray[np.float64]

_MEASURES = {  # name: its numerator and denominator in a tally
    "variants in a gene": (1, 0),
    "share with MAF up to 1%": (2, 1),
    "share with MAF of 5% or more": (3, 1),
    "tested variants in a gene": (4, 0),
    "markers in a gene": (5, 0),
    "fst": (6, 7),
}


def survey(
    model: TwoPopulations,
    genes: int = 10_000,
    seed: _seeds.Seed = 1,
    *,
    scheduler: str | None = None,
) -> Experiment:
    """Table "survey": the numbers with which Persyn et al. describe their simulations.

    Variants are counted in 1,000 people of the first population. Tested variants have a MAF from
    0.1% to 1% in all its people. F_ST is Weir and Cockerham's, from the pruned common markers in
    1,000 people of each population.
    """
    pool, size = Pool(model, _seeds.fixed(seed)), min(SURVEYED, model.people)
    sizes, people = pool.sizes(genes), np.r_[:size, model.people : model.people + size]

    def tally(chunk: Arrays, count: int) -> tuple[int, Floats]:
        copies = chunk["surveyed_counts"][chunk["gene"] < count, 0]
        maf = np.minimum(copies, 2 * size - copies) / (2 * size)
        tested = len(rare_variants(chunk, model.people, (0.001, 0.01), count)["position"])
        markers = markers_of(chunk, people, count)
        fst = variance_components(markers, people < size) if markers.size else (0, 0)
        classes = [np.sum(maf > 0), np.sum((maf > 0) & (maf <= 0.01)), np.sum(maf >= 0.05)]
        return count, np.array([count, *classes, tested, markers.shape[1], *fst], dtype=float)

    def tables(batches: Floats, done: int) -> Tables:
        sums, (above, below) = leave_one_out(batches), np.transpose(list(_MEASURES.values()))
        values = jackknifed("value", ratio(sums[:, above], sums[:, below]))
        return {"survey": pd.DataFrame({"measure": list(_MEASURES), **values, "genes": done})}

    def steps() -> Iterator[Progress]:
        with chunks.workers(scheduler) as workers:
            for done, batches in running_batches(map(tally, pool.chunks(genes, workers), sizes)):
                yield Progress.counted(done, sum(sizes), "genes", partial(tables, batches, done))

    return Experiment(steps)

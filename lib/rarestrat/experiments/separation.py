"""How well a cohort's PCs tell its two populations apart."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _parallel, _seeds
from rarestrat.experiments import chunks
from rarestrat.experiments.ancestry import Panel, spiked_components
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.pool import (
    Pool,
)
from rarestrat.simulate.cohort import Cohort
from rarestrat.simulate.two_populations import TwoPopulations

Floats = NDArray[np.float64]

_THEORY_DRAWS = 199


def limiting_r2(people: Any, share: Any, fst: Any, markers: Any) -> Any:
    """PC1's r^2 with origin in a large sample, of which `share` is from the second population.

    This is Paul's (2007) limit. It is zero up to Fst = 1 / sqrt(people x markers) for equal groups.
    """
    spike, noise = np.maximum(4 * people * share * (1 - share) * fst, 1e-12), people / markers
    return np.maximum(1 - noise / spike**2, 0) / (1 + noise / spike)


def ancestry_pcs(
    model: TwoPopulations,
    cohort: Cohort,
    panel: Panel,
    seed: _seeds.Seed = 1,
    *,
    scheduler: str | None = None,
) -> Experiment:
    """Table "pcs" has each person's population and first two PCs, with PC1 higher in the second.

    Table "separation" has the `r2` of PC1 with population. Beside it are the range that holds 95%
    of panels in theory, and the `fst` and the number of independent `markers` that set it.
    """
    pool, in_second = Pool(model, _seeds.fixed(seed)), cohort.is_external
    if not in_second.any():
        raise ValueError("a cohort without external controls has only one population")
    cohort.members(model.people)

    def r2(scores: Floats) -> float:
        return float(np.corrcoef(scores[:, 0], in_second)[0, 1] ** 2)

    def tables(scores: Floats, fst: float, markers: float) -> Tables:
        rng, draws = _seeds.stream(pool.seed, "panels"), []
        for _ in range(_THEORY_DRAWS):
            _parallel.checkpoint()
            draws.append(r2(spiked_components(in_second, fst, markers, 1, rng)))
        low, high = np.quantile(draws, [0.025, 0.975], method="weibull")
        scores = scores[:, :2] * np.sqrt(len(scores)) * np.sign(scores[in_second, 0].sum())
        people = {"population": np.take(model.names, 1 * in_second)}
        theory = {"theory_low": low, "theory_high": high, "fst": fst, "markers": round(markers)}
        return {
            "pcs": pd.DataFrame({**people, "pc1": scores[:, 0], "pc2": scores[:, 1]}).round(3),
            "separation": pd.DataFrame([{"r2": r2(scores), **theory}]),
        }

    def steps() -> Iterator[Progress]:
        yield Progress.starting("pcs", "separation")
        with chunks.workers(scheduler) as workers:
            scores = panel.components(pool, cohort, workers)
            label = f"the markers of {panel.genes:,} genes, with PCs from {panel.source}"
            yield Progress(label, 1, partial(tables, scores, *panel.law(pool, cohort, workers)))

    return Experiment(steps)

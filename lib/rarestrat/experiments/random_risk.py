"""Inflation averaged over risks that are themselves random, such as a genetic background."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rarestrat._intervals import mean_margin, with_limits
from rarestrat.experiments.corrections import Studies
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.inflation import Inflation, expected_inflation, stream_inflation
from rarestrat.experiments.risks import Risks, drawn
from rarestrat.simulate.genealogies import Genealogies

_ESTIMATES = {"qq": "observed", "inflation": "inflation"}


def average_inflation(studies: Studies, risks: Risks) -> Experiment:
    """The tables of `plot_inflation`, averaged over studies that each draw their own risks.

    A random risk is a function from a seed to a risk. Table "risk" shows the first study's.
    """
    lattice = studies.lattice

    def inputs(index: int) -> tuple[Genealogies, Risks]:
        seed = studies.seed_of(index)
        return lattice.genealogies(studies.genealogies, seed), drawn(risks, seed)

    def steps() -> Iterator[Progress]:
        for first in stream_inflation(*inputs(0)):
            yield Progress("part of the first study", 0, partial(_alone, first))
        done = [first.tables()]
        for index in range(studies.count):
            if index:
                done = [*done, expected_inflation(*inputs(index)).tables()]
            yield Progress.counted(index + 1, studies.count, "studies", partial(_averaged, done))

    return Experiment(steps)


def _alone(result: Inflation) -> Tables:
    return _averaged([result.tables()])


def _averaged(each: list[Tables]) -> Tables:
    tables = {"risk": each[0]["risk"]}
    for name, column in _ESTIMATES.items():
        values = np.array([study[name][column] for study in each])
        estimate = with_limits(column, values.mean(axis=0), mean_margin(values))
        tables[name] = (
            each[0][name].drop(columns="genealogies").assign(**estimate, studies=len(each))
        )
    return tables

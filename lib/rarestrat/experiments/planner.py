"""A planned study's prospects at once, from curves that are fitted to full simulations.

Theory reduces a study to the shift that drift gives a null variant's score, and the shift that
an effect gives a causal one's. planner.csv holds the simulations; benchmarks/build_planner.py
makes it.
"""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from rarestrat import _validate
from rarestrat.association.genes.null_model import NullModel
from rarestrat.experiments.exome_wide import EXOME_GENES, EXOME_WIDE
from rarestrat.experiments.experiment import Experiment, Progress
from rarestrat.experiments.null_tail import TESTS
from rarestrat.experiments.plan import MEASURES, PLAN_CORRECTIONS, Plan
from rarestrat.experiments.risks import keyed
from rarestrat.experiments.separation import limiting_r2

Floats = NDArray[np.float64]

RANGES = {
    "cases": (500, 2500),
    "controls": (250, 2500),
    "external": (250, 4000),
    "fst": (0.00012, 0.0035),
    "markers": (5000, 80_000),
    "odds_ratio": (1.25, 3),
}
_Z = special.ndtri(EXOME_WIDE / 2)


class _Design(NamedTuple):
    bias: float  # the log of the inflation of a null score's variance
    information: float
    case_share: float  # among those who carry the information


@lru_cache(maxsize=1024)
def _design(cases: int, controls: int, external: int, fst: float, markers: float) -> _Design:
    """From a cohort whose PC has evenly spread errors, of the size that theory expects."""
    sizes = [cases, controls, external]
    status, origin = np.repeat([1, 0, 0], sizes), np.repeat([0.0, 0, 1], sizes)
    pc = None
    if markers and (r2 := limiting_r2(len(origin), origin.mean(), fst, markers)):
        noise = np.concatenate([special.ndtri((np.arange(n) + 0.5) / n) for n in sizes])
        pc = np.sqrt(r2) * origin / origin.std() + np.sqrt(1 - r2) * noise
    null = NullModel(status, pc)
    information = null.variance.sum()
    bias = np.log1p(4 * fst * (null.residual @ origin) ** 2 / information)
    return _Design(bias, information, float(null.variance @ null.fitted / information))


def _design_of(plan: Plan, correction: str) -> _Design:
    external = plan.cohort(correction).n_external
    return _design(plan.cases, plan.controls, external, plan.fst, plan.markers_for(correction))


def _terms(plan: Plan, correction: str, measure: str) -> tuple[Floats, float]:
    """The curve's terms, and the relative size of its error, which grows with the bias."""
    bias, information, share = _design_of(plan, correction)
    size = np.log(information / 400)
    if measure == "false positives":
        return bias * np.array([1, bias, size, share]), 0.4 + bias
    rise = plan.odds_ratio - 1
    signal = size / 2 + np.log(rise / np.sqrt(1 + share * rise / 2))
    return np.array([1, signal, signal**2, share, size, bias, bias * signal]), 0.8 + bias


def _straightened(values: Floats, measure: str) -> Floats:
    """On a scale on which the features act about linearly."""
    if measure == "power":
        return special.ndtri(values)
    return np.log(_Z / special.ndtri(np.maximum(values, 0.01) / EXOME_GENES / 2))


def _restored(values: Floats, measure: str) -> Floats:
    if measure == "power":
        return special.ndtr(values)
    return 2 * EXOME_GENES * special.ndtr(_Z / np.exp(values))


@cache
def _simulations() -> pd.DataFrame:
    with files(__package__).joinpath("planner.csv").open() as file:
        table = pd.read_csv(file)
    settings = table[[x.name for x in fields(Plan) if x.name in table]].to_dict("records")
    return table.assign(plan=[Plan(**row) for row in settings])


@cache
def _curve(test: str, measure: str) -> tuple[Floats, float, float]:
    """Coefficients, the error from leaving out each study in turn, and the largest bias."""
    rows = _simulations().query("role == 'fit' and test == @test and measure == @measure")
    most = max(_design_of(row.plan, row.correction).bias for row in rows.itertuples())
    if measure == "power":
        rows = rows[rows["value"].between(0.01, 0.99)]
    else:
        rows = rows[rows["correction"] != "drop_external"].drop_duplicates(["cases", "correction"])
    each = [_terms(row.plan, row.correction, measure) for row in rows.itertuples()]
    terms, scales = map(np.array, zip(*each, strict=True))
    x, y = terms / scales[:, None], _straightened(rows["value"].to_numpy(), measure) / scales
    errors = np.empty(len(rows))
    for own in rows.groupby("cases").indices.values():
        errors[own] = y[own] - x[own] @ np.linalg.lstsq(np.delete(x, own, 0), np.delete(y, own))[0]
    return np.linalg.lstsq(x, y)[0], float(np.sqrt(np.mean(errors**2))), most


def _predicted(plan: Plan, correction: str, test: str, measure: str) -> Floats:
    coefficients, error, most = _curve(test, measure)
    if _design_of(plan, correction).bias > most:
        raise ValueError(
            f"under the correction {correction!r}, this study is more biased than any that the "
            "planner was fitted to, in which most genes were false positives; use simulate_plan"
        )
    terms, scale = _terms(plan, correction, measure)
    if (correction, measure) == ("drop_external", "false positives"):
        scale = 0  # the threshold is defined to make it 0.05
    return _restored(coefficients @ terms + 2 * error * scale * np.array([0, -1, 1]), measure)


def plan_study(
    plan: Plan, test: str = "skat_o", corrections: Sequence[str] = PLAN_CORRECTIONS
) -> Experiment:
    """Table "plan": the `value` of each `measure` under each correction, with 95% limits.

    "false positives" are those among 20,000 null genes, at the threshold that gives 0.05 without
    stratification. "power" is at the threshold that gives 0.05 with it. `test` is "sum", "skat"
    or "skat_o". A plan outside the range of the fitted simulations is refused.
    """
    test = _validate.choice("test", test, TESTS)
    names = _validate.listed("corrections", corrections)
    names = [_validate.choice("correction", name, PLAN_CORRECTIONS) for name in names]
    for name, span in RANGES.items():
        try:
            _validate.number(name, getattr(plan, name), *span)
        except ValueError as error:
            raise ValueError(f"{error}. Outside the planner's range, use simulate_plan") from None
    keys = keyed(correction=names, test=[test], measure=MEASURES)
    values = [_predicted(plan, *row) for row in keys.itertuples(index=False)]
    table = keys.join(pd.DataFrame(values, columns=["value", "low", "high"]))
    tables = {
        "plan": table.assign(studies=_simulations().query("role == 'fit'")["cases"].nunique())
    }
    return Experiment(lambda: iter([Progress("from the fitted curves", 1, tables.copy)]))


def planner_checks() -> pd.DataFrame:
    """Full simulations that had no part in the fit, each beside the planner's answer."""
    rows = _simulations().query("role == 'check'").reset_index(drop=True)
    answers = [_predicted(x.plan, x.correction, x.test, x.measure) for x in rows.itertuples()]
    simulated = {"value": "simulated", "low": "simulated_low", "high": "simulated_high"}
    table = rows.drop(columns=["role", "plan"]).rename(columns=simulated)
    return table.join(pd.DataFrame(answers, columns=["planner", "planner_low", "planner_high"]))

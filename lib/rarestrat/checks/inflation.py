"""Claims about Mathieson & McVean's Figure 1 and its variations."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from rarestrat.checks.claims import Claim, all_near, near
from rarestrat.checks.lookup import reference, rows, standard_error, value
from rarestrat.frequency import CLASSES

Tables = Mapping[str, pd.DataFrame]


def figure_1(tables: Tables) -> Iterator[Claim]:
    qq, curves = tables["qq"], tables["inflation"]
    text = "smooth risk inflates rare variants less than common ones (gap at 1e-6)"
    yield Claim("paper", text, -rare_excess(qq, "gaussian"), low=1)
    text = "sharp risk inflates rare variants more than common ones (gap at 1e-6)"
    yield Claim("paper", text, rare_excess(qq, "sharp"), low=1)
    text = "under sharp risk, the worst frequency is near the patch's share of the map"
    yield Claim("paper", text, worst_frequency(curves, "sharp"), 9 / 400 / 2, 9 / 400 * 2)
    for risk, printed in (("gaussian", 1.4), ("sharp", 2.2)):
        means = rows(curves, risk=risk).groupby("expected")["inflation"].mean()
        text = f"{risk} risk: inflation grows as P falls (smallest step)"
        yield Claim("paper", text, means.diff().min(), low=0.01)
        percent = 100 * value(tables["variance"], "explained", risk=risk)
        yield near("paper", f"{risk} risk: % of variance explained", percent, printed, 0.05)

    expected = reference("lattice")
    for risk in ("gaussian", "sharp"):
        yield from reference_qq(qq, risk)
        counts = np.array(expected["inflation"]["counts"])[:, 0]
        by_count = rows(tables["inflation_by_count"], risk=risk, expected=4)
        yield all_near(
            "reference",
            f"{risk} risk: inflation at 1e-4",
            [f"count {count}+" for count in counts],
            [value(by_count, "inflation", min_count=count) for count in counts],
            expected["inflation"][risk],
            expected["inflation"]["tolerance"],
        )
    shares = expected["share_of_variants"]
    ours = [value(tables["shares"], "share", frequency_class=name) for name in CLASSES]
    wanted = [shares[name] for name in CLASSES]
    yield all_near("reference", "share of variants", CLASSES, ours, wanted, shares["tolerance"])
    yield reference_tmrca(tables["tmrca"], "0.01")


def rare_excess(qq: pd.DataFrame, risk: str) -> float:
    """How far the rare variants' curve ends above the common variants'."""
    end = rows(qq, risk=risk, expected=6)
    rare, common = (value(end, "observed", frequency_class=name) for name in ("rare", "common"))
    return rare - common


def worst_frequency(curves: pd.DataFrame, risk: str) -> float:
    deepest = rows(curves, risk=risk, expected=4)
    return value(deepest, "maf", inflation=deepest["inflation"].max())


def reference_qq(qq: pd.DataFrame, risk: str) -> Iterator[Claim]:
    expected = reference("lattice")["qq"]
    for name in CLASSES:
        curve, wanted = rows(qq, risk=risk, frequency_class=name), np.array(expected[risk][name])
        yield all_near(
            "reference",
            f"{risk} risk: QQ curve of {name} variants",
            [f"1e-{level}" for level in expected["expected"]],
            [value(curve, "observed", expected=level) for level in expected["expected"]],
            wanted,
            expected["tolerance"] * wanted,
        )


def reference_tmrca(tmrca: pd.DataFrame, migration: str) -> Claim:
    """Slow migration mostly rescales time, so only this claim catches a factor of two in it."""
    expected = reference("lattice")["mean_tmrca"][migration]
    tolerance = 4 * np.hypot(expected["standard_error"], standard_error(tmrca))
    text = "mean time to the common ancestor"
    return near("reference", text, value(tmrca, "tmrca"), expected["value"], tolerance)

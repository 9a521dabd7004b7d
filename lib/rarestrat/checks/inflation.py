"""Claims about Mathieson & McVean's Figure 1 and its variations."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rarestrat.checks.claims import Claim, all_near, near
from rarestrat.checks.lookup import Tables, reference, rows, standard_error, value
from rarestrat.frequency import CLASSES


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


def figure_s1(tables: Tables) -> Iterator[Claim]:
    sides = {"sharp": 3, "square_4": 4, "square_5": 5, "square_7": 7}
    yield from _spreading(tables, list(sides), "larger")
    for risk, side in sides.items():
        text = f"{side} x {side} patch: the worst frequency over the patch's share of the map"
        yield Claim(
            "paper", text, worst_frequency(tables["inflation"], risk) * 400 / side**2, 0.5, 2
        )


def figure_s2(tables: Tables) -> Iterator[Claim]:
    series = ["sharp", "tapered_4", "tapered_5", "tapered_7"]
    yield from _spreading(tables, series, "smoother")
    first, *_, last = (worst_frequency(tables["inflation"], risk) for risk in series)
    text = "the smoothest patch inflates commoner variants than the sharp one (ratio)"
    yield Claim("paper", text, last / first, low=2)


def figure_s6(tables: Tables) -> Iterator[Claim]:
    qq, slow = tables["qq"], reference("lattice")["qq"]["sharp"]["rare"][-1] - 6
    excess = value(qq, "observed", risk="sharp", frequency_class="rare", expected=6) - 6
    yield Claim("paper", "sharp risk still inflates rare variants (at 1e-6)", excess, low=0.1)
    text = "that is much less than at M = 0.01 (ratio)"
    yield Claim("paper", text, excess / slow, high=0.25)
    text = "rare variants are still more inflated than common ones (gap at 1e-6)"
    yield Claim("paper", text, rare_excess(qq, "sharp"), low=0.05)
    yield reference_tmrca(tables["tmrca"], "10")


def figure_s7(tables: Tables) -> Iterator[Claim]:
    qq, curves = tables["qq"], tables["inflation"]
    yield from reference_qq(qq, "sharp")
    for count in (2, 3, 4):
        risk = f"patches_{count}"
        text = f"{count} patches inflate rare variants more than common ones (gap at 1e-6)"
        yield Claim("paper", text, rare_excess(qq, risk), low=0.5)
        text = f"{count} patches: the worst frequency over that of one patch"
        moved = worst_frequency(curves, risk) / worst_frequency(curves, "sharp")
        yield Claim("paper", text, moved, 0.6, 1.7)


def _spreading(tables: Tables, series: Sequence[str], more: str) -> Iterator[Claim]:
    """The series starts from the sharp patch, whose inflation sits at the smallest P-values."""
    yield from reference_qq(tables["qq"], "sharp")
    means = tables["inflation"].groupby(["expected", "risk"])["inflation"].mean()
    spread = (means[1] / means[4])[series]
    text = f"a {more} patch spreads inflation to larger P-values (share at 0.1, smallest step)"
    yield Claim("paper", text, spread.diff().min(), low=0)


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
